// Package filters probes the built-in filters of LevelDB, RocksDB and Pebble,
// straight from their stored bytes.
package filters

import (
	"encoding/binary"
	"math/bits"

	"github.com/skipstone/skipstone/internal/fault"
)

var le = binary.LittleEndian

// Algorithm is a kind of filter.
type Algorithm uint8

// The algorithms.
const (
	// Unknown says "maybe" to every key.
	Unknown Algorithm = iota
	// empty is the filter of no keys.
	empty
	// classicBloom is LevelDB's, which spreads a key over all of its bits.
	classicBloom
	// LineBloom is Pebble's, and RocksDB's before its format 5.
	LineBloom
	// fastBloom is RocksDB's from its format 5 on.
	fastBloom
	// Ribbon is RocksDB's.
	Ribbon
)

// Filter is one filter. It aliases the bytes that it was opened from.
type Filter struct {
	Algorithm Algorithm
	// Hashes is the number of bits that a key must match.
	Hashes int

	bits         []byte
	lines        uint32 // how many parts a Bloom filter has, of which a key touches one
	signs        Signs
	ribbonBlocks uint32
	ribbonMix    uint64
}

// A whole-table filter, or one partition, ends in five bytes that describe it:
//
//	LineBloom: probes (1 to 127) | lines (4 bytes)
//	fastBloom: 0xff | 0 | probes | 0 | 0
//	Ribbon:    0xfe | seed | blocks (3 bytes)
const (
	tailBytes       = 5
	fastBloomMarker = 0xff
	ribbonMarker    = 0xfe
	fastLineBytes   = 64
	maxLineBytes    = 1<<29 - 1 // so that a line's bits can be counted in 32
	maxProbes       = 30
)

// Open opens a whole-table filter of RocksDB or Pebble, or one partition. One
// that this build does not recognise is Unknown. Errors name no file.
func Open(block []byte) (Filter, error) {
	size := len(block) - tailBytes
	if size <= 0 {
		return Filter{Algorithm: empty}, nil
	}
	body, tail := block[:size], block[size:]

	var f Filter
	switch marker := tail[0]; {
	case marker == ribbonMarker:
		return openRibbon(body, tail[1], le.Uint32(tail[1:])>>8), nil
	case marker == fastBloomMarker && tail[1]|tail[3]|tail[4] == 0 && tail[2] >= 1 && tail[2] <= maxProbes:
		f = Filter{Algorithm: fastBloom, Hashes: int(tail[2]), bits: body, lines: uint32(size / fastLineBytes)}
	case marker >= 1 && marker < 0x80:
		f = Filter{Algorithm: LineBloom, Hashes: int(marker), bits: body, lines: le.Uint32(tail[1:])}
	default:
		return Filter{}, nil
	}

	if f.lines == 0 || uint64(f.lines) > uint64(size) || uint32(size)/f.lines > maxLineBytes {
		return Filter{}, fault.Damaged("", 0, "the filter claims %d lines in %d bytes", f.lines, size)
	}
	return f, nil
}

// MayContain reports whether the filter lets key through.
func (f *Filter) MayContain(key []byte) bool {
	switch f.Algorithm {
	case empty:
		return false
	case classicBloom:
		return f.probeClassic(key)
	case LineBloom:
		return f.probeLine(hash32(key, Signed))
	case fastBloom:
		return f.probeFast(xxph3(key))
	case Ribbon:
		return f.probeRibbon(xxph3(key))
	default:
		return true
	}
}

// probeClassic tries each hash that the filter's writer may have had.
func (f *Filter) probeClassic(key []byte) bool {
	if f.signs&Signed != 0 && probeBloom(f.bits, hash32(key, Signed), f.Hashes) {
		return true
	}
	return f.signs&Unsigned != 0 && probeBloom(f.bits, hash32(key, Unsigned), f.Hashes)
}

func (f *Filter) probeLine(hash uint32) bool {
	lineBytes := uint32(len(f.bits)) / f.lines
	start := hash % f.lines * lineBytes
	return probeBloom(f.bits[start:][:lineBytes], hash, f.Hashes)
}

// probeFast picks the line by the low half of the hash, and the bits by the high half.
func (f *Filter) probeFast(hash uint64) bool {
	lineNumber := uint64(uint32(hash)) * uint64(f.lines) >> 32
	line := (*[fastLineBytes]byte)(f.bits[lineNumber*fastLineBytes:])

	x := uint32(hash >> 32)
	allSet := byte(1)
	for range f.Hashes {
		allSet &= line[x>>26] >> (x >> 23 & 7)
		x *= 0x9e3779b9
	}
	return allSet != 0
}

// probeBloom tests the bits that LevelDB's double hashing picks in data.
func probeBloom(data []byte, hash uint32, probes int) bool {
	step := bits.RotateLeft32(hash, -17)
	sizeBits := 8 * uint64(len(data))
	for range probes {
		bit := uint64(hash) % sizeBits
		if data[bit/8]>>(bit%8)&1 == 0 {
			return false
		}
		hash += step
	}
	return true
}

// SizeBytes returns the size of the filter's bits.
func (f *Filter) SizeBytes() int { return len(f.bits) }

// Fill returns how many of a Bloom filter's bits are set, and how many it has.
func (f *Filter) Fill() (set, all uint64) {
	if f.Algorithm == Ribbon {
		return 0, 0
	}
	rest := f.bits
	for ; len(rest) >= 8; rest = rest[8:] {
		set += uint64(bits.OnesCount64(le.Uint64(rest)))
	}
	for _, b := range rest {
		set += uint64(bits.OnesCount8(b))
	}
	return set, 8 * uint64(len(f.bits))
}
