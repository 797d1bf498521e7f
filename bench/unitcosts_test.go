package bench_test

import (
	"testing"

	"github.com/skipstone/skipstone/bench/internal/duel"
	"github.com/skipstone/skipstone/bench/internal/rig"
	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// BenchmarkUnitCosts measures what the estimate in docs/s3.md multiplies. The
// stores are in memory, so that the times are the client's alone. Run it with
// -benchtime 1x.
func BenchmarkUnitCosts(b *testing.B) {
	b.Run("segments", segmentCosts)
	for _, kind := range []bloomblock.Kind{bloomblock.Bloom, bloomblock.Ribbon} {
		b.Run(kind.String(), func(b *testing.B) { filterCosts(b, kind) })
		b.Run("one segment/"+kind.String(), func(b *testing.B) {
			const keys = 100_000
			summary := duel.OpenStore(b, loadInMemory(b, 1, keys, kind), store.Options{}).Segments()[0].Summary
			b.ReportMetric(float64(summary.FilterBytes)/keys, "filter-B/key")
			b.ReportMetric(float64(summary.IndexBytes), "index-B")
			b.ReportMetric(float64(summary.SizeBytes)/keys, "file-B/key")
		})
	}
}

// loadInMemory uses the rate at which 100,000 segments waste 0.1 reads per miss.
func loadInMemory(b *testing.B, segments, segmentKeys int, kind bloomblock.Kind) *storagetest.Mem {
	mem, filter := storagetest.NewMem(), bloomblock.Options{Kind: kind, FalsePositiveRate: 1e-6}
	opts := store.Options{Create: true, SegmentKeys: segmentKeys, Segment: segment.Options{Filter: filter}}
	duel.Must(b, loaded(b, mem, opts, segments*segmentKeys).Close())
	return mem
}

// segmentCosts has so few keys that only the bookkeeping counts.
func segmentCosts(b *testing.B) {
	const segments = 20_000
	mem := loadInMemory(b, segments, 8, bloomblock.Bloom)
	b.ReportMetric(float64(len(mem.Bytes(storagetest.ManifestName)))/segments, "manifest-B/segment")
	before := liveHeap()
	reader := duel.OpenStore(b, mem, store.Options{})
	b.ReportMetric((liveHeap()-before-float64(reader.Stats().FilterBytes))/segments, "resident-B/segment")

	var writer *store.Store
	opening := duel.Time(duel.Rounds(5), duel.Side{Ops: segments, Do: func(int) { writer = duel.OpenStore(b, mem, store.Options{}) }})
	times := duel.Time(duel.Rounds(5),
		duel.Side{Ops: segments, Do: func(int) { duel.Must(b, commitRecords(b.Context(), writer, 0, 8)) }},
		duel.Side{Ops: segments, Do: func(int) { duel.Must(b, reader.Refresh(b.Context())) }})
	b.ReportMetric(opening[0].Median(), "open-ns/segment")
	b.ReportMetric(times[0].Median(), "commit-ns/segment")
	b.ReportMetric(times[1].Median(), "refresh-ns/segment")
}

// filterCosts has more filter bytes than a processor's cache.
func filterCosts(b *testing.B, kind bloomblock.Kind) {
	const segments, segmentKeys = 2048, 6000
	mem := loadInMemory(b, segments, segmentKeys, kind)
	s := duel.OpenStore(b, mem, store.Options{})
	filterBytes := int(s.Stats().FilterBytes)
	times := duel.Time(duel.Rounds(5),
		duel.Side{Ops: filterBytes, Do: func(int) { s = duel.OpenStore(b, mem, store.Options{}) }},
		duel.Side{Ops: filterBytes, Do: func(int) { s.Slice() }})
	b.ReportMetric(times[0].Median(), "open-ns/B")
	if kind == bloomblock.Bloom {
		b.ReportMetric(times[1].Median(), "slice-ns/B")
	}
	misses := duel.Time(duel.Rounds(5), duel.Gets(b, "miss", s, duel.NewKeys(rig.Dataset{}, false)))
	b.ReportMetric(misses[0].Median()/segments, "miss-ns/segment")
}
