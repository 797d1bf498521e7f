package dynamic

import (
	"encoding/binary"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
)

const (
	wordBits  = 64
	wordBytes = 8
	// maxWords leaves room on a 32-bit machine for a table and its saved copy.
	maxWords = math.MaxInt / wordBytes / 2
	// Below minCells, a Bloom filter's rate depends too much on luck.
	minCells = 512
	// Each cell of a probe is a coin toss, so a branch on each mispredicts half
	// of the time. A group is fetched together, and decides 15 misses in 16.
	probeGroup = 4
)

// words is a table that is read while it is written.
type words []atomic.Uint64

func newWords(count uint64) (words, error) {
	if count > maxWords {
		return nil, fault.Invalid("a filter of %d bytes is too large for this platform", count*wordBytes)
	}
	return asWords(filter.Allocate(int(count * wordBytes))), nil
}

// asWords returns a table that lies in memory, which must be aligned for words.
// Tables are allocated as bytes so that they get huge pages: without those, a
// probe of a large filter waits longer for the page tables than for its line.
func asWords(memory []byte) words {
	return unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/wordBytes)
}

// adoptWords turns a stored table into words where it lies, which must be aligned.
func adoptWords(stored []byte) words {
	for word := stored; len(word) >= wordBytes; word = word[wordBytes:] {
		binary.NativeEndian.PutUint64(word, binary.LittleEndian.Uint64(word))
	}
	return asWords(stored)
}

// decodeWords returns a copy of a stored table.
func decodeWords(stored []byte) words {
	memory := filter.Allocate(len(stored))
	copy(memory, stored)
	return adoptWords(memory)
}

func (w words) appendTo(dst []byte) []byte {
	for i := range w {
		dst = binary.LittleEndian.AppendUint64(dst, w[i].Load())
	}
	return dst
}

func (w words) bits() uint64  { return uint64(len(w)) * wordBits }
func (w words) bytes() uint64 { return uint64(len(w)) * wordBytes }

func wordsFor(bits uint64) uint64 { return (bits + wordBits - 1) / wordBits }

// hashesFor returns the number of hashes that meets a rate in the least space.
func hashesFor(rate float64) int { return max(1, int(math.Round(-math.Log2(rate)))) }

// fillFor returns the occupancy at which a Bloom filter reaches a rate.
func fillFor(rate float64) float64 { return math.Pow(rate, 1/float64(hashesFor(rate))) }

// cellsFor returns the size at which a Bloom filter of so many keys has a
// rate. The textbook size assumes a fractional number of hashes, and misses.
func cellsFor(keys uint64, rate float64) uint64 {
	cells := float64(keys) * float64(hashesFor(rate)) / -math.Log1p(-fillFor(rate))
	return max(minCells, uint64(math.Ceil(cells)))
}
