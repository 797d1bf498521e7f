package bench_test

import (
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/lookup/store"
)

// BenchmarkHitAtScale counts what a hit reads where the indexes are far larger
// than the default cache: from Open on, and after every segment has been opened.
// The store takes 6 GB of disk, and twice that while it is compacted. Run it with
// -benchtime 1x.
func BenchmarkHitAtScale(b *testing.B) {
	records := 100_000_000
	if testing.Short() {
		records /= 200
	}
	data := rig.Dataset{Commits: []int{records}}
	dir := duel.StoreFolder(b, "random", data)
	b.Run("loaded", func(b *testing.B) { countHitReads(b, dir, data) })
	b.Run("compacted", func(b *testing.B) { countHitReads(b, compactedFolder(b, dir, data), data) })
}

func countHitReads(b *testing.B, dir string, data rig.Dataset) {
	s := duel.OpenStore(b, store.Dir(dir), store.Options{})
	hits := duel.Gets(b, "hit", s, duel.NewKeys(data, true))
	count := func(name string, n int) {
		var mostReads, mostBytes uint64
		first := s.Stats()
		last := first
		for range n {
			hits.Do(1)
			now := s.Stats()
			mostReads = max(mostReads, now.BlockReads-last.BlockReads)
			mostBytes = max(mostBytes, now.BytesRead-last.BytesRead)
			last = now
		}
		b.ReportMetric(float64(last.BlockReads-first.BlockReads)/float64(n), name+"-reads")
		b.ReportMetric(float64(last.BytesRead-first.BytesRead)/float64(n), name+"-B")
		b.ReportMetric(float64(mostReads), name+"-most-reads")
		b.ReportMetric(float64(mostBytes), name+"-most-B")
	}

	count("cold", 20*s.Stats().Segments)
	count("warm", duel.Scale(duel.CacheFill))
	b.ReportMetric(float64(s.Stats().Segments), "segments")
	b.ReportMetric(duel.Time(duel.Rounds(5), hits)[0].Median(), "ns/op")
}
