package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/parquet-go/parquet-go"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

// lakeRow has two columns that can be the key, and a serial number that no other row has.
type lakeRow struct {
	ID     string `parquet:"id" json:"id"`
	Other  string `parquet:"other" json:"other"`
	Serial string `parquet:"serial" json:"serial"`
	Pad    string `parquet:"pad" json:"pad"`
}

const lakeKeys = 300

// lake is a folder of files, and a model of their rows.
type lake struct {
	t          *testing.T
	dir, index string
	random     *rand.Rand
	files      map[string][]lakeRow
	serial     int
	column     string
}

func newLake(t *testing.T, files int) *lake {
	l := &lake{t: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(3, 4)), files: map[string][]lakeRow{}, column: "id"}
	l.index = filepath.Join(l.dir, "index") // among the files, which must pass over it
	for range files {
		l.add()
	}
	return l
}

// rows all have one length, so that a rewrite keeps a text file's size. Some
// files are long enough to have several parts.
func (l *lake) rows(n int) (rows []lakeRow) {
	key := func() string { return fmt.Sprintf("k%03d", l.random.IntN(lakeKeys)) }
	for i := range n {
		l.serial++
		rows = append(rows, lakeRow{key(), key(), fmt.Sprintf("%08d", l.serial), strings.Repeat("x", 9000*(i%2))})
	}
	rows[0].ID = "k000" // is in every file
	return rows
}

func encodeRows(name string, rows []lakeRow) []byte {
	var out bytes.Buffer
	switch filepath.Ext(name) {
	case ".parquet":
		_ = parquet.Write(&out, rows, parquet.MaxRowsPerRowGroup(16))
	case ".gz":
		w := gzip.NewWriter(&out)
		_, _ = w.Write(encodeRows(strings.TrimSuffix(name, ".gz"), rows))
		_ = w.Close()
	case ".jsonl":
		for _, row := range rows {
			_ = json.NewEncoder(&out).Encode(row)
		}
	default:
		out.WriteString("id,other,serial,pad\n")
		for _, row := range rows {
			fmt.Fprintf(&out, "%s,%s,%s,%s\n", row.ID, row.Other, row.Serial, row.Pad)
		}
	}
	return out.Bytes()
}

// write changes a file in place.
func (l *lake) write(name string, rows []lakeRow) {
	l.files[name] = rows
	storagetest.Must(l.t, os.WriteFile(filepath.Join(l.dir, name), encodeRows(name, rows), 0o666))
}

func (l *lake) add() {
	extensions := []string{".parquet", ".jsonl", ".csv", ".csv.gz"}
	l.write(fmt.Sprint(l.serial, extensions[l.random.IntN(len(extensions))]), l.rows(1+l.random.IntN(130)))
}

// change does one of the things that happen to files.
func (l *lake) change(kind int) {
	names := slices.Sorted(maps.Keys(l.files))
	name := names[l.random.IntN(len(names))]
	path := filepath.Join(l.dir, name)
	switch kind % 5 {
	case 0:
		l.add()
	case 1:
		delete(l.files, name)
		storagetest.Must(l.t, os.Remove(path))
	case 2:
		l.files["r"+name] = l.files[name]
		delete(l.files, name)
		storagetest.Must(l.t, os.Rename(path, filepath.Join(l.dir, "r"+name)))
	case 3:
		l.write(name, append(l.files[name], l.rows(3)...))
	case 4:
		info := must(os.Stat(path))
		l.write(name, l.rows(len(l.files[name])))
		if runtime.GOOS != "windows" { // which has no change time to tell by
			storagetest.Must(l.t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		}
	}
}

func (l *lake) indexArgs(more ...string) []string {
	return append([]string{"index", l.index, l.dir, "--key", l.column, "--json"}, more...)
}

// check looks up every key, and some that are absent. It returns the counts.
func (l *lake) check(when string, flags ...string) map[string]int {
	l.t.Helper()
	var keys, want, got []string
	for n := range lakeKeys + 20 {
		key, before := fmt.Sprintf("k%03d", n), len(want)
		for _, name := range slices.Sorted(maps.Keys(l.files)) {
			for _, row := range l.files[name] {
				if l.column == "id" && row.ID == key || l.column == "other" && row.Other == key {
					want = append(want, fmt.Sprint(key, " ", name, " ", row.ID, row.Other, row.Serial, len(row.Pad)))
				}
			}
		}
		keys = append(keys, key)
		if len(want) == before {
			want = append(want, key+" . 0")
		}
	}
	var line struct {
		Key, File string
		Row       lakeRow
		Stats     map[string]int
	}
	args := slices.Concat([]string{"find", l.index, "--json", "--stats"}, flags, keys)
	for text := range bytes.Lines(runWith(l.t, "", exitAbsent, args...)) {
		line.File, line.Row = "", lakeRow{}
		storagetest.Must(l.t, json.Unmarshal(text, &line))
		if line.Stats == nil {
			got = append(got, fmt.Sprint(line.Key, " ", filepath.Base(line.File), " ", line.Row.ID, line.Row.Other,
				line.Row.Serial, len(line.Row.Pad)))
		}
	}
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			l.t.Fatalf("%s: %d rows, want %d; from number %d on they are %.200q, want %.200q", when, len(got), len(want), i,
				strings.Join(got[i:], "\n"), strings.Join(want[i:], "\n"))
		}
	}
	return line.Stats
}

