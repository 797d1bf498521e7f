package store_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

// No upkeep is called: the commits alone keep the filters few, small and precise.
func TestRoutingKeepsToItsBudgetsAsAStoreGrows(t *testing.T) {
	const commits, misses, budget = 300, 100_000, 0.002
	random := rand.New(rand.NewPCG(5, 6))
	for name, size := range map[string]func(commit int) int{
		"equal":     func(int) int { return 300 },
		"mixed":     func(int) int { return int(20 * math.Pow(100, random.Float64())) },
		"growing":   func(commit int) int { return 1 + commit*commit/100 },
		"shrinking": func(commit int) int { return 1 + 30_000/(1+commit) },
	} {
		if testing.Short() && name != "mixed" {
			continue
		}
		counter := storagetest.Count(storagetest.NewMem())
		s, keys := openStore(t, counter, withFilterSalt(7)), 0
		for commit := range commits {
			n := size(commit)
			put(t, s, testPairs(keys, n)...)
			keys += n
			if s.Stats().RoutingFilters > 4 {
				t.Fatalf("%s, commit %d: %d filters", name, commit, s.Stats().RoutingFilters)
			}
			if commit%60 == 0 || commit == commits-1 {
				if in := inspectStore(t, s, store.InspectOptions{}); in.WastedReads > budget {
					t.Fatalf("%s, commit %d: %g wasted reads are expected", name, commit, in.WastedReads)
				}
			}
		}
		for i := range misses {
			wantAbsent(t, s, testKey(keys+i))
		}
		routing := inspectStore(t, s, store.InspectOptions{}).Routing
		wasted, bits := float64(s.Stats().FalsePositives)/misses, 8*float64(routing.Bytes)/float64(keys)
		rewrites := float64(counter.Bytes("filters/", storagetest.Write)) / float64(routing.FileBytes)
		if wasted > budget || bits > 1.2*math.Log2(commits/budget) || rewrites > 12 {
			t.Errorf("%s: %g wasted reads, %.1f bits per key, each byte written %.1f times", name, wasted, bits, rewrites)
		}
	}
}

func withFilterSalt(salt uint64) (opts store.Options) {
	opts.Segment.Filter.Salt = salt
	return opts
}
