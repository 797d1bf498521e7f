package rig

import (
	"context"
	"errors"

	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

// Dataset is a store of generated records, numbered from 0 in the order in
// which they are written.
type Dataset struct {
	// Segments of SegmentKeys records each are written in one commit.
	Segments, SegmentKeys int
	// Commits, in place of those, has the number of records in each commit.
	Commits []int
	// Key appends the key of a record. Nil means workload.Key.
	Key func(dst []byte, record uint64) []byte
}

// Mixed returns the first commits of the mixed workload, which have 1,000 to 100,000 records each.
func Mixed(commits int) Dataset { return Dataset{Commits: workload.MixedSizes(commits)} }

// Records returns the number of records in the dataset.
func (d Dataset) Records() uint64 {
	n := uint64(d.Segments) * uint64(d.SegmentKeys)
	for _, size := range d.Commits {
		n += uint64(size)
	}
	return n
}

// Write creates a store with default options, and commits the whole dataset to it.
func (d Dataset) Write(ctx context.Context, storage store.Storage, progress Progress) (err error) {
	opts := store.Options{Create: true}
	if d.Commits == nil {
		// Enough for two segments, so that none is cut short. A batch takes only
		// what it uses.
		const recordBytes = 512
		opts.SegmentKeys = d.SegmentKeys
		opts.BatchBytes = max(64<<20, recordBytes*int64(d.SegmentKeys))
	}
	s, err := store.Open(ctx, storage, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	total := int64(d.Records())
	report := func(record uint64) { progress("writing records", int64(record), total) }
	if d.Commits == nil {
		return d.commit(ctx, s, 0, uint64(total), report)
	}
	var first uint64
	for _, size := range d.Commits {
		if err := d.commit(ctx, s, first, uint64(size), report); err != nil {
			return err
		}
		first += uint64(size)
	}
	return nil
}

// Commit adds the records of Commits[i] to a store.
func (d Dataset) Commit(ctx context.Context, s *store.Store, i int) error {
	first := Dataset{Commits: d.Commits[:i]}.Records()
	return d.commit(ctx, s, first, uint64(d.Commits[i]), func(uint64) {})
}

// commit adds n records, from number first on, and reports how far it is now and then.
func (d Dataset) commit(ctx context.Context, s *store.Store, first, n uint64, report func(record uint64)) error {
	appendKey := d.Key
	if appendKey == nil {
		appendKey = workload.Key
	}
	batch := s.NewBatch(ctx)
	var key, value []byte
	for i := first; i < first+n; i++ {
		if i%(1<<14) == 0 {
			report(i)
		}
		key = appendKey(key[:0], i)
		value = workload.Value(value[:0], key, i)
		if err := batch.Set(key, value); err != nil {
			return errors.Join(err, batch.Abort())
		}
	}
	_, err := batch.Commit(ctx)
	return err
}
