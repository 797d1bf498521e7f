package store

import (
	"context"

	"github.com/skipstone/skipstone/lookup"
)

// Snapshot reads one generation, whatever is committed later. It is safe for
// concurrent use and needs no closing.
//
// A snapshot pins nothing in the storage, because readers write nothing. Once
// Clean has removed a segment that a read needs, that read may fail with
// ErrSnapshotExpired.
type Snapshot struct {
	view *view
}

// Snapshot returns the generation that a Get would now answer from.
func (s *Store) Snapshot(ctx context.Context) (*Snapshot, error) {
	v, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	return &Snapshot{view: v}, nil
}

// Generation returns the number of commits that the snapshot reflects.
func (s *Snapshot) Generation() uint64 { return s.view.manifest.Generation }

// Segments is as [Store.Segments].
func (s *Snapshot) Segments() []lookup.Segment { return listSegments(s.view.manifest) }

// MayContain reports whether any segment's key range and filter admit key. It
// reads nothing. False means that the key is absent.
func (s *Snapshot) MayContain(key []byte) bool { return s.view.snapshot.MayContain(key) }

// Get is as [Store.Get].
func (s *Snapshot) Get(ctx context.Context, key []byte) (value []byte, found bool, err error) {
	return s.view.snapshot.Get(ctx, key)
}

// AppendGet is as [Store.AppendGet].
func (s *Snapshot) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	return s.view.snapshot.AppendGet(ctx, dst, key)
}

// MultiGet is as [Store.MultiGet].
func (s *Snapshot) MultiGet(ctx context.Context, keys [][]byte) ([]lookup.Result, error) {
	return s.view.snapshot.MultiGet(ctx, keys)
}

// Explain is as [Store.Explain].
func (s *Snapshot) Explain(ctx context.Context, key []byte) (lookup.Explanation, error) {
	return s.view.snapshot.Explain(ctx, key)
}

// Scan is as [Store.Scan].
func (s *Snapshot) Scan(ctx context.Context, opts lookup.ScanOptions) *Cursor {
	return &Cursor{inner: s.view.snapshot.Scan(ctx, opts)}
}

// Cursor steps through live keys in order, under the context given to Scan.
// It serves one goroutine at a time and needs no closing.
type Cursor struct {
	inner *lookup.Cursor // nil after the end
	err   error
}

// Next moves to the next key. After it returns false, check Err.
func (c *Cursor) Next() bool {
	if c.inner == nil {
		return false
	}
	if c.inner.Next() {
		return true
	}
	c.inner, c.err = nil, c.inner.Err()
	return false
}

// Key returns the current key, which is valid until the next call of Next.
func (c *Cursor) Key() []byte {
	if c.inner == nil {
		return nil
	}
	return c.inner.Key()
}

// Value returns the current value, which is valid until the next call of Next.
func (c *Cursor) Value() []byte {
	if c.inner == nil {
		return nil
	}
	return c.inner.Value()
}

// Err returns the error that ended the scan early, if one did.
func (c *Cursor) Err() error { return c.err }
