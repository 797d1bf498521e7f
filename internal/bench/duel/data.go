package duel

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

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

// Scale is full, or under -short a sixteenth of it.
func Scale(full int) int {
	if testing.Short() {
		return full / 16
	}
	return full
}

// Mixed is the mixed workload at its standard length.
func Mixed() rig.Dataset { return rig.Mixed(Scale(1024)) }

// Keep has build fill dir, unless an earlier run has, and reads its files into
// the page cache.
func Keep(dir string, build func(dir string) error) error {
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		partial := dir + ".partial" // so that an interrupted build is never reused
		if err = errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o777)); err == nil {
			err = build(partial)
		}
		if err == nil {
			err = os.Rename(partial, dir)
		}
	}
	if err != nil {
		return err
	}
	return pagecache.Fill(dir)
}

// Folder is Keep for a folder that is temporary, unless SKIPSTONE_BENCH_DATA
// says where it is to stay.
func Folder(b *testing.B, name string, build func(dir string) error) string {
	root := os.Getenv("SKIPSTONE_BENCH_DATA")
	if root == "" {
		root = b.TempDir()
	}
	dir := filepath.Join(root, name)
	Must(b, Keep(dir, build))
	return dir
}

// Clone links the files of a store, which are never changed in place, into a
// folder that it empties first.
func Clone(clone, dir string) error {
	if err := os.RemoveAll(clone); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Mkdir(filepath.Join(clone, name), 0o777)
		}
		return os.Link(filepath.Join(dir, name), filepath.Join(clone, name))
	})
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
	if resident, total, err := pagecache.Resident(dir); err == nil && total > 0 {
		b.ReportMetric(float64(resident)/float64(total), name+"-cached")
	}
}

// Silent is a rig.Progress that shows nothing.
func Silent(string, int64, int64) {}

// Shape names a dataset's size, for a folder.
func Shape(data rig.Dataset) string {
	if data.Commits != nil {
		return fmt.Sprintf("%d-in-%d", data.Records(), len(data.Commits))
	}
	return fmt.Sprintf("%dx%d", data.Segments, data.SegmentKeys)
}

// StoreFolder is the Folder of a dataset. The layout names its keys and filters.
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

// Open is OpenStore for a dataset's store, which it checks.
func Open(b *testing.B, storage store.Storage, data rig.Dataset, cacheBytes int64) *store.Store {
	s := OpenStore(b, storage, store.Options{CacheBytes: cacheBytes})
	if stats := s.Stats(); stats.Segments < data.Segments+len(data.Commits) || stats.UnfilteredSegments > 0 {
		b.Fatalf("%v has %d segments, %d with no filter: remove it, to have it built again", storage, stats.Segments, stats.UnfilteredSegments)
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

// Keys is an endless stream of keys, all present or all absent.
type Keys struct {
	Present bool
	records uint64
	random  rand.PCG
	key     [workload.KeyBytes]byte
	_       [128]byte // keeps two goroutines' streams off one cache line
}

// NewKeys returns a stream that no other repeats.
func NewKeys(data rig.Dataset, present bool) *Keys {
	return &Keys{Present: present, records: data.Records(), random: *rand.NewPCG(rand.Uint64(), rand.Uint64())}
}

// Next returns a key that is valid until the next call.
func (k *Keys) Next() []byte {
	if k.Present {
		return workload.Key(k.key[:0], k.random.Uint64()%k.records)
	}
	return workload.AbsentKey(k.key[:0], k.random.Uint64()>>3)
}

// Gets is a side that looks keys up through Store.Get. It may run on any goroutine.
func Gets(b *testing.B, name string, s *store.Store, keys *Keys) Side {
	ctx := b.Context()
	return Side{Name: name, Do: func(n int) {
		for range n {
			if _, found, err := s.Get(ctx, keys.Next()); err != nil || found != keys.Present {
				b.Errorf("%s: found is %v, with error %v", name, found, err)
				return
			}
		}
	}}
}

// MissAndHit runs a benchmark for misses and for hits.
func MissAndHit(b *testing.B, run func(b *testing.B, present bool)) {
	b.Run("miss", func(b *testing.B) { run(b, false) })
	b.Run("hit", func(b *testing.B) { run(b, true) })
}
