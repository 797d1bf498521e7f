package compaction

import (
	"slices"
	"testing"
	"time"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

var testLimits = Limits{SegmentBytes: 1000, SegmentKeys: 1000}

func segmentOf(sizeBytes int64, smallest, largest string) *manifest.Segment {
	summary := segment.Summary{SizeBytes: sizeBytes, Keys: 1, Smallest: []byte(smallest), Largest: []byte(largest)}
	return &manifest.Segment{Summary: summary}
}

// overlapping returns segments of some sizes that all have one key range.
func overlapping(sizes ...int64) []*manifest.Segment {
	var segments []*manifest.Segment
	for _, sizeBytes := range sizes {
		segments = append(segments, segmentOf(sizeBytes, "a", "z"))
	}
	return segments
}

func wantPlan(t *testing.T, what string, got []Group, want ...Group) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: the plan is %v, want %v", what, got, want)
	}
}

func TestTiersAreFourOrMoreNeighboursOfSimilarSize(t *testing.T) {
	wantPlan(t, "three", testLimits.PlanTiers(overlapping(10, 10, 10)))
	wantPlan(t, "four", testLimits.PlanTiers(overlapping(10, 10, 10, 10)), Group{0, 4})
	wantPlan(t, "behind a large one", testLimits.PlanTiers(overlapping(900, 10, 10, 10, 10)), Group{1, 5})
	wantPlan(t, "one as large as the rest", testLimits.PlanTiers(overlapping(40, 10, 10, 10, 10)), Group{0, 5})
	wantPlan(t, "two tiers", testLimits.PlanTiers(overlapping(500, 500, 500, 500, 1, 1, 1, 1)), Group{0, 4}, Group{4, 8})
	wantPlan(t, "under a small one", testLimits.PlanTiers(overlapping(500, 500, 500, 500, 1)), Group{0, 4})
}

func TestWhatOneMergeWroteIsNotMergedAgain(t *testing.T) {
	merged := []*manifest.Segment{segmentOf(1000, "a", "b"), segmentOf(1000, "c", "d"), segmentOf(1000, "e", "f"), segmentOf(900, "g", "h")}
	wantPlan(t, "tiers", testLimits.PlanTiers(merged))
	wantPlan(t, "full", testLimits.PlanFull(merged, false))
	wantPlan(t, "new settings", testLimits.PlanFull(merged, true), Group{0, 4})
	merged[1].Summary.Tombstones = 1
	wantPlan(t, "a tombstone", testLimits.PlanFull(merged, false), Group{0, 4})
	wantPlan(t, "no segments", testLimits.PlanFull(nil, true))
}

func TestNoMergeSpansTwoPeriods(t *testing.T) {
	segments := overlapping(slices.Repeat([]int64{10}, 11)...)
	for i, s := range segments {
		s.UnixMilli = int64(i) * 250
	}
	wantPlan(t, "periods", testLimits.PlanPeriods(segments, time.Second), Group{0, 4}, Group{4, 8})
	wantPlan(t, "no periods", testLimits.PlanPeriods(segments, 0), Group{0, 11})
}

func TestATombstoneIsNeededWithinAnyOlderRange(t *testing.T) {
	outside := outsideRanges([]*manifest.Segment{segmentOf(1, "m", "n"), segmentOf(1, "b", "h"), segmentOf(1, "c", "d")})
	var got []byte
	for key := byte('a'); key <= 'p'; key++ {
		if outside([]byte{key}) {
			got = append(got, key)
		}
	}
	if string(got) != "aijklop" {
		t.Errorf("the keys outside are %q", got)
	}
}
