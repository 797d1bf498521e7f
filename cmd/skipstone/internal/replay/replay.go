// Package replay works out what lookups cost in a database of Pebble, RocksDB or
// LevelDB, and what they would cost under other filters. It only reads files.
//
// The keys are sorted, so those that can reach a table are one run of them. Each
// table is read through once, to build the other filters of its real keys, and
// leaves the filters' answers for its run. The answers are then added up in the
// order in which Get tries the tables.
package replay

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

const defaultLookups = 100_000

// Options say what to look up.
type Options struct {
	// Keys may repeat. Without them, absent keys are made to look like the stored ones.
	Keys [][]byte
	// Lookups is the number of keys to make, or the most of Keys to use.
	Lookups int
	// Family is the column family. The default is "default" or, if that has no table, the largest.
	Family string
	// Progress, if set, is told the bytes of the tables that are done.
	Progress func(done, total int64)
}

// Database replays lookups against the database in dir.
func Database(ctx context.Context, dir string, opts Options) (*Report, error) {
	db, err := lsm.ReadDatabase(ctx, dir)
	if err != nil {
		return nil, err
	}
	tables, err := chooseFamily(db, opts.Family)
	if err != nil {
		return nil, err
	}
	keys := opts.Keys[:min(len(opts.Keys), cmp.Or(opts.Lookups, len(opts.Keys)))]
	if len(keys) == 0 {
		if keys, err = absentKeys(ctx, tables, cmp.Or(opts.Lookups, defaultLookups)); err != nil {
			return nil, err
		}
	}
	asked := newLookups(keys, tables[0].Comparer)
	trials, err := tryFiles(ctx, db, tables, asked.keys, opts.Progress)
	if err != nil {
		return nil, err
	}
	r := tally(tables, trials, asked)
	r.Location, r.Engine, r.Family, r.Generated = dir, db.Engine, tables[0].Family, len(opts.Keys) == 0
	r.advise(db, tables, trials)
	return r, nil
}

func chooseFamily(db *lsm.Database, name string) ([]*lsm.Placement, error) {
	if errors.Is(db.ManifestErr, fs.ErrNotExist) {
		return nil, fault.Invalid("%s has tables but no manifest, so nothing gives their levels: inspect describes their filters", db.Dir)
	} else if db.ManifestErr != nil {
		return nil, db.ManifestErr
	}
	families, names := db.Families(), familyNames(db)
	i := slices.Index(names, cmp.Or(name, "default"))
	switch {
	case len(families) == 0:
		return nil, fault.Invalid("%s has no table to replay against: the database is empty, or has yet to flush", db.Dir)
	case i < 0 && name != "":
		return nil, fault.Invalid("%s has no table in the column family %q, only in: %s", db.Dir, name, strings.Join(names, ", "))
	}
	chosen := slices.MaxFunc(families, func(a, b []*lsm.Placement) int { return cmp.Compare(sizeOf(filesOf(a)), sizeOf(filesOf(b))) })
	if i >= 0 {
		chosen = families[i]
	}
	if comparer := chosen[0].Comparer; !comparer.Known {
		return nil, fault.Unsupported(db.Dir, "the comparer %.64q is unknown, so no key can be placed in the levels", comparer.Name)
	}
	return chosen, nil
}

func familyNames(db *lsm.Database) (names []string) {
	for _, tables := range db.Families() {
		names = append(names, tables[0].Family)
	}
	return names
}

// ownsFile picks one of the virtual tables that share a file.
func ownsFile(p *lsm.Placement) bool { return p == p.File.Placements[0] }

func filesOf(tables []*lsm.Placement) (files []*lsm.TableFile) {
	for _, p := range tables {
		if ownsFile(p) {
			files = append(files, p.File)
		}
	}
	return files
}

func sizeOf(files []*lsm.TableFile) (sizeBytes int64) {
	for _, f := range files {
		sizeBytes += f.SizeBytes
	}
	return sizeBytes
}

// tryFiles goes on past a file that cannot be read, unless none can.
func tryFiles(ctx context.Context, db *lsm.Database, tables []*lsm.Placement, keys [][]byte, progress func(done, total int64)) (map[*lsm.TableFile]*trial, error) {
	files := filesOf(tables)
	trials, meter := make([]*trial, len(files)), parallel.NewProgress(progress, sizeOf(files))
	err := parallel.OnCores(ctx, len(files), func(i int) error {
		trials[i] = tryFile(ctx, files[i], keys, lsm.RateProbes(len(files)))
		meter.Add(files[i].SizeBytes)
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	byFile, explain := make(map[*lsm.TableFile]*trial, len(files)), db.Explainer(ctx)
	for i, file := range files {
		byFile[file], trials[i].unreadable = trials[i], explain(file.Path, trials[i].unreadable)
	}
	if !slices.ContainsFunc(trials, func(t *trial) bool { return t.unreadable == nil }) {
		return nil, trials[0].unreadable
	}
	return byFile, nil
}
