package target

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/sizing"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

// Inspect reads each table's first and last data block, for its key range.
// Without an experiment it reads no other, except to count keys where nothing
// records their number: in LevelDB's tables, and in virtual ones.
func (t tables) Inspect(ctx context.Context, e survey.Experiment) (*report.Inspection, error) {
	if t.isDir {
		return t.inspectDatabase(ctx, e)
	}
	file := lsm.Locate(ctx, t.path)
	d, err := describeTable(ctx, file, lsm.RateProbes(1))
	if err != nil {
		return nil, err
	}
	in := &report.Inspection{Location: t.path, Type: string(d.writer) + " table", Segments: []report.Segment{d.Segment}}
	in.Today, in.Kinds = sizing.Savings(in.Segments)
	noteVirtualTables(in)
	return surveyFiles(ctx, in, []survey.File{d.surveyFile()}, e)
}

func (t tables) inspectDatabase(ctx context.Context, e survey.Experiment) (*report.Inspection, error) {
	db, err := lsm.ReadDatabase(ctx, t.path)
	if err != nil {
		return nil, err
	}
	all, err := describeTables(ctx, db, e.Measures())
	if err != nil {
		return nil, err
	}
	in := &report.Inspection{Location: t.path, Type: t.engine + " database", Noun: "table", Segments: []report.Segment{}}
	// A lookup goes to one column family, so each is surveyed by itself.
	var families []*report.Inspection
	for len(all) > 0 {
		family, files := &report.Inspection{Location: all[0].Table.Family}, []survey.File{}
		for ; len(all) > 0 && all[0].Table.Family == family.Location; all = all[1:] {
			family.Segments, files = append(family.Segments, all[0].Segment), append(files, all[0].surveyFile())
		}
		if _, err := surveyFiles(ctx, family, files, e); err != nil {
			return nil, err
		}
		families = append(families, family)
	}
	joinFamilies(in, families)
	in.Today, in.Kinds = sizing.Savings(in.Segments)
	noteDatabase(in, db)
	return in, nil
}

// joinFamilies weighs the families by their keys, as if misses were spread like those.
func joinFamilies(in *report.Inspection, families []*report.Inspection) {
	for _, f := range families {
		in.Keys += f.Keys
	}
	for _, f := range families {
		weight := report.Ratio(f.Keys, in.Keys)
		for _, s := range f.Segments {
			s.MissShare *= weight
			in.Segments = append(in.Segments, s)
		}
		in.Tombstones += f.Tombstones
		in.Bytes += f.Bytes
		in.FilterBytes += f.FilterBytes
		in.Overlap += weight * f.Overlap
		in.WastedReads += weight * f.WastedReads
		in.MaxOverlap = max(in.MaxOverlap, f.MaxOverlap)
		if m := f.Measured; m != nil {
			in.Measured = cmp.Or(in.Measured, &report.Measured{})
			in.Measured.AbsentKeys += m.AbsentKeys
			in.Measured.PresentKeys += m.PresentKeys
			in.Measured.WastedReads += weight * m.WastedReads
		}
		if len(families) > 1 {
			in.Families = append(in.Families, report.Family{Name: f.Location, Tables: len(f.Segments), Keys: f.Keys, FilterBytes: f.FilterBytes, WastedReads: f.WastedReads})
		}
	}
}

// describedTable is a table's part of a report, and what a survey needs of it.
type describedTable struct {
	report.Segment
	file   *lsm.TableFile
	filter *lsm.Filter
	writer lsm.Engine
	reach  *survey.Range
}

func (d describedTable) surveyFile() survey.File {
	f := survey.File{Open: d.file.OpenKeys, Bypassed: d.Table.FilterBypassed, Reach: d.reach}
	if d.filter != nil {
		f.MayContain = func(key []byte, _ uint64) bool { return d.filter.MayContain(key) }
	}
	return f
}

// follow takes over how the engine's Get treats the table. A survey has only
// the bytewise order in which to widen a range.
func (d *describedTable) follow(p *lsm.Placement) {
	d.Table.FilterBypassed = p.Bypassed
	if p.FromGap && p.Comparer.Compare(d.Smallest, d.Largest) <= 0 {
		d.reach = &survey.Range{Largest: d.Largest, Keys: d.Keys}
		if p.Previous != nil {
			d.reach.Smallest = p.Previous.Largest
		}
	}
}

// describeTables lists the tables by family and oldest first. One that cannot be
// read is described as that, unless none is in a format that this build knows.
func describeTables(ctx context.Context, db *lsm.Database, keepFilters bool) ([]describedTable, error) {
	all, errs := make([]describedTable, len(db.Files)), make([]error, len(db.Files))
	err := parallel.OnCores(ctx, len(all), func(i int) error {
		d, err := describeTable(ctx, db.Files[i], lsm.RateProbes(len(all)))
		if errs[i] = err; !keepFilters {
			d.filter = nil
		}
		if d.File = filepath.Base(d.File); len(d.file.Placements) > 0 {
			d.follow(d.file.Placements[0])
		}
		all[i] = d
		return ctx.Err()
	})
	if err == nil && len(errs) > 0 && !slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, errors.ErrUnsupported) }) {
		err = errs[0]
	}
	if err != nil {
		return nil, err
	}
	explain := db.Explainer(ctx)
	for i, file := range db.Files {
		if errs[i] != nil {
			all[i].Keys, all[i].Filter = 0, unreadFilter(file, explain(file.Path, errs[i]))
		}
	}
	slices.SortFunc(all, func(a, b describedTable) int {
		return cmp.Or(
			cmp.Compare(a.Table.Family, b.Table.Family), cmp.Compare(b.Table.Level, a.Table.Level),
			cmp.Compare(len(a.File), len(b.File)), cmp.Compare(a.File, b.File),
		)
	})
	return all, nil
}

