package guard_test

import (
	"context"
	"testing"
	"time"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/guard"
)

// BenchmarkOverhead times misses through a guard and in a bare filter of the
// same size, in turns. The source's version is an atomic load.
func BenchmarkOverhead(b *testing.B) {
	const keys, turn = 100_000, 1 << 14
	c := newCatalog(keys)
	bare, err := dynamic.NewBloom(dynamic.Options{Capacity: keys * 3 / 2})
	check(b, err)
	for i := range uint64(keys) {
		bare.Add(key(i))
	}
	absent := make([][]byte, turn)
	for i := range absent {
		absent[i] = workload.AbsentKey(nil, uint64(i))
	}
	for _, mode := range []string{"versioned", "sole-writer"} {
		b.Run(mode, func(b *testing.B) {
			g, ctx := built(b, c.source(mode == "versioned"), guard.Options{}), context.Background()
			var guarded, probed time.Duration
			var lookups, passes float64
			b.ReportAllocs()
			for b.Loop() {
				start := time.Now()
				for _, k := range absent {
					if bare.MayContain(k) {
						passes++
					}
				}
				middle := time.Now()
				for _, k := range absent {
					if _, found, err := g.Get(ctx, k); found || err != nil {
						b.Fatal(found, err)
					}
				}
				probed, guarded, lookups = probed+middle.Sub(start), guarded+time.Since(middle), lookups+turn
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(probed)/lookups, "filter-ns")
			b.ReportMetric(float64(guarded)/lookups, "guard-ns")
			b.ReportMetric(float64(guarded-probed)/lookups, "added-ns")
			b.ReportMetric(100*passes/lookups, "%-passed")
		})
	}
}
