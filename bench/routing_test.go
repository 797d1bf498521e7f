package bench_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

var onDemand = store.Options{FilterCacheBytes: 1 << 20}

// wastedReads returns the mean over n misses.
func wastedReads(b *testing.B, s *store.Store, n int) float64 {
	before := s.Stats()
	duel.Gets(b, "miss", s, duel.NewKeys(rig.Dataset{}, false)).Do(n)
	after := s.Stats()
	return float64(after.FalsePositives+after.FiltersBypassed-before.FalsePositives-before.FiltersBypassed) / float64(n)
}

// BenchmarkRouted times the mixed workload alone, which suits a profile.
func BenchmarkRouted(b *testing.B) {
	data := duel.Mixed()
	s, dir := duel.OpenWarm(b, data)
	duel.MissAndHit(b, func(b *testing.B, present bool) {
		duel.FillPageCache(b, dir)
		gets := duel.Gets(b, "get", s, duel.NewKeys(data, present))
		duel.Run(b, gets)
		count, _ := gets.Allocations(100_000)
		b.ReportMetric(count, "allocations")
		b.ReportMetric(float64(s.Stats().RoutingFilters), "routing-filters")
	})
}

// BenchmarkCommitCounts times misses when the same keys came in few commits, and in many.
func BenchmarkCommitCounts(b *testing.B) {
	mixed := duel.Mixed()
	misses := func(name string, data rig.Dataset) duel.Side {
		s, _ := duel.OpenWarm(b, data)
		return duel.Gets(b, name, s, duel.NewKeys(data, false))
	}
	sides := []duel.Side{misses("mixed", mixed)}
	for _, commits := range []int{20, duel.Scale(20_000)} {
		sizes := make([]int, commits)
		for i := range sizes {
			sizes[i] = (int(mixed.Records()) + i) / commits
		}
		sides = append(sides, misses(fmt.Sprint("in-", commits), rig.Dataset{Commits: sizes}))
	}
	duel.Run(b, sides...)
}

// BenchmarkKeyInEverySegment times hits on keys that every commit rewrites, on as
// many that one commit wrote, and on any key. The first two stay in the cache.
func BenchmarkKeyInEverySegment(b *testing.B) {
	const hotKeys = 100
	data := duel.Mixed()
	starts := make([]uint64, len(data.Commits))
	for i := range starts {
		starts[i] = rig.Dataset{Commits: data.Commits[:i]}.Records()
	}
	data.Key = func(dst []byte, record uint64) []byte {
		next, _ := slices.BinarySearch(starts, record+1)
		if place := record - starts[next-1]; place < hotKeys {
			return workload.Key(dst, place)
		}
		return workload.Key(dst, record)
	}
	s := duel.Open(b, store.Dir(duel.StoreFolder(b, "rewritten", data)), data, workload.CacheBytes)
	hits := func(name string, keys [][]byte) duel.Side {
		next := 0
		return duel.Side{Name: name, Do: func(n int) {
			for range n {
				if _, found, err := s.Get(b.Context(), keys[next]); err != nil || !found {
					b.Fatalf("%s: found is %v, with error %v", name, found, err)
				}
				next = (next + 1) % len(keys)
			}
		}}
	}
	spread := func(n uint64) [][]byte {
		return workload.Keys(int(n), func(dst []byte, i uint64) []byte { return data.Key(dst, hotKeys+i*(data.Records()-hotKeys)/n) })
	}
	times := duel.Run(b, hits("one", spread(hotKeys)), hits("every", workload.Keys(hotKeys, workload.Key)), hits("any", spread(1<<20)))
	b.ReportMetric(times[1].Over(times[2]).Median(), "every/any")
}

// BenchmarkMultiGetOnOneCore reports times for 1,000 absent keys.
func BenchmarkMultiGetOnOneCore(b *testing.B) {
	data := duel.Mixed()
	s, _ := duel.OpenWarm(b, data)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	duelMultiGet(b, s, duel.NewKeys(data, false))
}

