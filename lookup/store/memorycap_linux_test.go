package store_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

const (
	cappedDirEnv = "SKIPSTONE_TEST_CAPPED_DIR"
	// The cap leaves room for the runtime, and for garbage as large as the live heap.
	cappedMergeBytes = 16 << 20
	memoryCapBytes   = 192 << 20
)

// underMemoryCap runs the test again in a process whose memory the kernel limits,
// and there calls capped on the folder that prepare filled.
func underMemoryCap(t *testing.T, prepare, capped func(dir string)) (output string, err error) {
	if testenv.Race || testing.Short() {
		t.Skip("skipped: it is slow, and the race detector's own memory is beyond any cap")
	}
	if dir := os.Getenv(cappedDirEnv); dir != "" {
		wantNoError(t, unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCapBytes, Max: memoryCapBytes}))
		capped(dir)
		t.SkipNow() // the parent judges
	}
	dir := t.TempDir()
	prepare(dir)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), cappedDirEnv+"="+dir, "GOMAXPROCS=2") // threads' stacks count too
	out, err := child.CombinedOutput()
	return string(out), err
}

func TestTheMemoryCapIsReal(t *testing.T) {
	output, err := underMemoryCap(t, func(string) {}, func(string) {
		var held [][]byte
		for range memoryCapBytes>>22 + 4 {
			held = append(held, make([]byte, 4<<20))
		}
		runtime.KeepAlive(held)
	})
	if err == nil || !strings.Contains(output, "memory") {
		t.Errorf("a process outgrew its cap: %v\n%.500s", err, output)
	}
}

// In each case the inputs' first blocks, or their indexes, are together beyond the cap.
func TestAMergeKeepsToItsMemoryUnderACap(t *testing.T) {
	for name, c := range map[string]struct{ commits, records, keyBytes, valueBytes, blockBytes int }{
		"large_values":  {commits: 60, records: 1, valueBytes: 4 << 20},
		"large_blocks":  {commits: 220, records: 60, valueBytes: 16 << 10, blockBytes: 1 << 20},
		"large_indexes": {commits: 60, records: 64, keyBytes: segment.MaxKeyBytes - 16},
	} {
		t.Run(name, func(t *testing.T) {
			if c.keyBytes > 0 && !testenv.Long() {
				t.Skip("skipped: only SKIPSTONE_LONG runs it")
			}
			padding, value := bytes.Repeat([]byte{'k'}, c.keyBytes), make([]byte, c.valueBytes)
			prepare := func(dir string) {
				s := openStore(t, store.Dir(dir), store.Options{Segment: segment.Options{BlockBytes: c.blockBytes}})
				for commit := range c.commits {
					batch := fillBatch(t, s, "z", "") // so that all the segments overlap
					for i := range c.records {
						wantNoError(t, batch.Set(fmt.Appendf(nil, "a%s%04d%04d", padding, i, commit), value))
					}
					_, err := batch.Commit(t.Context())
					wantNoError(t, err)
				}
			}
			output, err := underMemoryCap(t, prepare, func(dir string) {
				s := openStore(t, store.Dir(dir), store.Options{CacheBytes: 1 << 20})
				if name == "large_values" { // a scan's own budget is too near the cap for the others
					wantEqual(t, "records before", countRecords(t, s), c.commits*c.records+1)
				}
				s.LimitMerges(cappedMergeBytes, 1<<20)
				_, err := s.Compact(t.Context(), store.CompactOptions{})
				wantNoError(t, err)
				wantEqual(t, "records", countRecords(t, s), c.commits*c.records+1)
			})
			if err != nil {
				t.Errorf("%v\n%.2000s", err, output)
			}
		})
	}
}

func countRecords(t *testing.T, s *store.Store) (n int) {
	cursor := s.Scan(t.Context(), lookup.ScanOptions{})
	for cursor.Next() {
		n++
	}
	wantNoError(t, cursor.Err())
	return n
}
