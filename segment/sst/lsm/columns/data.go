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

// Reset starts on a block.
func (d *Data) Reset(block []byte, schema *Schema) {
	d.block, d.row, d.rows = append(d.block[:0], block...), 0, 0
	d.malformed = !guarded(func() bool {
		if !wellFormedData(d.block, schema) {
			return false
		}
		d.decoder.Init(schema, d.block)
		metadata := new(colblk.KeySeekerMetadata)
		schema.InitKeySeekerMetadata(metadata, &d.decoder)
		d.seeker = schema.KeySeeker(metadata)
		d.keys.Init(int(binary.LittleEndian.Uint32(d.block[schema.HeaderSize:])), nil)
		columns, first := d.decoder.BlockDecoder(), len(schema.ColumnTypes)
		d.rows, d.trailers = columns.Rows(), columns.Uints(first+trailerColumn)
		d.values, d.isExternal = columns.RawBytes(first+valueColumn), columns.Bitmap(first+isExternalColumn)
		return true
	})
}

// Next moves to the next entry.
func (d *Data) Next() bool {
	if d.malformed || d.row == d.rows {
		return false
	}
	d.malformed = !guarded(func() bool {
		row, previous := d.row, d.row-1
		if row == 0 {
			previous = -2 // any row but the one before makes Pebble build the key afresh
		}
		d.Key = d.seeker.MaterializeUserKey(&d.keys, previous, row)
		d.Value, d.Trailer, d.External = d.values.At(row), d.trailers.At(row), d.isExternal.At(row)
		return true
	})
	d.row++
	return !d.malformed
}

// Complete reports, once Next has returned false, whether the block was well formed.
func (d *Data) Complete() bool { return !d.malformed }
