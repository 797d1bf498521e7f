package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/dataset"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/index"
)

// Update says what a run of index is to do.
type Update struct {
	Settings
	// Again selects files to read even though they are covered.
	Again func(name string) bool
	// Resize says that the index was opened with a budget of wasted reads, which takes a commit.
	Resize   bool
	Progress func(doneBytes, totalBytes int64)
}

// Outcome is what an Update did.
type Outcome struct {
	Files, Added, Changed, Removed int
	// KeyColumns are the names that the key's column had in the files that were read.
	KeyColumns []string
	// Warnings has each text once, with the first file that it is about.
	Warnings []string
	Failures []Failure
}

// Update brings the index up to date in one commit. A file that cannot be read
// is no error: it is recorded as uncovered, and is among the Failures.
func (c *Catalog) Update(ctx context.Context, u Update) (*Outcome, error) {
	if c.Settings == nil && (len(c.Files()) > 0 || len(c.Metadata()) > 0) {
		return nil, c.errForeign()
	}
	metadata, err := u.marshal()
	if err != nil {
		return nil, err
	}
	listing, err := c.list(ctx, &u.Settings)
	if err != nil {
		return nil, err
	}
	batch := c.NewBatch(ctx)
	defer func() { _ = batch.Abort() }()
	readings, err := c.readAll(ctx, batch, &u, listing)
	if err != nil {
		return nil, err
	}
	if len(readings) == len(listing.Files) {
		if err := c.wrongFlags(&u, readings); err != nil {
			return nil, err
		}
	}
	outcome, edited, err := record(batch, listing, readings)
	if err != nil {
		return nil, err
	}
	if !edited && !u.Resize && bytes.Equal(metadata, c.Metadata()) {
		return outcome, nil
	}
	if err := cmp.Or(batch.SetMetadata(metadata), batch.Commit(ctx)); err != nil {
		return nil, err
	}
	c.Settings = &u.Settings
	return outcome, nil
}

// reading is the indexing of one file.
type reading struct {
	File
	digest, shownName string

	keyColumn     string
	rows, keyless int64
	warnings      []string
	err           error
}

func (c *Catalog) readAll(ctx context.Context, batch *index.Batch, u *Update, listing *Listing) ([]reading, error) {
	var (
		readings   []reading
		totalBytes int64
	)
	digests, shown := u.digests(), u.Namer()
	for _, f := range listing.Files {
		if f.Status != Covered || u.Again != nil && u.Again(f.Name) {
			readings = append(readings, reading{File: f, digest: digests.of(f.Name), shownName: shown(f.Name)})
			totalBytes += f.SizeBytes
		}
	}
	progress := parallel.NewProgress(u.Progress, totalBytes)
	return readings, u.eachFile(ctx, len(readings), func(i int) error {
		r := &readings[i]
		leftBytes := r.SizeBytes
		advance := func(bytes int64) {
			bytes = min(bytes, leftBytes)
			leftBytes -= bytes
			progress.Add(bytes)
		}
		defer advance(r.SizeBytes) // of Parquet, only one column is read
		h, err := c.open(ctx, r.File, advance)
		if r.err = err; err != nil {
			return ctx.Err()
		}
		defer h.Close()
		if err := r.read(ctx, h, batch, u.optionsFor(r.Name)); err != nil {
			return err
		}
		return ctx.Err()
	})
}

