package store

import (
	"context"
	"errors"
	"time"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/internal/live"
)

// Get returns the newest value of key, which the caller owns. A key that is
// absent or deleted is found == false; a segment that cannot be read is always
// an error.
//
// If the segment that it needs has been compacted away and removed, Get moves
// the Store to the newest generation and tries again.
func (s *Store) Get(ctx context.Context, key []byte) (value []byte, found bool, err error) {
	return s.AppendGet(ctx, nil, key)
}

// AppendGet appends the newest value of key to dst, and is otherwise like [Store.Get].
// It returns dst unchanged unless the key is found.
func (s *Store) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	err = s.lookUp(ctx, func(in *live.Snapshot) error {
		var err error
		value, found, err = in.AppendGet(ctx, dst, key)
		return err
	})
	if err != nil {
		return dst, false, err
	}
	return value, found, nil
}

// MultiGet returns the newest value of each key, in order, and all from one generation.
// It reads each block once, and different segments concurrently.
func (s *Store) MultiGet(ctx context.Context, keys [][]byte) (results []lookup.Result, err error) {
	err = s.lookUp(ctx, func(in *live.Snapshot) error {
		var err error
		results, err = in.MultiGet(ctx, keys)
		return err
	})
	return results, err
}

// Explain looks a key up, and says what happened at each segment.
func (s *Store) Explain(ctx context.Context, key []byte) (explanation lookup.Explanation, err error) {
	err = s.lookUp(ctx, func(in *live.Snapshot) error {
		var err error
		explanation, err = in.Explain(ctx, key)
		return err
	})
	return explanation, err
}

// Scan returns a cursor over the live keys of the current generation, in order.
func (s *Store) Scan(ctx context.Context, opts lookup.ScanOptions) *Cursor {
	v, err := s.current(ctx)
	if err != nil {
		return live.FailedCursor(err)
	}
	return v.snapshot.Scan(ctx, opts)
}

// lookUp runs a lookup in the current view. For as long as it fails only because
// that view is too old, it runs it again in a newer one.
func (s *Store) lookUp(ctx context.Context, run func(in *live.Snapshot) error) error {
	v, err := s.current(ctx)
	if err != nil {
		return err
	}
	for {
		failure := run(v.snapshot)
		if failure == nil || !errors.Is(failure, ErrSnapshotExpired) {
			return failure
		}
		if err := s.refreshSince(ctx, time.Since(s.opened)); err != nil {
			return err
		}
		newer := s.view.Load()
		if newer == v {
			return failure
		}
		v = newer
	}
}
