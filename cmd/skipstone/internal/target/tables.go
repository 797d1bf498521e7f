package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/sizing"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment/sst"
)

// tables is one Pebble table, or the live tables of a database.
type tables struct {
	path  string
	isDir bool
}

func recogniseTables(ctx context.Context, c clues) Target {
	switch {
	case c.isDir:
		if _, err := sst.ReadDir(ctx, c.Path); err == nil {
			return tables{path: c.Path, isDir: true}
		}
	case c.isFile && (c.extension == ".sst" || c.extension == ".ldb" || isTable(ctx, c.Path)):
		return tables{path: c.Path}
	}
	return nil
}

func isTable(ctx context.Context, path string) bool {
	_, err := tableInfo(ctx, path)
	return err == nil || errors.Is(err, errors.ErrUnsupported)
}

func tableInfo(ctx context.Context, path string) (sst.Info, error) {
	t, err := sst.Open(ctx, path)
	if err != nil {
		return sst.Info{}, err
	}
	defer func() { _ = t.Close() }()
	return t.Info(), nil
}

func (t tables) list(ctx context.Context) (sst.Directory, error) {
	if t.isDir {
		return sst.ReadDir(ctx, t.path)
	}
	info, err := os.Stat(t.path)
	if err != nil {
		return sst.Directory{}, err
	}
	return sst.Directory{Tables: []sst.TableFile{{Path: t.path, Level: -1, SizeBytes: info.Size()}}}, nil
}

func (t tables) Scan(context.Context, lookup.ScanOptions) (*Records, error) {
	return nil, fault.Invalid("%s is in Pebble's format: load a table into a store, and dump that", t.path)
}

// Inspect reads each table's first and last data block, for its key range.
// Without an experiment it reads no other.
func (t tables) Inspect(ctx context.Context, e survey.Experiment) (*report.Inspection, error) {
	dir, err := t.list(ctx)
	if err != nil {
		return nil, err
	}
	// Lookups go from level 0 down, so the deepest level is the oldest.
	slices.SortStableFunc(dir.Tables, func(a, b sst.TableFile) int { return b.Level - a.Level })
	in := &report.Inspection{Location: t.path, Type: "Pebble table", Segments: make([]report.Segment, len(dir.Tables))}
	files := make([]survey.File, len(dir.Tables))
	probes := min(max(20_000_000/max(len(files), 1), 20_000), 1_000_000)
	err = parallel.OnCores(ctx, len(files), func(i int) error {
		s, filter, err := describeTable(ctx, dir.Tables[i], probes)
		if t.isDir {
			s.File = filepath.Base(s.File)
			if errors.Is(err, fault.ErrDamaged) {
				s.Filter, err = report.Filter{Kind: report.NoKind, Predicted: 1, Health: report.HealthDamaged, Problem: err.Error()}, nil
			}
		}
		in.Segments[i] = s
		if e.Measures() { // only then is the filter kept in memory
			files[i] = surveyTable(dir.Tables[i].Path, filter)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	in.Today, in.Kinds = sizing.Savings(in.Segments)
	if t.isDir {
		in.Type, in.Noun = "Pebble database", "table"
		noteDirectory(in, dir)
	}
	return surveyFiles(ctx, in, files, e)
}

func noteDirectory(in *report.Inspection, dir sst.Directory) {
	if err := dir.ManifestErr; errors.Is(err, fs.ErrNotExist) {
		in.Notes = append(in.Notes, render.Note{Text: "The folder has no Pebble manifest, so these are all of its tables."})
	} else if err != nil {
		in.Notes = append(in.Notes, render.Note{Text: fmt.Sprintf("These are all of the folder's tables, live or not: %v.", err), Warning: true})
	}
	const lastLevel = 6
	if slices.ContainsFunc(dir.Tables, func(t sst.TableFile) bool { return t.Level == lastLevel }) {
		in.Notes = append(in.Notes, render.Note{Text: "Pebble's Get consults no filter in L6. The figures are those of SeekPrefixGE with UseL6Filters."})
	}
	noteProblems(in, report.Place{Path: in.Location})
}

func describeTable(ctx context.Context, file sst.TableFile, probes int) (report.Segment, *sst.Filter, error) {
	s := report.Segment{File: file.Path, Bytes: file.SizeBytes, Table: &report.Table{Level: file.Level}}
	t, err := sst.Open(ctx, file.Path)
	if err != nil {
		return s, nil, err
	}
	defer func() { _ = t.Close() }()
	if s.Smallest, s.Largest, err = t.Bounds(ctx); err != nil {
		return s, nil, err
	}
	if bytes.Compare(s.Smallest, s.Largest) > 0 { // under a comparer that is not bytewise
		s.Smallest, s.Largest = s.Largest, s.Smallest
	}
	filter, problem := t.ReadFilter(ctx)
	if problem != nil && !errors.Is(problem, fault.ErrDamaged) && !errors.Is(problem, fault.ErrNewerVersion) {
		return s, nil, problem
	}
	info := t.Info()
	s.Keys, s.Tombstones, s.Filter = info.Entries, info.Tombstones, tableFilter(filter, info.Entries, problem, probes)
	s.Table = &report.Table{
		Format: info.Format, Compression: info.Compression, Comparer: info.Comparer,
		Policy: filter.Info().Policy, DataBlocks: info.DataBlocks, Level: file.Level,
	}
	return s, filter, nil
}

func surveyTable(path string, filter *sst.Filter) survey.File {
	f := survey.File{Open: func(ctx context.Context) (survey.Keys, error) { return loadKeys(ctx, path) }}
	if filter != nil {
		f.MayContain = func(key []byte, _ uint64) bool { return filter.MayContain(key) }
	}
	return f
}

// loadKeys holds one table's keys in memory, since only Pebble's own order,
// which may not be bytewise, can be sought in the file.
func loadKeys(ctx context.Context, path string) (survey.Keys, error) {
	t, err := sst.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = t.Close() }()
	var keys survey.SortedKeys
	err = t.FilterKeys(ctx, func(key []byte) { keys = append(keys, bytes.Clone(key)) })
	slices.SortFunc(keys, bytes.Compare)
	return keys, err
}
