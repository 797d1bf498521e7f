package store

import (
	"context"
	"errors"
	"math"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/internal/live"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/segment"
)

// view is one generation, ready for lookups.
type view struct {
	manifest *manifest.Manifest
	snapshot *live.Snapshot
	routers  routed.Routers
	// unread has the unrouted segments whose own filters are worth another read.
	unread map[segment.ID]bool
}

// retriable reports whether a filter is out of use for a cause that may pass.
func (v *view) retriable() bool { return len(v.unread) > 0 || v.routers.Retriable() }

// viewChange is the next view, with its filters open, and what lookups need to move to it.
type viewChange struct {
	next       *view
	start, end int // the old view's segments that it replaces
	entries    []live.Entry
	routes     []candidates.Route
}

// publishCommit shows a commit to lookups, unless a later generation has taken
// the place of shown meanwhile. The commit is durable, so nothing may stop this: a
// filter that cannot be read in time is bypassed.
func (s *Store) publishCommit(ctx context.Context, shown *view, m *manifest.Manifest) {
	_ = s.publishing.Acquire(context.WithoutCancel(ctx), 1)
	defer s.publishing.Release(1)
	v := s.view.Load()
	if v != shown && v.manifest.Generation >= m.Generation {
		return
	}
	if s.checksFreshness() && !m.MayDescendFrom(v.manifest) { // only Refresh accepts a store that was replaced
		s.checked.Store(math.MinInt64)
		return
	}
	ctx, cancel := manifest.Detach(ctx)
	defer cancel()
	if err := s.install(s.prepareView(ctx, m)); err != nil && !s.log.Closed() {
		s.log.Logger.WarnContext(ctx, "cannot show a commit to lookups", "generation", m.Generation, "error", err)
	}
}

// publishUnlessCancelled makes m the view, or changes nothing if ctx ends before
// its filters have been read.
func (s *Store) publishUnlessCancelled(ctx context.Context, m *manifest.Manifest) error {
	change := s.prepareView(ctx, m)
	if ctx.Err() != nil && change.next.retriable() {
		return ctx.Err()
	}
	return s.install(change)
}

// prepareView opens the filters that m has and the present view lacks. One that is
// unusable is no error: lookups do without it.
func (s *Store) prepareView(ctx context.Context, m *manifest.Manifest) viewChange {
	old := s.view.Load()
	next := &view{manifest: m}
	if !s.opts.DisableFilters {
		next.routers = s.routes.Open(ctx, m)
	}
	splice := m.Since(old.manifest)
	if len(old.unread) > 0 || next.routers.Replaces(old.routers) {
		splice = manifest.Splice{End: old.manifest.Entries.Len(), Insert: m.Entries.Slice(0, m.Entries.Len())}
	}
	change := viewChange{
		next: next, start: splice.Start, end: splice.End,
		entries: make([]live.Entry, len(splice.Insert)),
		routes:  make([]candidates.Route, len(splice.Insert)),
	}
	for i := range change.entries {
		seg := splice.Insert[i].(*manifest.Segment)
		change.entries[i] = live.Entry{Name: seg.Name, Summary: &seg.Summary}
	}
	if !s.opts.DisableFilters {
		s.giveFilters(ctx, old, &change)
	}
	return change
}

// giveFilters gives a filter to each of the change's segments that the old view does
// not hold with the right one.
func (s *Store) giveFilters(ctx context.Context, old *view, change *viewChange) {
	oldRoutes := make(map[segment.ID]manifest.Route, change.end-change.start)
	for _, entry := range old.manifest.Entries.From(change.start) {
		oldRoutes[entry.ID()] = entry.Route()
	}
	routedFilters := map[filter.PrefixRule]*candidates.Filter{}
	var unrouted []int
	for at, entry := range change.next.manifest.Entries.From(change.start) {
		i := at - change.start
		route := entry.Route()
		oldRoute, held := oldRoutes[entry.ID()]
		if !route.Exists() {
			if !held || oldRoute.Exists() || old.unread[entry.ID()] {
				unrouted = append(unrouted, i)
			}
			continue
		}
		change.routes[i] = change.next.routers.Route(entry, 0)
		if oldRoute.Exists() && oldRoute.Rule == route.Rule {
			continue
		}
		if routedFilters[route.Rule] == nil {
			routedFilters[route.Rule] = new(candidates.RoutedFilter(route.Rule))
		}
		change.entries[i].Filter = routedFilters[route.Rule]
	}
	s.readOwnFilters(ctx, change, unrouted)
}

// readOwnFilters gives some of the change's segments the filter blocks inside them.
func (s *Store) readOwnFilters(ctx context.Context, change *viewChange, which []int) {
	segmentOf := func(i int) *manifest.Segment { return change.next.manifest.SegmentAt(change.start + i) }
	errs := make([]error, len(which))
	_ = parallel.Each(context.Background(), len(which), parallel.Requests, func(n int) error {
		own, err := routed.ReadOwnFilter(ctx, s.log, segmentOf(which[n]))
		if err == nil {
			change.entries[which[n]].Filter = new(candidates.OwnFilter(own.Filter, own.Rule))
		}
		errs[n] = err
		return nil
	})

	change.next.unread = map[segment.ID]bool{}
	for n, err := range errs {
		if err == nil {
			continue
		}
		seg, entry := segmentOf(which[n]), &change.entries[which[n]]
		if stored.IsTransient(err) {
			change.next.unread[seg.ID()] = true
		}
		entry.Filter = new(candidates.Filter)
		if !errors.Is(err, ErrSnapshotExpired) && !errors.Is(err, context.Canceled) {
			live.WarnBypassed(s.log.Logger, seg.Name, err)
		}
	}
}

// install moves lookups to the next view, in one step.
func (s *Store) install(change viewChange) error {
	snapshot, err := s.engine.Apply(live.Edit{Start: change.start, End: change.end, Insert: change.entries, Routes: change.routes})
	if err != nil {
		return err
	}
	change.next.snapshot = snapshot
	s.view.Store(change.next)
	s.routes.Keep(change.next.manifest)
	return nil
}
