package store

import (
	"context"
	"fmt"
	"time"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// Refresh moves the Store to the newest generation. With nothing new it makes
// one request; otherwise it also fetches the filters that it lacks. If it
// fails, the Store stays at the generation it had.
func (s *Store) Refresh(ctx context.Context) error {
	if err := s.publishing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.publishing.Release(1)
	return s.check(ctx, true)
}

func (s *Store) checksFreshness() bool { return s.opts.Strict || s.opts.MaxStaleness > 0 }

// current returns a view that is as fresh as the options demand.
func (s *Store) current(ctx context.Context) (*view, error) {
	if s.log.Closed() {
		return nil, manifest.ErrClosed
	}
	if s.checksFreshness() {
		since := time.Since(s.opened)
		if !s.opts.Strict {
			since -= s.opts.MaxStaleness
		}
		if err := s.refreshSince(ctx, since); err != nil {
			return nil, err
		}
	}
	return s.view.Load(), nil
}

// refreshSince makes sure that the view reflects a check of the manifest that
// began after since. One that began earlier may have missed a commit, however
// late it ended.
func (s *Store) refreshSince(ctx context.Context, since time.Duration) error {
	if s.checked.Load() > int64(since) {
		return nil
	}
	if err := s.publishing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.publishing.Release(1)
	if s.checked.Load() > int64(since) {
		return nil
	}
	return s.check(ctx, false)
}

// check publishes the newest manifest if it is new. If the caller asked for it, it
// also tries again the filters that failed, and follows a store that was replaced.
func (s *Store) check(ctx context.Context, asked bool) error {
	began := time.Since(s.opened)
	v := s.view.Load()
	m, err := s.log.Latest(ctx)
	if err != nil {
		return err
	}
	if !m.MayDescendFrom(v.manifest) {
		if !asked { // or keys that it has found would be absent, in silence
			return fmt.Errorf("%w: %s was replaced by another store, or restored: call Refresh to read that", ErrConflict, s.log.Files.Name)
		}
		s.log.Logger.WarnContext(ctx, "the store was replaced by another, or restored", "store", s.log.Files.Name)
	}
	if !m.Same(v.manifest) || asked && v.retriable() {
		if err := s.publishUnlessCancelled(ctx, m); err != nil {
			return err
		}
	}
	s.checked.Store(int64(began))
	return nil
}
