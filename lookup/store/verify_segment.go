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
	// routeErr is what is wrong with its routing filter.
	routeErr error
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

// fileDamaged reports damage in the segment's own file, beside its records.
func (c segmentCheck) fileDamaged() bool {
	return c.damaged(segment.PartFilter, segment.PartFooter, segment.PartSummary)
}

// storeFaults returns the faults of the segment's file. With sound records it can be written again.
func (c segmentCheck) storeFaults() []Fault {
	var faults []Fault
	for _, f := range c.faults {
		faults = append(faults, Fault{File: f.File, Err: f.Err, Repairable: c.dataSound && errors.Is(f.Err, ErrDamaged)})
	}
	return faults
}

// segmentChecker checks live segments against the manifest.
type segmentChecker struct {
	files *stored.Files
	sizes map[string]int64 // the real lengths of the segment files, which a read cannot tell
}

func newSegmentChecker(ctx context.Context, files *stored.Files) (*segmentChecker, error) {
	listed, err := files.List(ctx, manifest.SegmentDir)
	if err != nil {
		return nil, err
	}
	sizes := make(map[string]int64, len(listed))
	for _, f := range listed {
		sizes[f.Name] = f.SizeBytes
	}
	return &segmentChecker{files, sizes}, nil
}

// check gives each key that it reads to visit, unless that is nil. Damage is no error.
func (c *segmentChecker) check(ctx context.Context, seg *manifest.Segment, visit func(key []byte)) (segmentCheck, error) {
	sizeBytes, listed := c.sizes[seg.Name]
	if !listed {
		sizeBytes = seg.Summary.SizeBytes // a read will say whether it is really gone
	}
	check, err := checkFile(ctx, c.files, seg.Name, sizeBytes, segment.VerifyOptions{Summary: &seg.Summary, Visit: visit})
	if errors.Is(err, fs.ErrNotExist) {
		missing := segment.Fault{Part: segment.PartSummary, File: seg.Name, Err: stored.Missing(seg.Name)}
		return segmentCheck{faults: []segment.Fault{missing}}, nil
	}
	recordsDamaged := check.otherFile() || check.damaged(segment.PartData, segment.PartIndex)
	check.dataSound = err == nil && !recordsDamaged && check.keys == seg.Summary.Keys
	return check, err
}

// checkFile checks a segment file of a known length.
func checkFile(ctx context.Context, files *stored.Files, name string, sizeBytes int64, opts segment.VerifyOptions) (segmentCheck, error) {
	f, err := files.Open(ctx, name)
	if err != nil {
		return segmentCheck{}, fault.IO(name, fault.NoOffset, err)
	}
	defer func() { _ = f.Close() }()
	var keys uint64
	visit := opts.Visit
	opts.Visit = func(key []byte) {
		keys++
		if visit != nil {
			visit(key)
		}
	}
	faults, err := segment.Verify(ctx, name, f, sizeBytes, opts)
	return segmentCheck{faults: faults, keys: keys}, err
}
