package slab

import (
	"context"
	"encoding/binary"
	"unsafe"

	"github.com/skipstone/skipstone/internal/filter"
)

const (
	tileWords = 8
	tileRows  = 64 * tileWords
)

// tile is 512 rows of 64 columns, as eight 64×64 bit matrices side by side.
// By column, t[c][w] holds rows 64w to 64w+63 of column c. By row, t[r][w]
// holds the 64 columns of row 64w+r. transpose turns one into the other.
type tile [64][tileWords]uint64

// join copies columns of one shape into a new slab. It returns nil if ctx ends first.
func join(ctx context.Context, columns []Column) *slab {
	s := &slab{shape: columns[0].slab.shape, width: len(columns), strideBits: uint64(strideFor(len(columns)))}
	s.rows = allocateRows(int(s.bits*s.strideBits/8) + slackBytes)
	tiles := make([]tile, (s.width+63)/64)
	var source tile
	for first := uint64(0); first < s.bits; first += tileRows {
		if ctx.Err() != nil {
			return nil
		}
		words := int(min(tileRows, s.bits-first) / 64)
		gather(tiles, &source, columns, first, words)
		// Last group first: its stores run over into the next row's first group.
		for group := len(tiles) - 1; group >= 0; group-- {
			transpose(&tiles[group])
			s.storeTile(&tiles[group], group, first, words)
		}
	}
	return s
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
	var loaded Column // the slab and group of 64 columns that source holds
	for i, c := range columns {
		dst := &tiles[i/64][i%64]
		if c.slab.width == 1 {
			bits := c.slab.rows[first/8:][:8*words]
			for w := range words {
				dst[w] = binary.LittleEndian.Uint64(bits[8*w:])
			}
			continue
		}
		if group := (Column{c.slab, c.index / 64}); group != loaded {
			c.slab.loadTile(source, group.index, first, words)
			transpose(source)
			loaded = group
		}
		*dst = source[c.index%64]
	}
	clear(tiles[len(tiles)-1][(len(columns)-1)%64+1:])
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
		at, strideBytes := 0, int(s.strideBits/8)
		for w := range words {
			for r := range t {
				binary.LittleEndian.PutUint64(out[at:at+8], t[r][w])
				at += strideBytes
			}
		}
		return
	}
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

// transposeGeneric swaps ever smaller off-diagonal squares of each matrix.
func transposeGeneric(t *tile) {
	for span, mask := 32, uint64(1<<32-1); span > 0; span, mask = span/2, mask^mask<<(span/2) {
		for r := 0; r < 64; r = (r + span + 1) &^ span {
			upper, lower := &t[r], &t[r+span]
			for w := range tileWords {
				swap := (upper[w]>>(span&63) ^ lower[w]) & mask
				upper[w] ^= swap << (span & 63)
				lower[w] ^= swap
			}
		}
	}
}
