package sst

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/skipstone/skipstone/internal/wire"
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
	for fields := wire.NewDecoder(data[:end]); len(fields.Rest()) > 0; {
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
func readLength(fields *wire.Decoder, limit int) int {
	before := len(fields.Rest())
	length := int(fields.Uint(uint64(limit)))
	if before-len(fields.Rest()) > binary.MaxVarintLen32 {
		fields.Take(math.MaxInt)
	}
	return length
}

func wellFormedRows(data []byte) bool {
	return walkRows(data, func(_, _ []byte) bool { return true })
}
