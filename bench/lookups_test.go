package bench_test

import (
	"encoding/binary"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

// BenchmarkTwoReaders reports as one/two how much more two goroutines get done.
func BenchmarkTwoReaders(b *testing.B) {
	duel.EachDataset(b, func(b *testing.B, data rig.Dataset) {
		s, _ := duel.OpenWarm(b, data)
		duel.MissAndHit(b, func(b *testing.B, present bool) {
			gets := func() duel.Side { return duel.Gets(b, "one", s, duel.NewKeys(data, present)) }
			readers := []duel.Side{gets(), gets()}
			two := duel.Side{Name: "two", Do: func(n int) {
				duel.Must(b, parallel.Each(b.Context(), 2, 2, func(i int) error { readers[i].Do((n + i) / 2); return nil }))
			}}
			duel.Run(b, two, gets())
		})
	})
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only moves pooled objects aside
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkDisjoint compares a miss among segments that divide the key space
// with a miss in one segment: one of the same size, and one with all the keys.
func BenchmarkDisjoint(b *testing.B) {
	duel.EachSize(b, func(b *testing.B, disjoint rig.Dataset) {
		small, whole := disjoint, disjoint
		small.Segments = 1
		stride := math.MaxUint64 / uint64(disjoint.Segments)
		disjoint.Key = func(dst []byte, record uint64) []byte {
			dst = workload.Key(dst, record)
			head := dst[len(dst)-workload.KeyBytes:]
			binary.BigEndian.PutUint64(head, record/workload.SegmentKeys*stride+binary.BigEndian.Uint64(head)%stride)
			return dst
		}
		whole.Segments, whole.SegmentKeys, whole.Key = 1, int(disjoint.Records()), disjoint.Key
		misses := func(name, layout string, data rig.Dataset) duel.Side {
			s := duel.Open(b, store.Dir(duel.StoreFolder(b, layout, data)), data, workload.CacheBytes)
			return duel.Gets(b, name, s, duel.NewKeys(data, false))
		}
		many := misses("disjoint", "disjoint", disjoint)
		b.Run("same-size", func(b *testing.B) { duel.Run(b, misses("one", "random", small), many) })
		b.Run("same-keys", func(b *testing.B) { duel.Run(b, misses("one", "disjoint", whole), many) })
	})
}

const batchKeys = 1000

// duelMultiGet times batches of keys through MultiGet and through Get.
func duelMultiGet(b *testing.B, s *store.Store, keys *duel.Keys) {
	batch := make([][]byte, batchKeys)
	multi := duel.Side{Name: "multiget", Do: func(n int) {
		for range n {
			for i := range batch {
				batch[i] = append(batch[i][:0], keys.Next()...)
			}
			results, err := s.MultiGet(b.Context(), batch)
			if err != nil || len(results) != len(batch) {
				b.Fatalf("%d results, with error %v", len(results), err)
			}
			for _, result := range results {
				if result.Found != keys.Present {
					b.Fatalf("found is %v", result.Found)
				}
			}
		}
	}}
	single := duel.Gets(b, "gets", s, keys)
	duel.Run(b, multi, duel.Side{Name: single.Name, Do: func(n int) { single.Do(n * batchKeys) }})
}

// BenchmarkMultiGetAbsent reports times for 1,000 keys.
func BenchmarkMultiGetAbsent(b *testing.B) {
	duel.EachDataset(b, func(b *testing.B, data rig.Dataset) {
		s, _ := duel.OpenWarm(b, data)
		duelMultiGet(b, s, duel.NewKeys(data, false))
	})
}

// BenchmarkMultiGetPresent reports times for 1,000 keys, at a simulated 1 ms per
// read. Indexes are cached and blocks are not, so each key costs one read.
func BenchmarkMultiGetPresent(b *testing.B) {
	duel.EachDataset(b, func(b *testing.B, data rig.Dataset) {
		var meter rig.Meter
		s := duel.Open(b, rig.Freeze(store.Dir(duel.StoreFolder(b, "random", data))).Metered(&meter), data, -1)
		keys := duel.NewKeys(data, true)
		duel.Gets(b, "warm-up", s, keys).Warm(duel.CacheFill)
		meter.SetLatency(time.Millisecond)
		duelMultiGet(b, s, keys)
	})
}
