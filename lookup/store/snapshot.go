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

// Segments describes the generation's segments, oldest first, without their filters.
func (s *Snapshot) Segments() []lookup.Segment { return listSegments(s.view.manifest) }

// MayContain reports whether any segment's key range and filter admit key. It
// reads nothing. False means that the key is absent.
func (s *Snapshot) MayContain(key []byte) bool { return s.view.snapshot.MayContain(key) }

// Get returns the generation's value of key, which the caller owns. A key that is
// absent or deleted is found == false.
func (s *Snapshot) Get(ctx context.Context, key []byte) (value []byte, found bool, err error) {
	return s.AppendGet(ctx, nil, key)
}

// AppendGet appends the generation's value of key to dst. It returns dst unchanged
// unless the key is found.
func (s *Snapshot) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	return s.view.snapshot.AppendGet(ctx, dst, key)
}

// MultiGet returns the generation's value of each key, in order. It reads each block
// once, and different segments concurrently.
func (s *Snapshot) MultiGet(ctx context.Context, keys [][]byte) ([]lookup.Result, error) {
	return s.view.snapshot.MultiGet(ctx, keys)
}

// Explain looks a key up in the generation, and says what happened at each segment.
func (s *Snapshot) Explain(ctx context.Context, key []byte) (lookup.Explanation, error) {
	return s.view.snapshot.Explain(ctx, key)
}

// Scan returns a cursor over the generation's live keys, in order. It reads under ctx.
func (s *Snapshot) Scan(ctx context.Context, opts lookup.ScanOptions) *Cursor {
	return s.view.snapshot.Scan(ctx, opts)
}

// Cursor steps through live keys in order. See [lookup.Cursor] for its methods and limits.
type Cursor = lookup.Cursor
