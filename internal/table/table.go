// Package table is the segment format: data blocks, the index, the filter
// envelope, the properties and the summary. Package segment is its public face,
// and the lookup path reads it directly, through its own cache.
//
// A segment is opened by [ReadIndex], from a [Ref] that its summary gives, and
// its filter by [OpenFilter].
//
// No parser here trusts a length, even under a right checksum.
package table

import (
	"encoding/binary"
	"math"
)

// Version is the format version of a segment with a flat index, and of every
// filter envelope and summary.
const Version = 1

// TwoLevelVersion is that of a segment with a two-level index, and of that index.
const TwoLevelVersion = 2

// Limits of the format.
const (
	MaxKeyBytes   = 64 << 10
	MaxValueBytes = 64 << 20
	MaxKeys       = math.MaxUint32
	MaxIndexBytes = math.MaxInt32
	MaxBlockBytes = 1 << 20 // unless one record is larger
)

var le = binary.LittleEndian

// State is what a segment says about a key.
type State uint8

// The states.
const (
	Absent State = iota
	Present
	Deleted
)

// Ref names a segment and says where its index is.
type Ref struct {
	Name                  string
	ID                    [16]byte
	DataBytes, IndexBytes int64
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
