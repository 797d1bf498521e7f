package files_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/bench/duel"
)

// logs is a folder of the log workload, and the programs that search it.
type logs struct {
	rotations          int
	dir, index         string
	skipstone, ripgrep string
}

func onPath(b *testing.B, program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		b.Skipf("%s is not on the PATH", program)
	}
	return path
}

func newLogs(b *testing.B, rotations int) *logs {
	l := &logs{rotations: rotations, index: filepath.Join(b.TempDir(), "logs.idx"), ripgrep: onPath(b, "rg")}
	l.dir = duel.Folder(b, fmt.Sprintf("logs-%d", rotations), func(dir string) error { return writeLogs(b.Context(), dir, rotations) })
	l.skipstone = buildCommand(b)
	return l
}

// in returns the same programs, for another folder and an index of its own.
func (l *logs) in(b *testing.B, dir string) *logs {
	other := *l
	other.dir, other.index = dir, filepath.Join(b.TempDir(), "logs.idx")
	return &other
}

// update runs "skipstone index", and returns how many files it reused and its peak memory.
func (l *logs) update(b *testing.B) (reused int, peakBytes int64) {
	c := exec.CommandContext(b.Context(), l.skipstone, "index", l.index, l.dir, "--json")
	c.Stderr = os.Stderr
	out, err := c.Output()
	duel.Must(b, err)
	var outcome struct{ Reused int }
	duel.Must(b, json.Unmarshal(out, &outcome))
	return outcome.Reused, int64(c.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // 32 bits on some systems
}

// build is a side that indexes the folder from nothing.
func (l *logs) build(b *testing.B, name string) duel.Side {
	side := process(name, func() { l.update(b) })
	side.Before = func() { duel.Must(b, os.RemoveAll(l.index)) }
	return side
}

// search runs a program whose exit code 1 is an answer, and which may warn.
func search(b *testing.B, out io.Writer, program string, args ...string) {
	var stderr bytes.Buffer
	c := exec.CommandContext(b.Context(), program, args...)
	c.Stdout, c.Stderr = out, &stderr
	if err := c.Run(); err != nil && c.ProcessState.ExitCode() != 1 {
		b.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
}

// lineSet is a digest of the lines that are written to it, in any order.
type lineSet struct {
	lines   int
	sum     uint64
	partial []byte
}

func (s *lineSet) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		s.partial = append(s.partial, piece...)
		if piece[len(piece)-1] == '\n' {
			s.lines++
			s.sum += xxhash.Sum64(s.partial)
			s.partial = s.partial[:0]
		}
	}
	return len(p), nil
}

// searcher is a program, and its arguments for a key, with which it prints a file, a tab and a line.
type searcher struct {
	name, program string
	args          func(key string) []string
}

func (l *logs) find() searcher {
	return searcher{"skipstone", l.skipstone, func(key string) []string { return []string{"find", l.index, key} }}
}

func (l *logs) rg() searcher {
	return searcher{"rg", l.ripgrep, func(key string) []string { return []string{"-zwF", "--field-match-separator=\t", key, l.dir} }}
}

// race has the programs take turns, on a new key in each round, and checks that they print the same lines.
func race(b *testing.B, nextKey func() string, searchers ...searcher) {
	var key string
	printed := make([]lineSet, len(searchers))
	sides := make([]duel.Side, len(searchers))
	for i, s := range searchers {
		sides[i] = process(s.name, func() { search(b, &printed[i], s.program, s.args(key)...) })
		sides[i].After = func() {
			if printed[i].sum != printed[0].sum {
				b.Fatalf("for %q, %s prints other lines (%d) than %s (%d)", key, s.name, printed[i].lines, searchers[0].name, printed[0].lines)
			}
		}
	}
	sides[0].Before = func() { key = nextKey() }
	duel.Run(b, sides...)
	b.ReportMetric(float64(printed[0].lines)/float64(b.N), "lines")
}

// keyKind is something that people look for, and the service in whose lines a pattern finds one.
type keyKind struct {
	name, service string
	pattern       *regexp.Regexp
}

var keyKinds = []keyKind{
	{"request-id", "api", regexp.MustCompile(`[0-9a-f]{32}`)},
	{"trace-id", "api", regexp.MustCompile(`[0-9a-f-]{36}`)},
	{"ip", "access", regexp.MustCompile(`^[0-9.]+`)},
	{"email", "api", regexp.MustCompile(`[\w.]+@[\w.]+`)},
	{"order", "worker", regexp.MustCompile(`\b\d{8}\b`)},
}

