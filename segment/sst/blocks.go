package sst

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cockroachdb/pebble/v2/sstable/colblk"

	"github.com/skipstone/skipstone/internal/table"
)

// walkRows visits the entries of a row block for as long as visit returns
// true. It reports whether it reached the end, with every length inside the
// block and every restart point at an entry that shares nothing.
func walkRows(data []byte, visit func(key, value []byte) bool) bool {
	if len(data) < 4 {
		return false
	}
	count := uint64(binary.LittleEndian.Uint32(data[len(data)-4:]))
	if count == 0 || count >= uint64(len(data)/4) {
		return false
	}
	end := len(data) - 4*int(count+1)
	restarts := data[end : len(data)-4]
	if end == 0 {
		return bytes.Equal(restarts, make([]byte, 4))
	}
	var key []byte
	for fields := table.NewFields(data[:end]); len(fields.Rest()) > 0; {
		offset, sharedLimit := end-len(fields.Rest()), len(key)
		// The top bit of a restart point is a flag.
		if len(restarts) > 0 && int(binary.LittleEndian.Uint32(restarts)&math.MaxInt32) == offset {
			restarts, sharedLimit = restarts[4:], 0
		} else if offset == 0 {
			return false
		}
		shared, unshared, valueBytes := readLength(fields, sharedLimit), readLength(fields, end), readLength(fields, end)
		key = append(key[:shared], fields.Take(unshared)...)
		if value := fields.Take(valueBytes); !fields.OK() || !visit(key, value) {
			return false
		}
	}
	return len(restarts) == 0
}

// readLength refuses a varint that is padded past five bytes, since Pebble
// would stop reading it there and go on from another place.
func readLength(fields *table.Fields, limit int) int {
	before := len(fields.Rest())
	length := int(fields.Uint(uint64(limit)))
	if before-len(fields.Rest()) > binary.MaxVarintLen32 {
		fields.Take(math.MaxInt)
	}
	return length
}

// walkColumns is walkRows for a columnar block of names and values. It may panic.
func walkColumns(data []byte, visit func(key, value []byte) bool) bool {
	var decoder colblk.KeyValueBlockDecoder
	decoder.Init(data)
	left := len(data)
	for key, value := range decoder.All() {
		if left -= len(key) + len(value); left < 0 || !visit(key, value) {
			return false
		}
	}
	return true
}

func wellFormedRows(data []byte) bool {
	return walkRows(data, func(_, _ []byte) bool { return true })
}

// wellFormedColumns checks what Pebble would allocate or loop by in a columnar
// data block: the length of its longest key, and its count of rows.
func wellFormedColumns(data []byte, schemaHeaderBytes int) bool {
	const longestKeyBytes, headerBytes = 4, 7
	// A schema may store a key in a few bytes less than its length.
	const keySlackBytes = 64
	if len(data) < schemaHeaderBytes+longestKeyBytes+headerBytes {
		return false
	}
	longestKey := binary.LittleEndian.Uint32(data[schemaHeaderBytes:])
	rows := colblk.DecodeHeader(data[schemaHeaderBytes+longestKeyBytes:]).Rows
	return longestKey <= uint32(len(data))+keySlackBytes && rows <= uint32(len(data))
}
