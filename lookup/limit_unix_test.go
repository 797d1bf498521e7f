//go:build unix

package lookup_test

import (
	"errors"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skipstone/skipstone/lookup"
)

func limitDescriptorsTo40(t *testing.T) {
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	t.Cleanup(func() { must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) })
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 40, Max: limit.Max}))
}

func TestTheCapFollowsTheDescriptorLimit(t *testing.T) {
	limitDescriptorsTo40(t)
	h := interleaved(t, exact, 100, 2)
	readEverything(t, h.reader(t, lookup.Options{MaxOpenFiles: 1000}), 200)
	if h.maxOpen != 20 {
		t.Errorf("%d files were open at once, want half of the limit of 40", h.maxOpen)
	}
}

func TestReadersWithTheDefaultCapShareOneAllowance(t *testing.T) {
	limitDescriptorsTo40(t)
	hosts := []*host{interleaved(t, exact, 100, 2), interleaved(t, exact, 100, 2), interleaved(t, exact, 100, 2)}
	var readers []*lookup.Reader
	for _, h := range hosts {
		r := h.reader(t, lookup.Options{CacheBytes: -1})
		for i := range 200 { // in turn, since a reader whose own files are busy takes another's
			wantGet(t, r, key(2*i), value(2*i))
		}
		readers = append(readers, r)
	}
	if a, b, c := hosts[0].open, hosts[1].open, hosts[2].open; a+b+c > 20 || min(a, b, c) < 6 {
		t.Errorf("the readers hold %d, %d and %d files, want about a third of 20 each", a, b, c)
	}

	var all sync.WaitGroup
	for _, r := range readers {
		all.Go(func() { readEverything(t, r, 200) })
	}
	all.Wait()
	must(t, errors.Join(readers[0].Close(), readers[1].Close()))
	readEverything(t, readers[2], 200)
	if hosts[2].open != 20 {
		t.Errorf("the last reader holds %d files, want all 20", hosts[2].open)
	}
}
