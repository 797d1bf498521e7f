package store

import (
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/store/internal/compaction"
	"github.com/skipstone/skipstone/lookup/store/internal/pack"
	"github.com/skipstone/skipstone/segment"
)

// CommitInfo describes a commit that took effect.
type CommitInfo struct {
	_          [0]func()
	Generation uint64 // that the commit made
	Segments   int    // that it added
	Keys       uint64 // in those segments, tombstones included
	SizeBytes  int64  // of those segments
	Replaced   uint64 // writes that lost to another of their batch; see [Batch.CountReplaced]
}

// minHashBytes is the least memory that a commit holds key hashes in.
var minHashBytes int64 = 16 << 20

// pendingCommit is a commit in the making, with the filters that it brings. It
// must end in commit or discard.
type pendingCommit struct {
	*manifest.Pending
	settings manifest.Settings // for its segments
	packs    pack.Writer
	routes   *routed.Writer
	// packOnly puts its filters in a pack even if the store is routed.
	packOnly bool
}

func (s *Store) begin(ctx context.Context) (*pendingCommit, error) {
	p, err := s.log.Begin(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := s.settingsFor(p.Base)
	return &pendingCommit{
		Pending: p, settings: settings, packs: pack.Writer{Pending: p, Fresh: map[segment.ID][]byte{}},
		routes: s.routes.NewWriter(p, max(s.opts.BatchBytes/2, minHashBytes)),
	}, err
}

// filters is for the writers of the segments that p will commit.
func (p *pendingCommit) filters() compaction.Filters {
	if p.settings.Routed && !p.packOnly {
		return compaction.Filters{Envelopes: p.packs.Fresh, Routes: p.routes}
	}
	return compaction.Filters{Envelopes: p.packs.Fresh}
}

func (p *pendingCommit) discard(ctx context.Context) error {
	p.routes.Close()
	return p.Discard(ctx)
}

// settingsFor returns the settings that a commit on top of m would persist.
// Options count until the first commit only, so that they cannot undo a later
// Rebuild.
func (s *Store) settingsFor(m *manifest.Manifest) (manifest.Settings, error) {
	if given := s.opts.Segment.Filter.Salt; given != 0 && given != m.Settings.Salt() {
		return manifest.Settings{}, fault.Invalid("%s was created with another salt than the %#x given", s.log.Storage.Name, given)
	}
	if s.optionsPersisted.Load() {
		return m.Settings, nil
	}
	return m.Settings.With(s.opts.Segment), nil
}

// checkSettings refuses new settings that no segment could be written with.
// Options that suited the settings found at Open may not suit later ones.
func checkSettings(settings manifest.Settings, base *manifest.Manifest) error {
	if settings.Equal(base.Settings) {
		return nil
	}
	return settings.OptionsFor(1).Validate()
}

// commit has plan fill in an edit of the newest manifest, places the filters
// that the edit brings, and shows the result to lookups. It calls plan again each
// time another writer comes first, and ends p.
func (s *Store) commit(ctx context.Context, p *pendingCommit, plan func(base *manifest.Manifest, e *manifest.Edit) error) (CommitInfo, error) {
	defer p.routes.Close()
	shown := s.view.Load()
	var edit manifest.Edit
	committed, err := p.Commit(ctx, func(base *manifest.Manifest) (manifest.Edit, error) {
		settings, err := s.settingsFor(base)
		if edit = (manifest.Edit{Settings: &settings}); err == nil {
			err = plan(base, &edit)
		}
		if err == nil {
			err = checkSettings(settings, base)
		}
		if err == nil {
			err = s.placeFilters(ctx, p, base, &edit)
		}
		return edit, err
	})
	if err != nil {
		return CommitInfo{}, err
	}
	s.optionsPersisted.Store(true)
	s.publishCommit(ctx, shown, committed, p.packs.Fresh)
	added := edit.Inserted()
	keys, sizeBytes := manifest.Totals(added)
	return CommitInfo{Generation: committed.Generation, Segments: len(added), Keys: keys, SizeBytes: sizeBytes}, nil
}