func (l *lake) update(when string, flags ...string) {
	l.t.Helper()
	runWith(l.t, "", exitDone, l.indexArgs(flags...)...)
	if stats := l.check(when, "--no-check", "--cache", "50KiB"); stats["files_uncovered"] != 0 || stats["files"] != len(l.files) {
		l.t.Fatalf("%s: %v, for %d files", when, stats, len(l.files))
	}
}

func rounds(quick, long int) int {
	if testenv.Long() {
		return long
	}
	return quick
}

func TestFindAgreesWithAScan(t *testing.T) {
	t.Parallel()
	l := newLake(t, 8)
	l.update("at first")
	for round := range rounds(10, 200) {
		l.change(round)
		l.check(fmt.Sprint("after change ", round))
		switch round % 10 {
		case 3:
			l.update("after an update")
		case 6:
			l.column = map[string]string{"id": "other", "other": "id"}[l.column]
			l.update("with another key")
		case 8:
			l.update("with other flags", fmt.Sprint("--trim=", round%20 == 8), "--wasted-reads", "0.9")
		}
	}
	runWith(t, "", exitDone, "verify", l.index)
}

func TestAFlagThatCannotBeRememberedIsRefused(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("its arguments are always Unicode")
	}
	l := newLake(t, 0)
	for _, flag := range []string{"--key", "--delimiter"} {
		runWith(t, "", exitUsage, "index", l.index, l.dir, "--encoding", "binary", flag, "\xfe")
	}
}

func TestFilesMayChangeDuringIndex(t *testing.T) {
	t.Parallel()
	l := newLake(t, 8)
	l.update("at first")
	for round := range rounds(4, 100) {
		c, exited := process(t, l.indexArgs("--rebuild")...), make(chan struct{})
		storagetest.Must(t, c.Start())
		go func() { _ = c.Wait(); close(exited) }()
		for kind, limit := 0, time.After(time.Duration(l.random.IntN(200))*time.Millisecond); limit != nil; kind++ {
			select {
			case <-limit:
				limit = nil
			case <-time.After(2 * time.Millisecond):
				l.change([]int{4, 4, 0, 4, 3, 4, 2, 1}[kind%8])
			}
		}
		<-exited
		if c.ProcessState.ExitCode() != int(exitDone) {
			wantExit(t, c, nil, exitIO)
		}
		l.check(fmt.Sprint("round ", round))
	}
	l.update("at last")
}

func TestAKilledIndexLosesNothing(t *testing.T) {
	t.Parallel()
	l := newLake(t, 6)
	l.update("at first")
	for round := range rounds(6, 200) {
		began := time.Now()
		runWith(t, "", exitDone, l.indexArgs("--rebuild")...)
		lifetime := time.Since(began)
		l.add()
		c := process(t, l.indexArgs("--rebuild")...)
		storagetest.Must(t, c.Start())
		time.Sleep(time.Duration(l.random.Int64N(int64(lifetime + 60*time.Millisecond))))
		_, _ = c.Process.Kill(), c.Wait()
		if stats := l.check(fmt.Sprint("round ", round)); stats["files_uncovered"] > 1 {
			t.Fatalf("round %d: %v", round, stats)
		}
	}
	runWith(t, "", exitDone, "verify", l.index)
}

func TestIndexesAtOnceLoseNothing(t *testing.T) {
	t.Parallel()
	l := newLake(t, 6)
	atOnce := func(columns ...string) {
		var running sync.WaitGroup
		for _, l.column = range columns {
			c := process(t, l.indexArgs("--rebuild")...)
			running.Go(func() {
				if err := c.Run(); err != nil {
					t.Errorf("%v: %s", err, stderrOf(c))
				}
			})
		}
		running.Wait()
	}
	for round := range rounds(2, 50) {
		atOnce("id", "id", "id")
		if stats := l.check("after three alike"); stats["files_uncovered"] > 0 {
			t.Fatalf("round %d: %v", round, stats)
		}
		l.change(round)
		atOnce("id", "other")
		var found struct{ Index struct{ Key string } }
		storagetest.Must(t, json.Unmarshal(runWith(t, "", exitDone, "inspect", l.index, "--json"), &found))
		l.column = found.Index.Key
		l.check("after two keys")
	}
	runWith(t, "", exitDone, "verify", l.index)
}
