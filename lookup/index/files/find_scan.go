package files

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/files/internal/textparts"
)

// scan gives the collector the rows of the parts of an open file that may have a key.
func (f *fileSearch) scan(ctx context.Context, h *dataset.Handle, c *collector) error {
	if h.SizeBytes == 0 {
		return nil
	}
	defer func() { f.counts.PartsRead += c.parts }()
	s := f.search
	if !f.whole {
		return f.scanCovered(ctx, h, c)
	}
	isParquet, err := s.view.reader.isParquet(h)
	if err != nil {
		return err
	}
	if isParquet {
		return f.scanParquet(ctx, h, c)
	}
	if f.file.Status == Covered || s.ancestors == nil {
		return f.scanText(ctx, h, c, noInheritance(), nil)
	}
	from, err := s.ancestors.find(ctx, h)
	if err != nil {
		return err
	}
	return f.scanText(ctx, h, c, from, s.inherited[from.ancestor])
}

// scanCovered reads a file that was covered when it was listed. A log in use has grown since.
func (f *fileSearch) scanCovered(ctx context.Context, h *dataset.Handle, c *collector) error {
	indexed := asAncestor(*f.file, f.search.view.filters)
	switch {
	case indexed == nil && (h.Version != f.file.listed.Version || !f.file.hasRowGroups(f.search.view.filters)):
		f.whole = true
		return f.scan(ctx, h, c)
	case indexed == nil:
		return f.scanParquet(ctx, h, c)
	case h.Version == f.file.listed.Version:
		return f.scanText(ctx, h, c, indexed.whole(), f)
	}
	from, err := indexed.compare(ctx, h)
	if err != nil {
		return err
	}
	return f.scanText(ctx, h, c, from, f)
}

func (f *fileSearch) scanParquet(ctx context.Context, h *dataset.Handle, c *collector) error {
	opts := f.search.view.reader.scanOptions(h)
	opts.Wanted = f.search.keys.inColumn
	rows, err := input.Scan(ctx, f.file.Name, h.Bytes(), opts)
	if err != nil {
		return err
	}
	defer rows.Close()
	if f.whole {
		defer f.noteProfile(rows)
		return c.collect(rows)
	}
	for _, rowGroup := range slices.Sorted(maps.Keys(f.parts)) {
		rows.Seek(input.Part{Offset: rowGroup}, rowGroup+1)
		if err := c.collect(rows); err != nil || c.stoppedEarly() {
			return err
		}
	}
	return nil
}

// noteProfile keeps what has been seen of rows that the index does not have.
func (f *fileSearch) noteProfile(rows *input.Scanner) {
	f.profile.types = make([]typeSet, len(f.search.view.reader.input.columns()))
	f.profile.takeSummary(rows.Format(), rows.Summary())
}

// scanText reads those of the inherited parts that a plan has, and the tail.
func (f *fileSearch) scanText(ctx context.Context, h *dataset.Handle, c *collector, from inheritance, plan *fileSearch) error {
	s := f.search
	f.inherited = from.layout
	file := s.view.reader.textFile(ctx, *f.file, h, from)
	if file.Options.Format == input.Words && s.column != anyColumn {
		return nil
	}
	if s.opts.Context > 0 && s.opts.wantsRows() {
		c.context = newSurroundings(ctx, file, s.opts)
		defer c.context.close()
	}
	for _, r := range from.layout.Runs(partsToRead(from.layout, plan), file.Options.PartBytes) {
		if err := f.scanRun(ctx, file, r, c); err != nil || c.stoppedEarly() {
			return err
		}
	}
	return nil
}

func (f *fileSearch) scanRun(ctx context.Context, file textparts.File, r textparts.Run, c *collector) error {
	rows, err := file.Read(ctx, r.First, r.End)
	if err != nil {
		return err
	}
	defer rows.Close()
	if rows.SkippedCheckpoint != nil && f.warning == "" {
		f.warning = fmt.Sprintf("reading more of %q than it should take, until the index is repaired: %v", f.file.Name, rows.SkippedCheckpoint)
	}
	if r.End > file.Layout.Kept() {
		defer f.noteProfile(rows.Scanner)
	}
	return c.collect(rows.Scanner)
}

// partsToRead returns, in order, the kept parts that a plan has, and the tail. A nil plan has none.
func partsToRead(layout textparts.Layout, plan *fileSearch) []int {
	var parts []int
	for part := range layout.Kept() {
		if plan != nil && plan.hasPart(int64(part)) {
			parts = append(parts, part)
		}
	}
	if layout.HasTail() {
		parts = append(parts, layout.Kept())
	}
	return parts
}
