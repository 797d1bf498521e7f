package replay

import (
	"bytes"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

// lookups are distinct keys in the database's order, with how often each is asked for.
type lookups struct {
	keys  [][]byte
	times []uint64
}

func newLookups(keys [][]byte, order lsm.Comparer) (l lookups) {
	for _, key := range slices.SortedFunc(slices.Values(keys), order.Compare) {
		if n := len(l.keys); n > 0 && order.Compare(key, l.keys[n-1]) == 0 {
			l.times[n-1]++
		} else {
			l.keys, l.times = append(l.keys, key), append(l.times, 1)
		}
	}
	return l
}

// absentKeys spreads keys over the tables' ranges by the files' sizes. It passes
// over what it cannot read, which the replay goes on to report.
func absentKeys(ctx context.Context, tables []*lsm.Placement, n int) ([][]byte, error) {
	files := make([]survey.File, len(tables))
	for i, p := range tables {
		r := survey.Range{Smallest: p.Smallest, Largest: p.Largest, Keys: uint64(p.File.SizeBytes) / uint64(len(p.File.Placements))}
		if bytes.Compare(r.Smallest, r.Largest) > 0 { // under a comparer that is not bytewise
			r.Smallest, r.Largest = r.Largest, r.Smallest
		}
		files[i] = survey.File{Range: r, Open: func(ctx context.Context) (survey.Keys, error) {
			if keys, err := p.File.OpenKeys(ctx); err == nil {
				return readableKeys{keys}, nil
			}
			return survey.SortedKeys{}, nil
		}}
	}
	return survey.Experiment{Generate: n}.AbsentKeys(ctx, files)
}

// readableKeys ends where its table cannot be read.
type readableKeys struct{ survey.Keys }

func (k readableKeys) Ceiling(key []byte) ([]byte, bool, error) {
	next, ok, err := k.Keys.Ceiling(key)
	return next, ok && err == nil, nil
}
