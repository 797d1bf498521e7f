package segment

import (
	"context"

	"github.com/skipstone/skipstone/internal/enum"
)

// Part is where a Fault is, which decides its repair.
type Part uint8

// The parts.
const (
	// PartData is a data block. Its records are lost.
	PartData Part = iota + 1
	// PartIndex is the index, or a page of it, without which its data blocks
	// cannot be read or checked.
	PartIndex
	// PartFilter is the segment's own filter. Every record is still readable,
	// and writing them to a new segment repairs it.
	PartFilter
	// PartFooter is the properties and the footer. Only a host that has the
	// Summary can still read the segment.
	PartFooter
	// PartSummary means that the file is not the one in VerifyOptions.Summary.
	PartSummary
	// PartFilterCopy is one of VerifyOptions.Filters. A new copy repairs it.
	PartFilterCopy
)

var partNames = enum.Names[Part]{What: "part", ByValue: []string{
	PartData: "data", PartIndex: "index", PartFilter: "filter", PartFooter: "footer",
	PartSummary: "summary", PartFilterCopy: "filter_copy",
}}

// String returns a name such as "data" or "filter_copy".
func (p Part) String() string { return partNames.String(p) }

// MarshalText returns the part's name, or an ErrInvalid for an unknown value.
func (p Part) MarshalText() ([]byte, error) { return partNames.Marshal(p) }

// UnmarshalText reads a name such as "data" or "filter_copy".
func (p *Part) UnmarshalText(text []byte) error { return partNames.Unmarshal(p, text) }

// Fault is one thing wrong with a segment.
type Fault struct {
	Part Part
	// File is the segment's name or, for PartFilterCopy, the copy's.
	File string
	// Err says what is wrong, and where. It is an ErrDamaged or, for a filter
	// that this build cannot check, an ErrNewerVersion.
	Err error
}

// FilterCopy is a filter kept outside its segment, in the form of Summary.Filter.
type FilterCopy struct {
	File   string // names the copy in faults
	Filter []byte
}

// VerifyOptions give Verify what a host believes about the segment.
type VerifyOptions struct {
	// Summary is checked against the file, and stands in for a damaged footer.
	// Its Filter is not looked at: put that in Filters.
	Summary *Summary
	// Filters are checked against every key and prefix, like the segment's own.
	Filters []FilterCopy
	// Visit, if set, sees each sound key in order, tombstones too, so that a
	// new filter needs no second pass. The key is valid during the call.
	Visit func(key []byte)
}

// Verify reads a whole segment once and returns all of its faults. It checks
// every checksum, the order of the keys, the index and the counts, and that
// every filter says "maybe" to every key, so it also finds a wrong filter
// with a right checksum. It holds the index and the filters, and not the data.
//
// Damage is never an error. An error means that the check could not be
// finished (ErrIO, ErrNewerVersion or the context's), and comes with the
// faults found until then. Verify does not close f.
func Verify(ctx context.Context, name string, f File, sizeBytes int64, opts VerifyOptions) ([]Fault, error) {
	v := verifier{name: name, file: f, opts: opts}
	err := v.run(ctx, sizeBytes)
	return v.faults, err
}
