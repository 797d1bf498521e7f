//go:build unix

package lookup_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skipstone/skipstone/lookup"
)

func TestTheCapFollowsTheDescriptorLimit(t *testing.T) {
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	t.Cleanup(func() { must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) })
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 40, Max: limit.Max}))
	h := interleaved(t, exact, 100, 2)
	readEverything(t, h.reader(t, lookup.Options{MaxOpenFiles: 1000}), 200)
	if h.maxOpen != 20 {
		t.Errorf("%d files were open at once, want half of the limit of 40", h.maxOpen)
	}
}
