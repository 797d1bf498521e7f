package bench_test

import (
	"math"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

// BenchmarkUnitCosts measures what the estimate in docs/s3.md multiplies. The
// stores are in memory, so that the times are the client's alone. Run it with
// -benchtime 1x.
func BenchmarkUnitCosts(b *testing.B) {
	b.Run("one segment", func(b *testing.B) {
		const keys = 100_000
		summary := loaded(b, storagetest.NewMem(), create, keys).Segments()[0].Summary
		b.ReportMetric(float64(summary.IndexBytes), "index-B")
		b.ReportMetric(float64(summary.SizeBytes)/keys, "file-B/key")
	})
	b.Run("segments", segmentCosts)
	b.Run("filters", filterCosts)
}

// timeOpening returns the median time of Open.
func timeOpening(b *testing.B, storage store.Storage, opts store.Options) float64 {
	opening := duel.Side{Ops: 1, Do: func(int) {
		s := duel.OpenStore(b, storage, opts)
		duel.Must(b, s.Close())
	}}
	return duel.Time(duel.Rounds(7), opening)[0].Median()
}

// segmentCosts loads no filter, so that only the bookkeeping counts.
func segmentCosts(b *testing.B) {
	segments := duel.Scale(10_240)
	each := float64(segments)
	mem := growInMemory(b, segments)
	counter := storagetest.Count(mem)
	before := liveHeapBytes()
	duel.OpenStore(b, counter, onDemand)
	b.ReportMetric((liveHeapBytes()-before)/each, "resident-B/segment")
	b.ReportMetric(float64(counter.Bytes(checkpointsFolder, storagetest.Read))/each, "manifest-B/segment")
	b.ReportMetric(timeOpening(b, mem, onDemand)/each, "open-ns/segment")
}

// filterCosts has more filter bytes than a processor's cache.
func filterCosts(b *testing.B) {
	const segmentKeys = 6000
	segments := duel.Scale(2048)
	mem := storagetest.NewMem()
	counter := storagetest.Count(mem)
	s := duel.OpenStore(b, counter, create)

	var written duel.Samples // filter bytes, by commit
	times := duel.Time(duel.Rounds(segments), duel.Side{
		Ops:    1,
		Before: counter.Reset,
		Do:     func(int) { duel.Must(b, commitRecords(b.Context(), s, len(written)*segmentKeys, segmentKeys)) },
		After:  func() { written = append(written, float64(counter.Bytes(filtersFolder, storagetest.Write))) },
	})[0]
	clean(b, s)

	keys := float64(segments * segmentKeys)
	filterBytes := float64(s.Stats().FilterBytes)
	bound := math.Log2(float64(segments) / wastedReads(b, s, 1_000_000))
	b.ReportMetric(8*filterBytes/keys-bound, "bits-over-bound")
	b.ReportMetric(folderBytes(b, mem, filtersFolder)/keys, "file-B/key")

	loadingNs := timeOpening(b, mem, store.Options{}) - timeOpening(b, mem, onDemand)
	b.ReportMetric(loadingNs/filterBytes, "load-ns/B")

	largest := slices.Index(written, slices.Max(written))
	b.ReportMetric(times[largest]/written[largest], "largest-merge-ns/B")
}
