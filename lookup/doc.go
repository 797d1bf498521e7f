// Package lookup finds a key among many immutable segments, and opens only
// those that may hold it.
//
// It serves a host that keeps its own list of segments and its own files. The
// host gives a [Reader] a function that opens a segment, and calls
// [Reader.Update] with each segment's [segment.Summary] whenever the list
// changes. Package store is such a host, ready made.
//
// A lookup hashes its key once, drops the segments whose key range excludes
// it, asks the filters of the rest, and reads the candidates newest first until
// one has a value or a tombstone. Bloom filters of one shape are stored
// bit-sliced, so that a few cache lines answer for a thousand segments.
//
// Only an intact filter that is tied to its segment may rule the segment out.
// Any other is bypassed, counted in [Stats] and logged. A candidate that cannot
// be read fails the lookup: it never becomes "not found" or an older value.
package lookup

import "github.com/skipstone/skipstone/internal/fault"

// The classes of error, for [errors.Is]. An error about stored data names the
// file and the offset.
var (
	// ErrDamaged means that a segment's bytes are not what its writer wrote.
	ErrDamaged = fault.ErrDamaged
	// ErrNewerVersion means that a segment is in a format that this build
	// does not read.
	ErrNewerVersion = fault.ErrNewerVersion
	// ErrIO means that opening or reading a segment failed. It wraps the cause.
	ErrIO = fault.ErrIO
	// ErrInvalid means that an option or an argument was refused.
	ErrInvalid = fault.ErrInvalid
	// ErrClosed means that the Reader was closed.
	ErrClosed = fault.ErrClosed
)
