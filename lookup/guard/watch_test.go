package guard_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/guard"
)

// These tests run on a fake clock, with the default check interval of a second.

func pass(seconds time.Duration) {
	time.Sleep(seconds * time.Second)
	synctest.Wait()
}

func checkBuilds(t *testing.T, g *guard.Guard[uint64], want uint64) {
	t.Helper()
	if s := g.Stats(); s.Builds != want || !s.Current {
		t.Errorf("want %d builds and a current filter: %+v", want, s)
	}
}

func TestBuildsInTheBackgroundAndFollowsAnOutsideWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCatalog(100)
		g := start(t, c.source(true), guard.Options{})
		pass(60)
		checkBuilds(t, g, 1)
		c.set(500)
		checkFinds(t, g, 500)
		pass(2)
		checkBuilds(t, g, 2)
		checkFinds(t, g, 500)
	})
}

func TestOwnWritesAndOrdinaryFalsePositivesCauseNoRebuild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCatalog(3000)
		g := built(t, c.source(true), guard.Options{FalsePositiveRate: 0.1, SpareKeys: 1})
		for second := range uint64(20) {
			write(t, g, second, func(i uint64) (uint64, uint64) {
				before, after := c.set(i)
				skips(t, g, c) // which sees the source ahead
				pass(1)
				return before, after
			})
			for i := range uint64(1000) {
				write(t, g, 7, c.set)
				_, _, err := g.Get(t.Context(), workload.AbsentKey(nil, second*1000+i))
				check(t, err)
			}
		}
		checkBuilds(t, g, 1)
		if s := g.Stats(); s.FalsePositives < 200 {
			t.Errorf("too few false positives to tempt a rebuild: %+v", s)
		}
	})
}

func TestGrowthRebuildsBeforeTheRateIsMissed(t *testing.T) {
	for _, rate := range []float64{0.001, 0.1} {
		synctest.Test(t, func(t *testing.T) {
			c := newCatalog(0)
			g := built(t, c.source(false), guard.Options{FalsePositiveRate: rate})
			for i := range uint64(10_000) {
				write(t, g, i, c.set)
				synctest.Wait() // no time passes
				if i%50 == 0 && g.Stats().FilterRate > rate {
					t.Fatalf("at %d keys: %+v", i, g.Stats())
				}
			}
			if s := g.Stats(); s.Builds < 5 || s.Builds > 15 {
				t.Errorf("%+v", s)
			}
		})
	}
}

// At such a rate many new keys pass the filter already, so their count lags.
func TestOccupancyRebuildsWhenTheCountLags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCatalog(0)
		g := built(t, c.source(false), guard.Options{FalsePositiveRate: 0.6})
		for i := range uint64(1200) {
			write(t, g, i, c.set)
		}
		pass(1)
		checkBuilds(t, g, 2)
	})
}

func TestRejectedPositivesRebuildAtTheRightSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCatalog(5000)
		g := built(t, c.source(true), guard.Options{})
		large := g.Stats().FilterBytes
		pass(1)
		for i := range uint64(4000) {
			write(t, g, i, c.remove)
			_, _, err := g.Get(t.Context(), key(i))
			check(t, err)
		}
		pass(1)
		checkBuilds(t, g, 2)
		if s := g.Stats(); s.FilterBytes > large/4 {
			t.Errorf("the filter was %d bytes: %+v", large, s)
		}
	})
}

func TestAFailingSourceIsRetriedEverLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var healed atomic.Bool
		source := newCatalog(0).source(true)
		source.Keys = func(context.Context, func([]byte)) error {
			if healed.Load() {
				return nil
			}
			return errSource
		}
		g := start(t, source, guard.Options{})
		pass(600)
		if s := g.Stats(); s.FailedBuilds < 10 || s.FailedBuilds > 20 {
			t.Errorf("in ten minutes: %+v", s)
		}
		healed.Store(true)
		pass(65)
		checkBuilds(t, g, 1)
	})
}

func TestARestlessSourceIsScannedAtMostHalfOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCatalog(10)
		source := c.source(true)
		keys := source.Keys
		source.Keys = func(ctx context.Context, add func([]byte)) error {
			select {
			case <-ctx.Done():
			case <-time.After(10 * time.Second):
			}
			return keys(ctx, add)
		}
		g := start(t, source, guard.Options{})
		for i := range uint64(200) {
			c.set(100 + i)
			checkFinds(t, g, 100+i)
			pass(1)
		}
		if s := g.Stats(); s.Builds < 5 || s.Builds > 10 {
			t.Errorf("with scans of 10 s, in 200 s: %+v", s)
		}
	})
}

// The scan reports keys that the count before it did not have, which is no fault of the count.
func TestKeysWrittenAsABuildBeginsAreShedLikeOthers(t *testing.T) {
	const keys = 5000
	synctest.Test(t, func(t *testing.T) {
		c := newCatalog(0)
		source := c.source(false)
		source.Count = c.count
		started := make(chan *guard.Guard[uint64], 1)
		scan := source.Keys
		source.Keys = func(ctx context.Context, add func([]byte)) error {
			select {
			case g := <-started:
				for i := range uint64(keys) {
					write(t, g, i, c.set)
				}
			default: // a later scan
			}
			return scan(ctx, add)
		}
		g := start(t, source, guard.Options{})
		started <- g
		pass(3)
		large := g.Stats().FilterBytes

		for i := range uint64(keys * 9 / 10) {
			write(t, g, i, c.remove)
		}
		pass(3)
		if s := g.Stats(); s.FilterBytes > large/4 {
			t.Errorf("the filter was %d bytes: %+v", large, s)
		}
	})
}
