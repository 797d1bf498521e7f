package bench_test

import (
	"context"
	"errors"
	"flag"
	"runtime"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

var benchSegments = flag.Int("segments", 128, "standard segments in BenchmarkMissesUnderWrites and BenchmarkLoad")

var standardOptions = store.Options{Create: true, SegmentKeys: workload.SegmentKeys, CacheBytes: workload.CacheBytes}

// commitRecords commits n standard records, from number first on.
func commitRecords(ctx context.Context, s *store.Store, first, n int) error {
	batch := s.NewBatch(ctx)
	if err := workload.Each(uint64(first), uint64(n), batch.Set); err != nil {
		return err
	}
	_, err := batch.Commit(ctx)
	return err
}

// loaded returns a new store that holds n standard records.
func loaded(b *testing.B, storage store.Storage, opts store.Options, n int) *store.Store {
	s := duel.OpenStore(b, storage, opts)
	duel.Must(b, commitRecords(b.Context(), s, 0, n))
	return s
}

// missP99 times single misses for a while. It samples one in 16: keeping them
// all would change how often the collector runs.
func missP99(b *testing.B, s *store.Store, period time.Duration) float64 {
	misses, end := duel.Gets(b, "miss", s, duel.NewKeys(rig.Dataset{}, false)), time.Now().Add(period)
	misses.Ops, misses.Before = 1, func() { misses.Do(15) }
	return duel.Time(func() bool { return time.Now().Before(end) }, misses)[0].Quantile(0.99)
}

// BenchmarkMissesUnderWrites compares the tail of misses in an idle store with
// that while the same Store commits without pause, and runs Maintain. The
// writes also change the store, so it is timed idle once more afterwards.
func BenchmarkMissesUnderWrites(b *testing.B) {
	b.Run("small", func(b *testing.B) { missesUnderWrites(b, smallCommitKeys) })
	b.Run("standard", func(b *testing.B) { missesUnderWrites(b, workload.SegmentKeys) })
}

func missesUnderWrites(b *testing.B, commitKeys int) {
	const period = 4 * time.Second
	for b.Loop() {
		records := *benchSegments * workload.SegmentKeys
		s := loaded(b, store.Dir(b.TempDir()), standardOptions, records)
		missP99(b, s, period/4)
		idle := missP99(b, s, period)

		ctx, cancel := context.WithCancel(b.Context())
		var busy float64
		var commits int
		tasks := []func() error{
			func() error {
				defer cancel()
				busy = missP99(b, s, period)
				return nil
			},
			func() error {
				for ; ; commits++ {
					if err := commitRecords(ctx, s, records+commits*commitKeys, commitKeys); err != nil {
						return err
					}
				}
			},
			func() error { return s.Maintain(ctx, store.MaintainOptions{}) },
		}
		if err := parallel.Each(ctx, len(tasks), len(tasks), func(i int) error { return tasks[i]() }); !errors.Is(err, context.Canceled) {
			b.Fatal(err)
		}
		b.ReportMetric(idle, "idle-p99-ns")
		b.ReportMetric(busy, "busy-p99-ns")
		b.ReportMetric(busy/idle, "busy/idle")
		b.ReportMetric(missP99(b, s, period/4), "idle-after-p99-ns")
		b.ReportMetric(float64(len(s.Segments())), "segments-after")
		b.ReportMetric(float64(commits), "commits")
	}
}

// BenchmarkLoad fills a store that has default options, in one commit.
func BenchmarkLoad(b *testing.B) {
	duel.Run(b, duel.Side{Name: "record", Ops: *benchSegments * workload.SegmentKeys, Do: func(n int) {
		loaded(b, store.Dir(b.TempDir()), store.Options{Create: true}, n)
	}})
}

// BenchmarkUpkeep compares Verify on a sound and on a damaged store, and Verify
// and Rebuild on two cores and on one. Times are per key.
func BenchmarkUpkeep(b *testing.B) {
	const segments = 64
	sound := storagetest.NewMem()
	s := loaded(b, sound, standardOptions, segments*workload.SegmentKeys)
	damaged := sound.Clone()
	for _, seg := range s.Segments() {
		data := damaged.Bytes(seg.Name)
		data[seg.Summary.DataBytes/2] ^= 0x10
		data[seg.Summary.DataBytes+seg.Summary.IndexBytes] ^= 0x10
		damaged.Put(seg.Name, data)
	}
	onCores := func(name string, cores int, work func()) duel.Side {
		return duel.Side{Name: name, Ops: segments * workload.SegmentKeys, Before: func() { runtime.GOMAXPROCS(cores) }, Do: func(int) { work() }}
	}
	verify := func(storage store.Storage, faults int) func() {
		return func() {
			v, err := store.Verify(b.Context(), storage, store.VerifyOptions{})
			if duel.Must(b, err); len(v.Faults) != faults {
				b.Fatalf("%d faults, want %d", len(v.Faults), faults)
			}
		}
	}
	rebuild := func() {
		_, err := s.Rebuild(b.Context(), store.RebuildOptions{})
		duel.Must(b, err)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	times := duel.Run(b,
		onCores("verify", 2, verify(sound, 0)), onCores("verify-alone", 1, verify(sound, 0)), onCores("damaged", 2, verify(damaged, 2*segments)),
		onCores("rebuild", 2, rebuild), onCores("rebuild-alone", 1, rebuild))
	b.ReportMetric(times[4].Over(times[3]).Median(), "rebuild-alone/rebuild")
}
