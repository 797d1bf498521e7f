package survey

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/skipstone/skipstone/internal/filter"
)

const (
	// attemptsPerLength draws fail in a row before keys grow by a byte.
	attemptsPerLength = 16
	maxExtraBytes     = 16
	// maxRangeFailures draws fail in a row before the ranges are ignored.
	maxRangeFailures = 100
	// maxKeyBytes is the longest key that a segment takes.
	maxKeyBytes = 64 << 10
)

// Generator makes distinct keys that look like real ones, and are not in its
// sample. The caller must still prove them absent: in a dense set, most exist.
//
// Random bytes would fall outside every key range and never reach a filter.
// So a new key starts as a real one, keeps the prefix that it shares with a
// neighbour in the sample, and draws the rest from what other keys of its
// length have in the same places. Where keys are so dense that nearly all of
// that shape exist, such as a run of integers, new keys grow a little longer.
//
// It remembers a hash of each key, and is not safe for concurrent use.
type Generator struct {
	sample   [][]byte // sorted
	alphabet alphabet
	random   *rand.Rand
	// used has the hashes of the sample, and of every key made so far.
	used map[uint64]struct{}
	// extraBytes is how much longer new keys are than their models.
	extraBytes int

	// ranges are those that have room for an absent key, and keysUpTo[i] counts
	// the keys of ranges[:i+1].
	ranges   []Range
	keysUpTo []uint64
	// failures counts the times in a row that a range had no room.
	failures int
}

// NewGenerator returns a generator for the given ranges, modelled on a sample
// of real keys, which it keeps. A few hundred, spread over the data, are enough.
func NewGenerator(sample [][]byte, ranges []Range) *Generator {
	sample = sortedSet(sample)
	g := &Generator{
		sample:   sample,
		alphabet: newAlphabet(sample),
		random:   rand.New(rand.NewPCG(1, 0)),
		used:     map[uint64]struct{}{},
	}
	for _, key := range sample {
		g.claim(key)
	}

	var total uint64
	for _, r := range ranges {
		if r.hasRoom() {
			total += r.Keys
			g.ranges = append(g.ranges, r)
			g.keysUpTo = append(g.keysUpTo, total)
		}
	}
	return g
}

// Keys returns up to n new keys, spread over the ranges in proportion to their
// keys. Where the ranges have no room, it ignores them.
func (g *Generator) Keys(n int) [][]byte {
	keys := make([][]byte, 0, n)
	for len(keys) < n && len(g.ranges) > 0 && g.failures < maxRangeFailures {
		r := g.pickRange()
		key, ok := g.appendWithin(nil, r.Smallest, r.Largest)
		if !ok {
			g.failures++
			continue
		}
		g.failures = 0
		keys = append(keys, key)
	}

	for len(keys) < n {
		key, ok := g.appendAnywhere(nil)
		if !ok {
			break
		}
		keys = append(keys, key)
	}
	return keys
}

// pickRange draws a range, with a chance in proportion to its keys.
func (g *Generator) pickRange() Range {
	// The counts are stored ones, and their sum may have overflowed: hence max and min.
	last := len(g.ranges) - 1
	nth := 1 + g.random.Uint64N(max(g.keysUpTo[last], 1))
	i, _ := slices.BinarySearch(g.keysUpTo, nth)
	return g.ranges[min(i, last)]
}

// appendWithin appends a key that lies between smallest and largest. It
// reports false, and appends nothing, if it finds no room.
func (g *Generator) appendWithin(dst, smallest, largest []byte) ([]byte, bool) {
	if bytes.Compare(smallest, largest) >= 0 {
		return dst, false
	}
	first, end := Range{Smallest: smallest, Largest: largest, Keys: 1}.locate(g.sample)
	models := g.sample[first:end]
	if len(models) < 2 {
		models = [][]byte{smallest, largest}
	}
	return g.appendLike(dst, models, func(key []byte) bool {
		return bytes.Compare(key, smallest) > 0 && bytes.Compare(key, largest) < 0
	})
}

// appendAnywhere has no bounds, so it finds a key even when the sample has one
// key or none.
func (g *Generator) appendAnywhere(dst []byte) ([]byte, bool) {
	models := g.sample
	if len(models) < 2 {
		models = make([][]byte, 2) // the empty key stands in for what is missing
		copy(models, g.sample)
	}
	return g.appendLike(dst, models, func([]byte) bool { return true })
}

// Lengthen makes later keys a byte longer, for a caller that checks them in
// bulk and finds that most exist.
func (g *Generator) Lengthen() { g.extraBytes = min(g.extraBytes+1, maxExtraBytes) }

// appendLike draws keys near the models, of which there are at least two,
// until one is inside and new.
func (g *Generator) appendLike(dst []byte, models [][]byte, inside func([]byte) bool) ([]byte, bool) {
	start := len(dst)
	for extra := g.extraBytes; extra <= maxExtraBytes; extra++ {
		taken := 0
		for range 4 * attemptsPerLength {
			dst = g.draw(dst[:start], models, extra)
			key := dst[start:]
			if len(key) > maxKeyBytes || !inside(key) {
				continue
			}
			if g.claim(key) {
				return dst, true
			}

			taken++
			if taken == attemptsPerLength {
				// This length is used up, so later calls need not try it.
				g.extraBytes = min(extra+1, maxExtraBytes)
				break
			}
		}
	}
	return dst[:start], false
}

// draw appends a key that begins as one of the models does, and goes on at random.
func (g *Generator) draw(dst []byte, models [][]byte, extraBytes int) []byte {
	i := g.random.IntN(len(models) - 1)
	model, neighbour := models[i], models[i+1]
	if g.random.IntN(2) == 0 {
		model, neighbour = neighbour, model
	}

	keep := commonPrefix(model, neighbour)
	// Two models may be adjacent in the byte where they part, which leaves
	// room only after it.
	keep = min(keep+g.random.IntN(2), len(model))
	if extraBytes > 0 && g.random.IntN(8) == 0 {
		keep = len(model)
	}

	dst = append(dst, model[:keep]...)
	for position := keep; position < len(model); position++ {
		dst = append(dst, g.alphabet.replace(g.random, model, position))
	}
	for range extraBytes {
		dst = append(dst, g.alphabet.extend(g.random, model))
	}
	return dst
}

// claim marks a key as used, and reports whether it was free.
func (g *Generator) claim(key []byte) bool {
	hash := filter.Hash(key)
	if _, used := g.used[hash]; used {
		return false
	}
	g.used[hash] = struct{}{}
	return true
}