// read keeps the file's error, and returns only the index's own.
func (r *reading) read(ctx context.Context, h *dataset.Handle, batch *index.Batch, opts input.Options) error {
	if err := h.AwaitStable(); err != nil {
		return err
	}
	rows, err := input.NewReaderAt(ctx, r.shownName, h.Bytes(), opts)
	if err != nil {
		r.err = blame(h, err)
		return nil
	}
	version := stamp{rows.KeyType(), r.digest, h.Version}
	err = batch.Add(index.File{Name: r.Name, Version: version.String()}, func(add func(part int64, key []byte) error) error {
		for rows.Next() {
			if err := add(rows.Part(), rows.Key()); err != nil {
				return err
			}
		}
		r.err = blame(h, rows.Err())
		return r.err
	})
	if r.err != nil {
		return nil
	}
	r.keyColumn, r.warnings = rows.KeyColumn(), rows.Warnings()
	if r.rows, r.keyless = rows.Rows(); r.rows > 0 && r.keyless == r.rows {
		r.warnings = append(r.warnings, fmt.Sprintf("%s: no row has a key in %q", r.shownName, r.keyColumn))
	}
	return err
}

// blame ends the reading of a file. If that has changed meanwhile, the change is
// the cause of whatever else went wrong.
func blame(h *dataset.Handle, err error) error {
	changed := h.CheckUnchanged()
	if err == nil || errors.Is(changed, dataset.ErrChanged) {
		return changed
	}
	return err
}

// wrongFlags takes the readings of all files, and fails a run whose flags suit none
// of them, so that a slip of the finger does not replace a good index.
func (c *Catalog) wrongFlags(u *Update, readings []reading) error {
	ofFlags := func(r reading) bool {
		if e, ok := errors.AsType[*input.Error](r.err); ok {
			return e.OfColumn
		}
		return errors.Is(r.err, fault.ErrInvalid)
	}
	if slices.ContainsFunc(readings, func(r reading) bool { return r.keyless < r.rows }) {
		return nil
	}
	if i := slices.IndexFunc(readings, ofFlags); i >= 0 {
		return readings[i].err
	}
	// JSON has no list of columns, so there a wrong name shows only as rows without a key.
	replacesKeys := c.Settings != nil && c.Settings.Input.Key != u.Input.Key && c.Stats().Entries > 0
	if i := slices.IndexFunc(readings, func(r reading) bool { return r.rows > 0 }); i >= 0 && replacesKeys {
		return fault.Invalid("no row of any file has a key in %q; check --key", readings[i].keyColumn)
	}
	return nil
}

// record adds to the batch what has gone and what has failed.
func record(batch *index.Batch, listing *Listing, readings []reading) (o *Outcome, edited bool, err error) {
	o = &Outcome{Files: len(listing.Files), Warnings: foldWarnings(readings)}
	gone := listing.Gone
	for _, r := range readings {
		switch {
		case errors.Is(r.err, fs.ErrNotExist): // since the listing
			if o.Files--; r.Status != Added {
				gone = append(gone, r.Name)
			}
		case r.err != nil:
			o.Failures = append(o.Failures, Failure{r.shownName, r.err})
			if r.Status != Failed {
				edited = true
				err = batch.Add(index.File{Name: r.Name, Version: uncoveredStamp}, func(func(int64, []byte) error) error { return nil })
			}
		case r.Status == Added:
			o.Added++
		default:
			o.Changed++
		}
		if err != nil {
			return nil, false, err
		}
		if r.keyColumn != "" && !slices.Contains(o.KeyColumns, r.keyColumn) {
			o.KeyColumns = append(o.KeyColumns, r.keyColumn)
		}
	}
	for _, name := range gone {
		if err := batch.Remove(name); err != nil {
			return nil, false, err
		}
	}
	o.Removed = len(gone)
	return o, edited || o.Added+o.Changed+o.Removed > 0, nil
}

func foldWarnings(readings []reading) (warnings []string) {
	var texts []string
	files := map[string]int{}
	for _, r := range readings {
		for _, warning := range r.warnings {
			text := strings.TrimPrefix(warning, r.shownName)
			if files[text]++; files[text] == 1 {
				warnings, texts = append(warnings, warning), append(texts, text)
			}
		}
	}
	for i, text := range texts {
		if files[text] > 1 {
			warnings[i] += " (likewise in " + render.Counted(files[text]-1, "more file") + ")"
		}
	}
	return warnings
}
