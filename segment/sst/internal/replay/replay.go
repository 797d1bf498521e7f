// Package replay works out what lookups cost in a database of Pebble, RocksDB or
// LevelDB, and what they would cost under other filters. It only reads files.
//
// A replay has three steps:
//
//  1. The keys are sorted, so that those which can reach a table are one run of them.
//  2. Each file has a trial. It is read through once, to build the other filters
//     of its real keys, and leaves an answer for each key in its run.
//  3. The tally adds the answers up, in the order in which Get tries the tables.
//
// The advice and the verdict then put the figures into words.
package replay

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

const defaultLookups = 100_000

// Options say what to look up, and under which filters besides the usual ones.
type Options struct {
	// Keys may repeat. Without them, absent keys are made to look like the stored ones.
	Keys [][]byte
	// Lookups is the number of keys to make, 100,000 by default, or the most of Keys to use.
	Lookups int
	// Family is the column family. The default is "default" or, if that has no table, the largest.
	Family string
	// TableFilter, unless it is zero, adds a run in which every table has such a filter.
	TableFilter bloomblock.Options
	// Progress, if set, is told the bytes of the tables that are done.
	Progress func(done, total int64)
}

// replay is the state that the steps share.
type replay struct {
	db       *lsm.Database
	family   lsm.Family
	lookups  lookups
	variants []variant
	trials   map[*lsm.TableFile]*trial
}

// Database replays lookups against a database.
func Database(ctx context.Context, db *lsm.Database, opts Options) (*Report, error) {
	if opts.Lookups < 0 {
		return nil, fault.Invalid("%d lookups: the number must not be negative", opts.Lookups)
	}
	if err := opts.TableFilter.Validate(); err != nil {
		return nil, err
	}
	family, err := chooseFamily(db, opts.Family)
	if err != nil {
		return nil, err
	}
	keys, err := chooseKeys(ctx, family, opts)
	if err != nil {
		return nil, err
	}

	r := &replay{db: db, family: family, lookups: newLookups(keys, family.Comparer), variants: listVariants(opts.TableFilter)}
	if err := r.tryFiles(ctx, opts.Progress); err != nil {
		return nil, err
	}

	t := newTally(r)
	report := t.report()
	report.Generated = len(opts.Keys) == 0
	r.advise(report)
	report.Verdict = t.verdict(report)
	return report, nil
}

func chooseFamily(db *lsm.Database, name string) (lsm.Family, error) {
	switch {
	case errors.Is(db.ManifestErr, fs.ErrNotExist):
		return lsm.Family{}, fault.Invalid("%s has tables but no manifest, so nothing gives their levels: inspect describes their filters",
			db.Dir)
	case db.ManifestErr != nil:
		return lsm.Family{}, db.ManifestErr
	case len(db.Families) == 0:
		return lsm.Family{}, fault.Invalid("%s has no table to replay against: the database is empty, or has yet to flush", db.Dir)
	}

	var chosen lsm.Family
	names := familyNames(db)
	switch i := slices.Index(names, cmp.Or(name, "default")); {
	case i >= 0:
		chosen = db.Families[i]
	case name == "":
		chosen = slices.MaxFunc(db.Families, func(a, b lsm.Family) int { return cmp.Compare(sizeOf(a), sizeOf(b)) })
	default:
		return lsm.Family{}, fault.Invalid("%s has no table in the column family %q, only in: %s", db.Dir, name, strings.Join(names, ", "))
	}

	if !chosen.Comparer.Known {
		return lsm.Family{}, fault.Unsupported(db.Dir, "the comparer %.64q is unknown, so no key can be placed in the levels",
			chosen.Comparer.Name)
	}
	return chosen, nil
}

func familyNames(db *lsm.Database) []string {
	var names []string
	for _, family := range db.Families {
		names = append(names, family.Name)
	}
	return names
}

func sizeOf(family lsm.Family) int64 {
	var sizeBytes int64
	for _, f := range family.Files {
		sizeBytes += f.SizeBytes
	}
	return sizeBytes
}

// tryFiles gives each file its trial. It goes on past one that cannot be read, unless none can.
func (r *replay) tryFiles(ctx context.Context, progress func(done, total int64)) error {
	files := r.family.Files
	trials := make([]*trial, len(files))
	meter := parallel.NewProgress(progress, sizeOf(r.family))
	err := parallel.OnCores(ctx, len(files), func(i int) error {
		trials[i] = r.tryFile(ctx, files[i])
		meter.Add(files[i].SizeBytes)
		return ctx.Err()
	})
	if err != nil {
		return err
	}

	var unread []string
	r.trials = make(map[*lsm.TableFile]*trial, len(files))
	for i, file := range files {
		r.trials[file] = trials[i]
		if trials[i].unreadable != nil {
			unread = append(unread, file.Path)
		}
	}
	if err := r.db.CheckNotReplaced(ctx, unread); err != nil {
		return err
	}
	if len(unread) == len(files) {
		return trials[0].unreadable
	}
	return nil
}

// eachTrial returns the trials in the order of the family's files.
func (r *replay) eachTrial() []*trial {
	trials := make([]*trial, len(r.family.Files))
	for i, file := range r.family.Files {
		trials[i] = r.trials[file]
	}
	return trials
}

// ratio is a / b, and 0 where JSON would otherwise get a NaN.
func ratio(a, b uint64) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}
