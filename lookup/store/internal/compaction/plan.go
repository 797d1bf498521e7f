// Package compaction writes a commit's segments: from a batch's records, or by
// merging any number of others in bounded memory. It also chooses which to merge.
package compaction

import (
	"bytes"
	"slices"
	"time"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// minTierRuns of similar size are merged by a tiered compaction.
const minTierRuns = 4

// Group is the segments from Start up to End, which are merged together.
type Group struct{ Start, End int }

// units are what one merge wrote, however it was cut.
func (l Limits) units(segments []*manifest.Segment) []run {
	return splitRuns(segments, func(s *manifest.Segment) bool {
		return s.Summary.Keys >= l.SegmentKeys || s.Summary.SizeBytes >= l.SegmentBytes
	})
}

// PlanFull returns the group of all the segments, unless merging them would
// change nothing, given whether the settings have changed.
func (l Limits) PlanFull(segments []*manifest.Segment, newSettings bool) []Group {
	hasTombstones := slices.ContainsFunc(segments, func(s *manifest.Segment) bool { return s.Summary.Tombstones > 0 })
	units := len(l.units(segments))
	if units > 1 || units == 1 && (hasTombstones || newSettings) {
		return []Group{{0, len(segments)}}
	}
	return nil
}

// PlanPeriods is PlanTiers for each stretch of segments that were committed in the
// same period of time, if that is not zero. A merged segment is as young as its
// newest input, so without such a limit old records would never expire.
func (l Limits) PlanPeriods(segments []*manifest.Segment, period time.Duration) []Group {
	if period == 0 {
		return l.PlanTiers(segments)
	}
	periodOf := func(i int) int64 { return segments[i].UnixMilli / max(period.Milliseconds(), 1) }
	var plan []Group
	start := 0
	for end := 1; end <= len(segments); end++ {
		if end < len(segments) && periodOf(end) == periodOf(start) {
			continue
		}
		for _, g := range l.PlanTiers(segments[start:end]) {
			plan = append(plan, Group{start + g.Start, start + g.End})
		}
		start = end
	}
	return plan
}

// PlanTiers returns the groups of similar neighbours that are worth merging, oldest first.
func (l Limits) PlanTiers(segments []*manifest.Segment) []Group {
	var plan []Group
	units := l.units(segments)
	end := len(segments)
	for len(units) > 0 {
		oldest := startOfTier(units)
		start := end - len(slices.Concat(units[oldest:]...))
		if len(units)-oldest >= minTierRuns {
			plan = append(plan, Group{start, end})
		}
		units, end = units[:oldest], start
	}
	slices.Reverse(plan)
	return plan
}

// startOfTier grows a tier from the newest unit towards the older ones, for as long
// as the next is no larger than the tier, or not much larger than its largest.
func startOfTier(units []run) int {
	var tierBytes, largestBytes int64
	for i, unit := range slices.Backward(units) {
		_, sizeBytes := manifest.Totals(unit)
		if tierBytes > 0 && sizeBytes > max(tierBytes, largestBytes+largestBytes/2) {
			return i + 1
		}
		tierBytes += sizeBytes
		largestBytes = max(largestBytes, sizeBytes)
	}
	return 0
}

// outsideRanges returns a test, for keys that ascend, of whether a key lies in
// none of the segments' ranges. Commits add nothing older than a segment, so
// the answer cannot change while a merge runs.
func outsideRanges(segments []*manifest.Segment) func(key []byte) bool {
	rest := slices.Clone(segments)
	slices.SortFunc(rest, func(a, b *manifest.Segment) int { return bytes.Compare(a.Summary.Smallest, b.Summary.Smallest) })
	return func(key []byte) bool {
		for len(rest) > 0 && bytes.Compare(rest[0].Summary.Largest, key) < 0 {
			rest = rest[1:]
		}
		return len(rest) == 0 || bytes.Compare(key, rest[0].Summary.Smallest) < 0
	}
}
