package report

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/segment/sst"
)

// Table is what only a Pebble table has.
type Table struct {
	Format      string `json:"format"`
	Compression string `json:"compression"`
	Comparer    string `json:"comparer"`
	Policy      string `json:"filter_policy"`
	DataBlocks  int    `json:"data_blocks"`
	// Level is -1 where no manifest gives one.
	Level int `json:"level"`
}

func (t *Table) levelText() string {
	if t.Level < 0 {
		return "-"
	}
	return fmt.Sprintf("L%d", t.Level)
}

const pebbleBloomKind = "pebble-bloom"

// listTables takes a folder or a single table.
func listTables(ctx context.Context, path string) (dir sst.Directory, isDir bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return dir, false, err
	}
	if !info.IsDir() {
		return sst.Directory{Tables: []sst.TableFile{{Path: path, Level: -1, SizeBytes: info.Size()}}}, false, nil
	}
	dir, err = sst.ReadDir(ctx, path)
	return dir, true, err
}

// InspectTables describes a Pebble table, or the live tables of a database.
// Without an experiment it reads each one's first and last data block, for its
// key range, and no other.
func InspectTables(ctx context.Context, path string, e survey.Experiment) (*Inspection, error) {
	dir, isDir, err := listTables(ctx, path)
	if err != nil {
		return nil, err
	}
	// Lookups go from level 0 down, so the deepest level is the oldest.
	tables := dir.Tables
	slices.SortStableFunc(tables, func(a, b sst.TableFile) int { return b.Level - a.Level })
	in := &Inspection{Location: path, Type: typeTable, Segments: make([]Segment, len(tables))}
	files := make([]survey.File, len(tables))
	probes := min(max(20_000_000/max(len(tables), 1), 20_000), 1_000_000)
	err = parallel.OnCores(ctx, len(tables), func(i int) error {
		s, filter, err := describeTable(ctx, tables[i], probes)
		if isDir {
			s.File = filepath.Base(s.File)
			if errors.Is(err, fault.ErrDamaged) {
				s.Filter, err = Filter{Kind: noKind, Predicted: 1, Health: healthDamaged, Problem: err.Error()}, nil
			}
		}
		in.Segments[i] = s
		if e.Generate > 0 || len(e.Keys) > 0 {
			files[i] = surveyTable(tables[i].Path, s.keyRange(), filter)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	in.addOverlap()
	in.addSavings()
	if isDir {
		in.Type = typePebble
		in.noteDirectory(dir)
	}
	result, err := e.Run(ctx, files)
	if err != nil {
		return nil, err
	}
	in.addResult(result)
	return in, nil
}

func (in *Inspection) noteDirectory(dir sst.Directory) {
	if err := dir.ManifestErr; errors.Is(err, fs.ErrNotExist) {
		in.notes = append(in.notes, render.Note{Text: "The folder has no Pebble manifest, so these are all of its tables."})
	} else if err != nil {
		in.notes = append(in.notes, render.Note{Text: fmt.Sprintf("These are all of the folder's tables, live or not: %v.", err), Warning: true})
	}
	const lastLevel = 6
	if slices.ContainsFunc(dir.Tables, func(t sst.TableFile) bool { return t.Level == lastLevel }) {
		in.notes = append(in.notes, render.Note{Text: "Pebble's Get consults no filter in L6. The figures are those of SeekPrefixGE with UseL6Filters."})
	}
	in.noteProblems(Place{Location: in.Location})
}

func describeTable(ctx context.Context, file sst.TableFile, probes int) (Segment, *sst.Filter, error) {
	s := Segment{File: file.Path, Bytes: file.SizeBytes, Table: &Table{Level: file.Level}}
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
	s.Table = &Table{info.Format, info.Compression, info.Comparer, filter.Info().Policy, info.DataBlocks, file.Level}
	return s, filter, nil
}

func tableFilter(filter *sst.Filter, keys uint64, problem error, probes int) Filter {
	info := filter.Info()
	f := Filter{Kind: noKind, Keys: keys, Bytes: uint64(info.SizeBytes), BitsPerKey: 8 * ratio(info.SizeBytes, keys), Predicted: 1}
	switch {
	case errors.Is(problem, fault.ErrDamaged):
		f.Health, f.Problem = healthDamaged, problem.Error()
	case problem != nil:
		f.Health, f.Problem = healthUnknown, problem.Error()
	case info.Policy == "":
		f.Health = healthMissing
	case !info.Known:
		f.Health, f.Problem = healthUnknown, fmt.Sprintf("the filter policy %q is neither Pebble's nor ours", info.Policy)
	default:
		f.Health, f.Hashes, f.Occupancy = healthOK, info.Hashes, info.Occupancy
		if f.Kind, f.Predicted = info.Kind.String(), info.Rate; info.Kind == 0 {
			f.Kind, f.Predicted = pebbleBloomKind, probeRate(filter, probes)
			f.Keys = distinctKeys(info, keys)
			f.BitsPerKey = 8 * ratio(f.Bytes, f.Keys)
		}
	}
	return f
}

// distinctKeys allows for a table whose entries are many versions of fewer
// keys, by how full its Bloom filter is.
func distinctKeys(info sst.FilterInfo, entries uint64) uint64 {
	estimate := -8 * float64(info.SizeBytes) / float64(info.Hashes) * math.Log1p(-info.Occupancy)
	if estimate >= 1 && estimate < 0.8*float64(entries) {
		return uint64(estimate)
	}
	return entries
}

// probeRate finds the real rate of Pebble's filter, which the textbook formula
// puts far too low. No table holds a key of 128 fresh random bits.
func probeRate(filter *sst.Filter, probes int) float64 {
	random := rand.NewPCG(0x736b697073746f6e, 0x70726f6265)
	key := make([]byte, 0, 16)
	hits := 0
	for range probes {
		key = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(key[:0], random.Uint64()), random.Uint64())
		if filter.MayContain(key) {
			hits++
		}
	}
	// Seeing none shows only that the rate is small.
	return max(float64(hits), 0.5) / float64(probes)
}

func surveyTable(path string, r survey.Range, filter *sst.Filter) survey.File {
	f := survey.File{Range: r, Open: func(ctx context.Context) (survey.Keys, error) { return loadKeys(ctx, path) }}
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
