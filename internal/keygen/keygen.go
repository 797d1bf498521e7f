// Package keygen makes absent keys that look like real ones, and gives the
// uncertainty of a rate measured with them.
//
// Random bytes would fall outside every key range and never reach a filter.
// So a new key starts as a real one, keeps the prefix that it shares with a
// neighbour in the sample, and draws the rest from what other keys of its
// length have in the same places. Where keys are so dense that nearly all of
// that shape exist, such as a run of integers, new keys grow a little longer.
package keygen

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"
)

const (
	// attemptsPerLength draws fail in a row before keys grow by a byte.
	attemptsPerLength = 16
	maxExtraBytes     = 16
	// maxKeyBytes is the longest key that a segment takes.
	maxKeyBytes = 64 << 10
)

// Generator makes distinct keys, none of them in its sample. It remembers a
// hash of each, and is not safe for concurrent use.
type Generator struct {
	// Exists, if set, rejects keys that are stored but not in the sample.
	// Without it the caller must expect some, and in a dense set mostly those.
	Exists func(key []byte) bool

	sample     [][]byte // sorted
	alphabet   alphabet
	random     *rand.Rand
	used       map[uint64]struct{}
	extraBytes int
}

// New returns a generator modelled on a sample of real keys, which it keeps.
// A few hundred, spread over the data, are enough.
func New(sample [][]byte, seed uint64) *Generator {
	sample = slices.CompactFunc(slices.SortedFunc(slices.Values(sample), bytes.Compare), bytes.Equal)
	g := &Generator{
		sample:   sample,
		alphabet: newAlphabet(sample),
		random:   rand.New(rand.NewPCG(seed, 0)),
		used:     make(map[uint64]struct{}, len(sample)),
	}
	for _, key := range sample {
		g.used[xxhash.Sum64(key)] = struct{}{}
	}
	return g
}

// Append appends a key that lies between the least and the greatest key of
// the sample. It reports false, and appends nothing, if it finds no room.
func (g *Generator) Append(dst []byte) ([]byte, bool) {
	if len(g.sample) == 0 {
		return dst, false
	}
	return g.AppendWithin(dst, g.sample[0], g.sample[len(g.sample)-1])
}

// AppendWithin is like Append for the range from smallest to largest.
func (g *Generator) AppendWithin(dst, smallest, largest []byte) ([]byte, bool) {
	if bytes.Compare(smallest, largest) >= 0 {
		return dst, false
	}
	first, _ := slices.BinarySearchFunc(g.sample, smallest, bytes.Compare)
	last, found := slices.BinarySearchFunc(g.sample, largest, bytes.Compare)
	if found {
		last++
	}
	models := g.sample[first:last]
	if len(models) < 2 {
		models = [][]byte{smallest, largest}
	}
	return g.appendLike(dst, models, func(key []byte) bool {
		return bytes.Compare(key, smallest) > 0 && bytes.Compare(key, largest) < 0
	})
}

// AppendAnywhere is like Append with no bound, so it finds a key even when the
// sample has one key or none.
func (g *Generator) AppendAnywhere(dst []byte) ([]byte, bool) {
	models := g.sample
	if len(models) == 0 {
		models = [][]byte{nil}
	}
	if len(models) == 1 {
		models = [][]byte{models[0], nil}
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
			if key := dst[start:]; len(key) > maxKeyBytes || !inside(key) {
				continue
			} else if g.claim(key) {
				return dst, true
			}
			if taken++; taken == attemptsPerLength {
				// This length is used up, so later calls need not try it.
				g.extraBytes = min(extra+1, maxExtraBytes)
				break
			}
		}
	}
	return dst[:start], false
}

func (g *Generator) draw(dst []byte, models [][]byte, extraBytes int) []byte {
	i := g.random.IntN(len(models) - 1)
	model, neighbour := models[i], models[i+1]
	if g.random.IntN(2) == 0 {
		model, neighbour = neighbour, model
	}
	keep := 0
	for keep < min(len(model), len(neighbour)) && model[keep] == neighbour[keep] {
		keep++
	}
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

func (g *Generator) claim(key []byte) bool {
	hash := xxhash.Sum64(key)
	if _, used := g.used[hash]; used {
		return false
	}
	g.used[hash] = struct{}{}
	return g.Exists == nil || !g.Exists(key)
}
