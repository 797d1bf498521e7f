package bench_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

// BenchmarkWastedReads measures misses each time that a store has grown by half.
// Run it with -benchtime 1x.
func BenchmarkWastedReads(b *testing.B) {
	b.Run("20,000 commits", func(b *testing.B) {
		wastedWhileGrowing(b, slices.Repeat([]int{tinyCommitKeys}, duel.Scale(20_000)))
	})
	b.Run("doubling", func(b *testing.B) {
		sizes := []int{duel.Scale(smallCommitKeys)}
		for i := range 11 {
			sizes = append(sizes, sizes[0]<<i)
		}
		wastedWhileGrowing(b, sizes)
	})
}

func wastedWhileGrowing(b *testing.B, commitSizes []int) {
	for b.Loop() {
		s := duel.OpenStore(b, storagetest.NewMem(), create)
		var wasted duel.Samples
		var records, measuredAt, mostFilters int
		for i, size := range commitSizes {
			duel.Must(b, commitRecords(b.Context(), s, records, size))
			records += size
			mostFilters = max(mostFilters, s.Stats().RoutingFilters)

			grownByHalf := 2*records >= 3*measuredAt
			if grownByHalf || i == len(commitSizes)-1 {
				wasted = append(wasted, wastedReads(b, s, 500_000))
				measuredAt = records
			}
		}
		b.ReportMetric(wasted.Mean(), "mean-wasted-reads")
		b.ReportMetric(wasted.Quantile(1), "most-wasted-reads")
		b.ReportMetric(float64(mostFilters), "most-routing-filters")
	}
	duel.HideTime(b)
}

// BenchmarkWriteMixed writes the mixed workload, a commit at a time. The time is
// per record, and leaves out making it up. Run it with -benchtime 1x.
func BenchmarkWriteMixed(b *testing.B) {
	data := duel.Mixed()
	records := float64(data.Records())
	for b.Loop() {
		counter := storagetest.Count(store.Dir(b.TempDir()))
		s := duel.OpenStore(b, counter, create)
		times := duel.Time(duel.Rounds(len(data.Commits)), committer(b, s, data.Commits))[0]
		b.ReportMetric(times.Mean()*float64(len(times))/records, "record-ns")
		b.ReportMetric(times.Quantile(1)/1e6, "slowest-commit-ms")

		onDisk := folderBytes(b, counter, filtersFolder)
		clean(b, s)
		live := folderBytes(b, counter, filtersFolder)
		b.ReportMetric(onDisk/records, "on-disk-B/entry")
		b.ReportMetric(onDisk/live, "on-disk/live")
		b.ReportMetric(live/records, "live-B/entry")
		b.ReportMetric(float64(counter.Bytes(filtersFolder, storagetest.Write))/live, "written/live")
	}
	duel.HideTime(b)
}

// committer returns a side whose every turn commits the next of sizes. It makes the records off the clock.
func committer(b *testing.B, s *store.Store, sizes []int) duel.Side {
	var keys, values [][]byte
	var first uint64
	makeRecords := func() {
		n := uint64(sizes[0])
		keys, values = keys[:0], values[:0]
		duel.Must(b, workload.Each(first, n, func(key, value []byte) error {
			keys = append(keys, bytes.Clone(key))
			values = append(values, bytes.Clone(value))
			return nil
		}))
		first += n
		sizes = sizes[1:]
	}
	return duel.Side{Ops: 1, Before: makeRecords, Do: func(int) {
		batch := s.NewBatch(b.Context())
		for i, key := range keys {
			duel.Must(b, batch.Set(key, values[i]))
		}
		_, err := batch.Commit(b.Context())
		duel.Must(b, err)
	}}
}

// BenchmarkRequests has a proxy count what a store sends to a real S3 server.
// Run it with -benchtime 1x.
func BenchmarkRequests(b *testing.B) {
	const commits, misses, hits = 1024, 20_000, 200
	var server s3test.Server
	b.Cleanup(server.Stop)
	proxy := s3test.NewProxy(b, server.Endpoint(b))
	// report divides the requests since the last report by n.
	report := func(name string, n int) { b.ReportMetric(float64(len(proxy.Take()))/float64(n), name) }
	for b.Loop() {
		storage, err := s3.New(s3test.Client(proxy.URL), s3test.Bucket, s3test.NewPrefix(), s3.Options{})
		duel.Must(b, err)
		data := rig.Dataset{Commits: slices.Repeat([]int{tinyCommitKeys}, commits)}
		writer := duel.OpenStore(b, storage, create)
		for i := range commits {
			duel.Must(b, data.Commit(b.Context(), writer, i))
		}
		report("per-commit", commits)

		s := duel.OpenStore(b, storage, store.Options{CacheBytes: -1})
		report("to-open", 1)
		duel.Must(b, s.Refresh(b.Context()))
		report("per-idle-refresh", 1)

		b.ReportMetric(wastedReads(b, s, misses), "wasted-reads")
		requests := proxy.Take()
		b.ReportMetric(float64(len(requests))/misses, "per-miss")
		b.ReportMetric(float64(len(requests)-s3test.Matching(requests, ".seg"))/misses, "per-miss-besides-segments")

		duel.Gets(b, "hit", s, duel.NewKeys(data, true)).Do(hits)
		report("per-first-hit", hits)

		s = duel.OpenStore(b, storage, onDemand)
		duel.Gets(b, "miss", s, duel.AbsentKeys()).Do(1)
		report("to-open-and-miss-on-demand", 1)
	}
	duel.HideTime(b)
}
