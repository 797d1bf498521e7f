package fronttest

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/internal/bench/duel"
)

// openRivals opens the same tables of the hash workload with the filter and without, and fills both caches.
func (f *fixture) openRivals(b *testing.B) pair[DB] {
	f.onHashWorkload(b)
	other := f.checkpoint()
	config := still(hashConfig())
	dbs := pair[DB]{ours: f.open(config), plain: other.open(plain(config))}
	b.Cleanup(func() { f.check(errors.Join(dbs.ours.Close(), dbs.plain.Close())) })
	f.lookups("ours", true, f.byGet(dbs.ours)).Warm(duel.CacheFill)
	f.lookups("get", true, f.byGet(dbs.plain)).Warm(duel.CacheFill)
	return dbs
}

// lookups returns a side that looks up random keys of the hash workload, or absent ones.
// Any number of goroutines may run it.
func (f *fixture) lookups(name string, present bool, has func(key []byte) bool) duel.Side {
	first, count := uint64(firstAbsent), uint64(firstAbsent)
	if present {
		first, count = 0, scaled(hashRecords)
	}
	return duel.Side{Name: name, Do: func(n int) {
		var random rand.PCG
		random.Seed(rand.Uint64(), rand.Uint64())
		key := make([]byte, 0, 64) // a cache line of its own
		for range n {
			key = hashKey(key[:0], first+random.Uint64()%count)
			if has(key) != present {
				f.Errorf("%s: the answer for %x is not %v", name, key, present)
				return
			}
		}
	}}
}

// byGet returns a lookup through a database's Get.
func (f *fixture) byGet(db DB) func(key []byte) bool {
	return func(key []byte) bool {
		_, closer, err := db.Get(key)
		if err == nil {
			return closer.Close() == nil
		}
		if !errors.Is(err, f.version.ErrNotFound) {
			f.Error(err)
		}
		return false
	}
}

// onTwoGoroutines shares out a side's operations.
func onTwoGoroutines(name string, side duel.Side) duel.Side {
	return duel.Side{Name: name, Do: func(n int) {
		var both sync.WaitGroup
		both.Go(func() { side.Do(n / 2) })
		both.Go(func() { side.Do(n - n/2) })
		both.Wait()
	}}
}

// emptyFilterLike returns a filter of about the size of a database's. A probe of it
// is a hash and one read of memory, which is the least that a miss can cost.
func (f *fixture) emptyFilterLike(db DB) *dynamic.Bloom {
	const bytesPerKey = 2
	filter, err := dynamic.NewBloom(dynamic.Options{Capacity: uint64(db.Front().Stats().FilterBytes / bytesPerKey)})
	f.check(err)
	return filter
}

func benchmarkMiss(b *testing.B, f *fixture) {
	dbs := f.openRivals(b)
	seek, closer, err := dbs.plain.NewSeeker()
	f.check(err)
	defer func() { f.check(closer.Close()) }()

	ours := f.lookups("ours", false, f.byGet(dbs.ours))
	get := f.lookups("get", false, f.byGet(dbs.plain))
	floor := f.lookups("bare-filter", false, f.emptyFilterLike(dbs.ours).MayContain)
	duel.Run(b, ours, get, f.lookups("iterator", false, seek), onTwoGoroutines("two-cores", ours), floor)

	// These are Pebble's, for the false positives.
	allocations, _ := ours.Allocations(1_000_000)
	b.ReportMetric(allocations, "allocs/miss")
	stats := dbs.ours.Front().Stats()
	b.ReportMetric(100*float64(stats.FalsePositives)/float64(stats.FalsePositives+stats.FilterSkips), "false-positive-%")
}

func benchmarkHit(b *testing.B, f *fixture) {
	dbs := f.openRivals(b)
	duel.Run(b, f.lookups("get", true, f.byGet(dbs.plain)), f.lookups("ours", true, f.byGet(dbs.ours)))
}
