package dynamic

import (
	"testing"

	"github.com/skipstone/skipstone/internal/workload"
)

// BenchmarkKinds fills each kind to capacity at a rate of 0.02%, and times
// probes of absent keys. The Scalable starts at a thousandth of that capacity.
func BenchmarkKinds(b *testing.B) {
	const capacity = 1_000_000
	opts := Options{Capacity: capacity, FalsePositiveRate: 2e-4}
	countingBytes := must(NewCounting(opts)).Info().Bytes
	for _, kind := range kinds {
		b.Run(kind.String(), func(b *testing.B) {
			first := opts
			if kind.Kind == KindScalable {
				first.Capacity /= 1000
			}
			s := must(kind.create(first))
			fill(b, s, capacity)
			var buf []byte
			var probes, hits uint64
			b.ReportAllocs()
			for ; b.Loop(); probes++ {
				buf = workload.AbsentKey(buf[:0], probes)
				if s.MayContain(buf) {
					hits++
				}
			}
			info := s.Info()
			b.ReportMetric(8*float64(info.Bytes)/capacity, "bits/key")
			b.ReportMetric(float64(info.Bytes)/float64(countingBytes), "x-counting-bytes")
			b.ReportMetric(100*float64(hits)/float64(probes), "%-measured")
			b.ReportMetric(100*info.Rate, "%-predicted")
			if kind.Kind == KindCuckoo {
				full := must(NewCuckoo(opts))
				fillUp(full)
				b.ReportMetric(100*full.Info().Occupancy, "%-load-at-refusal")
			}
		})
	}
}