func unreadFilter(file *lsm.TableFile, err error) report.Filter {
	f := report.Filter{Kind: report.NoKind, Predicted: 1, Health: report.HealthUnknown, Problem: err.Error()}
	if file.Elsewhere {
		f.Problem = file.Path + ": it is kept outside this folder"
	} else if errors.Is(err, fault.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
		f.Health = report.HealthDamaged
	}
	return f
}

func describeTable(ctx context.Context, file *lsm.TableFile, probes int) (describedTable, error) {
	d := describedTable{file: file, Segment: report.Segment{
		File: file.Path, Bytes: file.SizeBytes, Table: &report.Table{Level: file.Level(), Family: file.Family()},
	}}
	t, err := file.Open(ctx)
	if err != nil {
		return d, err
	}
	defer func() { _ = t.Close() }()
	summary, err := t.Summarize(ctx)
	if err != nil {
		return d, err
	}
	d.writer, d.Bytes, d.Keys, d.Tombstones = t.Writer(), t.Size, summary.Entries, summary.Tombstones
	d.Table.Format, d.Table.Compression, d.Table.Comparer, d.Table.DataBlocks = t.Format.String(), summary.Compression, t.Comparer.Name, len(t.Data)
	if d.Smallest, d.Largest, err = t.Bounds(ctx); err == nil && file.Virtual() {
		err = d.countLiveKeys(ctx, t)
	}
	if err != nil {
		return d, err
	}
	if bytes.Compare(d.Smallest, d.Largest) > 0 { // under a comparer that is not bytewise
		d.Smallest, d.Largest = d.Largest, d.Smallest
	}
	filter, problem := t.ReadFilter(ctx)
	if problem != nil && !errors.Is(problem, fault.ErrDamaged) && !errors.Is(problem, fault.ErrNewerVersion) {
		return d, problem
	}
	d.filter, d.Table.Policy, d.Filter = filter, filter.Policy, tableFilter(filter, summary.Entries, problem, probes)
	return d, nil
}

// countLiveKeys narrows the description to the virtual tables that the file
// backs. Where it cannot tell their keys, it lists them and leaves the counts.
func (d *describedTable) countLiveKeys(ctx context.Context, t *lsm.Table) error {
	for _, p := range d.file.Placements {
		d.Table.Virtual = append(d.Table.Virtual, report.VirtualTable{Level: p.Level, Smallest: p.Smallest, Largest: p.Largest})
	}
	if d.file.CheckBounds() != nil {
		return nil
	}
	d.Keys, d.Tombstones, d.Smallest, d.Largest = 0, 0, nil, nil
	s := t.NewScanner(ctx)
	for s.Next() {
		if !d.file.Holds(s.Key) {
			continue
		}
		if d.Keys++; d.Keys == 1 {
			d.Smallest = bytes.Clone(s.Key)
		}
		if d.Largest = append(d.Largest[:0], s.Key...); s.Kind().IsDelete() {
			d.Tombstones++
		}
	}
	return s.Err()
}

func noteVirtualTables(in *report.Inspection) {
	files, virtual := 0, 0
	for _, s := range in.Segments {
		files, virtual = files+min(len(s.Table.Virtual), 1), virtual+len(s.Table.Virtual)
	}
	if files > 0 {
		text := fmt.Sprintf("Live only in part: %s, behind %s. Sizes and filters are those of whole files.", render.Counted(files, "file"), render.Counted(virtual, "virtual table"))
		in.Notes = append(in.Notes, render.Note{Text: text})
	}
}

func noteDatabase(in *report.Inspection, db *lsm.Database) {
	note := func(format string, args ...any) {
		in.Notes = append(in.Notes, render.Note{Text: fmt.Sprintf(format, args...)})
	}
	if err := db.ManifestErr; errors.Is(err, fs.ErrNotExist) {
		note("The folder has no manifest, so these are all of its tables.")
	} else if err != nil {
		in.Notes = append(in.Notes, render.Note{Text: fmt.Sprintf("These are all of the folder's tables, live or not: %v.", err), Warning: true})
	}
	if logs := db.LogOmissions(); len(logs) > 0 {
		note("Not counted: %s: %s.", logs[0].File, logs[0].Reason)
	}
	noteVirtualTables(in)
	var withAllFilters float64
	for _, s := range in.Segments {
		withAllFilters += s.MissShare * s.Filter.Predicted
	}
	switch {
	case !slices.ContainsFunc(in.Segments, func(s report.Segment) bool { return s.Table.FilterBypassed }):
	case db.Engine == lsm.Pebble:
		note("Pebble's Get consults no filter in L6. SeekPrefixGE with UseL6Filters does, and would waste %s reads per miss.", render.Number(withAllFilters))
	default:
		note("Under optimize_filters_for_hits, Get consults no filter in the last level.")
	}
	if len(db.Placements) > 0 {
		in.Notes = append(in.Notes, render.Note{Text: "This shows, by level, whether other filters would pay:", Command: report.Place{Path: in.Location}.Command("bench")})
	}
	noteProblems(in, report.Place{Path: in.Location})
}
