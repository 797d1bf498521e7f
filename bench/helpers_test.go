package bench_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/datadir"
	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

const (
	tinyCommitKeys  = 100
	smallCommitKeys = 1000
)

// The folders of a store.
const (
	filtersFolder     = "filters"
	checkpointsFolder = "checkpoints"
)

var (
	create   = store.Options{Create: true}
	onDemand = store.Options{FilterCacheBytes: 1 << 20}
)

// commitRecords commits n standard records, from number first on.
func commitRecords(ctx context.Context, s *store.Store, first, n int) error {
	batch := s.NewBatch(ctx)
	if err := workload.Each(uint64(first), uint64(n), batch.Set); err != nil {
		return errors.Join(err, batch.Abort())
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

// clean removes the files that have left the store, at once.
func clean(b *testing.B, s *store.Store) {
	_, err := s.Clean(b.Context(), store.CleanOptions{Grace: -1})
	duel.Must(b, err)
}

// growInMemory returns a store that has had so many tiny commits, and a clean-up.
func growInMemory(b *testing.B, commits int) *storagetest.Mem {
	mem := storagetest.NewMem()
	s := duel.OpenStore(b, mem, create)
	for i := range commits {
		duel.Must(b, commitRecords(b.Context(), s, i*tinyCommitKeys, tinyCommitKeys))
	}
	clean(b, s)
	duel.Must(b, s.Close())
	return mem
}

// compactedFolder returns a compacted copy of the store in dir, which holds data.
func compactedFolder(b *testing.B, dir string, data rig.Dataset) string {
	return duel.Folder(b, "store-compacted-"+duel.Shape(data), func(clone string) error {
		duel.Must(b, datadir.Clone(clone, dir))
		s := duel.OpenStore(b, store.Dir(clone), store.Options{})
		_, err := s.Compact(b.Context(), store.CompactOptions{})
		duel.Must(b, err)
		clean(b, s)
		return s.Close()
	})
}

// wastedReads returns the mean number of segments that n misses read.
func wastedReads(b *testing.B, s *store.Store, n int) float64 {
	total := func() uint64 {
		stats := s.Stats()
		return stats.FalsePositives + stats.FiltersBypassed
	}
	before := total()
	duel.Gets(b, "miss", s, duel.AbsentKeys()).Do(n)
	return float64(total()-before) / float64(n)
}

func folderBytes(b *testing.B, storage store.Storage, folder string) float64 {
	files, err := storage.List(b.Context(), folder)
	duel.Must(b, err)
	var sum float64
	for _, f := range files {
		sum += float64(f.SizeBytes)
	}
	return sum
}

func liveHeapBytes() float64 {
	runtime.GC()
	runtime.GC() // the first only moves pooled objects aside
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// useCores sets GOMAXPROCS, until the next call or the end of the benchmark.
func useCores(b *testing.B, cores int) {
	before := runtime.GOMAXPROCS(cores)
	b.Cleanup(func() { runtime.GOMAXPROCS(before) })
}
