package bench_test

import (
	"math"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

// BenchmarkRoutingMemory weighs the filters of the mixed workload, and all that
// the open store adds to the heap. The bound is log2(segments / wasted reads).
func BenchmarkRoutingMemory(b *testing.B) {
	data := duel.Mixed()
	keys := float64(data.Records())
	weigh := func(b *testing.B, dir string) {
		for b.Loop() {
			before := liveHeapBytes()
			s := duel.OpenStore(b, store.Dir(dir), store.Options{})
			b.ReportMetric(8*(liveHeapBytes()-before)/keys, "heap-bits/key")

			wasted := wastedReads(b, s, 1_000_000)
			stats := s.Stats()
			bits := 8 * float64(stats.FilterMemoryBytes) / keys
			b.ReportMetric(wasted, "wasted-reads")
			b.ReportMetric(bits, "bits/key")
			b.ReportMetric(bits/math.Log2(float64(stats.Segments)/wasted), "bits/bound")
		}
		duel.HideTime(b)
	}
	dir := duel.StoreFolder(b, "random", data)
	b.Run("mixed", func(b *testing.B) { weigh(b, dir) })
	b.Run("compacted", func(b *testing.B) { weigh(b, compactedFolder(b, dir, data)) })
}

// BenchmarkOpenAndMiss times what a process pays for one key: open, Get and close.
func BenchmarkOpenAndMiss(b *testing.B) {
	dir := duel.StoreFolder(b, "random", duel.Mixed())
	keys := duel.AbsentKeys()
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
	otherBytes := counter.Bytes("", storagetest.Read) - counter.Bytes(checkpointsFolder, storagetest.Read)
	b.ReportMetric(float64(otherBytes)/1024, "KiB-besides-manifest")
	b.ReportMetric(float64(counter.Calls("", storagetest.Read, storagetest.ReadManifest, storagetest.List)), "reads")
}

// BenchmarkFilterCache times misses with memory for a twentieth of the filters.
func BenchmarkFilterCache(b *testing.B) {
	allLoaded, dir := duel.OpenWarm(b, duel.Mixed())
	budget := allLoaded.Stats().FilterBytes / 20

	// With no cache of blocks, what the heap gains is pages and a few indexes.
	s := duel.OpenStore(b, store.Dir(dir), store.Options{FilterCacheBytes: budget, CacheBytes: -1})
	var mostHeld int64
	misses := duel.Gets(b, "on-demand", s, duel.AbsentKeys())
	misses.After = func() { mostHeld = max(mostHeld, s.Stats().FilterMemoryBytes) }
	emptyHeap := liveHeapBytes()
	misses.Warm(20_000)
	heapGain := liveHeapBytes() - emptyHeap

	before := s.Stats()
	duel.Run(b, duel.Gets(b, "loaded", allLoaded, duel.AbsentKeys()), misses)
	after := s.Stats()

	reads := float64(after.FilterReads-before.FilterReads) / float64(after.Lookups-before.Lookups)
	b.ReportMetric(reads, "reads/miss")
	b.ReportMetric(reads/float64(after.RoutingFilters), "reads/filter")
	b.ReportMetric(float64(mostHeld)/float64(budget), "held/budget")
	b.ReportMetric(heapGain/float64(budget), "heap/budget")
}
