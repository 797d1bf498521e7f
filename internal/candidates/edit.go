package candidates

import (
	"slices"

	"github.com/skipstone/skipstone/internal/candidates/slab"
)

// A new tier absorbs the one before it, unless that has more than minTierFiles and
// more than tierRatio times as many.
const (
	minTierFiles = 32
	tierRatio    = 8
)

// Edit replaces the files from position Start up to End.
type Edit struct {
	Start, End int
	Insert     []File // which the set takes over
	// Routes has one for each of the last files of the result, routed or not. Where
	// any file is routed, they must reach back to Start, since all after it may move.
	Routes []Route
}

// Apply returns the set that an edit makes of s.
func (s *Set) Apply(e Edit) *Set {
	next := newSet(s.splice(e))
	next.routes = s.routes.With(next.size-int32(len(e.Routes)), e.Routes)
	return next
}

// newSet returns a set of the tiers, without routes.
func newSet(tiers []*tier) *Set {
	s := new(Set)
	for _, t := range tiers {
		s.tiers = append(s.tiers, placedTier{tier: t, first: s.size})
		s.size += int32(len(t.files))
	}
	return s
}

// splice returns the tiers after an edit. Those that it touches become one.
func (s *Set) splice(e Edit) []*tier {
	changesFiles := e.Start < e.End || len(e.Insert) > 0
	var older, newer []*tier
	var before, after []File // what stays of the tiers that are touched
	for _, t := range s.tiers {
		first, end := int(t.first), int(t.end())
		switch {
		case !changesFiles || end <= e.Start:
			older = append(older, t.tier)
		case first >= e.End:
			newer = append(newer, t.tier)
		default:
			before = append(before, t.files[:max(e.Start-first, 0)]...)
			after = t.files[min(e.End, end)-first:]
		}
	}
	files := e.Insert
	if len(before)+len(after) > 0 {
		files = slices.Concat(before, e.Insert, after)
	}
	return append(appendTier(older, files), newer...)
}

// appendTier adds a tier of files, if there are any, and of the small tiers before them.
func appendTier(tiers []*tier, files []File) []*tier {
	if len(files) == 0 {
		return tiers
	}
	for len(tiers) > 0 {
		last := tiers[len(tiers)-1]
		if len(last.files) > max(minTierFiles, tierRatio*len(files)) {
			break
		}
		files = slices.Concat(last.files, files)
		tiers = tiers[:len(tiers)-1]
	}
	return append(tiers, newTier(files, newRanges(files)))
}

// Columns returns the files' Bloom filters, for [slab.Arrange].
func (s *Set) Columns() []slab.Column {
	var columns []slab.Column
	for _, t := range s.tiers {
		columns = appendColumns(columns, t.files)
	}
	return columns
}

// WithMoves returns a set that answers the same, from the slabs that
// [slab.Arrange] built. It has one tier, so that no slab is probed twice.
func (s *Set) WithMoves(moves map[slab.Column]slab.Column) *Set {
	files := make([]File, 0, s.size)
	for _, t := range s.tiers {
		files = append(files, t.files...)
	}
	for i := range files {
		f := &files[i].Filter
		if to, moved := moves[f.column]; moved {
			f.column = to
		}
	}

	var tiers []*tier
	if len(s.tiers) == 1 {
		tiers = []*tier{newTier(files, s.tiers[0].ranges)}
	} else {
		tiers = appendTier(nil, files)
	}
	next := newSet(tiers)
	next.routes = s.routes
	return next
}
