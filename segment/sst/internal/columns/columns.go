// Package columns reads the columnar blocks of Pebble's formats 5 to 7, through
// Pebble's own decoders. Those trust their input, so each block is checked
// first, and a panic in them means that the block is malformed.
package columns

import (
	"encoding/binary"
	"runtime/debug"

	"github.com/cockroachdb/pebble/v2/cockroachkvs"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"

	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
)

// guarded returns what parse does, and false if it panics. Pebble follows stored
// offsets with unsafe pointers, so a memory fault is caught too.
func guarded(parse func() bool) (ok bool) {
	before := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(before)
		if recover() != nil {
			ok = false
		}
	}()
	return parse()
}

// Schema is how a table's keys are cut into columns.
type Schema = colblk.KeySchema

// SchemaNamed returns Pebble's default schema for that comparer, CockroachDB's, or nil.
func SchemaNamed(name, comparerName string) *Schema {
	if name == cockroachkvs.KeySchema.Name {
		return &cockroachkvs.KeySchema
	}
	// A scan compares nothing, so any comparer of the right name will do.
	standIn := *sstable.DefaultComparer
	standIn.Name = comparerName
	// The default schema's name holds its bundle size, which is a power of two.
	for bundle := 1; bundle <= 1<<10; bundle *= 2 {
		if schema := colblk.DefaultKeySchema(&standIn, bundle); schema.Name == name {
			return &schema
		}
	}
	return nil
}

// WalkNames visits a block of names and values while visit returns true, and
// reports whether it reached the end. Like the other Walk functions, it takes
// a block from blocks.File.Read, which is aligned as Pebble needs.
func WalkNames(block []byte, visit func(name, value []byte) bool) bool {
	return guarded(func() bool {
		if !wellFormedColumns(block, 0) {
			return false
		}
		var decoder colblk.KeyValueBlockDecoder
		decoder.Init(block)
		for name, value := range decoder.All() {
			if !visit(name, value) {
				return false
			}
		}
		return true
	})
}

// WalkIndex visits the entries of an index block while visit returns true, and
// reports whether it reached the end.
func WalkIndex(block []byte, visit func(separator []byte, h blocks.Handle) bool) bool {
	return guarded(func() bool {
		if !wellFormedColumns(block, 0) {
			return false
		}
		var d colblk.BlockDecoder
		d.Init(block, 0)
		separators := d.RawBytes(0)
		offsets := d.Uints(1)
		lengths := d.Uints(2)
		for row := range d.Rows() {
			if !visit(separators.At(row), blocks.Handle{Offset: offsets.At(row), Length: lengths.At(row)}) {
				return false
			}
		}
		return true
	})
}

// A block of spans, and a blob file's index, start with a count of their own.
const countBytes = 4

// WalkSpans visits the key ranges of a block of range deletions, and reports
// whether it is well formed. The block lists the ranges' ends, and for each the
// first of the deletions that start there.
func WalkSpans(block []byte, visit func(start, end []byte)) bool {
	return guarded(func() bool {
		ends := binary.LittleEndian.Uint32(block)
		columnAt := binary.LittleEndian.Uint32(block[countBytes+columnsHeaderBytes+1:])
		size := uint32(len(block))
		if ends > size || columnAt > size || !offsetsAscend(block, columnAt, size, int(ends)) {
			return false
		}

		var d colblk.BlockDecoder
		d.Init(block, countBytes)
		keys := colblk.DecodeColumn(&d, 0, int(ends), colblk.DataTypeBytes, colblk.DecodeRawBytes)
		firsts := colblk.DecodeColumn(&d, 1, int(ends), colblk.DataTypeUint, colblk.DecodeUnsafeUints)
		for i := 1; i < int(ends); i++ {
			if firsts.At(i-1) < firsts.At(i) {
				visit(keys.At(i-1), keys.At(i))
			}
		}
		return true
	})
}

// WalkBlobIndex visits the blocks that a blob file's index lists while visit
// returns true, and reports whether it reached the end.
func WalkBlobIndex(block []byte, visit func(blocks.Handle) bool) bool {
	return guarded(func() bool {
		var d colblk.BlockDecoder
		d.Init(block, countBytes)
		if uint(d.Rows()) > uint(len(block)) {
			return false
		}
		offsets := colblk.DecodeColumn(&d, 1, d.Rows()+1, colblk.DataTypeUint, colblk.DecodeUnsafeUints)
		for i := range d.Rows() {
			start := offsets.At(i)
			end := offsets.At(i + 1)
			if !visit(blocks.Handle{Offset: start, Length: end - start - blocks.TrailerBytes}) {
				return false
			}
		}
		return true
	})
}
