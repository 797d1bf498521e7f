package index_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/index"
)

func TestIsCandidateAgreesWithAppendCandidates(t *testing.T) {
	const parts, keys = 7, 60
	// So many wasted reads bring false positives, on which the two must agree too.
	x, err := index.Open(t.Context(), storagetest.NewMem(), index.Options{Create: true, WastedReads: 1, FilterCacheBytes: 1 << 20})
	storagetest.Must(t, err)
	defer func() { _ = x.Close() }()
	files := []index.File{{Name: "a", Version: "1"}, {Name: "b", Version: "1"}, {Name: "uncovered", Version: "1"}}
	for _, f := range files[:2] {
		batch := x.NewBatch(t.Context())
		storagetest.Must(t, batch.Add(f, func(add func(int64, []byte) error) error {
			for part := range parts {
				for key := 0; key < keys; key += part + 1 {
					_ = add(int64(2*part), fmt.Append(nil, key)) // the first error fails Add
				}
			}
			return nil
		}))
		storagetest.Must(t, batch.Commit(t.Context()))
	}
	view, err := x.View(files)
	storagetest.Must(t, err)

	for number := range 2 * keys {
		key := fmt.Append(nil, number)
		candidates, err := view.AppendCandidates(t.Context(), nil, key)
		storagetest.Must(t, err)
		for i := range len(files) * 2 * parts {
			c := index.Candidate{File: i % len(files), Part: int64(i / len(files))}
			want := slices.Contains(candidates, c) || slices.Contains(candidates, index.Candidate{File: c.File, Part: index.WholeFile})
			if got := view.IsCandidate(t.Context(), c, key); got != want {
				t.Fatalf("IsCandidate(%v, %s) = %v, and the candidates are %v", c, key, got, candidates)
			}
		}
	}
}
