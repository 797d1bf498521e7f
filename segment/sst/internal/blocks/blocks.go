// Package blocks reads the blocks that the tables of LevelDB, RocksDB and
// Pebble are made of. It trusts no stored length.
//
// A block is followed by a trailer, which its handle's length leaves out:
//
//	payload | codec (1 byte) | checksum of both (4)
package blocks

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// TrailerBytes is the length of a block's trailer.
const TrailerBytes = 5

// MaxDecodedBytes is the most that a compressed block may expand to: twice the
// largest value of a segment.
const MaxDecodedBytes = 128 << 20

const (
	// A block that is stored whole may be a large filter.
	maxStoredBytes = 1 << 30
	// A scan's window stays in the processor's cache until it is parsed.
	readaheadBytes = 128 << 10
)

var le = binary.LittleEndian

// Handle is the place of a block's payload.
type Handle struct{ Offset, Length uint64 }

// ReadHandle reads a handle that is stored as two varints: offset, then length.
func ReadHandle(fields *wire.Decoder) Handle {
	offset := fields.Size()
	length := fields.Size()
	return Handle{Offset: uint64(offset), Length: uint64(length)}
}

// End returns the offset after the block's trailer.
func (h Handle) End() uint64 { return h.Offset + h.Length + TrailerBytes }

// File is a file of blocks.
type File struct {
	Path   string
	Source wire.File
	Size   int64

	Checksum Checksum
	// Salt, from RocksDB's format 6 on, ties each checksum to its file and offset.
	Salt uint32
	// LevelDB says that the codecs have LevelDB's numbers.
	LevelDB bool
}

// CheckHandle refuses a block that the file cannot hold.
func (f *File) CheckHandle(h Handle) error {
	if h.Offset > uint64(f.Size) || h.Length > math.MaxInt64/2 || h.End() > uint64(f.Size) {
		return fault.Damaged(f.Path, fault.NoOffset, "a block claims %d bytes at offset %d, in a file of %d", h.Length, h.Offset, f.Size)
	}
	if h.Length > maxStoredBytes {
		return fault.Unsupported(f.Path, "a block of %d bytes, over the limit of 1 GiB", h.Length)
	}
	return nil
}

// Sum returns the checksum of bytes that are stored at offset.
func (f *File) Sum(covered []byte, offset uint64) uint32 {
	sum := f.Checksum.of(covered)
	if f.Salt != 0 {
		sum += f.Salt ^ (uint32(offset) + uint32(offset>>32))
	}
	return sum
}

// Intact reports whether a block with its trailer has the right checksum.
func (f *File) Intact(stored []byte, offset uint64) bool {
	sumAt := len(stored) - 4
	return f.Sum(stored[:sumAt], offset) == le.Uint32(stored[sumAt:])
}

// Read returns a block's contents, which the caller owns.
func (f *File) Read(ctx context.Context, h Handle) ([]byte, error) {
	reader := Reader{File: f}
	return reader.Read(ctx, h)
}

// Reader reads blocks into buffers that it reuses.
type Reader struct {
	File *File
	// Sequential reads ahead, for blocks that are asked for in the file's order.
	Sequential bool
	// Dictionary is what the blocks were compressed with, if anything.
	Dictionary []byte

	window   []byte // the bytes that were last read from the file
	windowAt uint64 // their offset
	decoder  decoder
}

// LastCodec returns RocksDB's number for the codec of the last compressed block, or zero.
func (r *Reader) LastCodec() byte { return byte(r.decoder.last) }

// Stored returns a block with its trailer, unchecked. It is valid until the next read.
func (r *Reader) Stored(ctx context.Context, h Handle) ([]byte, error) {
	if err := r.File.CheckHandle(h); err != nil {
		return nil, err
	}
	inWindow := h.Offset >= r.windowAt && h.End() <= r.windowAt+uint64(len(r.window))
	if !inWindow {
		if err := r.moveWindow(ctx, h); err != nil {
			return nil, err
		}
	}
	return r.window[h.Offset-r.windowAt : h.End()-r.windowAt], nil
}

// moveWindow reads a window that starts with the block.
func (r *Reader) moveWindow(ctx context.Context, h Handle) error {
	windowBytes := int(h.Length) + TrailerBytes
	if r.Sequential {
		restBytes := uint64(r.File.Size) - h.Offset
		windowBytes = max(windowBytes, int(min(readaheadBytes, restBytes)))
	}

	r.window = slices.Grow(r.window[:0], windowBytes)[:windowBytes]
	r.windowAt = h.Offset
	err := wire.ReadAt(ctx, r.File.Source, r.File.Path, r.window, int64(h.Offset))
	if err != nil {
		r.window = r.window[:0]
	}
	return err
}

// Read returns a block's contents, checked and decompressed. They are valid
// until the next read.
func (r *Reader) Read(ctx context.Context, h Handle) ([]byte, error) {
	stored, err := r.Stored(ctx, h)
	if err != nil {
		return nil, err
	}
	if !r.File.Intact(stored, h.Offset) {
		return nil, fault.Damaged(r.File.Path, int64(h.Offset), "a block fails its checksum")
	}

	payload := stored[:h.Length:h.Length]
	method := codec(stored[h.Length])
	if method == uncompressed {
		return payload, nil
	}
	block, err := parseCompressed(r.File, payload, method)
	if err != nil {
		return nil, fault.At(r.File.Path, int64(h.Offset), err)
	}
	contents, err := r.decoder.decompress(block, r.Dictionary)
	return contents, fault.At(r.File.Path, int64(h.Offset), err)
}
