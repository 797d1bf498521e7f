package rig

import (
	"context"
	"errors"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// Dataset is a store of generated records, numbered from 0 in the order in
// which they are written.
type Dataset struct {
	Segments, SegmentKeys int
	Filter                bloomblock.Options
	// Key appends the key of a record. Nil means workload.Key.
	Key func(dst []byte, record uint64) []byte
}

// Records is the number of records.
func (d Dataset) Records() uint64 { return uint64(d.Segments) * uint64(d.SegmentKeys) }

// Write creates the store in dir, as one commit.
func (d Dataset) Write(ctx context.Context, dir string, progress Progress) (err error) {
	// Enough for two segments, so that none is cut short. A batch takes only
	// what it uses.
	const recordBytes = 512
	s, err := store.Open(ctx, store.Dir(dir), store.Options{
		Create:      true,
		Segment:     segment.Options{Filter: d.Filter},
		SegmentKeys: d.SegmentKeys,
		BatchBytes:  max(64<<20, recordBytes*int64(d.SegmentKeys)),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	appendKey := d.Key
	if appendKey == nil {
		appendKey = workload.Key
	}
	batch := s.NewBatch(ctx)
	var key, value []byte
	for i := range d.Records() {
		if i%(1<<14) == 0 {
			progress("writing records", int64(i), int64(d.Records()))
		}
		key = appendKey(key[:0], i)
		value = workload.Value(value[:0], key, i)
		if err := batch.Set(key, value); err != nil {
			return errors.Join(err, batch.Abort())
		}
	}
	_, err = batch.Commit(ctx)
	return err
}
