package store

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/segment"
)

// segmentCheck is what one pass over a segment found.
type segmentCheck struct {
	faults []segment.Fault
	keys   uint64
	// dataSound means that every record the manifest promises was read.
	dataSound bool
	// packErr is what is wrong with its routing filter, or why the pack's copy of
	// its filter could not be tried.
	packErr error
}

// damaged reports damage in any of the parts, as opposed to a newer format.
func (c segmentCheck) damaged(parts ...segment.Part) bool {
	return slices.ContainsFunc(c.faults, func(f segment.Fault) bool {
		return slices.Contains(parts, f.Part) && errors.Is(f.Err, ErrDamaged)
	})
}

// otherFile reports an intact footer that disagrees with the manifest. A damaged one
// only means a wrong length, and the checksums of the index and of the blocks still
// prove whose records these are.
func (c segmentCheck) otherFile() bool {
	return c.damaged(segment.PartSummary) && !c.damaged(segment.PartFooter)
}

func (c segmentCheck) copyDamaged() bool {
	return errors.Is(c.packErr, ErrDamaged) || c.damaged(segment.PartFilterCopy)
}

// fileDamaged reports damage in the segment's own file, beside its records.
func (c segmentCheck) fileDamaged() bool {
	return c.damaged(segment.PartFilter, segment.PartFooter, segment.PartSummary)
}

// hasSourceForCopy reports whether the pack's filter can be made again: from
// the keys, or else from the segment's own filter.
func (c segmentCheck) hasSourceForCopy() bool {
	return c.dataSound || !slices.ContainsFunc(c.faults, func(f segment.Fault) bool {
		return f.Part == segment.PartFilter || f.Part == segment.PartSummary
	})
}

// listSizes returns the real lengths of the segment files, which a read cannot.
func listSizes(ctx context.Context, from *stored.Files) (map[string]int64, error) {
	files, err := from.List(ctx, manifest.SegmentDir)
	if err != nil {
		return nil, err
	}
	sizes := make(map[string]int64, len(files))
	for _, f := range files {
		sizes[f.Name] = f.SizeBytes
	}
	return sizes, nil
}

// checkSegment checks a live segment against its entry.
func checkSegment(ctx context.Context, from *stored.Files, e *manifest.Segment, sizes map[string]int64, opts segment.VerifyOptions) (segmentCheck, error) {
	sizeBytes, listed := sizes[e.Name]
	if !listed {
		sizeBytes = e.Summary.SizeBytes // a read will say whether it is really gone
	}
	opts.Summary = &e.Summary
	c, err := checkFile(ctx, from, e.Name, sizeBytes, opts)
	if errors.Is(err, fs.ErrNotExist) {
		missing := segment.Fault{Part: segment.PartSummary, File: e.Name, Err: stored.Missing(e.Name)}
		return segmentCheck{faults: []segment.Fault{missing}}, nil
	}
	c.dataSound = err == nil && !c.otherFile() && !c.damaged(segment.PartData, segment.PartIndex) && c.keys == e.Summary.Keys
	return c, err
}

func checkFile(ctx context.Context, from *stored.Files, name string, sizeBytes int64, opts segment.VerifyOptions) (c segmentCheck, err error) {
	f, err := from.Open(ctx, name)
	if err != nil {
		return c, fault.IO(name, fault.NoOffset, err)
	}
	defer func() { _ = f.Close() }()
	visit := opts.Visit
	opts.Visit = func(key []byte) {
		if c.keys++; visit != nil {
			visit(key)
		}
	}
	faults, err := segment.Verify(ctx, name, f, sizeBytes, opts)
	c.faults = faults
	return c, err
}
