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
	// A selection is the columns that were given of one slab.
	type selection struct {
		slab *slab
		live row
		ids  []int32
	}
	var selections []selection
	placeOf := map[*slab]int{}
	for id, c := range columns {
		if c.IsZero() {
			continue
		}
		place, seen := placeOf[c.slab]
		if !seen {
			place = len(selections)
			placeOf[c.slab] = place
			selections = append(selections, selection{slab: c.slab, ids: make([]int32, c.slab.width)})
		}
		s := &selections[place]
		s.live[c.index/64] |= 1 << (c.index % 64)
		s.ids[c.index] = int32(id)
	}

	set := &Set{}
	for _, s := range selections {
		set.add(s.slab, s.live, s.ids)
	}
	return set
}

// add adds a slab, of which only the live columns have ids.
func (set *Set) add(s *slab, live row, ids []int32) {
	// Each row halves the columns left, so about one outlasts this many.
	halvings := bits.Len(uint(s.width))
	set.rowsPerMiss += min(s.hashes, halvings+2)
	set.memoryBytes += int64(cap(s.rows))
	if s.width <= 64 {
		eagerRows := min(s.hashes, max(2, halvings-1))
		set.narrow = append(set.narrow, narrowSlab{slab: *s, live: live[0], eagerRows: eagerRows, ids: ids})
	} else {
		eagerRows := min(s.hashes, halvings+3)
		set.wide = append(set.wide, wideSlab{slab: *s, live: live, eagerRows: eagerRows, ids: ids})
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
	for rest := set.narrow; len(rest) > 0; {
		n := min(len(rest), lanes)
		matchNarrow(rest[:n], hash, found)
		rest = rest[n:]
	}
}

// Prefetch starts to load the rows that Match will read for hash. A
// set of many slabs fills the processor's miss queue without it.
func (set *Set) Prefetch(hash uint64) {
	const manySlabs = 4
	if len(set.wide)+len(set.narrow) > manySlabs {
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

// report calls found for each column whose bit is set in matches, the highest first.
func report(ids []int32, matches uint64, found func(id int32)) {
	for matches != 0 {
		highest := bits.Len64(matches) - 1
		found(ids[highest])
		matches &^= 1 << highest
	}
}
