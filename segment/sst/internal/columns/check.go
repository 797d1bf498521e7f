package columns

import (
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2/cockroachkvs"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"

	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
)

// Pebble follows a columnar block's offsets with unsafe pointers, and copies by
// them. The checks here keep those inside the block. Each may panic, but only
// through Go's own bounds checks.
//
// A data block starts with its schema's header and its longest key's length.
// Then every columnar block has a header, and for each column a type (1 byte)
// and a start (4).
const (
	longestKeyBytes    = 4
	columnsHeaderBytes = 7
	columnEntryBytes   = 5
)

// wellFormedColumns checks the block whose header is at headerAt.
func wellFormedColumns(data []byte, headerAt int) bool {
	header := colblk.DecodeHeader(data[headerAt:])
	if len(data) > blocks.MaxDecodedBytes || header.Rows > uint32(len(data)) {
		return false
	}

	// A column ends where the next one starts, so the last is checked first.
	end := uint32(len(data))
	for column := int(header.Columns) - 1; column >= 0; column-- {
		entry := data[headerAt+columnsHeaderBytes+column*columnEntryBytes:]
		kind := colblk.DataType(entry[0])
		start := binary.LittleEndian.Uint32(entry[1:])
		if start > end || !wellFormedColumn(data, kind, start, end, int(header.Rows)) {
			return false
		}
		end = start
	}
	return true
}

// wellFormedColumn checks the column in data[start:end]. Only columns of byte strings hold offsets.
func wellFormedColumn(data []byte, kind colblk.DataType, start, end uint32, rows int) bool {
	if rows == 0 {
		return true
	}
	switch kind {
	case colblk.DataTypeBytes:
		return offsetsAscend(data, start, end, rows)
	case colblk.DataTypePrefixBytes:
		// Each bundle of rows has a prefix, which is one more item.
		bundleShift := data[start]
		bundles := 1 + (rows-1)>>bundleShift
		return bundleShift < 31 && offsetsAscend(data, start+1, end, rows+bundles)
	default:
		return true
	}
}

// offsetsAscend checks a column of byte strings: their offsets, then their bytes.
func offsetsAscend(data []byte, start, end uint32, items int) bool {
	offsets, bytesAt := colblk.DecodeUnsafeOffsets(data, start, items+1)
	if bytesAt > end {
		return false
	}
	for i := range items {
		if offsets.At(i) > offsets.At(i+1) {
			return false
		}
	}
	return offsets.At(items) <= end-bytesAt
}

// wellFormedData checks a data block's columns, and that every key fits the
// buffer in which Pebble will build it.
func wellFormedData(data []byte, schema *colblk.KeySchema) bool {
	// A schema may store a key in a few bytes less than its length.
	const slackBytes = 64
	longestKey := binary.LittleEndian.Uint32(data[schema.HeaderSize:])
	if longestKey > uint32(len(data))+slackBytes || !wellFormedColumns(data, int(schema.HeaderSize)+longestKeyBytes) {
		return false
	}

	var d colblk.BlockDecoder
	d.Init(data, schema.HeaderSize+longestKeyBytes)
	prefixes := d.PrefixBytes(0)
	suffixBytes := suffixLengths(&d, schema)
	for row := range d.Rows() {
		prefixBytes := len(prefixes.SharedPrefix()) + len(prefixes.RowBundlePrefix(row)) + len(prefixes.RowSuffix(row))
		if prefixBytes+suffixBytes(row) > int(longestKey) {
			return false
		}
	}
	return true
}

// suffixLengths gives what a schema appends to each row's prefix.
func suffixLengths(d *colblk.BlockDecoder, schema *colblk.KeySchema) func(row int) int {
	if schema != &cockroachkvs.KeySchema {
		suffixes := d.RawBytes(1)
		return func(row int) int { return len(suffixes.At(row)) }
	}

	const timeBytes, timeAndCounterBytes = 10, 14
	times := d.Uints(1)
	counters := d.Uints(2)
	return func(row int) int {
		switch {
		case counters.At(row) != 0:
			return timeAndCounterBytes
		case times.At(row) != 0:
			return timeBytes
		}
		return 1 // at least: Pebble checks the other forms itself
	}
}
