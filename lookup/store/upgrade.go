package store

import (
	"context"
	"fmt"
)

// UpgradeOptions configure [Store.Upgrade].
type UpgradeOptions struct {
	// Progress, if set, is told how many of the segments' bytes have been read.
	Progress func(done, total int64)
}

// Upgrade moves a store to [CurrentFormat] and routes its unrouted segments, in one
// commit and without rewriting a segment. Any other commit does the same on its way;
// Upgrade lets the caller choose the moment, and watch. The segments of a store in
// format 1 have no times, so their ages count from now.
//
// Readers and writers may run meanwhile. From the commit on, earlier releases refuse
// the store as newer, so replace those first. With nothing to do it commits nothing.
// If a segment is damaged, nothing changes.
func (s *Store) Upgrade(ctx context.Context, opts UpgradeOptions) (CommitInfo, error) {
	p, err := s.beginOnExisting(ctx)
	if err != nil {
		return CommitInfo{}, err
	}
	defer func() { _ = p.discard(ctx) }()
	unrouted := p.Base.Unrouted()
	if p.Base.Format == CurrentFormat && len(unrouted) == 0 {
		return CommitInfo{Generation: p.Base.Generation}, nil
	}
	s.unrouted.claim(p, unrouted) // so that this Store's other commits need not read them too
	if err := p.gatherKeys(ctx, unrouted, opts.Progress); err != nil {
		return CommitInfo{}, fmt.Errorf("a routing filter needs every key, so the store was not upgraded: %w", err)
	}
	return p.commit(ctx, changeNothing)
}

// beginOnExisting begins a commit that must not create the store.
func (s *Store) beginOnExisting(ctx context.Context) (*pendingCommit, error) {
	p, err := s.begin(ctx)
	if err != nil {
		return nil, err
	}
	if p.Base.Generation == 0 {
		p.release()
		return nil, fmt.Errorf("%s: %w", s.log.Files.Name, ErrNoStore)
	}
	return p, nil
}
