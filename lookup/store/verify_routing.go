package store

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
)

// packedSegments returns those whose filters are in packs, and their positions.
func packedSegments(m *manifest.Manifest) (segments []*manifest.Segment, positions []int) {
	for at, s := range m.Segments.All() {
		if !s.Routed() {
			segments, positions = append(segments, s), append(positions, at)
		}
	}
	return segments, positions
}

// routedSegment is a segment with its routing filter.
type routedSegment struct {
	*manifest.Segment
	position, file int            // among the manifest's segments, and its filter files
	filter         *routed.Loaded // nil if there is an err
	err            error
}

// eachRouted visits the routed segments on every core, with one filter loaded at a time.
func eachRouted(ctx context.Context, from *stored.Files, m *manifest.Manifest, visit func(routedSegment) error) error {
	for i, file := range m.Filters {
		if file.Routing == nil {
			continue
		}
		loaded, err := routed.Load(ctx, from, file)
		var members []routedSegment
		for at, s := range m.Segments.All() {
			if s.Filter.File == file.File {
				members = append(members, routedSegment{s, at, i, loaded, err})
			}
		}
		slices.SortFunc(members, func(a, b routedSegment) int { return cmp.Compare(a.Filter.Member, b.Filter.Member) })
		for j := 1; j < len(members) && err == nil; j++ {
			// A lookup tells the members of one number apart by a binary search.
			if a, b := members[j-1], &members[j]; loaded.Shares(a.Filter.Member, b.Filter.Member) && bytes.Compare(a.Summary.Largest, b.Summary.Smallest) >= 0 {
				b.filter, b.err = nil, fault.Damaged(file.File.Name(), fault.NoOffset, "%s and %s overlap, and yet share a number", a.Name, b.Name)
			}
		}
		if err := parallel.OnCores(ctx, len(members), func(j int) error { return visit(members[j]) }); err != nil {
			return err
		}
	}
	return nil
}

// routedKeys checks a segment's keys and prefixes against its routing filter.
type routedKeys struct {
	routedSegment
	hidden int
	first  []byte
}

func (r *routedKeys) visit(key []byte) {
	if r.filter == nil {
		return
	}
	member := r.Filter.Member
	prefix, hasPrefix := r.Filter.Rule.KeyHash(key)
	if !r.filter.MayHold(member, filter.Hash(key)) || hasPrefix && !r.filter.MayHold(member, prefix) {
		if r.hidden++; r.hidden == 1 {
			r.first = bytes.Clone(key)
		}
	}
}

func (r *routedKeys) fault() error {
	if r.hidden == 0 {
		return nil
	}
	return fault.Damaged(r.Filter.File.Name(), fault.NoOffset, "the filter hides %d keys of %s, the first being %.64q", r.hidden, r.Name, r.first)
}
