package store

import (
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
)

// CommitInfo describes a commit that took effect. For a batch that shared its segment
// with others, Keys are its own, and SizeBytes is its share.
type CommitInfo struct {
	Generation uint64 // that the commit made
	Segments   int    // that it added
	Keys       uint64 // in those segments, tombstones included
	SizeBytes  int64  // of those segments
	Replaced   uint64 // writes that lost to another of their batch; see [Batch.CountReplaced]
}

// minHashBytes is the least memory that a commit holds key hashes in.
var minHashBytes int64 = 16 << 20

// pendingCommit is a commit in the making, with the keys for its routing filter. It
// must end in commit or discard, and discard may follow commit.
type pendingCommit struct {
	*manifest.Pending
	store    *Store
	settings manifest.Settings // for its segments
	routes   *routed.Writer
	gathered bool // it has read the keys of the store's unrouted segments

	fileTimes  manifest.FileTimes // of the segments that it replaces
	freesSpace bool               // it drops segments, and has to succeed on a full disk
}

// editPlan fills in an edit of base. It is called more than once, and does no I/O.
type editPlan func(base *manifest.Manifest, e *manifest.Edit) error

func (s *Store) begin(ctx context.Context) (*pendingCommit, error) {
	p, err := s.log.Begin(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := s.settingsFor(p.Base)
	if err != nil {
		return nil, err
	}
	routes := s.routes.NewWriter(p, max(s.opts.BatchBytes/2, minHashBytes))
	return &pendingCommit{Pending: p, store: s, settings: settings, routes: routes}, nil
}

// release lets other commits have what p has claimed.
func (p *pendingCommit) release() {
	p.routes.Close()
	p.store.unrouted.release(p)
}

func (p *pendingCommit) discard(ctx context.Context) error {
	p.release()
	return p.Discard(ctx)
}

// settingsFor returns the settings that a commit on top of m would persist. Options
// count until the first commit only, so that they cannot undo another writer's later
// ones. Those that suited the settings found at Open may not suit later settings.
func (s *Store) settingsFor(m *manifest.Manifest) (manifest.Settings, error) {
	if given := s.opts.Segment.Filter.Salt; given != 0 && given != m.Settings.Salt() {
		return manifest.Settings{}, fault.Invalid("%s was created with another salt than the %#x given", s.log.Files.Name, given)
	}
	if s.optionsPersisted.Load() {
		return m.Settings, nil
	}
	settings := m.Settings.With(s.opts.Segment)
	if settings.Equal(m.Settings) {
		return settings, nil // which a reader need not understand
	}
	return settings, settings.Segment.Validate()
}

// commit applies a plan to the newest manifest, routes the segments that it brings
// and any that are unrouted, and shows the result to lookups.
func (p *pendingCommit) commit(ctx context.Context, plan editPlan) (CommitInfo, error) {
	s := p.store
	defer p.release()
	editOf := func(base *manifest.Manifest) (manifest.Edit, error) {
		settings, err := s.settingsFor(base)
		if err != nil {
			return manifest.Edit{}, err
		}
		e := manifest.Edit{Settings: &settings, FileTimes: p.fileTimes}
		err = plan(base, &e)
		return e, err
	}

	shown := s.view.Load()
	var edit manifest.Edit
	committed, err := p.Commit(ctx, manifest.Change{
		FreesSpace: p.freesSpace,
		Prepare: func(ctx context.Context, base *manifest.Manifest) error {
			e, err := editOf(base)
			if err != nil {
				return err
			}
			return p.writeRoutingFilter(ctx, base, &e)
		},
		Edit: func(base *manifest.Manifest) (manifest.Edit, error) {
			var err error
			if edit, err = editOf(base); err != nil {
				return edit, err
			}
			err = p.routes.Place(base, &edit)
			return edit, err
		},
	})
	if err != nil {
		return CommitInfo{}, err
	}
	s.optionsPersisted.Store(true)
	s.publishCommit(ctx, shown, committed)

	info := CommitInfo{Generation: committed.Generation}
	for _, entry := range edit.Inserted() {
		summary := &entry.(*manifest.Segment).Summary
		info.Segments++
		info.Keys += summary.Keys
		info.SizeBytes += summary.SizeBytes
	}
	return info, nil
}

// changeNothing is the plan of a commit that only migrates the store and routes it.
func changeNothing(*manifest.Manifest, *manifest.Edit) error { return nil }