func openText(b *testing.B, path string) (text io.Reader, done func()) {
	file, err := os.Open(path)
	duel.Must(b, err)
	text, err = gzip.NewReader(bufio.NewReader(file))
	duel.Must(b, err)
	return text, func() { _ = file.Close() }
}

// drawKey takes a key from a random line.
func (l *logs) drawKey(b *testing.B, kind keyKind) string {
	text, done := openText(b, filepath.Join(l.dir, logName(kind.service, rand.IntN(l.rotations))))
	defer done()
	lines := bufio.NewScanner(text)
	for range 1 + rand.IntN(requestsPerRotation) {
		lines.Scan()
	}
	duel.Must(b, lines.Err())
	return kind.pattern.FindString(lines.Text())
}

func absentKey() string { return fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()) }

func filesIn(b *testing.B, dir string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	duel.Must(b, err)
	return paths
}

func sizeOf(b *testing.B, dir string) (sizeBytes int64) {
	duel.Must(b, filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			sizeBytes += info.Size()
		}
		return err
	}))
	return sizeBytes
}

func (l *logs) copied(b *testing.B) *logs {
	dir := b.TempDir()
	duel.Must(b, os.CopyFS(dir, os.DirFS(l.dir)))
	syscall.Sync()
	return l.in(b, dir)
}

// BenchmarkLogs times whole processes on 96 gzip files with 1.9 GB of lines. It needs rg on the PATH.
func BenchmarkLogs(b *testing.B) {
	l := newLogs(b, duel.Scale(24))
	l.update(b)
	for _, kind := range keyKinds {
		b.Run("find/"+kind.name, func(b *testing.B) { race(b, func() string { return l.drawKey(b, kind) }, l.find(), l.rg()) })
	}
	b.Run("find/absent", func(b *testing.B) { race(b, absentKey, l.find(), l.rg()) })
	b.Run("scan", func(b *testing.B) { l.scans(b, l.rg()) })
	b.Run("gunzipped", func(b *testing.B) { l.gunzipped(b).searchPlain(b) })
	b.Run("index", l.indexAll)
	b.Run("renamed", func(b *testing.B) { l.copied(b).indexRenamed(b) })
	b.Run("appended", func(b *testing.B) { l.gunzipped(b).indexAppended(b) })
	b.Run("ugrep", func(b *testing.B) { l.copied(b).againstUgrep(b) })
}

// scans has keys that the index cannot help with. The common word is on half of the lines.
func (l *logs) scans(b *testing.B, rival searcher) {
	b.Run("common-word", func(b *testing.B) { race(b, func() string { return "info" }, l.find(), rival) })
	b.Run("short-word", func(b *testing.B) { race(b, func() string { return "f" + absentKey()[:3] }, l.find(), rival) })
}

// textBytes sums the sizes in the files' trailers, which is right for single members under 4 GiB.
func (l *logs) textBytes(b *testing.B) (sum int64) {
	for _, path := range filesIn(b, l.dir) {
		stored, err := os.ReadFile(path)
		duel.Must(b, err)
		sum += int64(binary.LittleEndian.Uint32(stored[len(stored)-4:]))
	}
	return sum
}

func (l *logs) indexAll(b *testing.B) {
	duel.FillPageCache(b, l.dir)
	var peakBytes int64
	ours := l.build(b, "index")
	ours.Do = func(int) {
		_, peak := l.update(b)
		peakBytes = max(peakBytes, peak)
	}
	duel.Run(b, process("rg", func() { search(b, io.Discard, l.ripgrep, l.rg().args(absentKey())...) }), ours)
	b.ReportMetric(float64(peakBytes)/(1<<20), "peak-MiB")
	b.ReportMetric(100*float64(sizeOf(b, l.index))/float64(l.textBytes(b)), "%-of-text")
}

// indexAfter times an update after a change to every file, in turns with a first build.
func (l *logs) indexAfter(b *testing.B, change func(path string)) {
	again := process("again", func() {
		if reused, _ := l.update(b); reused != l.rotations*len(services) {
			b.Fatalf("only %d files were reused", reused)
		}
	})
	again.Before = func() {
		for _, path := range filesIn(b, l.dir) {
			change(path)
		}
		syscall.Sync()
	}
	duel.Run(b, l.build(b, "first"), again)
}

