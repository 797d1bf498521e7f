// Package table holds the parts of the segment format: data blocks, the index
// and the filter envelope. Package segment puts them together into files, and
// the lookup path reads them directly, through its own cache.
//
// No parser here trusts a length, even under a right checksum.
package table

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
)

// Version is the format version of segments and of each of their parts.
const Version = 1

// Limits of the format.
const (
	MaxKeyBytes   = 64 << 10
	MaxValueBytes = 64 << 20
	MaxKeys       = math.MaxUint32
	MaxIndexBytes = math.MaxInt32
)

// ChecksumBytes is the length of every checksum.
const ChecksumBytes = 8

var le = binary.LittleEndian

// State is what a segment says about a key.
type State uint8

// The states.
const (
	Absent State = iota
	Present
	Deleted
)

// File has the methods of segment.File.
type File interface {
	ReadAt(ctx context.Context, p []byte, off int64) error
	Close() error
}

// Ref names a segment and says where its index is.
type Ref struct {
	Name                  string
	ID                    [16]byte
	DataBytes, IndexBytes int64
}

// placedSum is the checksum of data at one offset of one segment. The same
// bytes anywhere else, as in a swapped file, do not match it.
func placedSum(data []byte, id [16]byte, offset int64) uint64 {
	var place [32]byte
	le.PutUint64(place[0:], xxhash.Sum64(data))
	copy(place[8:], id[:])
	le.PutUint64(place[24:], uint64(offset))
	return xxhash.Sum64(place[:])
}

// Seal appends the checksum of dst[start:].
func Seal(dst []byte, start int) []byte {
	return le.AppendUint64(dst, xxhash.Sum64(dst[start:]))
}

// Unseal returns what Seal was given, and whether its checksum is right.
func Unseal(sealed []byte) ([]byte, bool) {
	n := len(sealed) - ChecksumBytes
	if n < 0 {
		return nil, false
	}
	return sealed[:n:n], xxhash.Sum64(sealed[:n]) == le.Uint64(sealed[n:])
}

// ReadAt fills p, and gives a failure its class and place. A file that ends
// too soon is damaged, and io.ErrUnexpectedEOF stays visible in the error.
func ReadAt(ctx context.Context, f File, name string, p []byte, offset int64) error {
	err := f.ReadAt(ctx, p, offset)
	if errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, fault.ErrIO) {
		return fault.Damaged(name, offset, "the file ends within the next %d bytes: %w", len(p), io.ErrUnexpectedEOF)
	}
	return fault.IO(name, offset, err)
}

// trustedBytes is the most that is allocated on the word of a stored length.
const trustedBytes = 16 << 20

// ReadRange reads a range whose length came from stored data. That takes one
// read up to trustedBytes; above, a first read checks that the file is that long.
func ReadRange(ctx context.Context, f File, name string, offset, length int64) ([]byte, error) {
	if offset < 0 || length < 0 || length > math.MaxInt || offset > math.MaxInt64-length {
		return nil, fault.Damaged(name, fault.NoOffset, "impossible range of %d bytes at offset %d", length, offset)
	}
	if length == 0 {
		return nil, nil
	}
	if length > trustedBytes {
		if err := ReadAt(ctx, f, name, make([]byte, 1), offset+length-1); err != nil {
			return nil, err
		}
	}
	data := make([]byte, length)
	if err := ReadAt(ctx, f, name, data, offset); err != nil {
		return nil, err
	}
	return data, nil
}

// resize returns a buffer of n bytes with any content. It leaves room to grow,
// since the blocks of a segment differ a little in length.
func resize(buf []byte, n int) []byte {
	if cap(buf) < n {
		return make([]byte, n, n+min(n/4, 64<<10))
	}
	return buf[:n]
}

func commonPrefix(a, b []byte) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i] != b[i] {
			return i
		}
	}
	return n
}

// Abbreviate returns the first eight bytes of key, padded with zeros, as a
// number. Where two abbreviations differ, they order their keys.
func Abbreviate(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}
