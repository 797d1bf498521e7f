package dynamic

import (
	"math"
	"math/bits"

	"github.com/skipstone/skipstone/internal/filter"
)

// bitset is a layer of a Scalable: a classic Bloom filter, whose rate follows
// from its number of set bits alone. Its methods take a key's first probe word.
type bitset struct {
	words  words
	hashes int
}

// add sets a key's bits, and returns the number of bits that it was the first to set.
func (s bitset) add(x uint64) int64 {
	var set int64
	for range s.hashes {
		bit := filter.Position(x, s.words.bits())
		before := s.words[bit/wordBits].Or(1 << (bit % wordBits))
		set += int64(^before >> (bit % wordBits) & 1)
		x = filter.Next(x)
	}
	return set
}

func (s bitset) mayContain(x uint64) bool {
	size := s.words.bits()
	all := uint64(1) // stays 1 while every bit is set
	for i := range s.hashes {
		bit := filter.Position(x, size)
		all &= s.words[bit/wordBits].Load() >> (bit % wordBits)
		if i%probeGroup == probeGroup-1 && all == 0 {
			return false
		}
		x = filter.Next(x)
	}
	return all != 0
}

// ones returns the number of bits that are set.
func (s bitset) ones() uint64 {
	var ones uint64
	for i := range s.words {
		ones += uint64(bits.OnesCount64(s.words[i].Load()))
	}
	return ones
}

// rate returns the false-positive rate with so many bits set.
func (s bitset) rate(ones uint64) float64 {
	return math.Pow(float64(ones)/float64(s.words.bits()), float64(s.hashes))
}
