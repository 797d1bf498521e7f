package bench_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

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

// BenchmarkTwoReaders reports as one/two how much more two goroutines get done.
func BenchmarkTwoReaders(b *testing.B) {
	duel.EachDataset(b, func(b *testing.B, data rig.Dataset) {
		s, _ := duel.OpenWarm(b, data)
		duel.MissAndHit(b, func(b *testing.B, present bool) {
			reader := func() duel.Side { return duel.Gets(b, "one", s, duel.NewKeys(data, present)) }
			first := reader()
			second := reader()
			two := duel.Side{Name: "two", Do: func(n int) {
				var wg sync.WaitGroup
				wg.Go(func() { first.Do(n / 2) })
				wg.Go(func() { second.Do(n - n/2) })
				wg.Wait()
			}}
			duel.Run(b, two, reader())
		})
	})
}

// BenchmarkCommitCounts times misses when the same keys came in few commits, and in many.
func BenchmarkCommitCounts(b *testing.B) {
	misses := func(name string, data rig.Dataset) duel.Side {
		s, _ := duel.OpenWarm(b, data)
		return duel.Gets(b, name, s, duel.AbsentKeys())
	}
	mixed := duel.Mixed()
	records := int(mixed.Records())
	sides := []duel.Side{misses("mixed", mixed)}
	for _, commits := range []int{20, duel.Scale(20_000)} {
		sizes := make([]int, commits)
		for i := range sizes {
			sizes[i] = (records + i) / commits // these add up to records
		}
		sides = append(sides, misses(fmt.Sprint("in-", commits), rig.Dataset{Commits: sizes}))
	}
	duel.Run(b, sides...)
}

// withHotKeys makes each of data's commits begin by writing keys 0 to hotKeys-1.
func withHotKeys(data rig.Dataset, hotKeys uint64) rig.Dataset {
	starts := make([]uint64, len(data.Commits))
	for i := range starts {
		starts[i] = rig.Dataset{Commits: data.Commits[:i]}.Records()
	}
	data.Key = func(dst []byte, record uint64) []byte {
		nextCommit, _ := slices.BinarySearch(starts, record+1)
		place := record - starts[nextCommit-1]
		if place < hotKeys {
			return workload.Key(dst, place)
		}
		return workload.Key(dst, record)
	}
	return data
}

// BenchmarkKeyInEverySegment times hits on keys that every commit rewrites, on as
// many that one commit wrote, and on any key. The first two stay in the cache.
func BenchmarkKeyInEverySegment(b *testing.B) {
	const hotKeys = 100
	data := withHotKeys(duel.Mixed(), hotKeys)
	s := duel.Open(b, store.Dir(duel.StoreFolder(b, "rewritten", data)), data, workload.CacheBytes)

	hits := func(name string, keys [][]byte) duel.Side {
		next := 0
		return duel.Side{Name: name, Do: func(n int) {
			for range n {
				_, found, err := s.Get(b.Context(), keys[next])
				if err != nil || !found {
					b.Fatalf("%s: found is %v, with error %v", name, found, err)
				}
				next = (next + 1) % len(keys)
			}
		}}
	}
	coldRecords := data.Records() - hotKeys
	evenlySpread := func(n uint64) [][]byte {
		return workload.Keys(int(n), func(dst []byte, i uint64) []byte { return data.Key(dst, hotKeys+i*coldRecords/n) })
	}
	times := duel.Run(b,
		hits("one", evenlySpread(hotKeys)),
		hits("every", workload.Keys(hotKeys, workload.Key)),
		hits("any", evenlySpread(1<<20)),
	)
	b.ReportMetric(times[1].Over(times[2]).Median(), "every/any")
}

// BenchmarkStrictMiss times misses that each check the manifest of a directory.
func BenchmarkStrictMiss(b *testing.B) {
	var sides []duel.Side
	for _, segments := range []int{16, duel.Scale(10_240)} {
		data := rig.Dataset{Commits: slices.Repeat([]int{tinyCommitKeys}, segments)}
		s := duel.OpenStore(b, store.Dir(duel.StoreFolder(b, "random", data)), store.Options{Strict: true})
		sides = append(sides, duel.Gets(b, fmt.Sprint("at-", segments), s, duel.AbsentKeys()))
	}
	duel.Run(b, sides...)
}

// duelMultiGet times batches of 1,000 keys through MultiGet and through Get.
func duelMultiGet(b *testing.B, s *store.Store, keys *duel.Keys) {
	batch := make([][]byte, 1000)
	multiGet := func() {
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
	multi := duel.Side{Name: "multiget", Do: func(n int) {
		for range n {
			multiGet()
		}
	}}
	gets := duel.Gets(b, "gets", s, keys)
	single := duel.Side{Name: gets.Name, Do: func(n int) { gets.Do(n * len(batch)) }}
	duel.Run(b, multi, single)
}

// BenchmarkMultiGetAbsent reports times for 1,000 absent keys.
func BenchmarkMultiGetAbsent(b *testing.B) {
	duel.EachDataset(b, func(b *testing.B, data rig.Dataset) {
		s, _ := duel.OpenWarm(b, data)
		duelMultiGet(b, s, duel.AbsentKeys())
	})
}

// BenchmarkMultiGetOnOneCore reports times for 1,000 absent keys, with no help from a second core.
func BenchmarkMultiGetOnOneCore(b *testing.B) {
	s, _ := duel.OpenWarm(b, duel.Mixed())
	useCores(b, 1)
	duelMultiGet(b, s, duel.AbsentKeys())
}

// BenchmarkMultiGetPresent reports times for 1,000 keys, at a simulated 1 ms per
// read. Indexes are cached and blocks are not, so each key costs one read.
func BenchmarkMultiGetPresent(b *testing.B) {
	const noBlockCache = -1
	duel.EachDataset(b, func(b *testing.B, data rig.Dataset) {
		var meter rig.Meter
		storage := rig.Freeze(store.Dir(duel.StoreFolder(b, "random", data))).Metered(&meter)
		s := duel.Open(b, storage, data, noBlockCache)
		keys := duel.NewKeys(data, true)
		duel.Gets(b, "warm-up", s, keys).Warm(duel.CacheFill)

		meter.SetLatency(time.Millisecond)
		duelMultiGet(b, s, keys)
	})
}
