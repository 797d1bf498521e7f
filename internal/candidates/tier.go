package candidates

import (
	"slices"

	"github.com/skipstone/skipstone/internal/candidates/slab"
	"github.com/skipstone/skipstone/internal/filter"
)

// Filter is one member's own filter. The zero value is a missing one, which
// says "maybe" to everything.
type Filter struct {
	column    slab.Column    // a classic Bloom filter
	other     *filter.Filter // a kind that cannot be sliced
	routed    bool           // neither: its Place answers for it
	rule      filter.PrefixRule
	sizeBytes int64
	occupancy float64
}

// NewFilter takes over a filter that was built under rule.
func NewFilter(f *filter.Filter, rule filter.PrefixRule) Filter {
	own := Filter{rule: rule, sizeBytes: int64(f.SizeBytes()), occupancy: f.Occupancy()}
	if f.Kind() == filter.Bloom {
		own.column = slab.NewColumn(f)
	} else {
		own.other = f
	}
	return own
}

// RoutedFilter stands for a routing filter that has the member's prefixes by rule.
func RoutedFilter(rule filter.PrefixRule) Filter { return Filter{routed: true, rule: rule} }

// Missing reports whether f is the zero value.
func (f *Filter) Missing() bool { return f.column.IsZero() && f.other == nil && !f.routed }

// mayContain is false for a routed member, which a search adds later if need be.
func (f *Filter) mayContain(hash uint64) bool {
	if !f.column.IsZero() {
		return f.column.MayContain(hash)
	}
	return !f.routed && (f.other == nil || f.other.MayContainHash(hash))
}

// tier is neighbouring members with their indexes, in which they count from 0.
type tier struct {
	members  []Member
	ranges   *ranges
	slabs    *slab.Set
	unsliced []int32 // the members that neither slabs nor routes answer for
	routed   int

	rules        []filter.PrefixRule // those of its filters
	slicedByRule [][]int32           // the other members

	// few is the most members that are quicker to probe one by one than by
	// probing the whole tier.
	few int
}

func newTier(members []Member, r *ranges) *tier {
	t := &tier{members: members, ranges: r, slabs: slab.NewSet(appendColumns(nil, members))}
	for i := range members {
		f := &members[i].Filter
		rule := slices.Index(t.rules, f.rule)
		if rule < 0 {
			rule, t.rules, t.slicedByRule = len(t.rules), append(t.rules, f.rule), append(t.slicedByRule, nil)
		}
		if f.routed {
			t.routed++
		}
		if f.column.IsZero() && !f.routed {
			t.unsliced = append(t.unsliced, int32(i))
		} else {
			t.slicedByRule[rule] = append(t.slicedByRule[rule], int32(i))
		}
	}
	t.few = max(1, (t.slabs.RowsPerMiss()+len(t.unsliced))/slab.ColumnRows)
	return t
}

func appendColumns(dst []slab.Column, members []Member) []slab.Column {
	dst = slices.Grow(dst, len(members))
	for i := range members {
		dst = append(dst, members[i].Filter.column)
	}
	return dst
}

// Columns returns the members' Bloom filters, for [slab.Arrange].
func (s *Set) Columns() (columns []slab.Column) {
	for _, t := range s.tiers {
		columns = appendColumns(columns, t.members)
	}
	return columns
}

// WithMoves returns a set that answers the same, from the slabs that
// [slab.Arrange] built. It has one tier, so that no slab is probed twice.
func (s *Set) WithMoves(moves map[slab.Column]slab.Column) *Set {
	members := make([]Member, 0, s.size)
	for _, t := range s.tiers {
		members = append(members, t.members...)
	}
	for i := range members {
		if to, moved := moves[members[i].Filter.column]; moved {
			members[i].Filter.column = to
		}
	}
	var next *Set
	if len(s.tiers) == 1 {
		next = s.withTiers([]*tier{newTier(members, s.tiers[0].ranges)})
	} else {
		next = new(Set).splice(Edit{Insert: members})
	}
	next.routes = s.routes
	return next
}

// Sliceable reports whether any member may have a filter of its own.
func (s *Set) Sliceable() bool {
	return slices.ContainsFunc(s.tiers, func(t placedTier) bool { return t.routed < len(t.members) })
}
