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

	bits      []byte
	lines     uint32 // of a Bloom filter; a ribbon's blocks
	signs     Signs
	ribbonMix uint64
}

// A whole-table filter, or one partition, ends in five bytes that describe it.
const (
	tailBytes       = 5
	fastBloomMarker = 0xff
	ribbonMarker    = 0xfe
	fastLineBytes   = 64
	maxProbes       = 30
)

// Open opens a filter of RocksDB or Pebble. One that this build does not
// recognise is Unknown. Errors have no place.
func Open(block []byte) (Filter, error) {
	n := len(block) - tailBytes
	if n <= 0 {
		return Filter{Algorithm: empty}, nil
	}
	f, tail := Filter{bits: block[:n], signs: Signed}, block[n:]
	switch marker := tail[0]; {
	case marker == fastBloomMarker && tail[1]|tail[3]|tail[4] == 0 && tail[2] >= 1 && tail[2] <= maxProbes:
		f.Algorithm, f.Hashes, f.lines = fastBloom, int(tail[2]), uint32(n/fastLineBytes)
	case marker == ribbonMarker:
		return openRibbon(f.bits, tail[1], le.Uint32(tail[1:])>>8), nil
	case marker >= 1 && marker < 0x80:
		f.Algorithm, f.Hashes, f.lines = LineBloom, int(marker), le.Uint32(tail[1:])
	default:
		return Filter{}, nil
	}
	if f.lines == 0 || uint64(f.lines) > uint64(n) || uint32(n)/f.lines >= 1<<29 {
		return Filter{}, fault.Damaged("", 0, "the filter claims %d lines in %d bytes", f.lines, n)
	}
	return f, nil
}

// MayContain reports whether the filter lets key through.
func (f *Filter) MayContain(key []byte) bool {
	switch f.Algorithm {
	case empty:
		return false
	case classicBloom:
		return f.signs&Signed != 0 && probeBloom(f.bits, hash32(key, Signed), f.Hashes) ||
			f.signs&Unsigned != 0 && probeBloom(f.bits, hash32(key, Unsigned), f.Hashes)
	case LineBloom:
		h, lineBytes := hash32(key, Signed), uint32(len(f.bits))/f.lines
		return probeBloom(f.bits[h%f.lines*lineBytes:][:lineBytes], h, f.Hashes)
	case fastBloom:
		h := xxph3(key)
		line := (*[fastLineBytes]byte)(f.bits[uint64(uint32(h))*uint64(f.lines)>>32*fastLineBytes:])
		all := byte(1)
		for x, i := uint32(h>>32), 0; i < f.Hashes; x, i = x*0x9e3779b9, i+1 {
			all &= line[x>>26] >> (x >> 23 & 7)
		}
		return all != 0
	case Ribbon:
		return f.probeRibbon(xxph3(key))
	}
	return true
}

func probeBloom(data []byte, h uint32, probes int) bool {
	step, size := bits.RotateLeft32(h, -17), 8*uint64(len(data))
	for range probes {
		if bit := uint64(h) % size; data[bit/8]>>(bit%8)&1 == 0 {
			return false
		}
		h += step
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
