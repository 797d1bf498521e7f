// Package files_test has the benchmarks of an index of other files.
package files_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

// generated is a file whose keys are so many of the workload's, from first on.
type generated struct{ first, n uint64 }

func (g generated) file() index.File {
	return index.File{Name: fmt.Sprintf("tables/%012d.table", g.first), Version: "1"}
}

func (g generated) keys(add func(part int64, key []byte) error) error {
	var key [workload.KeyBytes]byte
	for i := range g.n {
		if err := add(0, workload.Key(key[:0], g.first+i)); err != nil {
			return err
		}
	}
	return nil
}

func filesOf(sizes []int) (files []generated) {
	var first uint64
	for _, n := range sizes {
		files = append(files, generated{first: first, n: uint64(n)})
		first += uint64(n)
	}
	return files
}

// build indexes the files with default options, so many to a commit.
func build(ctx context.Context, dir string, files []generated, perCommit int) (err error) {
	x, err := index.Open(ctx, store.Dir(dir), index.Options{Create: true, FilterCacheBytes: 1})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, x.Close()) }()

	for chunk := range slices.Chunk(files, perCommit) {
		batch := x.NewBatch(ctx)
		for _, g := range chunk {
			if err := batch.Add(g.file(), g.keys); err != nil {
				return err
			}
		}
		if err := batch.Commit(ctx); err != nil {
			return err
		}
	}
	_, err = x.Clean(ctx, store.CleanOptions{Grace: -1})
	return err
}

func listOf(files []generated) []index.File {
	list := make([]index.File, len(files))
	for i, g := range files {
		list[i] = g.file()
	}
	return list
}

// reportSize reports bytes per entry, and the bits that lookups use over the least that would do.
func reportSize(b *testing.B, s index.Stats) {
	b.ReportMetric(float64(s.SizeBytes)/float64(s.Entries), "B/entry")
	bits := 8 * float64(s.FilterBytes) / float64(s.Entries)
	b.ReportMetric(bits, "lookup-bits/entry")
	b.ReportMetric(bits/math.Log2(float64(s.Parts)/s.WastedReads), "lookup-bits/bound")
}

// BenchmarkMiss compares the index with a loop over each file's blocked filter,
// which hashes the key once. The loop's default rate wastes a read per miss, so
// it also runs at the rate that wastes as few as the index.
func BenchmarkMiss(b *testing.B) {
	data := rig.Mixed(duel.Scale(1000))
	files := filesOf(data.Commits)
	loops := []duel.Side{loop(b, "loop", files, 0), loop(b, "strictloop", files, 0.002/float64(len(files)))}
	for _, perCommit := range []int{len(files), 1} {
		b.Run(fmt.Sprintf("commits=%d", len(files)/perCommit), func(b *testing.B) {
			ctx := b.Context()
			name := fmt.Sprintf("index-%s-by-%d", duel.Shape(data), perCommit)
			dir := duel.Folder(b, name, func(dir string) error { return build(ctx, dir, files, perCommit) })
			x, err := index.Open(ctx, store.Dir(dir), index.Options{})
			duel.Must(b, err)
			defer func() { duel.Must(b, x.Close()) }()
			view, err := x.View(listOf(files))
			duel.Must(b, err)

			keys := duel.AbsentKeys()
			found := make([]index.Candidate, 0, 16)
			misses := duel.Side{Name: "index", Do: func(n int) {
				for range n {
					found, err = view.AppendCandidates(ctx, found[:0], keys.Next())
					duel.Must(b, err)
				}
			}}
			duel.Run(b, append([]duel.Side{misses, batches(b, view, keys)}, loops...)...)

			allocations, _ := misses.Allocations(100_000)
			s := x.Stats()
			b.ReportMetric(allocations, "allocs/miss")
			b.ReportMetric(float64(s.Candidates)/float64(s.Lookups), "wasted/miss")
			b.ReportMetric(float64(s.RoutingFilters), "filters")
			reportSize(b, s)
		})
	}
}

// batches returns a side that makes its misses 1,024 at a time.
func batches(b *testing.B, view *index.View, keys *duel.Keys) duel.Side {
	batch := workload.Keys(1024, workload.AbsentKey)
	return duel.Side{Name: "batched", Do: func(n int) {
		for ; n > 0; n -= len(batch) {
			part := batch[:min(n, len(batch))]
			for _, key := range part {
				copy(key, keys.Next())
			}
			_, err := view.MultiCandidates(b.Context(), part)
			duel.Must(b, err)
		}
	}}
}

// passed keeps the compiler from dropping the probes.
var passed int

// loop returns a side that asks each file's own filter in turn.
func loop(b *testing.B, name string, files []generated, rate float64) duel.Side {
	builder, err := bloomblock.NewBuilder(bloomblock.Options{Kind: bloomblock.Blocked, FalsePositiveRate: rate})
	duel.Must(b, err)
	filters := make([]*bloomblock.Filter, len(files))
	for i, g := range files {
		duel.Must(b, g.keys(func(_ int64, key []byte) error {
			builder.Add(key)
			return nil
		}))
		block, err := builder.Finish(nil)
		duel.Must(b, err)
		filters[i], err = bloomblock.Open(block)
		duel.Must(b, err)
	}
	keys := duel.AbsentKeys()
	return duel.Side{Name: name, Do: func(n int) {
		for range n {
			hash := bloomblock.Hash(keys.Next())
			for _, f := range filters {
				if f.MayContainHash(hash) {
					passed++
				}
			}
		}
	}}
}