// BenchmarkRoutingMemory weighs the filters of the mixed workload, and all that
// the open store adds to the heap. The bound is log2(segments / wasted reads).
func BenchmarkRoutingMemory(b *testing.B) {
	data := duel.Mixed()
	dir := duel.StoreFolder(b, "random", data)
	weigh := func(b *testing.B, dir string) (bits, bound float64) {
		for b.Loop() {
			before := liveHeap()
			s := duel.OpenStore(b, store.Dir(dir), store.Options{})
			b.ReportMetric(8*(liveHeap()-before)/float64(data.Records()), "heap-bits/key")
			wasted, stats := wastedReads(b, s, 1_000_000), s.Stats()
			bits, bound = 8*float64(stats.FilterMemoryBytes)/float64(data.Records()), math.Log2(float64(stats.Segments)/wasted)
			b.ReportMetric(wasted, "wasted-reads")
		}
		b.ReportMetric(bits, "bits/key")
		b.ReportMetric(0, "ns/op")
		return bits, bound
	}
	b.Run("mixed", func(b *testing.B) {
		bits, bound := weigh(b, dir)
		b.ReportMetric(bits/bound, "bits/bound")
	})
	b.Run("compacted", func(b *testing.B) {
		weigh(b, duel.Folder(b, "store-compacted-"+duel.Shape(data), func(clone string) error {
			duel.Must(b, duel.Clone(clone, dir))
			s := duel.OpenStore(b, store.Dir(clone), store.Options{})
			_, err := s.Compact(b.Context(), store.CompactOptions{})
			duel.Must(b, err)
			_, err = s.Clean(b.Context(), store.CleanOptions{Grace: -1})
			return errors.Join(err, s.Close())
		}))
	})
}

// BenchmarkOpenAndMiss times what a process pays for one key: open, Get and close.
func BenchmarkOpenAndMiss(b *testing.B) {
	data := duel.Mixed()
	dir, keys := duel.StoreFolder(b, "random", data), duel.NewKeys(data, false)
	oneShot := func(name string, storage store.Storage, opts store.Options) duel.Side {
		return duel.Side{Name: name, Do: func(n int) {
			for range n {
				s, err := store.Open(b.Context(), storage, opts)
				duel.Must(b, err)
				duel.Gets(b, name, s, keys).Do(1)
				duel.Must(b, s.Close())
			}
		}}
	}
	duel.Run(b, oneShot("on-demand", store.Dir(dir), onDemand), oneShot("loaded", store.Dir(dir), store.Options{}))

	counter := storagetest.Count(store.Dir(dir))
	oneShot("counted", counter, onDemand).Do(1)
	checkpointBytes := counter.Bytes(checkpoints, storagetest.Read)
	b.ReportMetric(float64(counter.Bytes("", storagetest.Read)-checkpointBytes)/1024, "KiB-besides-manifest")
	b.ReportMetric(float64(counter.Calls("", storagetest.Read, storagetest.ReadManifest, storagetest.List)), "reads")
}

// BenchmarkFilterCache times misses with memory for a twentieth of the filters.
func BenchmarkFilterCache(b *testing.B) {
	data := duel.Mixed()
	loaded, dir := duel.OpenWarm(b, data)
	budget := loaded.Stats().FilterBytes / 20
	// With no cache of blocks, what the heap gains is pages and a few indexes.
	s := duel.OpenStore(b, store.Dir(dir), store.Options{FilterCacheBytes: budget, CacheBytes: -1})
	var held int64
	misses := duel.Gets(b, "on-demand", s, duel.NewKeys(data, false))
	misses.After = func() { held = max(held, s.Stats().FilterMemoryBytes) }
	empty := liveHeap()
	misses.Warm(20_000)
	heap, before := liveHeap()-empty, s.Stats()
	duel.Run(b, duel.Gets(b, "loaded", loaded, duel.NewKeys(data, false)), misses)
	after := s.Stats()
	reads := float64(after.FilterReads-before.FilterReads) / float64(after.Lookups-before.Lookups)
	b.ReportMetric(reads, "reads/miss")
	b.ReportMetric(reads/float64(after.RoutingFilters), "reads/filter")
	b.ReportMetric(float64(held)/float64(budget), "held/budget")
	b.ReportMetric(heap/float64(budget), "heap/budget")
}
