//go:build unix

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestAnInterruptedBenchRemovesItsFolder(t *testing.T) {
	temp := t.TempDir()
	bench := process(t, "bench", "--segments", "100000", "--segment-keys", "1000")
	bench.Env = append(bench.Env, "TMPDIR="+temp)
	if err := bench.Start(); err != nil {
		t.Fatal(err)
	}
	segments := filepath.Join(temp, "*", "store", "segments", "*.seg")
	for deadline := time.Now().Add(time.Minute); len(must(filepath.Glob(segments))) == 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the benchmark wrote no segment")
		}
	}
	if err := bench.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	wantExit(t, bench, bench.Wait(), exitSignal+exitCode(syscall.SIGINT))
	if left := must(os.ReadDir(temp)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
