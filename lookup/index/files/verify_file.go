package files

import (
	"context"
	"errors"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/files/internal/textparts"
	"github.com/skipstone/skipstone/lookup/store"
)

// checkFile makes sure that the index has all that reading a covered file gives today.
func (v *View) checkFile(ctx context.Context, file int) error {
	f := v.files[file]
	return v.reader.readListed(ctx, f, func(h *dataset.Handle) error {
		if h.SizeBytes == 0 {
			return nil
		}
		e := v.reader.newEntryReader(&entryChecker{ctx: ctx, filters: v.filters, position: f.position})
		var err error
		if indexed := asAncestor(f, v.filters); indexed != nil {
			err = checkParts(ctx, v.reader.textFile(ctx, f, h, indexed.whole()), e)
		} else if f.hasRowGroups(v.filters) {
			_, err = v.reader.readParquet(ctx, f, h, e)
		}
		if errors.Is(err, textparts.ErrChanged) {
			return fault.Damaged("", fault.NoOffset, "%w: %v", errHidden, textparts.ErrChanged)
		}
		if err == nil && !f.profile.covers(e.profile) {
			return fault.Damaged("", fault.NoOffset, "%w: it has other rows or columns for it", errHidden)
		}
		return err
	})
}

// checkParts reads each part of a text file alone, as a search would.
func checkParts(ctx context.Context, file textparts.File, e *entryReader) error {
	// Without a checkpoint, each part would be read from the start of the file.
	if file.Layout.CheckCheckpoints(file.Checkpoints) != nil {
		return errCheckpoints
	}
	for part := range file.Layout.Parts() {
		if err := checkPart(ctx, file, part, e); err != nil {
			return err
		}
	}
	e.profile.rowCounts = e.counts
	return nil
}

var errCheckpoints = errors.New("its checkpoints cannot be read")

func checkPart(ctx context.Context, file textparts.File, part int, e *entryReader) error {
	rows, err := file.Read(ctx, part, part+1)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := e.addRow(rows.Scanner, int64(part)); err != nil {
			return err
		}
	}
	return rows.Err()
}

// entryChecker is an entrySink that fails for an entry that does not lead to its own part.
type entryChecker struct {
	ctx      context.Context
	filters  *index.View
	position int
	err      error
}

func (c *entryChecker) Add(part int64, entry []byte) error {
	if c.err == nil && !c.filters.IsCandidate(c.ctx, index.Candidate{File: c.position, Part: part}, entry) {
		c.err = fault.Damaged("", fault.NoOffset, "%w: %.80q", errHidden, entry)
	}
	return c.err
}

// verifyIndex checks the index's own files: its filters, and the checkpoints of gzip files.
func (x *Index) verifyIndex(ctx context.Context, opts store.VerifyOptions) ([]index.Fault, error) {
	faults, err := x.index.Verify(ctx, opts)
	if err != nil {
		return faults, err
	}
	indexed := x.index.Files()
	filters, err := x.index.View(indexed)
	if err != nil {
		return faults, err
	}
	for _, a := range newAncestors(indexed, filters, Input{}).all {
		err := a.whole().layout.CheckCheckpoints(a.checkpoints(ctx))
		switch {
		case err == nil, errors.Is(err, store.ErrSnapshotExpired):
		case errors.Is(err, store.ErrDamaged), errors.Is(err, store.ErrInvalid):
			faults = append(faults, index.Fault{File: "the checkpoints of " + a.Name, Err: err, Affected: []index.File{a.indexed()}})
		default:
			return faults, err
		}
	}
	return faults, nil
}
