package store

import (
	"context"
	"math"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/internal/live"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
	"github.com/skipstone/skipstone/lookup/store/internal/pack"
	"github.com/skipstone/skipstone/segment"
)

// view is one generation, ready for lookups.
type view struct {
	manifest *manifest.Manifest
	snapshot *lookup.Snapshot
	routers  routed.Routers
	// lacking has the segments whose packed filters could not be had as the manifest
	// describes them. Each has the place that is not worth another read, or the
	// zero FilterRef if the cause may pass.
	lacking map[segment.ID]manifest.FilterRef
}

// publishCommit shows a commit to lookups, unless a later generation has taken
// the place of shown meanwhile. The commit is durable, so nothing may stop this: a
// filter that cannot be read in time is bypassed.
func (s *Store) publishCommit(ctx context.Context, shown *view, m *manifest.Manifest, fresh map[segment.ID][]byte) {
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
	if err := s.publish(ctx, m, fresh, func() error { return nil }); err != nil && !s.log.Closed() {
		s.log.Logger.WarnContext(ctx, "cannot show a commit to lookups", "generation", m.Generation, "error", err)
	}
}

// publish makes m the view, in one edit, or changes nothing. The filters that
// the view lacks come from fresh, or else from packs; giveUp is asked between
// batches of those.
func (s *Store) publish(ctx context.Context, m *manifest.Manifest, fresh map[segment.ID][]byte, giveUp func() error) error {
	old := s.view.Load()
	next := &view{manifest: m, lacking: map[segment.ID]manifest.FilterRef{}}
	if !s.opts.DisableFilters {
		if next.routers = s.routes.Open(ctx, m); next.routers.Retriable() && giveUp() != nil {
			return giveUp()
		}
	}
	held, change := (*live.Snapshot)(old.snapshot).Segments(), m.Since(old.manifest)
	if len(old.lacking) > 0 || next.routers.Replaces(old.routers) {
		change = manifest.Splice{End: held.Len(), Insert: m.AllSegments()}
	}
	digests := make(map[segment.ID]uint64, change.End-change.Start)
	wasRouted := make(map[segment.ID]bool, change.End-change.Start)
	for at, h := range held.From(change.Start) {
		if digests[h.Ref().ID] = h.Digest; old.manifest.Segments.At(at).Routed() {
			wasRouted[h.Ref().ID] = true
		}
	}

	entries, places := make([]live.Entry, len(change.Insert)), make([]candidates.Place, len(change.Insert))
	var given []pack.Filter
	var missing []*manifest.Segment
	var missingAt []int
	for i, seg := range change.Insert {
		entries[i] = live.Entry{Name: seg.Name, Summary: &seg.Summary}
		if !seg.Routed() && wasRouted[seg.Summary.ID] {
			// Its old filter cannot stand in for a new one that fails: it loses its place.
			entries[i].Filter = new(live.Filter)
			delete(digests, seg.Summary.ID)
		}
		switch id := seg.Summary.ID; {
		case s.opts.DisableFilters:
		case seg.Routed():
			if places[i] = next.routers.Place(seg, 0); digests[id] != live.RoutedDigest(seg.Filter.Rule) {
				entries[i].Filter = live.RoutedFilter(seg.Filter.Rule)
			}
		case digests[id] == seg.Filter.Digest:
		case old.lacking[id] == seg.Filter:
			next.lacking[id] = seg.Filter
		case fresh[id] != nil:
			given = append(given, pack.Filter{Segment: seg, Index: i, Envelope: fresh[id]})
		default:
			missing, missingAt = append(missing, seg), append(missingAt, i)
		}
	}
	s.openFilters(given, entries, digests, next)
	err := pack.Read(ctx, s.log.Storage, s.log.Logger, m, missing, func(batch []pack.Filter) error {
		err := giveUp()
		if err == nil {
			for i := range batch {
				batch[i].Index = missingAt[batch[i].Index]
			}
			s.openFilters(batch, entries, digests, next)
		}
		return err
	})
	if err != nil {
		return err
	}

	snapshot, err := (*live.Reader)(s.reader).Apply(func(*live.Snapshot) live.Edit {
		e := live.Trim(change.Start, change.End, entries, func(position int, e live.Entry) bool {
			return e.Filter == nil && held.At(position).Ref() == tablecache.RefOf(e.Name, e.Summary)
		})
		e.Places = places
		return e
	})
	if err == nil {
		next.snapshot = (*lookup.Snapshot)(snapshot)
		s.view.Store(next)
		s.routes.Keep(m)
	}
	return err
}

// openFilters gives entries their filters, on every core: that is most of the
// time that a large store takes to open. An entry whose filter is unusable keeps
// the one that it holds, if any, which is as complete as a newer one.
func (s *Store) openFilters(batch []pack.Filter, entries []live.Entry, held map[segment.ID]uint64, next *view) {
	digests, errs := make([]uint64, len(batch)), make([]error, len(batch))
	_ = parallel.OnCores(context.Background(), len(batch), func(i int) error {
		f := &batch[i]
		var opened table.Filter
		if opened, errs[i] = f.Open(); errs[i] != nil {
			return nil
		}
		if digests[i] = f.Segment.Filter.Digest; f.PackErr != nil {
			digests[i] = table.Digest(f.Envelope)
		}
		entries[f.Index].Filter = live.NewFilter(opened, digests[i])
		return nil
	})
	for i, f := range batch {
		id := f.Segment.Summary.ID
		if errs[i] != nil && held[id] == 0 {
			entries[f.Index].Filter = (*live.Reader)(s.reader).Shared().Bypass(f.Segment.Name, errs[i])
		}
		switch {
		case digests[i] == f.Segment.Filter.Digest:
		case routed.MayPass(f.PackErr) || routed.MayPass(errs[i]):
			next.lacking[id] = manifest.FilterRef{}
		default:
			next.lacking[id] = f.Segment.Filter
		}
	}
}
