package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

const goldenRoutedDir = "testdata/v2/store"

// goldenRoutedCommits are those of a store that began in format 1, with a key "dropped"
// that retention has since taken out. The first is cut into segments that do
// not overlap, and its long key bounds send the manifest to a checkpoint.
func goldenRoutedCommits() [][]string {
	long := strings.Repeat("long", 1100)
	return [][]string{
		slices.Concat([]string{"a/" + long, "first"}, sortedPairs(298), []string{"z/" + long, "last"}),
		testPairs(0, 100),
		{"fruit/apple", "green", "nut/pecan", "brown", "user000007", deleteKey},
		{"fruit/apple", "red", "", "empty key"},
		{"fruit/fig", "", "nut/pecan", deleteKey, testKey(3), "newer"},
	}
}

func TestGoldenRoutedStore(t *testing.T) {
	pairs := slices.Concat(goldenRoutedCommits()...)
	for _, cacheBytes := range []int64{0, 1 << 20} {
		mem := storagetest.CopyOf(t, goldenRoutedDir)
		wantEqual(t, "checkpoints", len(filesIn(mem, "checkpoints/")), 1)
		wantNoFaults(t, mem)
		s := openStore(t, mem, store.Options{FilterCacheBytes: cacheBytes})
		stats := s.Stats()
		got := fmt.Sprint(s.FormatVersion(), s.Generation(), stats.Segments, stats.RoutingFilters)
		wantEqual(t, "format, generation, segments and filters", got, "2 8 7 3")
		for i := range 1000 {
			wantAbsent(t, s, fmt.Sprintf("user%06d-", i))
		}
		stats = s.Stats()
		if stats.FalsePositives > 5 || stats.FiltersBypassed > 0 {
			t.Errorf("1,000 misses gave %+v", stats)
		}
		wantContents(t, s, modelOf(pairs...))
		wantAbsent(t, s, "dropped")
		fruit := 0
		for cursor := s.Scan(t.Context(), lookup.ScanOptions{Prefix: []byte("fruit/")}); cursor.Next(); {
			fruit++
		}
		wantEqual(t, "keys under a prefix", fruit, 2)

		// A large commit merges all the filters, which reads what lookups do not.
		put(t, s, testPairs(1000, 1000)...)
		wantEqual(t, "filters after a merge", s.Stats().RoutingFilters, 1)
		wantNoFaults(t, mem)
		wantContents(t, s, modelOf(slices.Concat(pairs, testPairs(1000, 1000))...))
	}
}
