// Package compare_test has the benchmarks that scripts/compare runs on two commits.
//
// The script copies this folder into the older commit, along with packages
// workload, datadir and pagecache. Beyond those, it may use only the public API
// that both commits have. Each commit builds its own stores, with default options.
package compare_test

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/datadir"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

var dataRoot = flag.String("data", "", "the `folder` that keeps the stores between runs (default: a temporary one)")

func BenchmarkStandardGet(b *testing.B)    { timeGets(b, standard()) }
func BenchmarkMixedGet(b *testing.B)       { timeGets(b, mixed()) }
func BenchmarkStandardCommit(b *testing.B) { timeCommits(b, standard()) }
func BenchmarkMixedCommit(b *testing.B)    { timeCommits(b, mixed()) }
func BenchmarkStandardOpen(b *testing.B)   { timeOpening(b, standard()) }
func BenchmarkMixedOpen(b *testing.B)      { timeOpening(b, mixed()) }

// scale returns full, or under -short a sixteenth of it.
func scale(full int) int {
	if testing.Short() {
		return full / 16
	}
	return full
}

func must(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

// keep returns a folder that build has filled, in this run or an earlier one.
func keep(b *testing.B, name string, build func(dir string) error) string {
	root := *dataRoot
	if root == "" {
		root = b.TempDir()
	}
	dir := filepath.Join(root, name)
	must(b, datadir.Keep(dir, build))
	return dir
}

// dataset is a store of the workload's records, numbered from 0.
type dataset struct {
	name        string
	commits     []int // the number of records in each
	segmentKeys int   // as in store.Options
}

func standard() dataset {
	return dataset{name: "standard", commits: []int{scale(128) * workload.SegmentKeys}, segmentKeys: workload.SegmentKeys}
}

func mixed() dataset {
	return dataset{name: "mixed", commits: workload.MixedSizes(scale(1024))}
}

func (d dataset) records() uint64 {
	var total uint64
	for _, n := range d.commits {
		total += uint64(n)
	}
	return total
}

// folder returns the dataset's store, with its files in the page cache.
func (d dataset) folder(b *testing.B) string {
	return keep(b, d.name, func(dir string) error {
		s := open(b, dir, store.Options{Create: true, SegmentKeys: d.segmentKeys})
		var first uint64
		for _, n := range d.commits {
			must(b, commit(b.Context(), s, first, uint64(n)))
			first += uint64(n)
		}
		return s.Close()
	})
}

func open(b *testing.B, dir string, opts store.Options) *store.Store {
	s, err := store.Open(b.Context(), store.Dir(dir), opts)
	must(b, err)
	return s
}

// commit adds n records, from number first on.
func commit(ctx context.Context, s *store.Store, first, n uint64) error {
	batch := s.NewBatch(ctx)
	if err := workload.Each(first, n, batch.Set); err != nil {
		return errors.Join(err, batch.Abort())
	}
	_, err := batch.Commit(ctx)
	return err
}

func get(b *testing.B, s *store.Store, key []byte, present bool) {
	_, found, err := s.Get(context.Background(), key)
	if err != nil || found != present {
		b.Fatalf("key %x: found is %v, with error %v", key, found, err)
	}
}

func absentKey(dst []byte) []byte { return workload.AbsentKey(dst, rand.Uint64()>>3) }

// timeGets times misses and hits on fresh keys, once the segments are open and the cache is full.
func timeGets(b *testing.B, data dataset) {
	s := open(b, data.folder(b), store.Options{CacheBytes: workload.CacheBytes})
	defer func() { must(b, s.Close()) }()

	records := data.records()
	var key []byte
	hit := func(b *testing.B) {
		key = workload.Key(key[:0], rand.Uint64N(records))
		get(b, s, key, true)
	}
	for range scale(100_000) {
		hit(b)
	}

	b.Run("miss", func(b *testing.B) {
		for b.Loop() {
			key = absentKey(key[:0])
			get(b, s, key, false)
		}
	})
	b.Run("hit", func(b *testing.B) {
		for b.Loop() {
			hit(b)
		}
	})
}

// timeCommits reports the mean time of a synced commit of 100 records. Each commit
// adds a segment, and some merge filters. So that both sides do the same work, an
// iteration is always the same lap of commits, on a new copy of the store.
func timeCommits(b *testing.B, data dataset) {
	const lapCommits, commitRecords = 32, 100
	dir := data.folder(b)
	clone := dir + ".clone"
	defer func() { must(b, os.RemoveAll(clone)) }()

	for b.Loop() {
		b.StopTimer()
		must(b, datadir.Clone(clone, dir))
		s := open(b, clone, store.Options{})
		first := data.records()
		b.StartTimer()

		for i := range uint64(lapCommits) {
			must(b, commit(b.Context(), s, first+i*commitRecords, commitRecords))
		}

		b.StopTimer()
		must(b, s.Close())
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*lapCommits), "ns/op")
}

// timeOpening times Open, one miss and Close.
func timeOpening(b *testing.B, data dataset) {
	dir := data.folder(b)
	run := func(b *testing.B, opts store.Options) {
		for b.Loop() {
			s := open(b, dir, opts)
			get(b, s, absentKey(nil), false)
			must(b, s.Close())
		}
	}
	b.Run("loaded", func(b *testing.B) { run(b, store.Options{}) })
	b.Run("on-demand", func(b *testing.B) { run(b, store.Options{FilterCacheBytes: 1 << 20}) })
}
