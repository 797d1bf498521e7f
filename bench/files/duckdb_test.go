package files_test

import (
	"bytes"
	"crypto/md5"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

const traceFileRows = 20_000

var release = flag.String("release", "", "an earlier skipstone command, which BenchmarkParquet then times too")

// idColumns each have 32 hexadecimal digits in every row. A file has the first, or all.
var idColumns = []string{"trace_id", "span_id", "user_id"}

// traceID is an ID of a row, which is counted over all files, in one of the idColumns.
func traceID(column, row int) string {
	return fmt.Sprintf("%x", md5.Sum([]byte(strings.Repeat("+", column)+strconv.Itoa(row))))
}

// copyTraces has DuckDB write a file with its Bloom filters on. By default it
// writes none for a unique column, whose dictionary is over its limit.
func copyTraces(dir string, file, ids int) string {
	var columns strings.Builder
	for i, name := range idColumns[:ids] {
		fmt.Fprintf(&columns, "md5('%s' || i) AS %s, ", strings.Repeat("+", i), name)
	}
	return fmt.Sprintf(`COPY (SELECT %s make_timestamp(1700000000000000 + 1000 * i) AS started,
	'service-' || (hash(i) %% 40) AS service, (hash(i + 1) %% 5000)::INTEGER AS duration_ms FROM range(%d, %d) t(i))
	TO '%s' (FORMAT parquet, DICTIONARY_SIZE_LIMIT %d, BLOOM_FILTER_FALSE_POSITIVE_RATIO 0.001);`,
		&columns, file*traceFileRows, (file+1)*traceFileRows, filepath.Join(dir, fmt.Sprintf("%04d.parquet", file)), traceFileRows+1)
}

// traces is Parquet files, and the programs that search them.
type traces struct {
	files             int
	dir, glob, work   string
	duckdb, skipstone string
}

// output runs a whole process. Exit code 1 is an answer, from find.
func output(b *testing.B, stdin, program string, args ...string) []byte {
	var stderr bytes.Buffer
	c := exec.CommandContext(b.Context(), program, args...)
	c.Stderr = &stderr
	if stdin != "" {
		c.Stdin = strings.NewReader(stdin)
	}
	out, err := c.Output()
	answered := err == nil || c.ProcessState.ExitCode() == 1
	if !answered || stderr.Len() > 0 {
		b.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return out
}

func newTraces(b *testing.B) *traces {
	duckdb, err := exec.LookPath("duckdb")
	if err != nil {
		b.Skip("duckdb is not on the PATH")
	}
	t := &traces{files: duel.Scale(1000), work: b.TempDir(), duckdb: duckdb}
	t.dir = t.folder(b, 1)
	t.glob = filepath.Join(t.dir, "*.parquet")

	t.skipstone = buildCommand(b)
	return t
}

// folder returns the files that have so many columns of IDs.
func (t *traces) folder(b *testing.B, ids int) string {
	return duel.Folder(b, fmt.Sprintf("traces-%d-with-%d-ids", t.files, ids), func(dir string) error {
		var script strings.Builder
		for file := range t.files {
			script.WriteString(copyTraces(dir, file, ids) + "\n")
		}
		output(b, script.String(), t.duckdb, "-bail")
		return nil
	})
}

func (t *traces) query(b *testing.B, sql string) []byte {
	return output(b, "", t.duckdb, "-csv", "-noheader", "-c", sql)
}

// runIndex runs a command's "index" with the key trace_id, and returns the number of files that it read.
func runIndex(b *testing.B, command, dir string, more ...string) int {
	out := output(b, "", command, append([]string{"index", dir, "--key", "trace_id", "--json"}, more...)...)
	var outcome struct{ Added, Changed int }
	duel.Must(b, json.Unmarshal(out, &outcome))
	return outcome.Added + outcome.Changed
}

// process returns a side whose turn is one call of run.
func process(name string, run func()) duel.Side {
	return duel.Side{Name: name, Ops: 1, Do: func(int) { run() }}
}

func wantLines(b *testing.B, out []byte, want int) {
	if got := bytes.Count(out, []byte("\n")); got != want {
		b.Fatalf("%d lines, want %d:\n%.500s", got, want, out)
	}
}

// BenchmarkParquet times whole processes on 1,000 files of 20,000 rows. It needs duckdb on the PATH.
func BenchmarkParquet(b *testing.B) {
	t := newTraces(b)
	dir := filepath.Join(t.work, "index")
	runIndex(b, t.skipstone, dir, t.dir)
	b.Run("one-id", func(b *testing.B) { t.findOne(b, dir) })
	b.Run("three-ids", func(b *testing.B) { t.findAmongThree(b, dir) })
	b.Run("absent-ids", func(b *testing.B) { t.findAbsent(b, dir) })
	b.Run("index", t.indexAll)
	b.Run("one-more-file", func(b *testing.B) { t.indexOneMore(b, dir) })
}

// randomID returns an ID that one row has, in one of the first so many idColumns.
func (t *traces) randomID(ids int) string {
	return traceID(rand.IntN(ids), rand.IntN(t.files*traceFileRows))
}

// finding returns the side that finds one ID with a command.
func (t *traces) finding(b *testing.B, name, command, dir string, ids int) duel.Side {
	return process(name, func() { wantLines(b, output(b, "", command, "find", dir, t.randomID(ids)), 1) })
}

func (t *traces) findOne(b *testing.B, dir string) {
	sides := []duel.Side{
		t.finding(b, "skipstone", t.skipstone, dir, 1),
		process("duckdb", func() {
			wantLines(b, t.query(b, fmt.Sprintf("SELECT * FROM '%s' WHERE trace_id = '%s'", t.glob, t.randomID(1))), 1)
		}),
		process("startup", func() { wantLines(b, output(b, "", t.skipstone, "--version"), 1) }),
	}
	if *release != "" {
		own := filepath.Join(t.work, "release")
		runIndex(b, *release, own, t.dir)
		sides = append(sides, t.finding(b, "release", *release, own, 1))
	}
	duel.FillPageCache(b, t.dir, t.work)
	duel.Run(b, sides...)
}

// findAmongThree compares files with one column of IDs, those with three of which one is indexed, and those with all indexed.
func (t *traces) findAmongThree(b *testing.B, dir string) {
	wide := t.folder(b, len(idColumns))
	byOne, byThree := filepath.Join(t.work, "by-one"), filepath.Join(t.work, "by-three")
	runIndex(b, t.skipstone, byOne, wide)
	runIndex(b, t.skipstone, byThree, wide, "--key", idColumns[1], "--key", idColumns[2])

	duel.FillPageCache(b, t.dir, wide, t.work)
	duel.Run(b,
		t.finding(b, "one", t.skipstone, dir, 1),
		t.finding(b, "one-of-three", t.skipstone, byOne, 1),
		t.finding(b, "three", t.skipstone, byThree, len(idColumns)),
	)
}

func (t *traces) findAbsent(b *testing.B, dir string) {
	duel.FillPageCache(b, t.dir, dir)
	ids := make([]string, 1000)
	list := filepath.Join(t.work, "ids.txt")
	var opened, lookups int

	ours := process("skipstone", func() {
		out := output(b, "", t.skipstone, "find", dir, "--keys", list, "--json", "--stats")
		var last struct{ Stats map[string]int }
		duel.Must(b, json.Unmarshal(out[bytes.LastIndex(out, []byte(`{"stats"`)):], &last))
		wantLines(b, out, len(ids)+1)
		opened += last.Stats["files_opened"]
		lookups += last.Stats["lookups"]
	})
	ours.Before = func() {
		for i := range ids {
			ids[i] = traceID(0, -1-rand.Int())
		}
		duel.Must(b, os.WriteFile(list, []byte(strings.Join(ids, "\n")), 0o666))
	}
	duel.Run(b, ours,
		process("duckdb-in", func() {
			wantLines(b, t.query(b, fmt.Sprintf("SELECT * FROM '%s' WHERE trace_id IN ('%s')", t.glob, strings.Join(ids, "','"))), 0)
		}),
		process("duckdb-join", func() {
			listed := fmt.Sprintf("read_csv('%s', columns = {trace_id: 'VARCHAR'}, header = false)", list)
			wantLines(b, t.query(b, fmt.Sprintf("SELECT * FROM '%s' SEMI JOIN %s USING (trace_id)", t.glob, listed)), 0)
		}),
	)
	b.ReportMetric(float64(opened)/float64(lookups), "opened/key")
}

func (t *traces) indexAll(b *testing.B) {
	duel.FillPageCache(b, t.dir)
	dir := filepath.Join(t.work, "fresh")
	indexing := func(name, command, dir string) duel.Side {
		side := process(name, func() { runIndex(b, command, dir, t.dir) })
		side.Before = func() { duel.Must(b, os.RemoveAll(dir)) }
		return side
	}
	sides := []duel.Side{
		indexing("skipstone", t.skipstone, dir),
		process("duckdb", func() {
			got := t.query(b, fmt.Sprintf("SELECT count(DISTINCT trace_id) FROM '%s'", t.glob))
			if strings.TrimSpace(string(got)) != strconv.Itoa(t.files*traceFileRows) {
				b.Fatalf("DuckDB counts %s", got)
			}
		}),
	}
	if *release != "" {
		sides = append(sides, indexing("release", *release, dir+"-of-release"))
	}
	duel.Run(b, sides...)

	x, err := index.Open(b.Context(), store.Dir(dir), index.Options{FilterCacheBytes: 1})
	duel.Must(b, err)
	reportSize(b, x.Stats())
	duel.Must(b, x.Close())
}

func (t *traces) indexOneMore(b *testing.B, dir string) {
	arrivals := b.TempDir()
	nextFile := t.files
	read := 0
	ours := process("skipstone", func() { read += runIndex(b, t.skipstone, dir, t.dir, arrivals) })
	ours.Before = func() {
		t.query(b, copyTraces(arrivals, nextFile, 1))
		nextFile++
	}
	duel.Run(b, ours)
	b.ReportMetric(float64(read)/float64(nextFile-t.files), "files-read")
}
