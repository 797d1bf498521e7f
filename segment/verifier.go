package segment

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/wire"
)

// maxDataFaults bounds the report on a file that is damaged throughout.
const maxDataFaults = 100

// verifier is one run of Verify.
type verifier struct {
	name string
	file File
	opts VerifyOptions

	properties *table.Properties // nil if the footer is damaged
	summary    Summary           // the properties' summary, or else the host's

	filters filterChecks
	probed  filterChecks // those of them that must pass this file's keys

	// What the data blocks turned out to hold.
	keys, tombstones  uint64
	uncompressedBytes int64
	damagedBlocks     int // and pages

	faults []Fault
}

func (v *verifier) run(ctx context.Context, sizeBytes int64) error {
	var err error
	v.properties, err = table.ReadProperties(ctx, v.name, v.file, sizeBytes)
	if err := v.noteIfDamage(PartFooter, err); err != nil {
		return err
	}

	expected := v.opts.Summary
	switch {
	case v.properties != nil:
		v.summary = v.properties.Summary
		if expected != nil {
			v.compare(&v.summary, expected)
		}
	case expected != nil:
		v.summary = *expected
		if sizeBytes != expected.SizeBytes {
			v.notef(PartSummary, fault.NoOffset, "the file has %d bytes, and should have %d", sizeBytes, expected.SizeBytes)
		}
	default:
		return nil // nothing says where the other parts are
	}

	if err := v.openFilters(ctx); err != nil {
		return err
	}
	err = v.checkData(ctx)
	v.faults = append(v.faults, v.filters.faults(v.name)...)
	return err
}

// compare notes a file that is not the one that the host expects.
func (v *verifier) compare(actual, expected *Summary) {
	switch {
	case actual.ID != expected.ID:
		v.notef(PartSummary, fault.NoOffset, "the file is segment %s, and should be %s", actual.ID, expected.ID)
	case !table.SameFile(actual, expected):
		v.notef(PartSummary, fault.NoOffset, "the file has %s, and should have %s", describe(actual), describe(expected))
	}
}

func describe(s *Summary) string {
	return fmt.Sprintf("%d keys (%d deleted) from %.64q to %.64q in %d bytes (data %d, index %d, filter %d)",
		s.Keys, s.Tombstones, s.Smallest, s.Largest, s.SizeBytes, s.DataBytes, s.IndexBytes, s.FilterBytes)
}

// openFilters opens the segment's own filter, and the host's copies.
func (v *verifier) openFilters(ctx context.Context) error {
	offset := table.FilterOffset(&v.summary)
	envelope, err := wire.ReadRange(ctx, v.file, v.name, offset, v.summary.FilterBytes)
	if err == nil {
		v.filters.add(filterPlace{part: PartFilter, file: v.name, offset: offset}, envelope, v.summary.ID)
	}
	if err := v.noteIfDamage(PartFilter, err); err != nil {
		return err
	}

	expectedID := v.summary.ID
	if v.opts.Summary != nil {
		expectedID = v.opts.Summary.ID
	}
	for _, c := range v.opts.Filters {
		v.filters.add(filterPlace{part: PartFilterCopy, file: c.File, offset: fault.NoOffset}, c.Filter, expectedID)
	}

	v.probed = v.filters
	if expectedID != v.summary.ID {
		v.probed = v.filters.ownOnly() // another segment's keys say nothing about the copies
	}
	return nil
}

// checkData checks the index and the blocks, and then that they hold what is claimed.
func (v *verifier) checkData(ctx context.Context) error {
	index, err := table.ReadIndex(ctx, v.file, table.RefOf(v.name, &v.summary))
	if err != nil {
		return v.noteIfDamage(PartIndex, err)
	}
	if twoLevel := index.PageBytes() > 0; v.properties != nil && v.properties.TwoLevel != twoLevel {
		v.notef(PartFooter, table.PropertiesOffset(&v.summary), "the footer and the index have different versions")
	}

	checker := table.NewChecker(v.file, index)
	for page := range index.Pages() {
		if part, err := v.checkPage(ctx, checker, index, page); err != nil {
			return v.noteIfDamage(part, err)
		}
	}

	switch {
	case v.damagedBlocks == 0:
		v.checkTotals(index)
	case v.damagedBlocks > maxDataFaults:
		v.notef(PartData, fault.NoOffset, "%d more data blocks are damaged", v.damagedBlocks-maxDataFaults)
	}
	return nil
}

// checkPage checks a page of the index and its blocks. It returns only an error that
// puts the rest of the file out of reach, with the part in which that happened.
func (v *verifier) checkPage(ctx context.Context, checker *table.Checker, index *table.Index, page int) (Part, error) {
	if err := checker.CheckPage(ctx, page); err != nil {
		return PartIndex, v.noteIfLocalDamage(PartIndex, err)
	}
	for block := index.FirstBlock(page); block < index.FirstBlock(page+1); block++ {
		decodedBytes, err := checker.Check(ctx, block, v.visit)
		if err := v.noteIfLocalDamage(PartData, err); err != nil {
			return PartData, err
		}
		v.uncompressedBytes += int64(decodedBytes)
	}
	return PartData, nil
}

// visit takes each sound record.
func (v *verifier) visit(key []byte, hash uint64, deleted bool) {
	v.keys++
	if deleted {
		v.tombstones++
	}
	v.probed.probe(key, hash)
	if v.opts.Visit != nil {
		v.opts.Visit(key)
	}
}

// checkTotals compares what sound blocks held with what the properties claim, or
// without those, the host.
func (v *verifier) checkTotals(index *table.Index) {
	found := v.summary
	found.Keys, found.Tombstones = v.keys, v.tombstones
	found.Smallest, found.Largest = nil, nil
	if index.Blocks() > 0 {
		found.Smallest = index.Smallest()
		found.Largest = index.Largest()
	}

	offset := table.PropertiesOffset(&v.summary)
	switch {
	case v.properties == nil:
		v.compare(&found, &v.summary)
	case !table.SameFile(&found, &v.summary):
		v.notef(PartFooter, offset, "the properties claim %s, and the file has %s", describe(&v.summary), describe(&found))
	case v.uncompressedBytes != v.properties.UncompressedBytes:
		v.notef(PartFooter, offset, "the properties claim %d bytes before compression, and the file has %d",
			v.properties.UncompressedBytes, v.uncompressedBytes)
	}
}

func (v *verifier) note(part Part, err error) {
	v.faults = append(v.faults, Fault{Part: part, File: v.name, Err: err})
}

func (v *verifier) notef(part Part, offset int64, format string, args ...any) {
	v.note(part, fault.Damaged(v.name, offset, format, args...))
}

// noteIfDamage records err if it is damage, and otherwise returns it.
func (v *verifier) noteIfDamage(part Part, err error) error {
	if !errors.Is(err, ErrDamaged) {
		return err
	}
	v.note(part, err)
	return nil
}

// noteIfLocalDamage records err if it is the damage of one block or page, and
// otherwise returns it. A file that ends early has lost the later ones too.
func (v *verifier) noteIfLocalDamage(part Part, err error) error {
	if !errors.Is(err, ErrDamaged) || errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	v.damagedBlocks++
	if v.damagedBlocks <= maxDataFaults {
		v.note(part, err)
	}
	return nil
}
