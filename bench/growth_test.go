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

// The folders of a store.
const filters, checkpoints = "filters", "checkpoints"

// BenchmarkWastedReads measures misses each time that a store has grown by half.
// Run it with -benchtime 1x.
func BenchmarkWastedReads(b *testing.B) {
	grow := func(b *testing.B, sizes []int) {
		for b.Loop() {
			s := duel.OpenStore(b, storagetest.NewMem(), store.Options{Create: true})
			var wasted duel.Samples
			var records, measuredAt, mostFilters int
			for i, size := range sizes {
				duel.Must(b, commitRecords(b.Context(), s, records, size))
				records, mostFilters = records+size, max(mostFilters, s.Stats().RoutingFilters)
				if 2*records >= 3*measuredAt || i == len(sizes)-1 {
					wasted, measuredAt = append(wasted, wastedReads(b, s, 500_000)), records
				}
			}
			b.ReportMetric(wasted.Mean(), "mean-wasted-reads")
			b.ReportMetric(wasted.Quantile(1), "most-wasted-reads")
			b.ReportMetric(float64(mostFilters), "most-routing-filters")
		}
		b.ReportMetric(0, "ns/op")
	}
	b.Run("20,000 commits", func(b *testing.B) { grow(b, slices.Repeat([]int{tinyCommitKeys}, duel.Scale(20_000))) })
	b.Run("doubling", func(b *testing.B) {
		sizes := []int{duel.Scale(smallCommitKeys)}
		for i := range 11 {
			sizes = append(sizes, sizes[0]<<i)
		}
		grow(b, sizes)
	})
}

// BenchmarkWriteMixed writes the mixed workload, a
// commit at a time. Times are per record, and leave out making it up. Run it with
// -benchtime 1x.
func BenchmarkWriteMixed(b *testing.B) {
	data := duel.Mixed()
	for b.Loop() {
		var keys, values [][]byte
		var first uint64
		sizes := data.Commits
		nextCommit := func() bool {
			if len(sizes) == 0 {
				return false
			}
			keys, values = keys[:0], values[:0]
			duel.Must(b, workload.Each(first, uint64(sizes[0]), func(key, value []byte) error {
				keys, values = append(keys, bytes.Clone(key)), append(values, bytes.Clone(value))
				return nil
			}))
			first, sizes = first+uint64(sizes[0]), sizes[1:]
			return true
		}
		writer := func(s *store.Store) duel.Side {
			return duel.Side{Ops: 1, Do: func(int) {
				batch := s.NewBatch(b.Context())
				for i, key := range keys {
					duel.Must(b, batch.Set(key, values[i]))
				}
				_, err := batch.Commit(b.Context())
				duel.Must(b, err)
			}}
		}
		counter := storagetest.Count(store.Dir(b.TempDir()))
		routed := duel.OpenStore(b, counter, store.Options{Create: true})
		times := duel.Time(nextCommit, writer(routed))
		commitsPerRecord := float64(len(data.Commits)) / float64(data.Records())
		b.ReportMetric(times[0].Mean()*commitsPerRecord, "routed-ns")
		b.ReportMetric(times[0].Quantile(1)/1e6, "slowest-commit-ms")

		_, err := routed.Clean(b.Context(), store.CleanOptions{Grace: -1})
		duel.Must(b, err)
		live := folderBytes(b, counter, filters)
		b.ReportMetric(live/float64(data.Records()), "live-B/entry")
		b.ReportMetric(float64(counter.Bytes(filters, storagetest.Write))/live, "written/live")
	}
	b.ReportMetric(0, "ns/op")
}

func folderBytes(b *testing.B, storage store.Storage, folder string) (sum float64) {
	files, err := storage.List(b.Context(), folder)
	duel.Must(b, err)
	for _, f := range files {
		sum += float64(f.SizeBytes)
	}
	return sum
}

// BenchmarkRequests has a proxy count what a store sends to a real S3 server.
// Run it with -benchtime 1x.
func BenchmarkRequests(b *testing.B) {
	const commits, misses, hits = 1024, 20_000, 200
	var server s3test.Server
	b.Cleanup(server.Stop)
	proxy := s3test.NewProxy(b, server.Endpoint(b))
	report := func(name string, n int) { b.ReportMetric(float64(len(proxy.Take()))/float64(n), name) }
	for b.Loop() {
		storage, err := s3.New(s3test.Client(proxy.URL), s3test.Bucket, s3test.NewPrefix(), s3.Options{})
		duel.Must(b, err)
		data := rig.Dataset{Commits: slices.Repeat([]int{tinyCommitKeys}, commits)}
		writer := duel.OpenStore(b, storage, store.Options{Create: true})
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
		duel.Gets(b, "miss", s, duel.NewKeys(data, false)).Do(1)
		report("to-open-and-miss-on-demand", 1)
	}
	b.ReportMetric(0, "ns/op")
}
