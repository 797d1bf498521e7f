//go:build unix

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAnInterruptedBenchRemovesItsFolder(t *testing.T) {
	temp := t.TempDir()
	bench := process(t, "bench", "--segments", "100000", "--segment-keys", "1000")
	bench.Env = append(bench.Env, "TMPDIR="+temp)
	if err := bench.Start(); err != nil {
		t.Fatal(err)
	}
	segments := filepath.Join(temp, "*", "store", "segments", "*.seg")
	awaitFiles(t, segments, 1)
	if err := bench.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	wantExit(t, bench, bench.Wait(), exitSignal+exitCode(syscall.SIGINT))
	if left := must(os.ReadDir(temp)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
