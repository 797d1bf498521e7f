package replay

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// lookups are distinct keys in the database's order, with how often each is asked for.
type lookups struct {
	keys  [][]byte
	times []uint64
}

func newLookups(keys [][]byte, order lsm.Comparer) lookups {
	var l lookups
	for _, key := range slices.SortedFunc(slices.Values(keys), order.Compare) {
		last := len(l.keys) - 1
		if last >= 0 && order.Compare(key, l.keys[last]) == 0 {
			l.times[last]++
			continue
		}
		l.keys = append(l.keys, key)
		l.times = append(l.times, 1)
	}
	return l
}

// chooseKeys returns the given keys, or else absent ones.
func chooseKeys(ctx context.Context, family lsm.Family, opts Options) ([][]byte, error) {
	switch {
	case len(opts.Keys) == 0:
		return absentKeys(ctx, family.Tables, cmp.Or(opts.Lookups, defaultLookups))
	case opts.Lookups > 0 && opts.Lookups < len(opts.Keys):
		return opts.Keys[:opts.Lookups], nil
	default:
		return opts.Keys, nil
	}
}

// absentKeys spreads keys over the tables' ranges by the files' sizes. It passes
// over what it cannot read, which the replay goes on to report.
func absentKeys(ctx context.Context, tables []*lsm.Placement, n int) ([][]byte, error) {
	files := make([]survey.File, len(tables))
	for i, p := range tables {
		weight := uint64(p.File.SizeBytes) / uint64(len(p.File.Placements))
		r := survey.Range{Smallest: p.Smallest, Largest: p.Largest, Keys: weight}
		if bytes.Compare(r.Smallest, r.Largest) > 0 { // under a comparer that is not bytewise
			r.Smallest, r.Largest = r.Largest, r.Smallest
		}
		files[i] = survey.File{Range: r, Open: func(ctx context.Context) (survey.Keys, error) {
			return openReadable(ctx, p.File), nil
		}}
	}
	return survey.Experiment{Generate: n}.AbsentKeys(ctx, files)
}

func openReadable(ctx context.Context, file *lsm.TableFile) survey.Keys {
	keys, err := file.OpenKeys(ctx)
	if err != nil {
		return survey.SortedKeys{}
	}
	return readableKeys{keys}
}

// readableKeys ends where its table cannot be read.
type readableKeys struct{ survey.Keys }

// Ceiling returns the first key at or after key, and never an error.
func (k readableKeys) Ceiling(key []byte) ([]byte, bool, error) {
	next, ok, err := k.Keys.Ceiling(key)
	return next, ok && err == nil, nil
}
