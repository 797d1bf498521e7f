package lsm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
)

// Omission is something that could not be checked, and is no fault.
type Omission struct{ File, Reason string }

// Findings are what the check of one file found.
type Findings struct {
	Faults     []segment.Fault
	NotChecked []Omission
	// Err is why the check could not be finished. It is never damage.
	Err error

	path string
}

// note sorts err into a fault or the end of the check, and reports whether it was nil.
func (f *Findings) note(part segment.Part, err error) bool {
	switch {
	case errors.Is(err, fault.ErrDamaged) || errors.Is(err, fault.ErrNewerVersion):
		f.Faults = append(f.Faults, segment.Fault{Part: part, File: f.path, Err: err})
	case f.Err == nil:
		f.Err = err
	}
	return err == nil
}

func (f *Findings) omit(format string, args ...any) {
	f.NotChecked = append(f.NotChecked, Omission{f.path, fmt.Sprintf(format, args...)})
}

// VerifyTable checks a table that is taken by itself, and closes source.
func VerifyTable(ctx context.Context, path string, source segment.File, sizeBytes int64) Findings {
	v := tableVerifier{Findings: Findings{path: path}}
	v.run(ctx, source, sizeBytes)
	return v.Findings
}

type tableVerifier struct {
	Findings
	// database and file are nil for a table that is taken by itself.
	database *Database
	file     *TableFile

	table       *Table
	first, last []byte
	hasBlobs    bool
}

func (v *tableVerifier) open(ctx context.Context) {
	if source, sizeBytes, err := openFile(v.path); v.note(segment.PartData, err) {
		v.run(ctx, source, sizeBytes)
	}
}

func (v *tableVerifier) run(ctx context.Context, source segment.File, sizeBytes int64) {
	t, part, err := NewTable(ctx, v.path, source, sizeBytes)
	if !v.note(part, err) {
		return
	}
	defer func() { v.note(segment.PartData, t.Close()) }()
	if v.table = t; v.file != nil {
		v.file.adopt(t)
	} else {
		t.FindComparer(ctx)
	}
	filter, filterErr := t.ReadFilter(ctx)
	var check *filterCheck
	if filter.Kind != "" && t.Comparer.Known {
		check = newFilterCheck(t, filter)
	}
	v.checkOtherBlocks(ctx)
	v.checkEntries(ctx, check)
	if check != nil {
		filterErr = check.err(v.path)
	}
	if len(v.Faults) == 0 && v.Err == nil && v.database != nil && v.database.ManifestErr == nil {
		v.note(segment.PartSummary, v.checkAgainstManifest())
	}
	if v.note(segment.PartFilter, filterErr) {
		v.listFilterOmissions(filter, check)
	}
	v.listOmissions()
}

// checkOtherBlocks reads the blocks that opening the table, its filter and its entries do not.
func (v *tableVerifier) checkOtherBlocks(ctx context.Context) {
	t := v.table
	reader := blocks.Reader{File: &t.File}
	handles := slices.Clone(t.Values)
	for _, name := range slices.Sorted(maps.Keys(t.Meta)) {
		if h := t.Meta[name]; h != t.rangeDeletions() && !slices.Contains([]string{propertiesBlock, indexBlock, t.FilterBlock()}, name) {
			handles = append(handles, h)
		}
	}
	for _, h := range handles {
		if _, err := reader.Read(ctx, h); !v.note(segment.PartData, err) && v.Err != nil {
			return
		}
	}
	v.note(segment.PartData, t.WalkRangeDeletions(ctx, func(_, _ []byte) {}))
}

// checkEntries goes on after a damaged block.
func (v *tableVerifier) checkEntries(ctx context.Context, check *filterCheck) {
	valuesSound := len(v.Faults) == 0
	s := v.table.NewScanner(ctx)
	for v.Err == nil {
		err := v.scan(s, check, valuesSound)
		if v.note(segment.PartData, err) || s.block == len(v.table.Data) {
			break
		}
		s.skipTo(s.block + 1)
	}
	v.last = s.previous
}

func (v *tableVerifier) scan(s *Scanner, check *filterCheck, valuesSound bool) error {
	t := v.table
	// A lookup finds a key only in the block that the separators send it to.
	outOfPlace := func(separator, wrongSide int, key []byte) bool {
		return t.Comparer.Known && separator >= 0 && t.Comparer.Compare(key, t.Data[separator].Separator) == wrongSide
	}
	block := -1
	for s.Next() {
		if v.first == nil {
			v.first = append([]byte{}, s.Key...)
		}
		startsBlock := s.block != block
		if block = s.block; startsBlock && outOfPlace(block-1, -1, s.Key) || outOfPlace(block, +1, s.Key) {
			return s.damaged("the index does not lead to key %.64q", s.Key)
		}
		if check != nil && (s.IsNewKey || startsBlock) {
			check.add(s.Key, block)
		}
		if s.valueInBlobFile() {
			v.hasBlobs = true
		} else if s.place == inValueBlock && valuesSound {
			if _, err := s.Value(); err != nil {
				return err
			}
		}
	}
	return s.Err()
}

// checkAgainstManifest catches an intact table that is not the right one.
func (v *tableVerifier) checkAgainstManifest() error {
	t := v.table
	if t.Size != v.file.SizeBytes {
		return errWrongSize(v.path, t.Size, v.file.SizeBytes)
	}
	if v.first == nil || v.file.Virtual() || !t.Comparer.Known {
		return nil
	}
	for _, key := range [][]byte{v.first, v.last} {
		if !v.file.Holds(key) {
			return fault.Damaged(v.path, fault.NoOffset, "key %.64q is outside the range that the manifest gives the table", key)
		}
	}
	return nil
}

func (v *tableVerifier) listFilterOmissions(filter *Filter, check *filterCheck) {
	switch rule := v.table.keyRule; {
	case !v.table.Comparer.Known:
		v.omit("key order, and keys against filters, since the comparer %.64q is unknown", v.table.Comparer.Name)
	case filter.Policy == "":
	case check == nil:
		v.omit("keys against the filter, since its policy %.64q, or the form that it took, is unknown", filter.Policy)
	case check.holdsPrefixes():
		v.omit("keys against the filter, which holds prefixes of them: the comparer has the default name and a Split of its own")
	case rule.extractor != "" && !rule.builtIn:
		v.omit("prefixes against the filter, since the prefix extractor %.64q is unknown", rule.extractor)
	}
}

func (v *tableVerifier) listOmissions() {
	if v.table.Checksum == blocks.NoChecksum {
		v.omit("the bytes of the values, since the table was written without checksums")
	}
	if v.table.stampedLater {
		v.omit("the global sequence number, which was written after its block's checksum")
	}
	if v.hasBlobs && (v.database == nil || len(v.database.Blobs) == 0) {
		v.omit("values that are kept in blob files")
	}
}
