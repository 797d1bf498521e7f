package guard_test

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/guard"
)

// sequence is a source of the first keys, which holds none of them.
type sequence struct{ keys, scans atomic.Uint64 }

func (s *sequence) source(counted bool) guard.Source[uint64] {
	source := guard.Source[uint64]{
		Get: func(context.Context, []byte) (uint64, bool, error) { return 0, false, nil },
		Keys: func(_ context.Context, add func([]byte)) error {
			s.scans.Add(1)
			var key []byte
			for i := range s.keys.Load() {
				key = workload.Key(key[:0], i)
				add(key)
			}
			return nil
		},
		SoleWriter: true,
	}
	if counted {
		source.Count = func(context.Context) (uint64, error) { return s.keys.Load(), nil }
	}
	return source
}

func TestABuildAllocatesLittleButItsFilter(t *testing.T) {
	keys := uint64(200_000)
	if testing.Short() {
		keys = 20_000
	}
	for counted, scans := range map[bool]uint64{true: 1, false: 2} {
		var s sequence
		s.keys.Store(keys)
		g := start(t, s.source(counted), guard.Options{CheckInterval: -1})
		allocated := testenv.AllocatedBytes(func() { check(t, g.Rebuild(t.Context())) })
		stats := g.Stats()
		if allocated > uint64(stats.FilterBytes)+64<<10 || uint64(stats.FilterBytes) > 3*keys+4096 || s.scans.Load() != scans {
			t.Errorf("counted %v: %d scans allocated %d bytes: %+v", counted, s.scans.Load(), allocated, stats)
		}
	}
}

func TestBuildIfNoneScansOnce(t *testing.T) {
	var s sequence
	s.keys.Store(100)
	g := start(t, s.source(true), guard.Options{CheckInterval: -1})
	check(t, g.BuildIfNone(t.Context()))
	check(t, g.BuildIfNone(t.Context()))
	if stats := g.Stats(); !stats.Current || s.scans.Load() != 1 {
		t.Errorf("%d scans: %+v", s.scans.Load(), stats)
	}
}

func TestAWrongCountCostsNoKeyAndNoMemory(t *testing.T) {
	const keys = 5000
	for _, count := range []uint64{0, keys / 2, 100 * keys} {
		synctest.Test(t, func(t *testing.T) {
			c := newCatalog(keys)
			source := c.source(false)
			source.Count = func(context.Context) (uint64, error) { return count, nil }
			g := built(t, source, guard.Options{SpareKeys: 100})
			pass(60)
			for i := range uint64(keys) {
				checkFinds(t, g, i)
			}
			if s := g.Stats(); s.Builds != 1 || s.FilterBytes > 3*keys+512 || s.FilterRate > 0.001 {
				t.Errorf("with a count of %d: %+v", count, s)
			}
		})
	}
}

func TestAFallingCountShrinksTheFilterWithoutALookup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sequence
		s.keys.Store(50_000)
		g := built(t, s.source(true), guard.Options{SpareKeys: 100})
		s.keys.Store(5000)
		pass(60)
		checkBuilds(t, g, 2)
		if size := g.Stats().FilterBytes; size > 3*5000 {
			t.Errorf("5,000 keys take %d bytes", size)
		}
	})
}

func TestAnImportIsInTheFilterBeforeItIsWritten(t *testing.T) {
	c := newCatalog(10)
	g := built(t, c.source(false), manual)
	keys := func(add func([]byte)) error {
		add(key(10))
		return nil
	}
	check(t, g.Import(keys, func() error {
		c.set(10)
		checkFinds(t, g, 10)
		return nil
	}))

	err := g.Import(func(func([]byte)) error { return errSource }, func() error {
		t.Error("wrote keys that could not be listed")
		return nil
	})
	if !errors.Is(err, errSource) || !skips(t, g, c) {
		t.Errorf("got %v: %+v", err, g.Stats())
	}

	check(t, g.Import(nil, func() error {
		c.set(11)
		checkFinds(t, g, 11)
		return nil
	}))
	if s := g.Stats(); s.Reason != guard.NotBuilt {
		t.Errorf("after an import of unknown keys: %+v", s)
	}
}

func TestKeysWithOneStemShareAnEntry(t *testing.T) {
	source := guard.Source[uint64]{
		Get: func(_ context.Context, key []byte) (uint64, bool, error) {
			return 0, bytes.EqualFold(key, []byte("apple")), nil
		},
		Keys: func(_ context.Context, add func([]byte)) error {
			add([]byte("Apple"))
			return nil
		},
		Stem:       bytes.ToLower,
		SoleWriter: true,
	}
	g := built(t, source, manual)
	if _, found, err := g.Get(t.Context(), []byte("APPLE")); !found || err != nil {
		t.Errorf("found %v, error %v", found, err)
	}
}

func TestWaitReadyReturnsAtAFilterAFailureOrAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCatalog(10)
		g := start(t, c.source(false), guard.Options{})
		check(t, g.WaitReady(t.Context()))
		g.Stop()
		if err := g.Rebuild(t.Context()); !errors.Is(err, guard.ErrClosed) || !skips(t, g, c) {
			t.Errorf("a build after Stop: got %v, %+v", err, g.Stats())
		}

		failing := start(t, unscannable(c, false), guard.Options{})
		if err := failing.WaitReady(t.Context()); !errors.Is(err, errSource) || failing.Stats().Reason != guard.BuildFailed {
			t.Errorf("a failing source: got %v, %+v", err, failing.Stats())
		}

		idle := start(t, c.source(false), manual)
		go idle.Stop()
		if err := idle.WaitReady(t.Context()); !errors.Is(err, guard.ErrClosed) {
			t.Errorf("a guard that is stopped: got %v", err)
		}
	})
}
