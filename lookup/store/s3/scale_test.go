package s3_test

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// BenchmarkUnitCosts measures what the estimate in docs/s3.md multiplies. The
// stores are in memory, so that the times are the client's alone. Run it with
// -benchtime 1x.
func BenchmarkUnitCosts(b *testing.B) {
	b.Run("segments", benchmarkManySegments)
	for _, kind := range []bloomblock.Kind{bloomblock.Bloom, bloomblock.Ribbon} {
		b.Run(kind.String(), func(b *testing.B) { benchmarkFilters(b, kind) })
	}
	b.Run("one segment", func(b *testing.B) {
		const keys = 100_000
		for kind, unit := range map[bloomblock.Kind]string{bloomblock.Bloom: "bloom-B/key", bloomblock.Ribbon: "ribbon-B/key"} {
			summary := openOn(b, loadInMemory(b, 1, keys, kind), store.Options{}).Segments()[0].Summary
			b.ReportMetric(float64(summary.FilterBytes)/keys, unit)
			b.ReportMetric(float64(summary.IndexBytes), "index-B")
			b.ReportMetric(float64(summary.SizeBytes)/keys, "file-B/key")
		}
	})
}

// loadInMemory uses the rate at which 100,000 segments waste 0.1 reads a miss.
func loadInMemory(b *testing.B, segments, segmentKeys int, kind bloomblock.Kind) *storagetest.Mem {
	mem := storagetest.NewMem()
	filter := bloomblock.Options{Kind: kind, FalsePositiveRate: 1e-6}
	s, err := store.Open(b.Context(), mem, store.Options{Create: true, SegmentKeys: segmentKeys, Segment: segment.Options{Filter: filter}})
	must(b, err)
	fill(b, s, 0, segments*segmentKeys)
	must(b, s.Close())
	return mem
}

func nanoseconds(do func()) float64 {
	start := time.Now()
	do()
	return float64(time.Since(start))
}

func median(measure func() float64) float64 {
	samples := make([]float64, 5)
	for i := range samples {
		samples[i] = measure()
	}
	slices.Sort(samples)
	return samples[len(samples)/2]
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// benchmarkManySegments has so few keys that only the bookkeeping counts.
func benchmarkManySegments(b *testing.B) {
	const segments = 20_000
	mem := loadInMemory(b, segments, 8, bloomblock.Bloom)
	b.ReportMetric(float64(len(mem.Bytes(storagetest.ManifestName)))/segments, "manifest-B/segment")
	before := liveBytes()
	reader := openOn(b, mem, store.Options{})
	b.ReportMetric((liveBytes()-before-float64(reader.Stats().FilterBytes))/segments, "resident-B/segment")

	var writer *store.Store
	b.ReportMetric(median(func() float64 {
		return nanoseconds(func() { writer = openOn(b, mem, store.Options{}) })
	})/segments, "open-ns/segment")
	commit := func() { fill(b, writer, 0, 8) }
	b.ReportMetric(median(func() float64 { return nanoseconds(commit) })/segments, "commit-ns/segment")
	b.ReportMetric(median(func() float64 {
		commit()
		return nanoseconds(func() { must(b, reader.Refresh(b.Context())) })
	})/segments, "refresh-ns/segment")
}

// benchmarkFilters has more filter bytes than a processor's cache.
func benchmarkFilters(b *testing.B, kind bloomblock.Kind) {
	const segments, segmentKeys, misses = 2048, 6000, 2000
	mem := loadInMemory(b, segments, segmentKeys, kind)
	var s *store.Store
	opening := median(func() float64 { return nanoseconds(func() { s = openOn(b, mem, store.Options{}) }) })
	filterBytes := float64(s.Stats().FilterBytes)
	b.ReportMetric(opening/filterBytes, "open-ns/B")
	if kind == bloomblock.Bloom {
		b.ReportMetric(nanoseconds(s.Slice)/filterBytes, "slice-ns/B")
	}
	var key []byte
	var next uint64
	b.ReportMetric(median(func() float64 {
		return nanoseconds(func() {
			for range misses {
				next++
				key = workload.AbsentKey(key[:0], next)
				if _, found, err := s.Get(b.Context(), key); found || err != nil {
					b.Fatalf("an absent key: found %v, error %v", found, err)
				}
			}
		})
	})/misses/segments, "miss-ns/segment")
}
