// Package slab stores classic Bloom filters of one shape bit-sliced.
//
// Filters with the same size, hash count and salt send a key to the same k bit
// positions. A slab makes each filter a column, so that row i holds bit i of
// every filter. The AND of the key's k rows then has a bit set for exactly the
// filters that say "maybe": k cache misses answer for hundreds of filters.
//
//	filter   A B C D
//	row 2    1 0 1 1
//	row 5    1 1 0 1
//	row 9    0 1 1 1
//	AND      0 0 0 1   only D may hold a key whose bits are 2, 5 and 9
//
// A filter on its own is a slab of one column, so one probe serves filters
// before and after they are joined. Slabs never change once they are built.
//
// [NewColumn] wraps a filter. [Arrange] chooses which columns to join, and copies
// them into new slabs (join.go). A [Set] probes the slabs of some columns: those
// whose row fits a word side by side (narrow.go), and others in turn (wide.go).
package slab

import (
	"encoding/binary"

	"github.com/skipstone/skipstone/internal/filter"
)

const (
	// maxWidth makes the longest row two adjacent cache lines.
	maxWidth = 1024
	// maxPackedWidth is the most bits that one 8-byte load yields at any bit
	// offset. Wider rows are padded to whole bytes.
	maxPackedWidth = 57
	// slackBytes follow the rows, so that the last can be loaded like any other.
	slackBytes = 8
)

// shape is what filters must share to be sliced together.
type shape struct {
	bits   uint64 // a multiple of 64
	hashes int
	salt   uint64
}

// A slab has shape.bits rows, each with a bit for each of width filters.
type slab struct {
	shape
	width      int
	strideBits uint64 // from one row to the next
	rows       []byte
}

// strideFor gives the bits that a row of that many columns takes, padding included.
func strideFor(width int) int {
	if width <= maxPackedWidth {
		return width
	}
	return (width + 7) &^ 7
}

// loadBits returns the bits from a bit offset on: at least 57, and 64 from a
// byte boundary.
func loadBits(rows []byte, offset uint64) uint64 {
	at := offset / 8
	return binary.LittleEndian.Uint64(rows[at:at+8]) >> (offset % 8)
}

// Column is one filter, wherever it is stored. The zero Column is no filter.
type Column struct {
	slab  *slab
	index int
}

// NewColumn takes over the bits of a classic Bloom filter, without a copy.
func NewColumn(f *filter.Filter) Column {
	bits := f.BloomBits()
	return Column{slab: &slab{
		shape:      shape{bits: f.Bits(), hashes: f.Hashes(), salt: f.Salt()},
		width:      1,
		strideBits: 1,
		rows:       bits[:len(bits)+slackBytes],
	}}
}

// IsZero reports whether c is no filter.
func (c Column) IsZero() bool { return c.slab == nil }

// Sliced reports whether c shares its rows with other filters.
func (c Column) Sliced() bool { return c.slab != nil && c.slab.width > 1 }

// ColumnRows is how many rows MayContain reads before it first branches. Their
// cache misses overlap, and all but one absent key in 16 ends there.
const ColumnRows = 4

// MayContain probes this filter alone, and reports false only if none of its keys
// has this filter.Hash.
func (c Column) MayContain(hash uint64) bool {
	s := c.slab
	x := filter.Remix(hash, s.salt)
	all := byte(1)
	for left := s.hashes; left > 0 && all != 0; left -= ColumnRows {
		for range min(left, ColumnRows) {
			at := filter.Position(x, s.bits)*s.strideBits + uint64(c.index)
			all &= s.rows[at/8] >> (at % 8)
			x = filter.Next(x)
		}
	}
	return all != 0
}
