package guard_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/guard"
)

// The moments of a rebuild at which a step of a write can fall.
const (
	beforeRebuild = iota
	beforeVersion
	beforeScan
	afterScan
	afterRebuild
	moments
)

// schedule says at which moment a write begins, takes effect and returns.
type schedule struct {
	begins, lands, returns int
	fails                  bool
}

func TestEveryInterleavingOfAWriteAndARebuild(t *testing.T) {
	eachMode(t, func(t *testing.T, versioned bool) {
		for n := range 2 * moments * moments * moments {
			s := schedule{n % moments, n / moments % moments, n / moments / moments % moments, n >= moments*moments*moments}
			// Only a write that failed can land after it has returned.
			if s.begins <= min(s.lands, s.returns) && (s.fails || s.lands <= s.returns) {
				t.Run(fmt.Sprintf("%+v", s), func(t *testing.T) { interleave(t, versioned, s) })
			}
		}
	})
}

func interleave(t *testing.T, versioned bool, s schedule) {
	const written = 99
	var g *guard.Guard[uint64]
	var before, after uint64
	c := newCatalog(10)
	begun, release, returned := make(chan struct{}), make(chan error), make(chan error)

	next := moments // no moment counts during the first build
	reach := func(moment int) {
		for next <= moment {
			now := next
			next = moments // nor during the lookup below, which asks for the version
			if now == s.begins {
				go func() {
					returned <- g.Write(t.Context(), [][]byte{key(written)}, func(context.Context) (uint64, uint64, error) {
						close(begun)
						err := <-release
						return before, after, err
					})
				}()
				<-begun
			}
			if now == s.lands {
				before, after = c.set(written)
			}
			if now == s.returns {
				want := map[bool]error{true: errSource}[s.fails]
				release <- want
				if err := <-returned; !errors.Is(err, want) {
					t.Errorf("Write returned %v, want %v", err, want)
				}
			}
			if now >= s.lands {
				checkFinds(t, g, written)
			}
			next = now + 1
		}
	}

	plain := c.source(versioned)
	source := plain
	source.Keys = func(ctx context.Context, add func([]byte)) error {
		reach(beforeScan)
		defer reach(afterScan)
		return plain.Keys(ctx, add)
	}
	if versioned {
		source.Version = func(ctx context.Context) (uint64, error) {
			reach(beforeVersion)
			return plain.Version(ctx)
		}
	}
	g = built(t, source, manual)
	next = beforeRebuild
	reach(beforeRebuild)
	check(t, g.Rebuild(t.Context()))
	reach(afterRebuild)

	// The filter is still in use, unless a version went by that nothing accounts for.
	if want := !versioned || !s.fails || s.lands < beforeScan; skips(t, g, c) != want {
		t.Errorf("filter in use: %v, want %v", !want, want)
	}
}

// storm is a source that fails at random, with writers of every sort. Each
// writer adds keys in order and publishes how many have landed: those must be
// found from then on.
type storm struct {
	*catalog
	t         *testing.T
	guard     *guard.Guard[uint64]
	versioned bool
	landed    [stormWriters]atomic.Uint64
}

const stormWriters = 3

func stormKey(writer int, n uint64) uint64 { return uint64(writer+1)<<32 | n }

func (s *storm) source() guard.Source[uint64] {
	plain := s.catalog.source(s.versioned)
	source := plain
	source.Keys = func(ctx context.Context, add func([]byte)) error {
		if rand.IntN(8) == 0 {
			add(key(0))
			return errSource
		}
		runtime.Gosched()
		defer runtime.Gosched()
		return plain.Keys(ctx, add)
	}
	if s.versioned {
		source.Version = func(ctx context.Context) (uint64, error) {
			if rand.IntN(50) == 0 {
				return 0, errSource
			}
			return plain.Version(ctx)
		}
	}
	return source
}

func (s *storm) write(writer int, n uint64) {
	i := stormKey(writer, n)
	land := func(uint64) (before, after uint64) {
		runtime.Gosched()
		before, after = s.set(i)
		s.landed[writer].Store(n + 1)
		runtime.Gosched()
		return before, after
	}
	switch luck := rand.IntN(400); {
	case luck == 0 && s.versioned:
		land(i) // behind the guard's back
	case luck == 1 || luck == 2:
		err := s.guard.Write(s.t.Context(), [][]byte{key(i)}, func(context.Context) (uint64, uint64, error) {
			if luck == 1 {
				land(i)
			}
			return 0, 0, errSource
		})
		if !errors.Is(err, errSource) {
			s.t.Errorf("a failed write returned %v", err)
		}
		if luck == 2 {
			_ = s.guard.Rebuild(s.t.Context())
			land(i)
		}
	case luck < 40:
		write(s.t, s.guard, 1<<50+n, s.set)
		write(s.t, s.guard, 1<<50+n, s.remove)
		fallthrough
	default:
		write(s.t, s.guard, i, land)
	}
	checkFinds(s.t, s.guard, i)
}

func (s *storm) read() {
	writer := rand.IntN(stormWriters)
	if landed := s.landed[writer].Load(); landed > 0 {
		checkFinds(s.t, s.guard, stormKey(writer, landed-1))
		checkFinds(s.t, s.guard, stormKey(writer, rand.Uint64N(landed)))
	}
	skips(s.t, s.guard, s.catalog)
	runtime.Gosched()
}

func (s *storm) run(writes uint64) {
	var writers, others sync.WaitGroup
	var done atomic.Bool
	for _, loop := range []func(){s.read, s.read, func() {
		ctx, cancel := context.WithTimeout(s.t.Context(), rand.N(5*time.Millisecond))
		defer cancel()
		_ = s.guard.Rebuild(ctx)
		<-ctx.Done()
	}} {
		others.Go(func() {
			for !done.Load() {
				loop()
			}
		})
	}
	for writer := range stormWriters {
		writers.Go(func() {
			for n := range writes {
				s.write(writer, n)
			}
		})
	}
	writers.Wait()
	done.Store(true)
	others.Wait()
}

func TestNoKeyIsHiddenInAStorm(t *testing.T) {
	storms := 10
	if testenv.Long() {
		storms = 500
	} else if testing.Short() {
		storms = 2
	}
	eachMode(t, func(t *testing.T, versioned bool) {
		// However the goroutines are scheduled, go on until every path has been taken.
		var skipped, bypassed, failed uint64
		for n := 0; (n < storms || skipped == 0 || bypassed == 0 || failed == 0) && !t.Failed(); n++ {
			if n == storms+100 {
				t.Fatalf("%d skips, %d bypasses, %d failed builds", skipped, bypassed, failed)
			}
			s := &storm{catalog: newCatalog(10), t: t, versioned: versioned}
			s.guard = start(t, s.source(), guard.Options{CheckInterval: time.Millisecond})
			s.run(600)
			stats := s.guard.Stats()
			skipped, bypassed, failed = skipped+stats.FilterSkips, bypassed+stats.FiltersBypassed, failed+stats.FailedBuilds
			check(t, s.guard.Close())
		}
	})
}
