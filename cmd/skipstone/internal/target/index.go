package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/catalog"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/dataset"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

// indexCacheBytes makes the command read only the pages that it needs.
const indexCacheBytes = 256 << 20

// indexFormat is the only version of the manifest that can be an index's.
const indexFormat = 2

// OpenCatalog opens the index there.
func (l Location) OpenCatalog(ctx context.Context, opts index.Options) (*catalog.Catalog, error) {
	storage, err := l.Storage(ctx)
	if err != nil {
		return nil, err
	}
	opts.Logger, opts.FilterCacheBytes = cmp.Or(opts.Logger, l.Logger), cmp.Or(opts.FilterCacheBytes, indexCacheBytes)
	x, err := index.Open(ctx, storage, opts)
	if err != nil {
		return nil, err
	}
	return catalog.New(x, &dataset.Source{Client: l.Client, Index: l.Path}, l.Logger)
}

// IsIndex reports whether a sound manifest there is that of an index.
func (l Location) IsIndex(ctx context.Context) bool {
	storage, err := l.Storage(ctx)
	if err != nil {
		return false
	}
	x, err := index.Open(ctx, storage, index.Options{FilterCacheBytes: 1})
	return err == nil && x.Close() == nil
}

// indexTarget is an index of other files, in a directory or a bucket.
type indexTarget struct{ Location }

func (t indexTarget) Inspect(ctx context.Context, e survey.Experiment) (*report.Inspection, error) {
	c, err := t.OpenCatalog(ctx, index.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { _ = c.Close() }()
	s := c.Stats()
	in := &report.Inspection{
		Location: t.Path, Type: "index", Generation: s.Generation, Segments: []report.Segment{},
		Keys: uint64(s.Entries), Bytes: s.SizeBytes, FilterBytes: uint64(s.FilterBytes), WastedReads: s.WastedReads,
		StoreFormat: &report.StoreFormat{Version: indexFormat, Routing: &report.Routing{
			Filters: s.RoutingFilters, Bytes: uint64(s.FilterBytes), BitsPerKey: 8 * report.Ratio(s.FilterBytes, s.Entries),
			FileBytes: uint64(s.SizeBytes), MaxWastedReads: s.MaxWastedReads,
		}},
		Index: &report.Index{Paths: []string{}, Parts: s.Parts, Files: []report.IndexedFile{}},
	}
	if c.Settings == nil && !e.Measures() {
		for _, f := range c.Files() {
			in.Index.Files = append(in.Index.Files, report.IndexedFile{File: f.Name, Status: "at version " + f.Version, Covered: true})
		}
		return in, nil
	}
	listing, err := c.List(ctx)
	if err != nil {
		return nil, err
	}
	t.describeFiles(in, c.Settings, listing)
	if e.Measures() {
		in.Measured, err = measureIndex(ctx, c, listing, e)
	}
	return in, err
}

func (t indexTarget) describeFiles(in *report.Inspection, s *catalog.Settings, l *catalog.Listing) {
	x, shown := in.Index, s.Namer()
	x.Paths, x.Key, x.Uncovered, x.Gone = s.Paths, s.Input.Key, len(l.Uncovered()), len(l.Gone)
	for _, f := range l.Files {
		file := report.IndexedFile{File: shown(f.Name), Status: string(f.Status), Bytes: f.SizeBytes, Covered: f.Status == catalog.Covered}
		if file.Covered {
			file.KeyType = f.KeyType.String()
		}
		x.Files = append(x.Files, file)
	}
	if x.Uncovered+x.Gone > 0 {
		in.Hint = t.Command("index")
		in.Notes = append(in.Notes, render.Note{Command: in.Hint, Warning: true, Text: fmt.Sprintf(
			"Not covered, and so read by every lookup: %s. Gone: %s. This brings the index up to date:", render.Counted(x.Uncovered, "file"), render.Counted(x.Gone, "file"))})
	}
}

func measureIndex(ctx context.Context, c *catalog.Catalog, l *catalog.Listing, e survey.Experiment) (_ *report.Measured, err error) {
	var absent [][]byte
	if len(e.Keys) > 0 {
		absent, _, err = c.KeepAbsent(ctx, l, e.Keys)
	} else if absent, err = c.Sample(ctx, l); err == nil {
		absent, err = c.AbsentKeys(ctx, l, absent, e.Generate)
	}
	if err != nil {
		return nil, err
	}
	_, counts, err := c.KeepAbsent(ctx, l, absent)
	return &report.Measured{
		AbsentKeys: uint64(len(absent)), PresentKeys: uint64(max(len(e.Keys)-len(absent), 0)),
		WastedReads: report.Ratio(counts.FalsePositives, len(absent)),
	}, err
}

func (t indexTarget) Verify(ctx context.Context, progress func(done, total int64)) (*report.Verification, error) {
	c, err := t.OpenCatalog(ctx, index.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { _ = c.Close() }()
	faults, err := c.Verify(ctx, store.VerifyOptions{Progress: progress})
	stats := c.Stats()
	v := report.Verification{Noun: "indexed file", Files: stats.Files}
	damaged := map[string]bool{}
	for _, f := range faults {
		repair := "add the files again that its Verify names"
		if c.Settings != nil {
			repair = t.Command("index", "--repair")
		}
		v.Faults = append(v.Faults, report.NewFault(f.File, f.Err, repair))
		for _, file := range f.Affected {
			damaged[file.Name] = true
		}
	}
	if c.Settings == nil {
		v.Bytes = stats.SizeBytes
		v.NotChecked = []report.Omission{{File: t.Path, Reason: "another program keeps this index, so its keys cannot be compared with the files"}}
	} else if err == nil {
		err = t.verifyKeys(ctx, c, damaged, &v, progress)
	}
	return conclude(v, err)
}

func (t indexTarget) verifyKeys(ctx context.Context, c *catalog.Catalog, damaged map[string]bool, v *report.Verification, progress func(done, total int64)) error {
	listing, err := c.List(ctx)
	if err != nil {
		return err
	}
	sound, shown := &catalog.Listing{}, c.Settings.Namer()
	for _, f := range listing.Files {
		switch {
		case f.Status != catalog.Covered:
			v.NotChecked = append(v.NotChecked, report.Omission{File: shown(f.Name), Reason: fmt.Sprintf("the index does not cover it (%s)", f.Status)})
		case !damaged[f.Name]:
			sound.Files, v.Bytes = append(sound.Files, f), v.Bytes+f.SizeBytes
		}
	}
	v.Files = len(sound.Files)
	failures, err := c.Audit(ctx, sound, progress)
	for _, f := range failures {
		if errors.Is(f.Err, catalog.ErrHidden) {
			v.Faults = append(v.Faults, report.NewFault(f.File, f.Err, t.Command("index", "--rebuild")))
		} else {
			v.NotChecked = append(v.NotChecked, report.Omission{File: f.File, Reason: f.Err.Error()})
		}
	}
	return err
}

func (t indexTarget) Scan(context.Context, lookup.ScanOptions) (*Records, error) {
	return nil, fault.Invalid("%s is an index, which holds no records: find prints the rows of a key", t.Path)
}
