package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/skipstone/skipstone/internal/filter"
)

// writeRows writes a CSV file of about 70 bytes per row, in random key order.
func writeRows(b *testing.B, rows int) string {
	path := filepath.Join(b.TempDir(), "rows.csv")
	file := must(os.Create(path))
	w := bufio.NewWriterSize(file, 1<<20)
	fmt.Fprintln(w, "id,name,email,amount")
	for i := range uint64(rows) {
		id := filter.Mix(i)
		fmt.Fprintf(w, "%016x,\"User, number %d\",u%d@example.com,%d.%02d\n", id, i, id>>40, id%10_000, id>>20%100)
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	if err := file.Close(); err != nil {
		b.Fatal(err)
	}
	return path
}

// BenchmarkLoad times the real command, and reports its peak resident memory.
// Run it with -benchtime 1x.
func BenchmarkLoad(b *testing.B) {
	for _, c := range []struct {
		millions    int
		onDuplicate string
	}{{2, "last"}, {6, "last"}, {20, "last"}, {2, "error"}, {20, "error"}} {
		b.Run(fmt.Sprintf("rows=%dM/on-duplicate=%s", c.millions, c.onDuplicate), func(b *testing.B) {
			rows := c.millions * 1_000_000
			path, peakBytes := writeRows(b, rows), int64(0)
			for b.Loop() {
				load := process(b, "load", b.TempDir(), path, "--on-duplicate", c.onDuplicate, "--json")
				out, err := load.Output()
				wantExit(b, load, err, exitDone)
				if !strings.Contains(string(out), `"rows":`+strconv.Itoa(rows)+",") {
					b.Fatalf("got %s", out)
				}
				peakBytes = max(peakBytes, peakResidentBytes(load))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
			b.ReportMetric(float64(peakBytes)/(1<<20), "peak-MiB")
		})
	}
}

// peakResidentBytes is at least the parent's own peak at the time of the fork,
// which the kernel carries over.
func peakResidentBytes(c *exec.Cmd) int64 {
	return int64(c.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // 32 bits on some systems
}
