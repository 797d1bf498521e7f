package store

import (
	"context"
	"errors"
	"time"

	"github.com/skipstone/skipstone/lookup"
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

// AppendGet is Get that appends the value to dst.
func (s *Store) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	v, err := s.current(ctx)
	for err == nil {
		if value, found, err = v.snapshot.AppendGet(ctx, dst, key); err == nil {
			return value, found, nil
		}
		v, err = s.retryAfter(ctx, v, err)
	}
	return dst, false, err
}

// MultiGet is Get for many keys, all in one generation. It reads each block
// once, and different segments concurrently.
func (s *Store) MultiGet(ctx context.Context, keys [][]byte) (results []lookup.Result, err error) {
	v, err := s.current(ctx)
	for err == nil {
		if results, err = v.snapshot.MultiGet(ctx, keys); err == nil {
			return results, nil
		}
		v, err = s.retryAfter(ctx, v, err)
	}
	return nil, err
}

// Explain is Get that also says what happened at each segment.
func (s *Store) Explain(ctx context.Context, key []byte) (explanation lookup.Explanation, err error) {
	v, err := s.current(ctx)
	for err == nil {
		if explanation, err = v.snapshot.Explain(ctx, key); err == nil {
			return explanation, nil
		}
		v, err = s.retryAfter(ctx, v, err)
	}
	return lookup.Explanation{}, err
}

// Scan returns a cursor over the live keys of the current generation, in order.
func (s *Store) Scan(ctx context.Context, opts lookup.ScanOptions) *Cursor {
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return &Cursor{err: err}
	}
	return snapshot.Scan(ctx, opts)
}

// retryAfter returns a newer view if a lookup failed only because its own was
// too old, and otherwise the error for the caller.
func (s *Store) retryAfter(ctx context.Context, failed *view, err error) (*view, error) {
	if !errors.Is(err, ErrSnapshotExpired) {
		return nil, err
	}
	if err := s.refreshSince(ctx, time.Since(s.opened)); err != nil {
		return nil, err
	}
	if v := s.view.Load(); v != failed {
		return v, nil
	}
	return nil, err
}
