package routed

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

// filterOf returns a filter of so many live hashes, with a shape of one entry.
func filterOf(t *testing.T, hashes, clock int64) manifest.Filter {
	return manifest.Filter{Shape: shapeOf(t, 1), LiveHashes: hashes, Clock: clock}
}

func shapeOf(t *testing.T, entries uint64) *routing.Shape {
	t.Helper()
	builder := routing.NewBuilder(1, 1<<20)
	defer func() { _ = builder.Close() }()
	for hash := range entries {
		if err := builder.Add(0, hash); err != nil {
			t.Fatal(err)
		}
	}
	spec := routing.Spec{Salt: 1, Groups: []int{1}, Rate: 0.001}
	shape, err := routing.Write(t.Context(), io.Discard, spec, []routing.Input{{Builder: builder, Members: []int{0}}})
	if err != nil {
		t.Fatal(err)
	}
	return shape
}

func TestMergesKeepFiltersFewAndRewriteAHashAboutADozenTimes(t *testing.T) {
	const commits = 20_000
	one := filterOf(t, 1, 0)
	var filters []manifest.Filter
	var clock, written int64
	for generation := range uint64(commits) {
		most := mostFilters(generation)
		chosen := chooseMerge(filters, 1, most)
		filters = slices.DeleteFunc(filters, func(f manifest.Filter) bool {
			return slices.ContainsFunc(chosen.filters, func(merged manifest.Filter) bool { return merged.File == f.File })
		})
		clock = max(clock, chosen.clock)
		next := one
		next.File.Sequence, next.Clock, next.LiveHashes = generation, clock, 1+liveHashes(chosen.filters)
		filters = append(filters, next)
		written += next.LiveHashes
		if len(filters) > most {
			t.Fatalf("commit %d leaves %d filters", generation, len(filters))
		}
	}
	if liveHashes(filters) != commits || written > 14*commits {
		t.Errorf("the filters hold %d hashes, and %d were written", liveHashes(filters), written)
	}
}

func TestAMostlyDeadFilterIsMergedWhateverItsSize(t *testing.T) {
	shape := shapeOf(t, 1000)
	for live, want := range map[int64]int{500: 0, 499: 1} {
		chosen := chooseMerge([]manifest.Filter{{Shape: shape, LiveHashes: live}}, 1, 4)
		if len(chosen.filters) != want {
			t.Errorf("with %d of 1000 hashes live, %d filters are merged", live, len(chosen.filters))
		}
	}
}

func TestChainsAreAsFewAsTheRangesOverTheBusiestKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var segments []*manifest.Segment
		var depth [40]int
		for range 1 + random.IntN(30) {
			first := random.IntN(30)
			last := first + random.IntN(10)
			for key := first; key <= last; key++ {
				depth[key]++
			}
			segments = append(segments, &manifest.Segment{Summary: segment.Summary{Smallest: []byte{byte(first)}, Largest: []byte{byte(last)}}})
		}
		if err := checkChains(segments, slices.Max(depth[:])); err != nil {
			t.Fatal(err)
		}
	}
}

func checkChains(segments []*manifest.Segment, want int) error {
	all := chains(segments)
	members := slices.Sorted(slices.Values(slices.Concat(all...)))
	if len(all) != want || len(slices.Compact(members)) != len(segments) {
		return fmt.Errorf("%d segments are in the chains %v, of which there should be %d", len(segments), all, want)
	}
	newest := -1
	for _, chain := range all {
		if slices.Max(chain) < newest {
			return fmt.Errorf("the chains %v do not ascend with their newest segments", all)
		}
		newest = slices.Max(chain)
		for i := 1; i < len(chain); i++ {
			if bytes.Compare(segments[chain[i-1]].Summary.Largest, segments[chain[i]].Summary.Smallest) >= 0 {
				return fmt.Errorf("the ranges of the chain %v overlap", chain)
			}
		}
	}
	return nil
}
