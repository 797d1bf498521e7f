//go:build unix

package bench_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"sort"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/lookup/store"
)

// filePlace is an offset in an open file.
type filePlace struct {
	descriptor int
	offset     int64
}

// randomPlaces returns places that are spread evenly over the data of a store's segments.
func randomPlaces(b *testing.B, s *store.Store, dir string, n int) []filePlace {
	var descriptors []int
	var starts []int64 // of each segment's data, were they end to end
	var totalBytes int64
	for _, seg := range s.Segments() {
		f, err := os.Open(filepath.Join(dir, seg.Name))
		duel.Must(b, err)
		b.Cleanup(func() { _ = f.Close() })
		descriptors = append(descriptors, int(f.Fd()))
		starts = append(starts, totalBytes)
		totalBytes += seg.Summary.DataBytes
	}

	places := make([]filePlace, n)
	for i := range places {
		at := rand.Int64N(totalBytes)
		file := sort.Search(len(starts), func(j int) bool { return starts[j] > at }) - 1
		places[i] = filePlace{descriptor: descriptors[file], offset: at - starts[file]}
	}
	return places
}

// BenchmarkHitOverPread times hits beside the system call alone, which reads as many
// bytes as a hit's read does from a random place in the same files.
func BenchmarkHitOverPread(b *testing.B) {
	data := duel.Mixed()
	s, dir := duel.OpenWarm(b, data)
	hits := duel.Gets(b, "hit", s, duel.NewKeys(data, true))

	const sampledHits = 10_000
	before := s.Stats()
	hits.Do(sampledHits)
	after := s.Stats()
	reads := after.BlockReads - before.BlockReads
	if reads == 0 {
		b.Skip("the cache holds every block")
	}
	block := make([]byte, (after.BytesRead-before.BytesRead)/reads)

	places := randomPlaces(b, s, dir, 1<<20)
	next := 0
	preads := duel.Side{Name: "pread", Do: func(n int) {
		for range n {
			place := places[next%len(places)]
			next++
			_, err := unix.Pread(place.descriptor, block, place.offset)
			duel.Must(b, err)
		}
	}}

	duel.FillPageCache(b, dir)
	duel.Run(b, preads, hits)
	b.ReportMetric(float64(len(block)), "bytes/read")
	b.ReportMetric(float64(reads)/sampledHits, "reads/hit")
}
