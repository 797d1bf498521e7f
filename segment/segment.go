// Package segment writes, reads, merges and verifies segments: immutable files
// of sorted keys, each with a complete filter.
//
// Keys are bytes in bytewise order. The empty key and the empty value are
// ordinary. A delete is stored as a tombstone, which hides the key in older
// segments and is in the filter like any other key.
//
// A [Writer] streams a segment to any io.Writer and returns its [Summary],
// which is all that package lookup needs to search many segments at once. A
// [Reader] serves one segment by itself.
//
// Every stored byte is under a checksum. Errors from stored data name the file
// and the offset, and are told apart with errors.Is.
package segment

import (
	"encoding/hex"

	"github.com/skipstone/skipstone/internal/fault"
)

// Limits of a record. A segment holds at most 2³²−1 records.
const (
	MaxKeyBytes   = 64 << 10
	MaxValueBytes = 64 << 20
)

// Classes of error, shared by all of this module's packages.
var (
	// ErrDamaged reports stored bytes that no writer wrote, a short file included.
	ErrDamaged = fault.ErrDamaged
	// ErrNewerVersion reports intact data in a format that is newer than this build.
	ErrNewerVersion = fault.ErrNewerVersion
	// ErrIO reports a failed read or write. Its cause stays visible to errors.Is.
	ErrIO = fault.ErrIO
	// ErrInvalid reports a bad option, a key out of order, or input past a limit.
	ErrInvalid = fault.ErrInvalid
	// ErrClosed reports a use after Finish or Close.
	ErrClosed = fault.ErrClosed
)

// ID tells a segment from every other. It is drawn at random, and ties the
// segment's blocks and each copy of its filter to it.
type ID [16]byte

// String returns the ID in hexadecimal.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText returns what String does.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (id *ID) UnmarshalText(text []byte) error {
	data, err := hex.AppendDecode(nil, text)
	if err != nil || len(data) != len(id) {
		return fault.Invalid("segment ID %.64q: want %d hexadecimal digits", text, 2*len(id))
	}
	*id = ID(data)
	return nil
}
