package store

import (
	"context"
	"fmt"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// UpgradeOptions configure [Store.Upgrade].
type UpgradeOptions struct {
	_ [0]func()

	// Progress, if set, is told how many of the segments' bytes have been read.
	Progress func(done, total int64)
}

// Upgrade moves a store from format 1 to format 2, in one commit and without
// rewriting a segment. Unless the store has filter settings of its own, it reads
// every key and makes the store routed. Each segment's age counts from now.
//
// Readers and writers may run meanwhile. From the commit on, a release that knows
// only format 1 refuses the store as newer, so replace those first. A store that is
// in format 2 already is left as it is. If a segment is damaged, nothing changes.
func (s *Store) Upgrade(ctx context.Context, opts UpgradeOptions) (CommitInfo, error) {
	p, err := s.begin(ctx)
	if err != nil {
		return CommitInfo{}, err
	}
	defer func() { _ = p.discard(ctx) }()
	switch {
	case p.Base.Generation == 0:
		return CommitInfo{}, fmt.Errorf("%s: %w", s.log.Storage.Name, ErrNoStore)
	case p.Base.Format == manifest.NewestFormat:
		return CommitInfo{Generation: p.Base.Generation}, nil
	case !p.Base.Settings.HasFilterOptions():
		s.unroutable.Clear()
		if err := s.gatherKeys(ctx, p, p.Base.AllSegments(), opts.Progress); err != nil {
			return CommitInfo{}, fmt.Errorf("a routing filter needs every key, so the store was not upgraded: %w", err)
		}
	}
	return s.commit(ctx, p, func(base *manifest.Manifest, e *manifest.Edit) error {
		if e.Upgrade = base.Format == 1; e.Upgrade {
			e.Settings.Routed = !base.Settings.HasFilterOptions()
		}
		return nil
	})
}
