package columns

import (
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2/sstable/colblk"
)

// These follow the schema's own columns in a data block.
const trailerColumn, valueColumn, isExternalColumn = 0, 2, 3

// Data walks a data block. The zero value has no entries.
type Data struct {
	// Key and Value are valid until the next call.
	Key, Value []byte
	// Trailer is the sequence number and the kind.
	Trailer uint64
	// External says that Value only tells where the value is.
	External bool

	block      []byte // a copy, which the allocator aligns as Pebble needs
	row, rows  int
	malformed  bool
	decoder    colblk.DataBlockDecoder
	seeker     colblk.KeySeeker
	keys       colblk.PrefixBytesIter
	trailers   colblk.UnsafeUints
	values     colblk.RawBytes
	isExternal colblk.Bitmap
}

// Reset starts on a block, before its first entry.
func (d *Data) Reset(block []byte, schema *Schema) {
	d.block = append(d.block[:0], block...)
	d.row = 0
	d.rows = 0
	d.malformed = !guarded(func() bool { return d.openColumns(schema) })
}

// openColumns reports whether the block is well formed. It may panic.
func (d *Data) openColumns(schema *Schema) bool {
	if !wellFormedData(d.block, schema) {
		return false
	}
	d.decoder.Init(schema, d.block)

	metadata := new(colblk.KeySeekerMetadata)
	schema.InitKeySeekerMetadata(metadata, &d.decoder)
	d.seeker = schema.KeySeeker(metadata)
	longestKey := binary.LittleEndian.Uint32(d.block[schema.HeaderSize:])
	d.keys.Init(int(longestKey), nil)

	columns := d.decoder.BlockDecoder()
	first := len(schema.ColumnTypes)
	d.rows = columns.Rows()
	d.trailers = columns.Uints(first + trailerColumn)
	d.values = columns.RawBytes(first + valueColumn)
	d.isExternal = columns.Bitmap(first + isExternalColumn)
	return true
}

// Next moves to the next entry. It returns false at the end, or where the block is malformed.
func (d *Data) Next() bool {
	if d.malformed || d.row == d.rows {
		return false
	}
	d.malformed = !guarded(d.readRow)
	d.row++
	return !d.malformed
}

// readRow fails only by a panic.
func (d *Data) readRow() bool {
	previous := d.row - 1
	if d.row == 0 {
		previous = -2 // any row but the one before makes Pebble build the key afresh
	}
	d.Key = d.seeker.MaterializeUserKey(&d.keys, previous, d.row)
	d.Value = d.values.At(d.row)
	d.Trailer = d.trailers.At(d.row)
	d.External = d.isExternal.At(d.row)
	return true
}

// Complete reports, once Next has returned false, whether the block was well formed.
func (d *Data) Complete() bool { return !d.malformed }
