package slab

import "github.com/skipstone/skipstone/internal/filter"

const (
	// lanes is how many narrow slabs are probed side by side.
	lanes = 64
	// roundRows is how many more rows an undecided slab reads in each round.
	roundRows = 2
	// spareRows are read ahead by a slab that has no others to overlap with.
	spareRows = 4
)

// narrowSlab is a slab whose row fits one word.
type narrowSlab struct {
	slab
	live      uint64  // a bit for each column in the set
	eagerRows int     // read before the first look at the result
	ids       []int32 // by column
}

// and folds n rows into matches, from probe word x on. It has no branch on the
// rows' contents, so that their cache misses overlap.
func (s *narrowSlab) and(matches, x uint64, n int) (stillMatching, nextX uint64) {
	for range n {
		matches &= loadBits(s.rows, filter.Position(x, s.bits)*s.strideBits)
		x = filter.Next(x)
	}
	return matches, x
}

// match probes one slab on its own.
func (s *narrowSlab) match(hash uint64, found func(id int32)) {
	eager := min(s.hashes, s.eagerRows+spareRows)
	matches, x := s.and(s.live, filter.Remix(hash, s.salt), eager)
	if matches != 0 {
		matches, _ = s.and(matches, x, s.hashes-eager)
		report(s.ids, matches, found)
	}
}

// matchNarrow probes up to lanes slabs in rounds. Each round reads a
// few rows of every undecided slab, so that one slab's wait for memory hides
// the others', and none reads many more rows than it needs. The rows are
// prefetched first: a processor keeps far more prefetches under way than loads
// that other instructions wait for.
func matchNarrow(slabs []narrowSlab, hash uint64, found func(id int32)) {
	var (
		matches  [lanes]uint64 // the columns that still say "maybe"
		x        [lanes]uint64 // the next probe word
		rowsLeft [lanes]int
		order    [lanes]uint8 // the undecided lanes, at the front
	)

	// The first round reads every slab's eager rows.
	salt := slabs[0].salt
	first := filter.Remix(hash, salt)
	for i := range slabs {
		s := &slabs[i]
		if s.salt != salt {
			salt = s.salt
			first = filter.Remix(hash, salt)
		}
		matches[i] = s.live
		x[i] = first
		rowsLeft[i] = s.hashes - s.eagerRows
		order[i] = uint8(i)
		prefetchRows(&s.slab, first, s.eagerRows)
	}
	for i := range slabs {
		matches[i], x[i] = slabs[i].and(matches[i], x[i], slabs[i].eagerRows)
	}

	undecided := order[:len(slabs)]
	for len(undecided) > 0 {
		// Keep the lanes that have a match. A branch here would be a coin toss.
		kept := 0
		for _, i := range undecided {
			undecided[kept] = i
			kept += int((matches[i] | -matches[i]) >> 63) // 1 unless it is zero
		}
		undecided = undecided[:kept]

		for _, i := range undecided {
			prefetchRows(&slabs[i].slab, x[i], roundRows)
		}
		for _, i := range undecided {
			if rowsLeft[i] == 0 {
				report(slabs[i].ids, matches[i], found)
				matches[i] = 0
				continue
			}
			n := min(rowsLeft[i], roundRows)
			matches[i], x[i] = slabs[i].and(matches[i], x[i], n)
			rowsLeft[i] -= n
		}
	}
}
