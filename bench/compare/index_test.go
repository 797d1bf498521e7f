package compare_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

const indexedFileKeys = 1000

// BenchmarkIndexOpen times opening an index of 10,000 files, a view of them all, one lookup and Close.
func BenchmarkIndexOpen(b *testing.B) {
	files := make([]index.File, scale(10_000))
	for i := range files {
		files[i] = index.File{Name: fmt.Sprintf("/data/lake/day=%03d/part-%05d.parquet", i/100, i), Version: fmt.Sprintf("%032x", i)}
	}
	dir := keep(b, "index-of-many", func(dir string) error { return buildIndex(b, dir, files) })

	for b.Loop() {
		x, err := index.Open(b.Context(), store.Dir(dir), index.Options{FilterCacheBytes: 32 << 20})
		must(b, err)
		view, err := x.View(files)
		must(b, err)
		key := rand.IntN(len(files) * indexedFileKeys)
		found, err := view.AppendCandidates(b.Context(), nil, workload.Key(nil, uint64(key)))
		must(b, err)
		if !slices.Contains(found, index.Candidate{File: key / indexedFileKeys}) {
			b.Fatalf("the file of key %d is not among its %d candidates", key, len(found))
		}
		must(b, x.Close())
	}
}

func buildIndex(b *testing.B, dir string, files []index.File) error {
	x, err := index.Open(b.Context(), store.Dir(dir), index.Options{Create: true})
	must(b, err)
	batch := x.NewBatch(b.Context())
	var key []byte
	for i, f := range files {
		must(b, batch.Add(f, func(add func(int64, []byte) error) error {
			for n := range indexedFileKeys {
				key = workload.Key(key[:0], uint64(i*indexedFileKeys+n))
				if err := add(0, key); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	must(b, batch.Commit(b.Context()))
	return x.Close()
}
