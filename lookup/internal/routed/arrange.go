package routed

import (
	"bytes"
	"slices"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// arrange returns the order in which entries, given oldest first, become the
// members of a filter, and how many consecutive members make each group.
//
// A probe names groups, and the fewer those are, the smaller the filter is. Segments
// whose key ranges do not overlap can share one, since a key's range tells them apart.
// Groups ascend with their newest segment, so that a lookup which takes the highest
// first can stop early. An index knows no ranges, so each part is a group.
func arrange(entries []manifest.Entry) (order, groups []int) {
	var segments []*manifest.Segment
	for i, entry := range entries {
		switch entry := entry.(type) {
		case *manifest.Segment:
			segments = append(segments, entry)
		case *manifest.HostFile:
			order = append(order, i)
			groups = append(groups, slices.Repeat([]int{1}, len(entry.Parts))...)
		}
	}
	for _, chain := range chains(segments) {
		order = append(order, chain...)
		groups = append(groups, len(chain))
	}
	return order, groups
}

// Groups returns how many groups one filter of some segments would have.
func Groups(segments []*manifest.Segment) int { return len(chains(segments)) }

// chains splits segments into the fewest lists whose key ranges ascend without
// overlap. It gives each segment by its index, and the lists by their highest.
func chains(segments []*manifest.Segment) [][]int {
	byStart := make([]int, len(segments))
	for i := range byStart {
		byStart[i] = i
	}
	byEnd := slices.Clone(byStart)
	slices.SortFunc(byStart, func(a, b int) int { return bytes.Compare(segments[a].Summary.Smallest, segments[b].Summary.Smallest) })
	slices.SortFunc(byEnd, func(a, b int) int { return bytes.Compare(segments[a].Summary.Largest, segments[b].Summary.Largest) })

	// Each segment follows the first to have ended that none follows yet, which
	// gives as few chains as there are ranges over the busiest key.
	var all [][]int
	chainOf := make([]int, len(segments))
	for _, i := range byStart {
		ended := byEnd[0]
		if bytes.Compare(segments[ended].Summary.Largest, segments[i].Summary.Smallest) < 0 {
			chainOf[i] = chainOf[ended]
			byEnd = byEnd[1:]
		} else {
			chainOf[i] = len(all)
			all = append(all, nil)
		}
		all[chainOf[i]] = append(all[chainOf[i]], i)
	}

	newest := make([]int, len(all))
	for i, chain := range chainOf {
		newest[chain] = i
	}
	sorted := make([][]int, 0, len(all))
	for i, chain := range chainOf {
		if i == newest[chain] {
			sorted = append(sorted, all[chain])
		}
	}
	return sorted
}
