package slab

import (
	"context"
	"encoding/binary"
	"unsafe"

	"github.com/skipstone/skipstone/internal/filter"
)

// Joining turns columns into rows, which is a transposition of a matrix of bits.
// It goes a band of rows at a time, so that the work stays in the cache: gather
// each column's bits into tiles, transpose each tile, and store its rows.

const (
	tileWords = 8
	tileRows  = 64 * tileWords
)

// tile is 512 rows of 64 columns, as eight 64×64 bit matrices side by side.
// By column, t[c][w] holds rows 64w to 64w+63 of column c. By row, t[r][w]
// holds the 64 columns of row 64w+r. transpose turns one into the other.
type tile [64][tileWords]uint64

// join copies columns of one shape into a new slab. It fails only if ctx ends.
func join(ctx context.Context, columns []Column) (*slab, error) {
	s := &slab{shape: columns[0].slab.shape, width: len(columns), strideBits: uint64(strideFor(len(columns)))}
	s.rows = allocateRows(int(s.bits*s.strideBits/8) + slackBytes)

	tiles := make([]tile, (s.width+63)/64)
	var source tile
	for first := uint64(0); first < s.bits; first += tileRows {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		words := int(min(tileRows, s.bits-first) / 64)
		gather(tiles, &source, columns, first, words)

		// Last group first: its stores run over into the next row's first group.
		for group := len(tiles) - 1; group >= 0; group-- {
			transpose(&tiles[group])
			s.storeTile(&tiles[group], group, first, words)
		}
	}
	return s, nil
}

// allocateRows returns zeroed memory in which no row of a power-of-two size
// straddles more cache lines than it must.
func allocateRows(sizeBytes int) []byte {
	const align = maxWidth / 8
	memory := filter.Allocate(sizeBytes + align)
	skip := int(-uintptr(unsafe.Pointer(&memory[0])) % align)
	return memory[skip : skip+sizeBytes]
}

// gather fills tiles, by column, with 64·words rows from first on.
func gather(tiles []tile, source *tile, columns []Column, first uint64, words int) {
	// source holds one group of 64 columns of an old slab, for as long as it serves.
	var loadedSlab *slab
	var loadedGroup int
	for i, c := range columns {
		dst := &tiles[i/64][i%64]
		if c.slab.width == 1 {
			bits := c.slab.rows[first/8:][:8*words]
			for w := range words {
				dst[w] = binary.LittleEndian.Uint64(bits[8*w:])
			}
			continue
		}

		group := c.index / 64
		if c.slab != loadedSlab || group != loadedGroup {
			c.slab.loadTile(source, group, first, words)
			transpose(source)
			loadedSlab, loadedGroup = c.slab, group
		}
		*dst = source[c.index%64]
	}

	usedOfLast := (len(columns)-1)%64 + 1
	clear(tiles[len(tiles)-1][usedOfLast:])
}

// loadTile reads one group of 64 columns by row. Columns past the slab's width
// get the next row's bits, which no caller reads.
func (s *slab) loadTile(t *tile, group int, first uint64, words int) {
	at := first*s.strideBits + 64*uint64(group)
	for w := range words {
		for r := range t {
			t[r][w] = loadBits(s.rows, at)
			at += s.strideBits
		}
	}
}

// storeTile writes one group of 64 columns from a tile by row.
func (s *slab) storeTile(t *tile, group int, first uint64, words int) {
	out := s.rows[first*s.strideBits/8+8*uint64(group):]
	if s.width > maxPackedWidth {
		strideBytes := int(s.strideBits / 8)
		at := 0
		for w := range words {
			for r := range t {
				binary.LittleEndian.PutUint64(out[at:at+8], t[r][w])
				at += strideBytes
			}
		}
		return
	}

	// Packed rows start at any bit. pending keeps the last, partly filled byte.
	var pending, pendingBits, at uint64
	for w := range words {
		for r := range t {
			pending |= t[r][w] << (pendingBits & 7)
			binary.LittleEndian.PutUint64(out[at:at+8], pending)
			pendingBits += s.strideBits
			at += pendingBits / 8
			pending >>= pendingBits &^ 7
			pendingBits %= 8
		}
	}
}

// transposeGo swaps ever smaller off-diagonal squares of each matrix: first
// its two quarters of 32 by 32 bits, then those within each quarter, and so on.
func transposeGo(t *tile) {
	mask := uint64(1<<32 - 1) // the low span bits of every 2·span
	for span := 32; span > 0; span /= 2 {
		for r := 0; r < 64; r = (r + span + 1) &^ span { // each line whose span bit is clear
			upper, lower := &t[r], &t[r+span]
			for w := range tileWords {
				swap := (upper[w]>>(span&63) ^ lower[w]) & mask
				upper[w] ^= swap << (span & 63)
				lower[w] ^= swap
			}
		}
		mask ^= mask << (span / 2)
	}
}
