// Package table is the segment format. Package segment is its public face, and
// the lookup path reads it directly, through its own cache. A segment is:
//
//	data blocks | index pages, if any | index | filter envelope | properties | footer
//
// A lookup never reads the footer. The host's [Summary] gives it a [Ref], from
// which [ReadIndex] reads the [Index]. That leads to a [Page], the page to a
// [Block], and the block to the value. [OpenFilter] opens the filter.
//
// No parser here trusts a length, even under a right checksum. An error that
// "has no place" names no file or offset yet: the caller adds those.
package table

import (
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/skipstone/skipstone/internal/enum"
	"github.com/skipstone/skipstone/internal/fault"
)

const (
	// Version is the format version of a segment with a flat index, and of every
	// filter envelope and summary.
	Version = 1
	// TwoLevelVersion is the format version of a segment with a two-level index.
	TwoLevelVersion = 2
)

// Limits of the format.
const (
	MaxKeyBytes   = 64 << 10
	MaxValueBytes = 64 << 20
	MaxKeys       = math.MaxUint32
	MaxIndexBytes = math.MaxInt32
	MaxBlockBytes = 1 << 20 // unless one record is larger
)

var le = binary.LittleEndian

// ID tells a segment from every other. It is drawn at random, and ties the
// segment's blocks and each copy of its filter to it.
type ID [16]byte

// String returns the ID in hexadecimal.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText returns the ID in hexadecimal.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads 32 hexadecimal digits. An error leaves id as it was.
func (id *ID) UnmarshalText(text []byte) error {
	data, err := hex.AppendDecode(nil, text)
	if err != nil || len(data) != len(id) {
		return fault.Invalid("segment ID %.64q: want %d hexadecimal digits", text, 2*len(id))
	}
	*id = ID(data)
	return nil
}

// State is what a segment says about a key.
type State uint8

// The states. Only Absent leaves the question to older segments.
const (
	Absent State = iota
	Present
	Deleted
)

var stateNames = enum.Names[State]{
	What:    "state",
	ByValue: []string{Absent: "absent", Present: "present", Deleted: "deleted"},
}

// String returns "absent", "present" or "deleted".
func (s State) String() string { return stateNames.String(s) }

// MarshalText returns the state's name, or an ErrInvalid for an unknown value.
func (s State) MarshalText() ([]byte, error) { return stateNames.Marshal(s) }

// UnmarshalText reads "absent", "present" or "deleted".
func (s *State) UnmarshalText(text []byte) error { return stateNames.Unmarshal(s, text) }

// Ref is all that is needed to read a segment's index, and so its records.
type Ref struct {
	Name       string // what errors call the segment
	ID         ID
	DataBytes  int64 // also the offset of the index
	IndexBytes int64
}

// resize returns a buffer of n bytes with any content. It leaves room to grow,
// since the blocks of a segment differ a little in length.
func resize(buf []byte, n int) []byte {
	if cap(buf) < n {
		return make([]byte, n, n+min(n/4, 64<<10))
	}
	return buf[:n]
}

// commonPrefix returns how many leading bytes a and b share.
func commonPrefix(a, b []byte) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i] != b[i] {
			return i
		}
	}
	return n
}

// cloneOrNil gives empty fields one form, so that equal summaries are deeply equal.
func cloneOrNil(data []byte) []byte { return append([]byte(nil), data...) }
