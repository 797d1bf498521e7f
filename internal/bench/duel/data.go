package duel

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/datadir"
	"github.com/skipstone/skipstone/internal/bench/pagecache"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

// CacheFill is enough hits to fill the standard cache with blocks.
const CacheFill = 200_000

// EachSize runs a benchmark on the standard workload at each standard size.
func EachSize(b *testing.B, run func(b *testing.B, data rig.Dataset)) {
	for _, segments := range []int{16, 128, 1024} {
		b.Run(fmt.Sprintf("segments=%d", segments), func(b *testing.B) {
			if testing.Short() && segments > 16 {
				b.Skip("its data is too large for -short")
			}
			run(b, rig.Dataset{Segments: segments, SegmentKeys: workload.SegmentKeys})
		})
	}
}

// EachDataset runs a benchmark on the mixed workload, and then on the standard one at each size.
func EachDataset(b *testing.B, run func(b *testing.B, data rig.Dataset)) {
	b.Run("mixed", func(b *testing.B) { run(b, Mixed()) })
	EachSize(b, run)
}

// Scale returns full, or under -short a sixteenth of it.
func Scale(full int) int {
	if testing.Short() {
		return full / 16
	}
	return full
}

// Mixed returns the mixed workload at its standard length.
func Mixed() rig.Dataset { return rig.Mixed(Scale(1024)) }

// Folder returns a folder that build has filled, with its files in the page cache.
// It is temporary, unless SKIPSTONE_BENCH_DATA says where it is to stay for later runs.
func Folder(b *testing.B, name string, build func(dir string) error) string {
	root := os.Getenv("SKIPSTONE_BENCH_DATA")
	if root == "" {
		root = b.TempDir()
	}
	dir := filepath.Join(root, name)
	Must(b, datadir.Keep(dir, build))
	return dir
}

// FillPageCache reads the folders' files. Some machines reclaim pages that have
// been idle for a minute, so a long benchmark repeats it before each timing.
func FillPageCache(b *testing.B, dirs ...string) {
	b.Helper()
	for _, dir := range dirs {
		Must(b, pagecache.Fill(dir))
	}
}

// ReportPageCache reports as "NAME-cached" the share of a folder that is still
// in the page cache, where that can be told. Below 1, times include disk reads.
func ReportPageCache(b *testing.B, name, dir string) {
	resident, total, err := pagecache.Resident(dir)
	if err == nil && total > 0 {
		b.ReportMetric(float64(resident)/float64(total), name+"-cached")
	}
}

// Shape names a dataset's size, for a folder.
func Shape(data rig.Dataset) string {
	if data.Commits != nil {
		return fmt.Sprintf("%d-in-%d", data.Records(), len(data.Commits))
	}
	return fmt.Sprintf("%dx%d", data.Segments, data.SegmentKeys)
}

// StoreFolder returns the folder of a store that holds a dataset. The layout tells
// apart datasets of one shape whose keys differ.
func StoreFolder(b *testing.B, layout string, data rig.Dataset) string {
	b.Helper()
	return Folder(b, "store-"+layout+"-"+Shape(data), func(dir string) error { return writeUnsynced(b.Context(), dir, data) })
}

// OpenStore opens a store for the rest of the benchmark.
func OpenStore(b *testing.B, storage store.Storage, opts store.Options) *store.Store {
	s, err := store.Open(b.Context(), storage, opts)
	Must(b, err)
	b.Cleanup(func() { _ = s.Close() })
	return s
}

// Open opens a dataset's store for the rest of the benchmark, and checks that it is whole.
func Open(b *testing.B, storage store.Storage, data rig.Dataset, cacheBytes int64) *store.Store {
	s := OpenStore(b, storage, store.Options{CacheBytes: cacheBytes})
	stats := s.Stats()
	if stats.Segments < data.Segments+len(data.Commits) || stats.UnfilteredSegments > 0 {
		b.Fatalf("%v has %d segments, %d with no filter: remove it, to have it built again",
			storage, stats.Segments, stats.UnfilteredSegments)
	}
	return s
}

// OpenWarm opens a dataset of random keys, with its segments open and the
// standard cache full.
func OpenWarm(b *testing.B, data rig.Dataset) (s *store.Store, dir string) {
	dir = StoreFolder(b, "random", data)
	s = Open(b, store.Dir(dir), data, workload.CacheBytes)
	Gets(b, "warm-up", s, NewKeys(data, true)).Warm(CacheFill)
	return s, dir
}
