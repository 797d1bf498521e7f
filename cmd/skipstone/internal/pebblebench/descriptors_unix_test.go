//go:build unix

package pebblebench

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skipstone/skipstone/internal/bench/storebench"
	"github.com/skipstone/skipstone/internal/test/storagetest"
)

func TestMoreTablesThanDescriptors(t *testing.T) {
	var limit unix.Rlimit
	storagetest.Must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	t.Cleanup(func() { storagetest.Must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) })
	storagetest.Must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 96, Max: limit.Max}))

	report, err := storebench.Standard(t.Context(), withPebble(110, 20, 4))
	storagetest.Must(t, err)
	if warnings := strings.Join(report.Warnings, "\n"); strings.Count(warnings, "only 24 of its tables stay open") != 2 {
		t.Errorf("the warnings are %q", warnings)
	}
	if held := heldTables.Load(); held != 0 {
		t.Errorf("%d tables are still counted as open", held)
	}
}
