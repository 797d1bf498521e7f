package files_test

import (
	"bytes"
	"crypto/md5"
	"encoding/json"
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

// traceID is the key of a row, counted over all files.
func traceID(row int) string { return fmt.Sprintf("%x", md5.Sum([]byte(strconv.Itoa(row)))) }

// copyTraces has DuckDB write a file with its Bloom filters on. By default it
// writes none for a unique column, whose dictionary is over its limit.
func copyTraces(dir string, file int) string {
	return fmt.Sprintf(`COPY (SELECT md5(i::VARCHAR) AS trace_id, make_timestamp(1700000000000000 + 1000 * i) AS started,
	'service-' || (hash(i) %% 40) AS service, (hash(i + 1) %% 5000)::INTEGER AS duration_ms FROM range(%d, %d) t(i))
	TO '%s' (FORMAT parquet, DICTIONARY_SIZE_LIMIT %d, BLOOM_FILTER_FALSE_POSITIVE_RATIO 0.001);`,
		file*traceFileRows, (file+1)*traceFileRows, filepath.Join(dir, fmt.Sprintf("%04d.parquet", file)), traceFileRows+1)
}

// traces is Parquet files, and the two programs that search them.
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
	t.dir = duel.Folder(b, fmt.Sprintf("traces-%d", t.files), func(dir string) error {
		var script strings.Builder
		for file := range t.files {
			script.WriteString(copyTraces(dir, file) + "\n")
		}
		output(b, script.String(), t.duckdb, "-bail")
		return nil
	})
	t.glob = filepath.Join(t.dir, "*.parquet")

	t.skipstone = filepath.Join(t.work, "skipstone")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", t.skipstone, "../../cmd/skipstone")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as a release is built
	build.Stderr = os.Stderr
	duel.Must(b, build.Run())
	return t
}

func (t *traces) query(b *testing.B, sql string) []byte {
	return output(b, "", t.duckdb, "-csv", "-noheader", "-c", sql)
}

// index runs "skipstone index", and returns the number of files that it read.
func (t *traces) index(b *testing.B, dir string, paths ...string) int {
	args := append([]string{"index", dir, "--key", "trace_id", "--json"}, paths...)
	out := output(b, "", t.skipstone, args...)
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
	t.index(b, dir, t.dir)
	b.Run("one-id", func(b *testing.B) { t.findOne(b, dir) })
	b.Run("absent-ids", func(b *testing.B) { t.findAbsent(b, dir) })
	b.Run("index", t.indexAll)
	b.Run("one-more-file", func(b *testing.B) { t.indexOneMore(b, dir) })
}

func (t *traces) findOne(b *testing.B, dir string) {
	duel.FillPageCache(b, t.dir, dir)
	id := func() string { return traceID(rand.IntN(t.files * traceFileRows)) }
	duel.Run(b,
		process("skipstone", func() { wantLines(b, output(b, "", t.skipstone, "find", dir, id()), 1) }),
		process("duckdb", func() {
			wantLines(b, t.query(b, fmt.Sprintf("SELECT * FROM '%s' WHERE trace_id = '%s'", t.glob, id())), 1)
		}),
		process("startup", func() { wantLines(b, output(b, "", t.skipstone, "--version"), 1) }),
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
			ids[i] = traceID(-1 - rand.Int())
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
	ours := process("skipstone", func() { t.index(b, dir, t.dir) })
	ours.Before = func() { duel.Must(b, os.RemoveAll(dir)) }
	duel.Run(b, ours, process("duckdb", func() {
		got := t.query(b, fmt.Sprintf("SELECT count(DISTINCT trace_id) FROM '%s'", t.glob))
		if strings.TrimSpace(string(got)) != strconv.Itoa(t.files*traceFileRows) {
			b.Fatalf("DuckDB counts %s", got)
		}
	}))

	x, err := index.Open(b.Context(), store.Dir(dir), index.Options{FilterCacheBytes: 1})
	duel.Must(b, err)
	reportSize(b, x.Stats())
	duel.Must(b, x.Close())
}

func (t *traces) indexOneMore(b *testing.B, dir string) {
	arrivals := b.TempDir()
	nextFile := t.files
	read := 0
	ours := process("skipstone", func() { read += t.index(b, dir, t.dir, arrivals) })
	ours.Before = func() {
		t.query(b, copyTraces(arrivals, nextFile))
		nextFile++
	}
	duel.Run(b, ours)
	b.ReportMetric(float64(read)/float64(nextFile-t.files), "files-read")
}