func (l *logs) indexRenamed(b *testing.B) {
	l.indexAfter(b, func(path string) { duel.Must(b, os.Rename(path, path+".1")) })
}

func (l *logs) gunzipped(b *testing.B) *logs {
	dir := b.TempDir()
	for _, path := range filesIn(b, l.dir) {
		text, done := openText(b, path)
		appendTo(b, filepath.Join(dir, strings.TrimSuffix(filepath.Base(path), ".gz")), text)
		done()
	}
	syscall.Sync()
	return l.in(b, dir)
}

// searchPlain is where ripgrep is at its best: it has nothing to inflate.
func (l *logs) searchPlain(b *testing.B) {
	l.update(b)
	b.Run("absent", func(b *testing.B) { race(b, absentKey, l.find(), l.rg()) })
	l.scans(b, l.rg())
}

func (l *logs) indexAppended(b *testing.B) {
	traffic := newTraffic(l.rotations)
	l.indexAfter(b, func(path string) {
		at := slices.IndexFunc(services, func(s service) bool { return strings.HasPrefix(filepath.Base(path), s.name) })
		var more []byte
		for range requestsPerRotation / 100 {
			more = services[at].appendLine(more, traffic.next())
		}
		appendTo(b, path, bytes.NewReader(more))
	})
}

func appendTo(b *testing.B, path string, text io.Reader) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	duel.Must(b, err)
	_, err = io.Copy(file, text)
	duel.Must(b, err)
	duel.Must(b, file.Close())
}

// againstUgrep gives ugrep's index its highest accuracy. That index lies among the files.
func (l *logs) againstUgrep(b *testing.B) {
	ugrep, indexer := onPath(b, "ugrep"), onPath(b, "ugrep-indexer")
	search(b, io.Discard, l.skipstone, "index", l.index, l.dir, "--exclude", "._UG#_Store")
	logBytes := sizeOf(b, l.dir)
	b.Run("index", func(b *testing.B) {
		duel.Run(b, process("ugrep", func() { search(b, io.Discard, indexer, "-z", "-9", "--force", "--quiet", l.dir) }))
		b.ReportMetric(100*float64(sizeOf(b, l.dir)-logBytes)/float64(l.textBytes(b)), "%-of-text")
	})
	theirs := searcher{"ugrep", ugrep, func(key string) []string {
		return []string{"--index", "-rzwF", "--format=%f\t%O%~", "--jobs=" + strconv.Itoa(runtime.NumCPU()), key, l.dir}
	}}
	for _, kind := range keyKinds {
		b.Run(kind.name, func(b *testing.B) { race(b, func() string { return l.drawKey(b, kind) }, l.find(), theirs) })
	}
	b.Run("absent", func(b *testing.B) { race(b, absentKey, l.find(), theirs) })
	l.scans(b, theirs)
}

// BenchmarkTenTimesTheLogs compares the log workload with ten times as many files.
func BenchmarkTenTimesTheLogs(b *testing.B) {
	small := newLogs(b, duel.Scale(24))
	large := newLogs(b, 10*small.rotations)
	b.Run("index", func(b *testing.B) {
		var peakBytes int64
		side := large.build(b, "large")
		side.Do = func(int) { _, peakBytes = large.update(b) }
		duel.Run(b, small.build(b, "small"), side)
		b.ReportMetric(float64(peakBytes)/(1<<20), "peak-MiB")
		b.ReportMetric(100*float64(sizeOf(b, large.index))/float64(large.textBytes(b)), "%-of-text")
	})
	small.update(b)
	large.update(b)
	for _, kind := range keyKinds {
		b.Run("find/"+kind.name, func(b *testing.B) {
			compareSizes(b, small, large, func(l *logs) string { return l.drawKey(b, kind) })
		})
	}
	b.Run("find/absent", func(b *testing.B) { compareSizes(b, small, large, func(*logs) string { return absentKey() }) })
}

// compareSizes has many searches in a round, since they are short.
func compareSizes(b *testing.B, small, large *logs, draw func(*logs) string) {
	side := func(name string, l *logs) duel.Side {
		var key string
		return duel.Side{Name: name, Ops: 20, Before: func() { key = draw(l) }, Do: func(n int) {
			for range n {
				search(b, io.Discard, l.skipstone, "find", l.index, key)
			}
		}}
	}
	duel.Run(b, side("small", small), side("large", large))
}
