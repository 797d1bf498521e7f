package dynamic

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
)

const (
	lineWords = 8
	// maxLinesPerKey is enough for the lowest rate.
	maxLinesPerKey = 4
)

// lines is a blocked Bloom filter whose bits are only ever set, so that
// neither readers nor writers need a lock. A key sets one bit in each word of
// a cache line. Were its bits scattered, as in the classic filter, two writing
// cores would spend their time passing lines back and forth.
//
// One line a key is wasteful at low rates, so there a key takes several. The
// methods take a key's first probe word.
type lines struct {
	words  words
	perKey int
}

// newLines returns a table that meets a rate with so many keys.
func newLines(keys uint64, rate float64) (lines, error) {
	bestBits := uint64(math.MaxUint64)
	bestPerKey := 1
	for perKey := 1; perKey <= maxLinesPerKey; perKey++ {
		// Each of a key's lines is a trial of its own, in a table that is perKey times as full.
		each := bloomblock.Options{Kind: bloomblock.Blocked, FalsePositiveRate: math.Pow(rate, 1/float64(perKey))}
		size, err := bloomblock.Estimate(keys*uint64(perKey), each)
		if err != nil {
			continue // so few lines cannot reach the rate
		}
		// Another cache miss for every operation must save a fifth of the memory.
		if size.Bits < bestBits-bestBits/5 {
			bestBits = size.Bits
			bestPerKey = perKey
		}
	}

	table, err := newWords(bestBits / wordBits)
	if err != nil {
		return lines{}, err
	}
	return lines{words: table, perKey: bestPerKey}, nil
}

// pick returns the line of probe word x, six bits for each of its words from
// the top of choices down, and the probe word of the key's next line.
func (l *lines) pick(x uint64) (line *[lineWords]atomic.Uint64, choices, next uint64) {
	at := filter.Position(x, uint64(len(l.words))) &^ (lineWords - 1)
	choices = filter.Next(x)
	return (*[lineWords]atomic.Uint64)(l.words[at:]), choices, filter.Next(choices)
}

// fetch brings each key's first line into the processor's cache. Its loop is
// short and has no branch on what it reads, so many reads are under way at once.
func (l *lines) fetch(probes []uint64) {
	table := l.words
	for _, x := range probes {
		table[filter.Position(x, uint64(len(table)))].Load()
	}
}

func (l *lines) add(x uint64) {
	for range l.perKey {
		line, choices, next := l.pick(x)
		for i := range line {
			line[i].Or(1 << (choices >> 58))
			choices <<= 6
		}
		x = next
	}
}

func (l *lines) mayContain(x uint64) bool {
	for range l.perKey {
		line, choices, next := l.pick(x)
		bit := func(i uint) uint64 { return line[i].Load() >> (choices >> (58 - 6*i) & 63) }
		// The first four bits decide most misses, on a branch that predicts well.
		if bit(0)&bit(1)&bit(2)&bit(3)&1 == 0 || bit(4)&bit(5)&bit(6)&bit(7)&1 == 0 {
			return false
		}
		x = next
	}
	return true
}

// measure returns the share of bits set, and of absent keys that pass.
func (l *lines) measure() (occupancy, rate float64) {
	var ones uint64
	var passing float64 // of the 64⁸ choices in each line
	for line := range slices.Chunk(l.words, lineWords) {
		choices := uint64(1)
		for i := range line {
			set := uint64(bits.OnesCount64(line[i].Load()))
			ones += set
			choices *= set
		}
		passing += float64(choices)
	}
	each := passing / (1 << 48) / float64(len(l.words)/lineWords)
	return float64(ones) / float64(l.words.bits()), math.Pow(each, float64(l.perKey))
}
