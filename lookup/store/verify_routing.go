package store

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
)

// smallestFirst orders routing filters by how soon commits will merge them away.
func smallestFirst(filters []manifest.Filter) []manifest.Filter {
	return slices.SortedFunc(slices.Values(filters), func(a, b manifest.Filter) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) })
}

// routedSegment is a segment that is a member of a routing filter.
type routedSegment struct {
	*manifest.Segment
	position int   // in the manifest
	err      error // why the filter cannot answer for it
}

// membersOf returns the segments that are routed to a filter, in the order of its
// members. loaded is that filter, or nil if there is a loadErr.
func membersOf(m *manifest.Manifest, file manifest.Filter, loaded *routed.Loaded, loadErr error) []routedSegment {
	var members []routedSegment
	for at, seg := range m.Segments() {
		if seg.Route().File == file.File {
			members = append(members, routedSegment{Segment: seg, position: at, err: loadErr})
		}
	}
	if loadErr != nil {
		return members
	}
	slices.SortFunc(members, func(a, b routedSegment) int { return cmp.Compare(a.Route().Member, b.Route().Member) })
	for i := 1; i < len(members); i++ {
		// A lookup tells the members of one group apart by a binary search.
		a, b := members[i-1], &members[i]
		if loaded.Shares(a.Route().Member, b.Route().Member) && bytes.Compare(a.Summary.Largest, b.Summary.Smallest) >= 0 {
			b.err = fault.Damaged(file.File.Name(), fault.NoOffset, "%s and %s overlap, and yet share a number", a.Name, b.Name)
		}
	}
	return members
}

// hiddenKeys finds the keys and prefixes of a segment that its routing filter lacks.
type hiddenKeys struct {
	filter *routed.Loaded
	route  manifest.Route
	count  int
	first  []byte
}

func (h *hiddenKeys) visit(key []byte) {
	hidden := !h.filter.MayHold(h.route.Member, filter.Hash(key))
	if prefix, hasPrefix := h.route.Rule.KeyHash(key); hasPrefix && !h.filter.MayHold(h.route.Member, prefix) {
		hidden = true
	}
	if !hidden {
		return
	}
	if h.count == 0 {
		h.first = bytes.Clone(key)
	}
	h.count++
}

// fault returns nil if no key of the segment of that name is hidden.
func (h *hiddenKeys) fault(segmentName string) error {
	if h.count == 0 {
		return nil
	}
	return fault.Damaged(h.route.File.Name(), fault.NoOffset,
		"the filter hides %d keys of %s, the first being %.64q", h.count, segmentName, h.first)
}
