// Package wire is what the stored formats share: checksums, a decoder that
// trusts no length, and reads whose failures name their place.
package wire

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// ChecksumBytes is the length of every checksum.
const ChecksumBytes = 8

var le = binary.LittleEndian

// Seal appends the checksum of dst[start:].
func Seal(dst []byte, start int) []byte { return le.AppendUint64(dst, xxhash.Sum64(dst[start:])) }

// Unseal splits off the checksum that ends sealed. It returns the bytes before it,
// and whether it is right.
func Unseal(sealed []byte) ([]byte, bool) {
	n := len(sealed) - ChecksumBytes
	if n < 0 {
		return nil, false
	}
	return sealed[:n:n], xxhash.Sum64(sealed[:n]) == le.Uint64(sealed[n:])
}

// SealAt appends a placed checksum of dst[start:], which also covers the file's ID
// and a place in it. The same bytes anywhere else, as in a swapped file, fail it.
func SealAt(dst []byte, start int, id [16]byte, place int64) []byte {
	return le.AppendUint64(dst, placedSum(dst[start:], id, place))
}

// UnsealAt splits off the placed checksum that ends sealed. It returns the bytes
// before it, and whether it is right for that file and place.
func UnsealAt(sealed []byte, id [16]byte, place int64) ([]byte, bool) {
	n := len(sealed) - ChecksumBytes
	if n < 0 {
		return nil, false
	}
	return sealed[:n:n], placedSum(sealed[:n], id, place) == le.Uint64(sealed[n:])
}

func placedSum(data []byte, id [16]byte, place int64) uint64 {
	return PlaceChecksum(xxhash.Sum64(data), id, place)
}

// PlaceChecksum makes a plain checksum a placed one, for data that is streamed.
func PlaceChecksum(plain uint64, id [16]byte, place int64) uint64 {
	var placed [32]byte
	le.PutUint64(placed[0:], plain)
	copy(placed[8:], id[:])
	le.PutUint64(placed[24:], uint64(place))
	return xxhash.Sum64(placed[:])
}
