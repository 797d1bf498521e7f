package target

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/indexbench"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/index/files/s3files"
	"github.com/skipstone/skipstone/lookup/store"
)

// OpenFiles opens the index of files there, with the command's logger and S3 client.
func (l Location) OpenFiles(ctx context.Context, opts files.Options) (*files.Index, error) {
	storage, err := l.Storage(ctx)
	if err != nil {
		return nil, err
	}
	opts.Logger = l.Logger
	opts.FlagNames = true
	opts.Buckets = l.connectBucket
	x, err := files.Open(ctx, storage, opts)
	if errors.Is(err, fault.ErrDamaged) && l.isRefusedAsStore(ctx) {
		return nil, fmt.Errorf("%w; an index holds nothing that its files do not, so delete %s and make it anew", err, l.Path)
	}
	return x, err
}

// connectBucket is called only for a path in a bucket, so that a search of local
// files does not wait for AWS's configuration.
func (l Location) connectBucket(ctx context.Context, name string) (files.Bucket, error) {
	client, err := l.Client(ctx)
	if err != nil {
		return nil, err
	}
	return s3files.Buckets(client)(ctx, name)
}

// openAnyIndex opens an index whoever keeps it, and reads none of its filters.
func (l Location) openAnyIndex(ctx context.Context) (*index.Index, error) {
	storage, err := l.Storage(ctx)
	if err != nil {
		return nil, err
	}
	return index.Open(ctx, storage, index.Options{FilterCacheBytes: 1, Logger: l.Logger})
}

// IsIndex reports whether the manifest there is that of an index, as far as it can be read.
func (l Location) IsIndex(ctx context.Context) bool {
	x, err := l.openAnyIndex(ctx)
	if errors.Is(err, fault.ErrDamaged) {
		return l.isRefusedAsStore(ctx)
	}
	if err != nil {
		return false
	}
	_ = x.Close()
	return true
}

// isRefusedAsStore reports whether the manifest's root has another role than a store's,
// which shows even if a checkpoint is damaged.
func (l Location) isRefusedAsStore(ctx context.Context) bool {
	s, err := l.OpenForUpkeep(ctx)
	if err == nil {
		_ = s.Close()
	}
	return errors.Is(err, store.ErrNoStore) && errors.Is(err, store.ErrInvalid)
}

// indexTarget is an index of other files, in a directory or a bucket. A foreign
// one is kept by another program, so that only its own bytes can be examined.
type indexTarget struct{ Location }

func (t indexTarget) Inspect(ctx context.Context, e survey.Experiment) (*report.Inspection, error) {
	x, err := t.OpenFiles(ctx, files.Options{})
	if errors.Is(err, files.ErrForeign) && !e.Measures() {
		return t.inspectForeign(ctx)
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = x.Close() }()

	settings, err := x.Settings()
	if err != nil {
		return nil, err
	}
	view, err := x.View(ctx, files.ViewOptions{})
	if err != nil {
		return nil, err
	}

	in := t.newInspection(x.Stats())
	in.Index.Paths = append(in.Index.Paths, settings.Paths...)
	in.Index.PathsFrom = settings.PathsFrom
	in.Index.Exclude = settings.Exclude
	in.Index.Keys = settings.Input.Keys
	if len(settings.Input.Keys) > 0 {
		in.Index.Key = settings.Input.Keys[0]
	}
	t.describeFiles(in, view)
	if e.Measures() {
		in.Measured, err = indexbench.MeasureWaste(ctx, x, view, e)
	}
	return in, err
}

func (t indexTarget) inspectForeign(ctx context.Context) (*report.Inspection, error) {
	x, err := t.openAnyIndex(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = x.Close() }()

	in := t.newInspection(x.Stats())
	for _, f := range x.Files() {
		in.Index.Files = append(in.Index.Files, report.IndexedFile{File: f.Name, Status: "at version " + f.Version, Covered: true})
	}
	return in, nil
}

