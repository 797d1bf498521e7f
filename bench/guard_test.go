package bench_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/guard"
)

// BenchmarkGuard times misses through a guard and in a bare filter of the same
// size. The source's version is an atomic load.
func BenchmarkGuard(b *testing.B) {
	const keys, turn = 100_000, 1 << 14
	bare, err := dynamic.NewBloom(dynamic.Options{Capacity: keys * 3 / 2})
	duel.Must(b, err)
	present := workload.Keys(keys, workload.Key)
	absent := workload.Keys(turn, workload.AbsentKey)
	for _, key := range present {
		bare.Add(key)
	}

	source := guard.Source[int]{
		Get: func(context.Context, []byte) (int, bool, error) { return 0, false, nil },
		Keys: func(_ context.Context, add func([]byte)) error {
			for _, key := range present {
				add(key)
			}
			return nil
		},
	}
	var version atomic.Uint64
	versioned := source
	versioned.Version = func(context.Context) (uint64, error) { return version.Load(), nil }
	soleWriter := source
	soleWriter.SoleWriter = true

	overhead := func(b *testing.B, source guard.Source[int]) {
		ctx := context.Background()
		g, err := guard.New(source, guard.Options{})
		duel.Must(b, err)
		defer func() { duel.Must(b, g.Close()) }()
		duel.Must(b, g.Rebuild(ctx))

		probes := duel.Side{Name: "filter", Ops: turn, Do: func(int) {
			for _, key := range absent {
				bare.MayContain(key)
			}
		}}
		gets := duel.Side{Name: "guard", Ops: turn, Do: func(int) {
			for _, key := range absent {
				if _, found, err := g.Get(ctx, key); found || err != nil {
					b.Fatal(found, err)
				}
			}
		}}

		times := duel.Run(b, probes, gets)
		b.ReportMetric(times[1].Median()-times[0].Median(), "added-ns")
		allocations, _ := gets.Allocations(turn)
		b.ReportMetric(allocations, "guard-allocs")
	}
	b.Run("versioned", func(b *testing.B) { overhead(b, versioned) })
	b.Run("sole-writer", func(b *testing.B) { overhead(b, soleWriter) })
}
