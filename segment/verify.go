package segment

import (
	"context"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/enum"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/wire"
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

// MarshalText returns what String does, or an ErrInvalid for an unknown value.
func (p Part) MarshalText() ([]byte, error) { return partNames.Marshal(p) }

// UnmarshalText is the inverse of MarshalText.
func (p *Part) UnmarshalText(text []byte) error { return partNames.Unmarshal(p, text) }

// Fault is one thing wrong with a segment.
type Fault struct {
	_ [0]func()

	Part Part
	// File is the segment's name or, for PartFilterCopy, the copy's.
	File string
	// Err says what is wrong, and where. It is an ErrDamaged or, for a filter
	// that this build cannot check, an ErrNewerVersion.
	Err error
}

// FilterCopy is a filter kept outside its segment, in the form of Summary.Filter.
type FilterCopy struct {
	_ [0]func()

	File   string // names the copy in faults
	Filter []byte
}

// VerifyOptions give Verify what a host believes about the segment.
type VerifyOptions struct {
	_ [0]func()

	// Summary is checked against the file, and stands in for a damaged footer.
	// Its Filter is not looked at: put that in Filters.
	Summary *Summary
	// Filters are checked against every key and prefix, like the segment's own.
	Filters []FilterCopy
	// Visit, if set, sees each sound key in order, tombstones too, so that a
	// new filter needs no second pass. The key is valid during the call.
	Visit func(key []byte)
}

// maxDataFaults bounds the report on a file that is damaged throughout.
const maxDataFaults = 100

// Verify reads a whole segment once and returns all of its faults. It checks
// every checksum, the order of the keys, the index and the counts, and that
// every filter says "maybe" to every key, so it also finds a wrong filter
// with a right checksum. It holds the index and the filters, and not the data.
//
// Damage is never an error. An error means that the check could not be
// finished (ErrIO, ErrNewerVersion or the context's), and comes with the
// faults found until then. Verify does not close f.
func Verify(ctx context.Context, name string, f File, sizeBytes int64, opts VerifyOptions) ([]Fault, error) {
	v := verifier{name: name, file: f}
	err := v.run(ctx, sizeBytes, opts)
	return v.faults, err
}

type verifier struct {
	name   string
	file   File
	faults []Fault

	damagedBlocks int // and pages
}

// note records err if it is damage, and otherwise returns it.
func (v *verifier) note(part Part, err error) error {
	if !errors.Is(err, ErrDamaged) {
		return err
	}
	v.faults = append(v.faults, Fault{Part: part, File: v.name, Err: err})
	return nil
}

func (v *verifier) notef(part Part, offset int64, format string, args ...any) {
	v.faults = append(v.faults, Fault{Part: part, File: v.name, Err: fault.Damaged(v.name, offset, format, args...)})
}

func (v *verifier) run(ctx context.Context, sizeBytes int64, opts VerifyOptions) error {
	p, err := table.ReadProperties(ctx, v.name, v.file, sizeBytes)
	if err := v.note(PartFooter, err); err != nil {
		return err
	}
	var expected *table.Summary
	if opts.Summary != nil {
		expected = opts.Summary.stored()
	}
	switch {
	case p == nil && expected == nil:
		return nil
	case expected == nil:
		expected = &p.Summary
	case p != nil:
		v.compare(p.Summary, *expected)
	case sizeBytes != expected.SizeBytes:
		v.notef(PartSummary, fault.NoOffset, "the file has %d bytes, and should have %d", sizeBytes, expected.SizeBytes)
	}
	summary := *expected
	if p != nil {
		summary = p.Summary
	}

	var filters filterChecks
	envelope, err := wire.ReadRange(ctx, v.file, v.name, summary.FilterOffset(), summary.FilterBytes)
	if err == nil {
		filters.add(PartFilter, v.name, summary.FilterOffset(), envelope, summary.ID)
	} else if err := v.note(PartFilter, err); err != nil {
		return err
	}
	for _, c := range opts.Filters {
		filters.add(PartFilterCopy, c.File, fault.NoOffset, c.Filter, expected.ID)
	}
	visit := filters.probe
	if expected.ID != summary.ID {
		visit = filters.ownOnly().probe // another segment's keys say nothing about the copies
	}
	if probe := visit; opts.Visit != nil {
		visit = func(key []byte, hash uint64) { probe(key, hash); opts.Visit(key) }
	}
	err = v.checkData(ctx, summary, p, visit)
	v.faults = append(v.faults, filters.faults(v.name)...)
	return err
}

func (v *verifier) compare(actual, expected table.Summary) {
	switch {
	case actual.ID != expected.ID:
		v.notef(PartSummary, fault.NoOffset, "the file is segment %x, and should be %x", actual.ID, expected.ID)
	case !actual.Equal(&expected):
		v.notef(PartSummary, fault.NoOffset, "the file has %s, and should have %s", actual, expected)
	}
}

// checkData checks the index and the blocks against summary, which is that of
// p unless p is nil.
func (v *verifier) checkData(ctx context.Context, summary table.Summary, p *table.Properties, visit func(key []byte, hash uint64)) error {
	index, err := table.ReadIndex(ctx, v.file, summary.Ref(v.name))
	if err != nil {
		return v.note(PartIndex, err)
	}
	if p != nil && p.TwoLevel != (index.PageBytes() > 0) {
		v.notef(PartFooter, summary.PropertiesOffset(), "the footer and the index have different versions")
	}
	found := summary
	found.Keys, found.Tombstones, found.Smallest, found.Largest = 0, 0, nil, nil
	if index.Blocks() > 0 {
		found.Smallest, found.Largest = index.Smallest(), index.Largest()
	}
	decodedBytes, sound, err := v.checkBlocks(ctx, index, func(key []byte, hash uint64, deleted bool) {
		found.Keys++
		if deleted {
			found.Tombstones++
		}
		visit(key, hash)
	})
	switch {
	case !sound:
	case p == nil:
		v.compare(found, summary)
	case !found.Equal(&summary):
		v.notef(PartFooter, summary.PropertiesOffset(), "the properties claim %s, and the file has %s", summary, found)
	case decodedBytes != p.DecodedBytes:
		v.notef(PartFooter, summary.PropertiesOffset(), "the properties claim %d bytes before compression, and the file has %d", p.DecodedBytes, decodedBytes)
	}
	return err
}

func (v *verifier) checkBlocks(ctx context.Context, index *table.Index, visit func([]byte, uint64, bool)) (decodedBytes int64, sound bool, err error) {
	checker := table.NewChecker(v.file, index)
	for page := range index.Pages() {
		if err := checker.CheckPage(ctx, page); err != nil {
			if !v.passOver(PartIndex, err) {
				return 0, false, v.note(PartIndex, err)
			}
			continue
		}
		for block := index.FirstBlock(page); block < index.FirstBlock(page+1); block++ {
			n, err := checker.Check(ctx, block, visit)
			if decodedBytes += int64(n); err != nil && !v.passOver(PartData, err) {
				return 0, false, v.note(PartData, err)
			}
		}
	}
	if v.damagedBlocks > maxDataFaults {
		v.notef(PartData, fault.NoOffset, "%d more data blocks are damaged", v.damagedBlocks-maxDataFaults)
	}
	return decodedBytes, v.damagedBlocks == 0, nil
}

// passOver records the damage of one block or page. It refuses an error that
// puts the later ones out of reach too.
func (v *verifier) passOver(part Part, err error) bool {
	if !errors.Is(err, ErrDamaged) || errors.Is(err, io.ErrUnexpectedEOF) {
		return false
	}
	if v.damagedBlocks++; v.damagedBlocks <= maxDataFaults {
		v.faults = append(v.faults, Fault{Part: part, File: v.name, Err: err})
	}
	return true
}
