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
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
)

// Limits of a record. A segment holds at most 2³²−1 records.
const (
	MaxKeyBytes   = table.MaxKeyBytes   // 64 KiB
	MaxValueBytes = table.MaxValueBytes // 64 MiB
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

// ID tells a segment from every other. It is 16 random bytes, which tie the
// segment's blocks and each copy of its filter to it. As a string or as text, it
// is 32 hexadecimal digits.
type ID = table.ID

// Summary is all that a lookup needs to know of a segment before opening it. A
// host keeps it in its own manifest, as the versioned and checksummed bytes of
// its MarshalBinary or AppendBinary. UnmarshalBinary reads those, or fails with
// ErrDamaged or ErrNewerVersion. Its fields are:
//
//	ID                ID
//	SizeBytes         int64  // the length of the file
//	DataBytes         int64  // its first part: the blocks, and the pages of a large index
//	IndexBytes        int64  // its second: the index, or the top level of a large one
//	FilterBytes       int64  // its third: the filter
//	Keys, Tombstones  uint64 // Keys counts the tombstones too
//	Smallest, Largest []byte // the first and last keys, if Keys is not 0
//	Filter            []byte // the filter, tied to ID and to its prefix rule
//
// Filter may be nil: lookups then read the segment.
type Summary = table.Summary

// State is what a segment says about a key. As a string or as text, it is
// "absent", "present" or "deleted".
type State = table.State

// The states. Only Absent leaves the question to older segments.
const (
	Absent  State = table.Absent
	Present State = table.Present
	Deleted State = table.Deleted
)
