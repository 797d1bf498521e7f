package routed

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// DefaultWastedReads is the most that all the routing filters waste per miss.
const DefaultWastedReads = 0.002

// LeastWastedReads is the smallest budget. Below it, 64-bit hashes would collide too often.
const LeastWastedReads = 1e-9

const (
	// A new filter takes rateShare of what its entries are due, and of what the
	// others have left. So there is always some for the filters that follow.
	rateShare = 0.6
	// rateCeiling leaves room for the scatter of real keys around the mean.
	rateCeiling = 0.92
)

// WastedReads returns the budget that the settings give.
func WastedReads(s manifest.Settings) float64 { return cmp.Or(s.WastedReads, DefaultWastedReads) }

// SoleRate returns the rate of a filter that has every entry.
func SoleRate(wastedReads float64) float64 { return rateFor(wastedReads, 1, nil) }

// rateFor returns the rate of a new filter of so many entries, beside the others.
func rateFor(wastedReads float64, entries int64, others []manifest.FilterFile) float64 {
	all := entries
	for _, f := range others {
		all += f.LiveEntries
	}
	due := wastedReads * float64(entries) / float64(max(all, 1))
	// Where the others have overspent, more precision here would gain nothing.
	return rateShare * max(min(due, rateCeiling*wastedReads-Waste(others)), due/1024, 1e-15)
}

// Waste returns the most reads that a miss expects to waste on some routing filters.
func Waste(files []manifest.FilterFile) (reads float64) {
	for _, f := range files {
		if f.Routing != nil && f.Routing.Shape != nil {
			reads += f.Routing.Shape.Rate() * float64(f.LiveEntries) / float64(max(f.Routing.Shape.Entries(), 1))
		}
	}
	return reads
}

// mostFilters grows by one for each fourfold of commits, which keeps the times
// that an entry is rewritten near a dozen.
func mostFilters(generation uint64) int { return min(4+max(bits.Len64(generation)-10, 0)/2, 8) }

// fold splits filters into those that a new one of so many entries should take
// in, and those that stay. It also returns the new filter's clock.
//
// Every filter costs each miss a probe, and every merge costs its entries. This is
// rent or buy, by the greedy-dual rule: a filter falls due once the clock has
// advanced by its size. When there are too many, the clock jumps to the first that
// is due, and that one goes with all the smaller ones. A filter that is mostly dead
// goes anyway, and so does one that is no larger than the merge already is.
func fold(filters []manifest.FilterFile, entries int64, most int) (merged, stay []manifest.FilterFile, clock int64) {
	for _, f := range filters {
		if clock = max(clock, f.Routing.Clock); 2*f.LiveEntries < f.Routing.Shape.Entries() {
			merged, entries = append(merged, f), entries+f.LiveEntries
		} else {
			stay = append(stay, f)
		}
	}
	slices.SortStableFunc(stay, func(a, b manifest.FilterFile) int { return cmp.Compare(b.LiveEntries, a.LiveEntries) })
	due := func(f manifest.FilterFile) int64 { return f.Routing.Clock + f.LiveEntries }
	for len(stay) > 0 {
		from := len(stay) - 1
		if stay[from].LiveEntries > entries {
			if len(stay) < most || entries == 0 {
				break
			}
			for i := range stay {
				if due(stay[i]) < due(stay[from]) {
					from = i
				}
			}
			clock = max(clock, due(stay[from]))
		}
		for _, f := range stay[from:] {
			merged, entries = append(merged, f), entries+f.LiveEntries
		}
		stay = stay[:from]
	}
	return merged, stay, clock
}

// Arrange returns the order in which segments, given oldest first, become the
// members of a filter, and how many consecutive members share each number.
//
// Segments whose key ranges do not overlap share one, since a key's range tells
// them apart. Numbers ascend with their newest segment, so that a lookup which
// takes the highest first can stop early.
func Arrange(segments []*manifest.Segment) (order, groups []int) {
	order = make([]int, len(segments))
	for i := range order {
		order[i] = i
	}
	if len(segments) > 0 && segments[0].Foreign != nil { // an index knows no ranges
		for _, s := range segments {
			groups = append(groups, slices.Repeat([]int{1}, s.Members())...)
		}
		return order, groups
	}
	byEnd := slices.Clone(order)
	slices.SortFunc(order, func(a, b int) int { return bytes.Compare(segments[a].Summary.Smallest, segments[b].Summary.Smallest) })
	slices.SortFunc(byEnd, func(a, b int) int { return bytes.Compare(segments[a].Summary.Largest, segments[b].Summary.Largest) })
	// Each segment follows the first to have ended that none follows yet, which
	// gives as few chains as there are ranges over the busiest key.
	chains, chainOf := make([][]int, 0, len(segments)), make([]int, len(segments))
	for _, i := range order {
		if ended := byEnd[0]; bytes.Compare(segments[ended].Summary.Largest, segments[i].Summary.Smallest) < 0 {
			chainOf[i], byEnd = chainOf[ended], byEnd[1:]
		} else {
			chainOf[i], chains = len(chains), append(chains, nil)
		}
		chains[chainOf[i]] = append(chains[chainOf[i]], i)
	}
	newest := make([]int, len(chains))
	for i, chain := range chainOf {
		newest[chain] = i
	}
	order = order[:0]
	for i, chain := range chainOf {
		if members := chains[chain]; i == newest[chain] {
			order, groups = append(order, members...), append(groups, len(members))
		}
	}
	return order, groups
}
