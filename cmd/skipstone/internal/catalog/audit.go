package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/dataset"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index"
)

// ErrHidden is the one fault that checksums cannot show.
var ErrHidden = errors.New("the index hides a key that the file has")

// Audit looks up every key of every covered file. It returns the files that it
// could not read, and those with a key that fails with ErrHidden.
func (c *Catalog) Audit(ctx context.Context, l *Listing, report func(doneBytes, totalBytes int64)) ([]Failure, error) {
	f, err := c.NewFinder(l, FindOptions{})
	if err != nil {
		return nil, err
	}
	var totalBytes int64
	for _, i := range f.viewed {
		totalBytes += f.files[i].SizeBytes
	}
	progress, failures := parallel.NewProgress(report, totalBytes), make([]Failure, len(f.viewed))
	err = c.Settings.eachFile(ctx, len(f.viewed), func(position int) error {
		file := f.files[f.viewed[position]]
		defer progress.Add(file.SizeBytes)
		failures[position] = Failure{f.shown(file.Name), c.readCovered(ctx, file, func(rows *input.Reader) error {
			return audit(ctx, f.view, position, rows)
		})}
		return ctx.Err()
	})
	return slices.DeleteFunc(failures, func(f Failure) bool { return f.Err == nil }), err
}

func audit(ctx context.Context, view *index.View, position int, rows *input.Reader) (err error) {
	var candidates []index.Candidate
	for rows.Next() {
		if candidates, err = view.AppendCandidates(ctx, candidates[:0], rows.Key()); err != nil {
			return err
		}
		if !slices.ContainsFunc(candidates, func(c index.Candidate) bool {
			return c.File == position && (c.Part == rows.Part() || c.Part == index.WholeFile)
		}) {
			return fault.Damaged("", fault.NoOffset, "%w: %.80q", ErrHidden, rows.Key())
		}
	}
	return rows.Err()
}

// readCovered reads a file, unless it no longer has the version that was listed.
func (c *Catalog) readCovered(ctx context.Context, file File, read func(*input.Reader) error) error {
	h, err := c.open(ctx, file, nil)
	if err != nil {
		return err
	}
	defer h.Close()
	if h.Version != file.Version {
		return dataset.ErrChanged
	}
	rows, err := input.NewReaderAt(ctx, file.Name, h.Bytes(), c.Settings.optionsFor(file.Name))
	if err == nil {
		err = read(rows)
	}
	return blame(h, err)
}
