package store

import (
	"context"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// DropOldest takes the n oldest segments out of the store, or all of them if
// there are fewer. Their files stay until [Store.Clean] removes them.
//
// It counts in the generation that [Store.Segments] shows, so that a caller can
// choose n from that list. If any of those segments has been dropped or merged
// since, it fails with ErrConflict: Refresh, and choose again.
func (s *Store) DropOldest(ctx context.Context, n int) (CommitInfo, error) {
	if n < 0 {
		return CommitInfo{}, fault.Invalid("cannot drop %d segments", n)
	}
	seen := s.view.Load().manifest.Segments()
	oldest := seen[:min(n, len(seen))]
	p, err := s.begin(ctx)
	if err != nil {
		return CommitInfo{}, err
	}
	defer func() { _ = p.discard(ctx) }()
	if len(oldest) == 0 {
		return CommitInfo{Generation: p.Base.Generation}, nil
	}
	return p.commit(ctx, func(base *manifest.Manifest, e *manifest.Edit) error {
		splice, err := base.Replace(oldest, 0, nil)
		e.Splices = []manifest.Splice{splice}
		return err
	})
}

// DropOlderThan takes out of the store the oldest segments, up to the first that
// has a record committed within age. So it never drops a younger record, and
// keeps older ones that a merge has put with younger. The files stay until
// [Store.Clean] removes them. Format 1 has no times, and is an ErrInvalid.
func (s *Store) DropOlderThan(ctx context.Context, age time.Duration) (CommitInfo, error) {
	if age <= 0 {
		return CommitInfo{}, fault.Invalid("the age to drop at must be positive, not %v", age)
	}
	p, err := s.begin(ctx)
	if err != nil {
		return CommitInfo{}, err
	}
	defer func() { _ = p.discard(ctx) }()
	if err := s.checkDated(p.Base); err != nil {
		return CommitInfo{}, err
	}
	cutoff := s.log.Now().Add(-age).UnixMilli()
	expired := func(m *manifest.Manifest) int {
		n := 0
		for n < m.Entries.Len() && m.SegmentAt(n).UnixMilli < cutoff {
			n++
		}
		return n
	}
	if expired(p.Base) == 0 {
		return CommitInfo{Generation: p.Base.Generation}, nil
	}
	return p.commit(ctx, func(base *manifest.Manifest, e *manifest.Edit) error {
		e.Splices = []manifest.Splice{{End: expired(base)}}
		return nil
	})
}

func (s *Store) checkDated(m *manifest.Manifest) error {
	if m.Format == 1 {
		return fault.Invalid("%s is in format 1, which does not record when segments were committed: upgrade it to drop them by age", s.log.Files.Name)
	}
	return nil
}
