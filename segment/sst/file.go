package sst

import (
	"context"
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable/block"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment"
)

// A block that is stored whole may be a large filter. One that expands needs
// room for no more than the largest record.
const (
	maxStoredBytes  = 1 << 30
	maxDecodedBytes = 2 * segment.MaxValueBytes
)

// file is a table's bytes. As the objstorage.Readable that Pebble reads, it
// checks each data or value block before Pebble first gets it. Every other
// block that Pebble reads is checked when the table is opened.
type file struct {
	path     string
	source   segment.File
	size     int64
	checksum block.Checksummer
	// unchecked has the check of each block's contents, by offset. It is nil for a value block.
	unchecked map[uint64]func([]byte) bool
}

// checkHandle keeps Pebble from allocating a length that the file cannot hold.
func (f *file) checkHandle(h block.Handle) error {
	if h.Length > maxStoredBytes || h.Offset > uint64(f.size) || h.Length+block.TrailerLen > uint64(f.size)-h.Offset {
		return fault.Damaged(f.path, fault.NoOffset, "a block claims %d bytes at offset %d, in a file of %d", h.Length, h.Offset, f.size)
	}
	return nil
}

// readBlock returns a block's contents, checked and decompressed.
func (f *file) readBlock(ctx context.Context, h block.Handle) ([]byte, error) {
	if err := f.checkHandle(h); err != nil {
		return nil, err
	}
	// Pebble's columnar decoders want 8-byte alignment, which the allocator
	// gives to everything that is long enough to be such a block.
	stored := make([]byte, h.Length+block.TrailerLen)
	if err := wire.ReadAt(ctx, f.source, f.path, stored, int64(h.Offset)); err != nil {
		return nil, err
	}
	return f.decode(stored, int64(h.Offset))
}

func (f *file) decode(stored []byte, offset int64) ([]byte, error) {
	payload, trailer := stored[:len(stored)-block.TrailerLen], stored[len(stored)-block.TrailerLen:]
	if f.checksum.Checksum(payload, trailer[0]) != binary.LittleEndian.Uint32(trailer[1:]) {
		return nil, fault.Damaged(f.path, offset, "a block fails its checksum")
	}
	codec := block.CompressionIndicator(trailer[0])
	switch {
	case codec == block.NoCompressionIndicator:
		return payload, nil
	case codec > block.MinLZCompressionIndicator:
		return nil, unsupported(f.path, "blocks with compression type %d", trailer[0])
	case codec != block.SnappyCompressionIndicator && codec < block.ZstdCompressionIndicator:
		return nil, unsupported(f.path, "blocks compressed with %s", codec)
	}
	var decoded []byte
	err := guarded(f.path, offset, func() (err error) {
		n, err := block.DecompressedLen(codec, payload)
		switch {
		case err != nil:
			return err
		case n < 0 || n > maxDecodedBytes:
			return fault.Damaged(f.path, offset, "a block claims %d bytes once decompressed, and the limit is %d", uint64(n), maxDecodedBytes)
		case codec == block.ZstdCompressionIndicator:
			// Without cgo, Pebble lets a frame expand past the length before it.
			_, lengthBytes := binary.Uvarint(payload)
			decoded, err = new(table.Buffer).Decompress(payload[lengthBytes:], table.Zstd, n)
			return fault.At(f.path, offset, err)
		}
		decoded = make([]byte, n)
		return block.DecompressInto(codec, payload, decoded)
	})
	return decoded, err
}

// ReadAt implements objstorage.Readable.
func (f *file) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := wire.ReadAt(ctx, f.source, f.path, p, offset); err != nil {
		return err
	}
	wellFormed, isUnchecked := f.unchecked[uint64(offset)]
	if !isUnchecked {
		return nil
	}
	contents, err := f.decode(p, offset)
	if err != nil {
		return err
	}
	return guarded(f.path, offset, func() error {
		if wellFormed != nil && !wellFormed(contents) {
			return fault.Damaged(f.path, offset, "the lengths in a data block do not fit it")
		}
		delete(f.unchecked, uint64(offset))
		return nil
	})
}

// Close implements objstorage.Readable. The Table closes the source.
func (f *file) Close() error { return nil }

// Size implements objstorage.Readable.
func (f *file) Size() int64 { return f.size }

// NewReadHandle implements objstorage.Readable. Without read-ahead, each read
// is exactly one block.
func (f *file) NewReadHandle(objstorage.ReadBeforeSize) objstorage.ReadHandle {
	handle := objstorage.MakeNoopReadHandle(f)
	return &handle
}
