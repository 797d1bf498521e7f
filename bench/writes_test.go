package bench_test

import (
	"context"
	"errors"
	"flag"
	"sync"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

var benchSegments = flag.Int("segments", 128, "standard segments in BenchmarkMissesUnderWrites and BenchmarkLoad")

var standardOptions = store.Options{Create: true, SegmentKeys: workload.SegmentKeys, CacheBytes: workload.CacheBytes}

// missP99 times single misses for a while. It samples one in 16: keeping them
// all would change how often the collector runs.
func missP99(b *testing.B, s *store.Store, period time.Duration) float64 {
	misses := duel.Gets(b, "miss", s, duel.AbsentKeys())
	misses.Ops = 1
	misses.Before = func() { misses.Do(15) }
	end := time.Now().Add(period)
	inPeriod := func() bool { return time.Now().Before(end) }
	return duel.Time(inPeriod, misses)[0].Quantile(0.99)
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
		missP99(b, s, period/4) // a warm-up
		idle := missP99(b, s, period)

		stop := startWriting(b, s, records, commitKeys)
		busy := missP99(b, s, period)
		commits := stop()

		b.ReportMetric(idle, "idle-p99-ns")
		b.ReportMetric(busy, "busy-p99-ns")
		b.ReportMetric(busy/idle, "busy/idle")
		b.ReportMetric(missP99(b, s, period/4), "idle-after-p99-ns")
		b.ReportMetric(float64(len(s.Segments())), "segments-after")
		b.ReportMetric(float64(commits), "commits")
	}
}

// startWriting runs Maintain, and commits records from number first on without pause.
// It returns a function that stops both, and says how many commits were made.
func startWriting(b *testing.B, s *store.Store, first, commitKeys int) (stop func() int) {
	ctx, cancel := context.WithCancel(b.Context())
	var commits int
	var commitErr, maintainErr error
	var wg sync.WaitGroup
	wg.Go(func() { maintainErr = s.Maintain(ctx, store.MaintainOptions{}) })
	wg.Go(func() {
		for {
			commitErr = commitRecords(ctx, s, first+commits*commitKeys, commitKeys)
			if commitErr != nil {
				return
			}
			commits++
		}
	})
	return func() int {
		cancel()
		wg.Wait()
		if !errors.Is(commitErr, context.Canceled) || !errors.Is(maintainErr, context.Canceled) {
			b.Fatal(commitErr, maintainErr)
		}
		return commits
	}
}

// BenchmarkLoad fills a store that has default options, in one commit.
func BenchmarkLoad(b *testing.B) {
	duel.Run(b, duel.Side{Name: "record", Ops: *benchSegments * workload.SegmentKeys, Do: func(n int) {
		loaded(b, store.Dir(b.TempDir()), create, n)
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
		data[seg.Summary.DataBytes/2] ^= 0x10                      // a block
		data[seg.Summary.DataBytes+seg.Summary.IndexBytes] ^= 0x10 // the filter
		damaged.Put(seg.Name, data)
	}

	onCores := func(name string, cores int, work func()) duel.Side {
		return duel.Side{
			Name:   name,
			Ops:    segments * workload.SegmentKeys,
			Before: func() { useCores(b, cores) },
			Do:     func(int) { work() },
		}
	}
	verify := func(storage store.Storage, faults int) func() {
		return func() {
			v, err := store.Verify(b.Context(), storage, store.VerifyOptions{})
			duel.Must(b, err)
			if len(v.Faults) != faults {
				b.Fatalf("%d faults, want %d", len(v.Faults), faults)
			}
		}
	}
	rebuild := func() {
		_, err := s.Rebuild(b.Context(), store.RebuildOptions{})
		duel.Must(b, err)
	}

	times := duel.Run(b,
		onCores("verify", 2, verify(sound, 0)),
		onCores("verify-alone", 1, verify(sound, 0)),
		onCores("damaged", 2, verify(damaged, 2*segments)),
		onCores("rebuild", 2, rebuild),
		onCores("rebuild-alone", 1, rebuild),
	)
	b.ReportMetric(times[4].Over(times[3]).Median(), "rebuild-alone/rebuild")
}
