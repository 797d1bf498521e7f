package lookup

import "github.com/skipstone/skipstone/lookup/internal/live"

// A store takes and returns these types too, so they are defined below both packages.

// Result is the answer for one key of a MultiGet. Its fields are:
//
//	Value []byte // the caller owns it
//	Found bool
type Result = live.Result

// Explanation is a lookup's answer and how it was reached. Its fields are:
//
//	Value []byte
//	Found bool
//	Steps []Step // from the newest segment to the one that decided, or to the oldest if none did
type Explanation = live.Explanation

// Step is one segment's part in a lookup. Its fields are:
//
//	Segment string // its name
//	Outcome Outcome
type Step = live.Step

// Outcome is what a lookup did at one segment. As a string or as text, it is a name
// such as "filter_negative".
type Outcome = live.Outcome

// The outcomes. Only the last four involve reading the segment.
const (
	OutOfRange     Outcome = live.OutOfRange     // its key range excludes the key
	FilterNegative Outcome = live.FilterNegative // its filter said "no"
	FalsePositive  Outcome = live.FalsePositive  // its filter said "maybe", but it lacks the key
	Found          Outcome = live.Found          // it has the value
	Deleted        Outcome = live.Deleted        // it has a tombstone
	UnfilteredMiss Outcome = live.UnfilteredMiss // it has no usable filter, and lacks the key
)

// ScanOptions choose the keys of a scan, which must meet all the fields that are set:
//
//	Prefix      []byte // what the keys begin with
//	SuffixBytes int    // if positive, how much longer than Prefix they are, exactly
//	Start       []byte // the lowest key to return
//	End         []byte // unless it is empty, the first key not to return
//
// A segment is skipped if its prefix rule covers the scan, and its filter rules Prefix
// out. A suffix rule covers only scans with SuffixBytes.
type ScanOptions = live.ScanOptions

// Cursor walks live keys in order. It is for one goroutine, holds no file between calls,
// and needs no closing. Its methods are:
//
//	Next() bool    // moves to the next key; after false, check Err
//	Key() []byte   // valid until Next
//	Value() []byte // valid until Next
//	Err() error    // what cut the scan short, if anything
//
// It holds at most about 128 MiB of data and three copies of its largest record, or 32 KiB
// for each segment if more than 4,096 overlap, besides their indexes: the top level and
// one page of each.
type Cursor = live.Cursor

// Stats describes a reader or a store: counts since it was opened, then its present state.
// Its fields are:
//
//	Lookups, Found                  uint64  // keys looked up, and those that had a value
//	RangeSkips, FilterSkips         uint64  // segments ruled out by key range, and by filter
//	FilterPositives, FalsePositives uint64  // segments that a filter let through, and those that lacked the key
//	FiltersBypassed                 uint64  // segments read with no filter to ask
//	PrefixSkips                     uint64  // segments that a filter ruled out of a scan
//	SegmentsOpened                  uint64
//	BlockReads, BytesRead           uint64  // from storage, of data and of indexes
//	CacheHits                       uint64  // data blocks that needed no read
//	FilterReads, FilterBytesRead    uint64  // from storage, of a store's routing filters
//	Segments, RoutingFilters        int
//	SlicedSegments                  int     // whose filter is in a slab
//	UnfilteredSegments              int     // whose filter is bypassed
//	OpenFiles                       int
//	FilterBytes, FilterMemoryBytes  int64   // of the filters in use: as stored, and in memory
//	CacheBytes                      int64   // of cached indexes and blocks
//	FilterOccupancy                 float64 // the mean of the segments' own filters, weighted by size
//
// Each segment that a lookup passes, from the newest to the one that decides it, counts
// in exactly one of RangeSkips, FilterSkips, FilterPositives and FiltersBypassed, as
// [Snapshot.Explain] would show. A lookup that fails counts only its opens and reads.
type Stats = live.Stats
