package slab

import (
	"encoding/binary"

	"github.com/skipstone/skipstone/internal/filter"
)

// row has a bit for each column of the widest slab.
type row [maxWidth / 64]uint64

// wideSlab is a slab whose row takes more than one word.
type wideSlab struct {
	slab
	live      row     // a bit for each column in the set
	eagerRows int     // read before the first look at the result
	ids       []int32 // by column
}

func (s *wideSlab) match(hash uint64, found func(id int32)) {
	var matches row
	if !s.and(&matches, filter.Remix(hash, s.salt)) {
		return
	}
	for w := (s.width - 1) / 64; w >= 0; w-- {
		report(s.ids[64*w:], matches[w], found)
	}
}

// andGo reports whether any live column has all of its bits set, from
// probe word x on, and if so leaves those columns in matches.
func (s *wideSlab) andGo(matches *row, x uint64) bool {
	*matches = s.live
	words := matches[:(s.width+63)/64]
	for i := range s.hashes {
		bits := s.rows[filter.Position(x, s.bits)*s.strideBits/8:][:8*len(words)]
		var left uint64
		for w := range words {
			words[w] &= binary.LittleEndian.Uint64(bits[8*w : 8*w+8])
			left |= words[w]
		}
		if i+1 >= s.eagerRows && left == 0 {
			return false
		}
		x = filter.Next(x)
	}
	return true
}