func (t indexTarget) newInspection(stats index.Stats) *report.Inspection {
	routing := &report.Routing{
		Filters:        stats.RoutingFilters,
		Bytes:          uint64(stats.FilterBytes),
		BitsPerKey:     8 * report.Ratio(stats.FilterBytes, stats.Entries),
		FileBytes:      uint64(stats.SizeBytes),
		MaxWastedReads: stats.MaxWastedReads,
	}
	return &report.Inspection{
		Location:    t.Path,
		Type:        "index",
		Generation:  stats.Generation,
		Segments:    []report.Segment{},
		Keys:        uint64(stats.Entries),
		Bytes:       stats.SizeBytes,
		FilterBytes: uint64(stats.FilterBytes),
		WastedReads: stats.WastedReads,
		StoreFormat: &report.StoreFormat{Version: stats.FormatVersion, Routing: routing},
		Index:       &report.Index{Paths: []string{}, Parts: stats.Parts, Files: []report.IndexedFile{}},
	}
}

func (t indexTarget) describeFiles(in *report.Inspection, view *files.View) {
	for _, f := range view.Files() {
		file := report.IndexedFile{File: f.Name, Status: string(f.Status), Bytes: f.SizeBytes, Covered: f.Status == files.Covered}
		if file.Covered {
			file.KeyType = keyTypeOf(f)
		}
		in.Index.Files = append(in.Index.Files, file)
	}

	in.Index.PassedOver = view.PassedOver()
	for _, text := range view.Warnings() {
		in.Notes = append(in.Notes, render.Note{Warning: true, Text: text})
	}
	for _, place := range view.Unreachable() {
		in.Notes = append(in.Notes, render.Note{Warning: true, Text: fmt.Sprintf("%q cannot be searched: %v", place.File, place.Err)})
	}

	in.Index.Uncovered = len(view.Uncovered())
	in.Index.Gone = len(view.Gone())
	if in.Index.Uncovered == 0 && in.Index.Gone == 0 {
		return
	}
	in.Hint = t.Command("index")
	text := fmt.Sprintf("Not covered, and so read by every lookup: %s. Gone: %s. This brings the index up to date:",
		render.Counted(in.Index.Uncovered, "file"), render.Counted(in.Index.Gone, "file"))
	in.Notes = append(in.Notes, render.Note{Command: in.Hint, Warning: true, Text: text})
}

// keyTypeOf names the types of a covered file's key columns.
func keyTypeOf(f files.File) string {
	if f.ByWords() {
		return "words"
	}
	var names []string
	for _, keyType := range f.KeyTypes() {
		names = append(names, keyType.String())
	}
	return strings.Join(names, ", ")
}

func (t indexTarget) Verify(ctx context.Context, progress func(done, total int64)) (*report.Verification, error) {
	x, err := t.OpenFiles(ctx, files.Options{})
	if errors.Is(err, files.ErrForeign) {
		return t.verifyForeign(ctx, progress)
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = x.Close() }()

	found, err := x.Verify(ctx, store.VerifyOptions{Progress: progress})
	v := report.Verification{Noun: "indexed file", Files: found.Files, Bytes: found.SizeBytes}
	for _, f := range found.Faults {
		v.Faults = append(v.Faults, report.NewFault(f.File, f.Err, t.Command("index", "--repair")))
	}
	for _, f := range found.Hidden {
		v.Faults = append(v.Faults, report.NewFault(f.File, f.Err, t.Command("index", "--rebuild")))
	}
	for _, f := range found.Uncovered {
		v.NotChecked = append(v.NotChecked, report.Omission{File: f.Name, Reason: fmt.Sprintf("the index does not cover it (%s)", f.Status)})
	}
	for _, f := range found.Unread {
		v.NotChecked = append(v.NotChecked, report.Omission{File: f.File, Reason: f.Err.Error()})
	}
	return conclude(v, err)
}

func (t indexTarget) verifyForeign(ctx context.Context, progress func(done, total int64)) (*report.Verification, error) {
	x, err := t.openAnyIndex(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = x.Close() }()

	faults, err := x.Verify(ctx, store.VerifyOptions{Progress: progress})
	stats := x.Stats()
	v := report.Verification{Noun: "indexed file", Files: stats.Files, Bytes: stats.SizeBytes}
	for _, f := range faults {
		v.Faults = append(v.Faults, report.NewFault(f.File, f.Err, "add the files again that its Verify names"))
	}
	v.NotChecked = []report.Omission{{File: t.Path, Reason: "another program keeps this index, so its keys cannot be compared with the files"}}
	return conclude(v, err)
}

func (t indexTarget) Scan(context.Context, lookup.ScanOptions) (*Records, error) {
	return nil, fault.Invalid("%s is an index, which holds no records: find prints the rows of a key", t.Path)
}
