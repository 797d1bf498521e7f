package store_test

import (
	"context"
	"errors"
	"flag"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

var (
	benchSegments = flag.Int("segments", 128, "standard segments in the benchmarks' store")
	benchCommits  = flag.Int("commits", 5000, "commits in BenchmarkSingleCommits")
)

// commitStandard commits n standard records, from number first on.
func commitStandard(ctx context.Context, s *store.Store, first, n int) error {
	batch := s.NewBatch(ctx)
	var key, value []byte
	for i := uint64(first); i < uint64(first+n); i++ {
		key = workload.Key(key[:0], i)
		value = workload.Value(value[:0], key, i)
		if err := batch.Set(key, value); err != nil {
			return err
		}
	}
	_, err := batch.Commit(ctx)
	return err
}

func standardOptions() store.Options {
	opts := withFilter(bloomblock.Options{BitsPerKey: workload.BitsPerKey})
	opts.SegmentKeys, opts.CacheBytes = workload.SegmentKeys, workload.CacheBytes
	return opts
}

// timeMisses times each miss for a while, and returns the sorted times.
func timeMisses(b *testing.B, s *store.Store, period time.Duration) []time.Duration {
	times := make([]time.Duration, 0, 1<<20)
	ctx, key := b.Context(), []byte(nil)
	for i, end := uint64(0), time.Now().Add(period); ; i++ {
		key = workload.AbsentKey(key[:0], i)
		start := time.Now()
		_, found, err := s.Get(ctx, key)
		took := time.Since(start)
		if found || err != nil {
			b.Fatal(found, err)
		}
		if start.After(end) {
			slices.Sort(times)
			return times
		}
		if i%16 == 0 { // keeping them all would change how often the collector runs
			times = append(times, took)
		}
	}
}

// BenchmarkMissesUnderWrites compares the tail of misses in an idle store with
// that while the same Store commits and compacts without pause. The
// writes also change the store, so it is timed idle once more afterwards.
func BenchmarkMissesUnderWrites(b *testing.B) {
	const period, commitKeys = 4 * time.Second, 1000
	for _, writes := range []string{"small", "standard"} {
		b.Run(writes, func(b *testing.B) {
			for b.Loop() {
				s := openStore(b, store.Dir(b.TempDir()), standardOptions())
				next, keys := *benchSegments*workload.SegmentKeys, commitKeys
				if writes == "standard" {
					keys = workload.SegmentKeys
				}
				wantNoError(b, commitStandard(b.Context(), s, 0, next))
				s.Slice()
				timeMisses(b, s, period/4)
				idle := timeMisses(b, s, period)

				ctx, cancel := context.WithCancel(b.Context())
				var group errgroup.Group
				var commits, compactions float64
				group.Go(func() error {
					for ; ; commits, next = commits+1, next+keys {
						if err := commitStandard(ctx, s, next, keys); err != nil {
							return err
						}
					}
				})
				group.Go(func() error {
					for {
						info, err := s.Compact(ctx, store.CompactOptions{Tiered: true})
						if err != nil {
							return err
						}
						if info.Segments > 0 {
							compactions++
						} else {
							time.Sleep(5 * time.Millisecond)
						}
					}
				})
				busy := timeMisses(b, s, period)
				cancel()
				if err := group.Wait(); !errors.Is(err, context.Canceled) {
					b.Fatal(err)
				}

				grown := timeMisses(b, s, period/4)

				p99 := func(times []time.Duration) float64 { return float64(times[len(times)*99/100]) }
				b.ReportMetric(p99(idle), "idle-p99-ns")
				b.ReportMetric(p99(busy), "busy-p99-ns")
				b.ReportMetric(p99(busy)/p99(idle), "busy/idle")
				b.ReportMetric(p99(grown), "idle-after-p99-ns")
				b.ReportMetric(float64(len(s.Segments())), "segments-after")
				b.ReportMetric(commits, "commits")
				b.ReportMetric(compactions, "compactions")
			}
		})
	}
}

// BenchmarkSingleCommits counts what a store that grows one small segment at a
// time writes, and the requests that opening it then takes.
func BenchmarkSingleCommits(b *testing.B) {
	const commitKeys = 1000
	for b.Loop() {
		mem := storagetest.NewMem()
		var manifestBytes, lastManifestBytes float64
		counter := storagetest.Count(mem)
		s := openStore(b, counter, standardOptions())
		for i := range *benchCommits {
			wantNoError(b, commitStandard(b.Context(), s, i*commitKeys, commitKeys))
			lastManifestBytes = float64(len(mem.Bytes("MANIFEST")))
			manifestBytes += lastManifestBytes
		}
		b.ReportMetric(float64(counter.Bytes("filters/", storagetest.Write))/float64(s.Stats().FilterBytes), "pack/filter-bytes")
		b.ReportMetric(manifestBytes/1e6, "all-manifests-MB")
		b.ReportMetric(lastManifestBytes/1e3, "last-manifest-kB")
		counter.Reset()
		openStore(b, counter, store.Options{})
		b.ReportMetric(float64(requestsOf(counter)), "requests-to-open")
	}
}

func BenchmarkLoad(b *testing.B) {
	rows := *benchSegments * workload.SegmentKeys
	for b.Loop() {
		wantNoError(b, commitStandard(b.Context(), openStore(b, store.Dir(b.TempDir()), store.Options{}), 0, rows))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}

// BenchmarkOpen also reports the heap that an open Store keeps, and all that
// it allocates on the way, against its filters' bytes.
func BenchmarkOpen(b *testing.B) {
	storage := store.Dir(b.TempDir())
	wantNoError(b, commitStandard(b.Context(), openStore(b, storage, standardOptions()), 0, *benchSegments*workload.SegmentKeys))
	for b.Loop() {
		s, err := store.Open(b.Context(), storage, store.Options{})
		wantNoError(b, err)
		wantNoError(b, s.Close())
	}

	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	s := openStore(b, storage, store.Options{})
	runtime.GC()
	runtime.ReadMemStats(&after)
	filterBytes := float64(s.Stats().FilterBytes)
	b.ReportMetric((float64(after.HeapAlloc)-float64(before.HeapAlloc))/filterBytes, "kept/filter-bytes")
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/filterBytes, "allocated/filter-bytes")
}
