package slab

import (
	"math/bits"

	"github.com/skipstone/skipstone/internal/filter"
)

// Set probes many columns at once. Columns of the same slabs that it was not
// given are masked, which is how a filter is removed.
type Set struct {
	narrow      []narrowSlab
	wide        []wideSlab
	rowsPerMiss int
	memoryBytes int64
}

// NewSet makes a set that reports each column by its index in columns. Zero
// columns are ignored.
func NewSet(columns []Column) *Set {
	set := &Set{}
	idsOf := map[*slab][]int32{}
	var slabs []*slab
	for id, c := range columns {
		if c.IsZero() {
			continue
		}
		ids := idsOf[c.slab]
		if ids == nil {
			ids = make([]int32, c.slab.width)
			for i := range ids {
				ids[i] = -1
			}
			idsOf[c.slab], slabs = ids, append(slabs, c.slab)
		}
		ids[c.index] = int32(id)
	}
	for _, s := range slabs {
		set.add(s, idsOf[s])
	}
	return set
}

func (set *Set) add(s *slab, ids []int32) {
	var live row
	for i, id := range ids {
		if id >= 0 {
			live[i/64] |= 1 << (i % 64)
		}
	}
	// Each row halves the columns left, so about one outlasts this many.
	halvings := bits.Len(uint(s.width))
	set.rowsPerMiss += min(s.hashes, halvings+2)
	set.memoryBytes += int64(cap(s.rows))
	if s.width <= 64 {
		set.narrow = append(set.narrow, narrowSlab{*s, live[0], min(s.hashes, max(2, halvings-1)), ids})
	} else {
		set.wide = append(set.wide, wideSlab{*s, live, min(s.hashes, halvings+3), ids})
	}
}

// RowsPerMiss estimates the cache misses of one call to Match.
func (set *Set) RowsPerMiss() int { return set.rowsPerMiss }

// MemoryBytes is the size of the set's slabs, dead columns included.
func (set *Set) MemoryBytes() int64 { return set.memoryBytes }

// Match reports the columns that say "maybe". The order is mostly descending,
// which suits a caller that keeps only the highest few.
func (set *Set) Match(hash uint64, found func(id int32)) {
	for i := len(set.wide) - 1; i >= 0; i-- {
		set.wide[i].match(hash, found)
	}
	if len(set.narrow) == 1 {
		set.narrow[0].match(hash, found)
		return
	}
	for rest := set.narrow; len(rest) > 0; rest = rest[min(len(rest), lanes):] {
		matchNarrow(rest[:min(len(rest), lanes)], hash, found)
	}
}

// Prefetch starts to load the rows that Match will read for hash. A
// set of many slabs fills the processor's miss queue without it.
func (set *Set) Prefetch(hash uint64) {
	if len(set.wide)+len(set.narrow) > 4 {
		return
	}
	for i := range set.wide {
		s := &set.wide[i]
		prefetchRows(&s.slab, filter.Remix(hash, s.salt), s.eagerRows)
	}
	for i := range set.narrow {
		s := &set.narrow[i]
		prefetchRows(&s.slab, filter.Remix(hash, s.salt), min(s.hashes, s.eagerRows+spareRows))
	}
}

func report(ids []int32, matches uint64, found func(id int32)) {
	for matches != 0 {
		highest := bits.Len64(matches) - 1
		found(ids[highest])
		matches &^= 1 << highest
	}
}
