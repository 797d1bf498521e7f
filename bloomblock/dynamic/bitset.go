package dynamic

import (
	"math"
	"math/bits"

	"github.com/skipstone/skipstone/internal/filter"
)

// bitset is a classic Bloom filter whose bits are only ever set, so that
// neither readers nor writers need a lock. Its methods take a key's first
// probe word.
type bitset struct {
	words  words
	hashes int
}

func (s bitset) add(x uint64) {
	size := s.words.bits()
	// Atomic writes wait for their cache lines one after another. Reading
	// first fetches the lines together, and a repeated key writes nothing.
	if s.missing(x, s.hashes) == 0 {
		return
	}
	for range s.hashes {
		bit := filter.Position(x, size)
		s.words[bit/wordBits].Or(1 << (bit % wordBits))
		x = filter.Next(x)
	}
}

// missing is 1 if any of the first count bits of a key is clear, else 0.
func (s bitset) missing(x uint64, count int) uint64 {
	size, all := s.words.bits(), uint64(1)
	for range count {
		bit := filter.Position(x, size)
		all &= s.words[bit/wordBits].Load() >> (bit % wordBits)
		x = filter.Next(x)
	}
	return all ^ 1
}

func (s bitset) mayContain(x uint64) bool {
	// Each bit is a coin toss, so a branch on each mispredicts half of the
	// time. Four bits at once settle 15 misses in 16.
	const group = 4
	size, all := s.words.bits(), uint64(1)
	for i := range s.hashes {
		bit := filter.Position(x, size)
		all &= s.words[bit/wordBits].Load() >> (bit % wordBits)
		if i%group == group-1 && all == 0 {
			return false
		}
		x = filter.Next(x)
	}
	return all != 0
}

func (s bitset) ones() uint64 {
	var ones uint64
	for i := range s.words {
		ones += uint64(bits.OnesCount64(s.words[i].Load()))
	}
	return ones
}

func (s bitset) rate(ones uint64) float64 {
	return math.Pow(float64(ones)/float64(s.words.bits()), float64(s.hashes))
}
