package bench_test

import (
	"math"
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
		summary := loaded(b, storagetest.NewMem(), store.Options{Create: true}, keys).Segments()[0].Summary
		b.ReportMetric(float64(summary.IndexBytes), "index-B")
		b.ReportMetric(float64(summary.SizeBytes)/keys, "file-B/key")
	})
	b.Run("segments", segmentCosts)
	b.Run("filters", filterCosts)
}

// timeOpening returns the median time of Open.
func timeOpening(b *testing.B, storage store.Storage, opts store.Options) float64 {
	return duel.Time(duel.Rounds(7), duel.Side{Ops: 1, Do: func(int) { duel.Must(b, duel.OpenStore(b, storage, opts).Close()) }})[0].Median()
}

// segmentCosts loads no filter, so that only the bookkeeping counts.
func segmentCosts(b *testing.B) {
	segments := duel.Scale(10_240)
	mem, each := growInMemory(b, segments), float64(segments)
	counter := storagetest.Count(mem)
	before := liveHeap()
	duel.OpenStore(b, counter, onDemand)
	b.ReportMetric((liveHeap()-before)/each, "resident-B/segment")
	b.ReportMetric(float64(counter.Bytes(checkpoints, storagetest.Read))/each, "manifest-B/segment")
	b.ReportMetric(timeOpening(b, mem, onDemand)/each, "open-ns/segment")
}

// filterCosts has more filter bytes than a processor's cache.
func filterCosts(b *testing.B) {
	const segmentKeys = 6000
	segments, mem := duel.Scale(2048), storagetest.NewMem()
	counter := storagetest.Count(mem)
	s := duel.OpenStore(b, counter, store.Options{Create: true})
	var written duel.Samples
	times := duel.Time(duel.Rounds(segments), duel.Side{
		Ops: 1, Before: counter.Reset,
		Do:    func(int) { duel.Must(b, commitRecords(b.Context(), s, len(written)*segmentKeys, segmentKeys)) },
		After: func() { written = append(written, float64(counter.Bytes(filters, storagetest.Write))) },
	})[0]
	_, err := s.Clean(b.Context(), store.CleanOptions{Grace: -1})
	duel.Must(b, err)
	keys, filterBytes := float64(segments*segmentKeys), float64(s.Stats().FilterBytes)
	b.ReportMetric(8*filterBytes/keys-math.Log2(float64(segments)/wastedReads(b, s, 1_000_000)), "bits-over-bound")
	b.ReportMetric(folderBytes(b, mem, filters)/keys, "file-B/key")
	b.ReportMetric((timeOpening(b, mem, store.Options{})-timeOpening(b, mem, onDemand))/filterBytes, "load-ns/B")
	for i, size := range written {
		if size == written.Quantile(1) {
			b.ReportMetric(times[i]/size, "largest-merge-ns/B")
		}
	}
}
