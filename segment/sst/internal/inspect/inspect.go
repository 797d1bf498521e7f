// Package inspect describes the tables and filters of Pebble, RocksDB and
// LevelDB, and works out what a miss costs among them.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// Options ask for a measurement besides the estimate. Set at most one of Measure and Keys.
type Options struct {
	// Measure is a number of absent keys to make and try against the filters.
	Measure int
	// Keys are tried instead. Those that a table holds are left out.
	Keys [][]byte
	// Progress, if set, is told how far the measurement is. It is called from several goroutines.
	Progress func(done, total int64)
}

func (o Options) experiment() survey.Experiment {
	return survey.Experiment{Generate: o.Measure, Keys: o.Keys, Progress: o.Progress}
}

// Inspection describes one table, or the live tables of a database.
type Inspection struct {
	// Engine is "Pebble", "RocksDB" or "LevelDB", or "" if nothing tells.
	Engine string
	// CanReplay says that a manifest places the tables, under a known comparer.
	CanReplay bool
	// Tables are by column family, from the deepest level up, and then oldest first.
	Tables []Table
	// Totals weigh the column families by their keys, as if misses were spread like those.
	Totals
	Families []Family

	// Today sums up the healthy filters, and Alternatives what the kinds that the
	// engine can adopt would do in their place.
	Today        Sizing
	Alternatives []Sizing

	// Notes say how to read the figures, and Warnings what makes them less than true.
	Notes, Warnings []string
}

// Family is one column family. A lookup goes to only one.
type Family struct {
	// Name is "" for tables that no manifest lists.
	Name   string
	Tables int
	Totals
}

// Totals are the sums over some tables, and the cost of a miss among them.
type Totals struct {
	Keys, Tombstones uint64
	SizeBytes        int64
	FilterBytes      uint64

	// Overlap is how many key ranges a miss is expected to fall in, and MaxOverlap the most that it can.
	Overlap    float64
	MaxOverlap int
	// WastedReads is how many tables a miss is expected to read.
	WastedReads float64

	// AbsentKeys counts the keys that were measured with, and PresentKeys the
	// given ones that were left out. MeasuredWastedReads is what the first found.
	AbsentKeys, PresentKeys uint64
	MeasuredWastedReads     float64
}

// One describes the table at path.
func One(ctx context.Context, path string, opts Options) (*Inspection, error) {
	file, manifestErr := lsm.Locate(ctx, path)
	d := newDescription(file)
	if err := d.read(ctx, lsm.RateProbes(1)); err != nil {
		return nil, err
	}

	in := &Inspection{Engine: string(d.writer)}
	all := []*description{d}
	if err := in.addFamilies(ctx, all, opts); err != nil {
		return nil, err
	}
	in.compareKinds(all, d.writer, d.writer == lsm.Pebble)
	in.noteTables()
	if manifestErr != nil && d.writer == lsm.Pebble {
		in.warn("These are all of the file's keys, live or not: %v.", manifestErr)
	}
	return in, nil
}

// Database describes a database's tables. One that cannot be read is described
// as that, unless none is in a format that this build knows.
func Database(ctx context.Context, db *lsm.Database, opts Options) (*Inspection, error) {
	all, err := describeAll(ctx, db, opts.experiment().Measures())
	if err != nil {
		return nil, err
	}

	engine := db.Writer(ctx)
	in := &Inspection{Engine: string(engine)}
	in.CanReplay = slices.ContainsFunc(db.Families, func(f lsm.Family) bool { return f.Comparer.Known })
	if err := in.addFamilies(ctx, all, opts); err != nil {
		return nil, err
	}
	isLoosePebble := db.Engine == "" && engine == lsm.Pebble
	in.compareKinds(all, engine, db.Adapter() != "" || isLoosePebble)
	in.noteDatabase(db)
	in.noteTables()
	return in, nil
}

// describeAll returns the tables in the order of Inspection.Tables.
func describeAll(ctx context.Context, db *lsm.Database, keepFilters bool) ([]*description, error) {
	all := make([]*description, len(db.Files))
	errs := make([]error, len(db.Files))
	err := parallel.OnCores(ctx, len(all), func(i int) error {
		d := newDescription(db.Files[i])
		errs[i] = d.read(ctx, lsm.RateProbes(len(all)))
		d.followRoute()
		if !keepFilters && !d.Filter.OnlyPrefixes {
			d.filter = nil // all together may be large
		}
		all[i] = d
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}

	var unread []string
	unsupported := 0
	for i, err := range errs {
		if err == nil {
			continue
		}
		all[i].markUnread(err)
		unread = append(unread, all[i].Path)
		if errors.Is(err, errors.ErrUnsupported) {
			unsupported++
		}
	}
	if unsupported > 0 && unsupported == len(all) {
		return nil, errs[0]
	}
	if err := db.CheckNotReplaced(ctx, unread); err != nil {
		return nil, err
	}

	slices.SortFunc(all, func(a, b *description) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(b.Level, a.Level), lsm.CompareAge(a.Path, b.Path))
	})
	return all, nil
}

func (in *Inspection) note(format string, args ...any) {
	in.Notes = append(in.Notes, fmt.Sprintf(format, args...))
}

func (in *Inspection) warn(format string, args ...any) {
	in.Warnings = append(in.Warnings, fmt.Sprintf(format, args...))
}

func (in *Inspection) noteTables() {
	var files, virtual, prefixFilters int
	for _, t := range in.Tables {
		virtual += len(t.Virtual)
		if len(t.Virtual) > 0 {
			files++
		}
		if t.Filter.OnlyPrefixes {
			prefixFilters++
		}
	}
	if files > 0 {
		in.note("Live only in part: %s, behind %s. Sizes and filters are those of whole files.",
			render.Counted(files, "file"), render.Counted(virtual, "virtual table"))
	}
	if prefixFilters > 0 {
		in.note("Holding only prefixes: %s. Such a filter passes every absent key that shares its prefix with a stored one, "+
			"so its rate was found with keys that look like the stored ones.", render.Counted(prefixFilters, "filter"))
	}
}

func (in *Inspection) noteDatabase(db *lsm.Database) {
	switch {
	case errors.Is(db.ManifestErr, fs.ErrNotExist):
		in.note("The folder has no manifest, so these are all of its tables.")
	case db.ManifestErr != nil:
		in.warn("These are all of the folder's tables, live or not: %v.", db.ManifestErr)
	}
	if i := slices.IndexFunc(db.Families, func(f lsm.Family) bool { return !f.Comparer.Known }); i >= 0 {
		in.warn("The comparer %.64q is unknown, so the overlap and the wasted reads hold only as far as its order is bytewise.",
			db.Families[i].Comparer.Name)
	}
	if logs := db.LogOmissions(); len(logs) > 0 {
		in.note("Not counted: %s: %s.", logs[0].File, logs[0].Reason)
	}

	if !slices.ContainsFunc(in.Tables, func(t Table) bool { return t.FilterBypassed }) {
		return
	}
	if db.Engine != lsm.Pebble {
		in.note("Under optimize_filters_for_hits, Get consults no filter in the last level.")
		return
	}
	var withAllFilters float64
	for _, t := range in.Tables {
		withAllFilters += t.MissShare * t.Filter.Rate
	}
	in.note("Pebble's Get consults no filter in L6. SeekPrefixGE with UseL6Filters does, and would waste %s reads per miss.",
		render.Number(withAllFilters))
}
