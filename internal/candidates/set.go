// Package candidates finds, among many immutable files, those that may hold a
// key. It knows a file only by its position, its key range and its filter.
//
// A search prunes by key range and then asks the filters. Where few ranges hold
// the key, their filters are probed one by one. Otherwise the slabs answer for
// the Bloom filters, hundreds at a time. A member may also leave the answer to a
// routing filter, which speaks for any number of members in one probe.
//
// A Set never changes. It is a few tiers of neighbouring positions, each indexed
// by itself and several times smaller than the one before it. An edit rebuilds
// only the tiers that it touches, so an append costs little in any size of set.
package candidates

import (
	"bytes"
	"slices"
)

// A tier absorbs the one before it unless that is above both of these.
const (
	minTierMembers = 32
	tierRatio      = 8
)

// Member is one file. The Set keeps its keys.
type Member struct {
	Smallest, Largest []byte
	Empty             bool // it has no keys, so it is never a candidate
	Filter            Filter
}

// Covers reports whether key is in the member's range.
func (m *Member) Covers(key []byte) bool {
	return !m.Empty && bytes.Compare(m.Smallest, key) <= 0 && bytes.Compare(key, m.Largest) <= 0
}

// Set is files in order of precedence, oldest first. The zero value is empty.
type Set struct {
	tiers  []placedTier
	size   int32
	routes Routes // apart from the tiers, because members change routers far more often
}

type placedTier struct {
	*tier
	first int32 // the position of its member 0
}

func (t placedTier) end() int32 { return t.first + int32(len(t.members)) }

// Len returns the number of members.
func (s *Set) Len() int { return int(s.size) }

func (s *Set) tierOf(position int32) placedTier {
	i := len(s.tiers) - 1
	for s.tiers[i].first > position {
		i--
	}
	return s.tiers[i]
}

// Member returns the member at a position, which must not be changed.
func (s *Set) Member(position int32) *Member {
	t := s.tierOf(position)
	return &t.members[position-t.first]
}

// Unfiltered reports whether no filter answers for the member at a position.
func (s *Set) Unfiltered(position int32) bool {
	f := &s.Member(position).Filter
	return f.Missing() || f.routed && s.routes.Unfiltered(position)
}

// Routes returns those of the routed members.
func (s *Set) Routes() *Routes { return &s.routes }

// Edit replaces the members from Start up to End.
type Edit struct {
	Start, End int
	Insert     []Member
	// Places has one for each of the last members of the result, routed or not.
	// Where any member is routed, they must reach back to Start.
	Places []Place
}

// Apply returns the set that an edit makes of s.
func (s *Set) Apply(e Edit) *Set {
	next := s.splice(e)
	next.routes = s.routes.With(next.size-int32(len(e.Places)), e.Places)
	return next
}

func (s *Set) splice(e Edit) *Set {
	if e.Start == e.End && len(e.Insert) == 0 {
		return &Set{tiers: s.tiers, size: s.size}
	}
	var older, newer []*tier
	var before, after []Member
	for _, t := range s.tiers {
		first, end := int(t.first), int(t.end())
		switch {
		case end <= e.Start:
			older = append(older, t.tier)
		case first >= e.End:
			newer = append(newer, t.tier)
		default:
			before = append(before, t.members[:max(e.Start-first, 0)]...)
			after = t.members[min(e.End, end)-first:]
		}
	}
	members := slices.Concat(before, e.Insert, after)
	if len(members) > 0 {
		for n := len(older); n > 0 && len(older[n-1].members) <= max(minTierMembers, tierRatio*len(members)); n-- {
			members, older = slices.Concat(older[n-1].members, members), older[:n-1]
		}
		older = append(older, newTier(members, newRanges(members)))
	}
	return s.withTiers(append(older, newer...))
}

func (s *Set) withTiers(tiers []*tier) *Set {
	next := new(Set)
	for _, t := range tiers {
		next.tiers = append(next.tiers, placedTier{t, next.size})
		next.size += int32(len(t.members))
	}
	return next
}

// MaxOverlap returns at least the most members whose ranges hold any one key.
func (s *Set) MaxOverlap() (n int) {
	for _, t := range s.tiers {
		n += t.ranges.deepest
	}
	return n
}

// Covering counts the members, from a position on, whose ranges hold key.
func (s *Set) Covering(key []byte, from int32) (n int) {
	for _, t := range s.tiers {
		if from < t.end() {
			n += t.ranges.countFrom(t.ranges.bounds.interval(key), max(from-t.first, 0))
		}
	}
	return n
}

// Stats describes the members' own filters, and counts those with none at all.
type Stats struct {
	Sliced, Unfiltered       int // members
	FilterBytes, MemoryBytes int64
	Occupancy                float64 // the mean, weighted by size
}

// Stats takes time in proportion to the members.
func (s *Set) Stats() (stats Stats) {
	stats.Unfiltered = s.routes.CountUnfiltered()
	for _, t := range s.tiers {
		stats.MemoryBytes += t.slabs.MemoryBytes()
		for i := range t.members {
			f := &t.members[i].Filter
			switch {
			case f.Missing():
				stats.Unfiltered++
			case f.other != nil:
				stats.MemoryBytes += f.sizeBytes
			case f.column.Sliced():
				stats.Sliced++
			}
			stats.FilterBytes += f.sizeBytes
			stats.Occupancy += f.occupancy * float64(f.sizeBytes)
		}
	}
	stats.Occupancy /= float64(max(1, stats.FilterBytes))
	return stats
}
