package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

// view is one generation, ready for lookups.
type view struct {
	manifest *manifest
	snapshot *lookup.Snapshot

	lacksFilters bool // that another try might fetch
}

// heldFilter says what the lookup.Reader was given for one of its segments.
type heldFilter struct {
	ref    filterRef
	source filterSource
}

type filterSource uint8

const (
	sourceUnread   filterSource = iota // nothing, for a reason that may pass
	sourceCurrent                      // the filter that ref names
	sourceFallback                     // the segment's own, or nothing for good
)

// satisfies reports whether reading ref would gain nothing. A filter that
// merely moved to another pack is not read again.
func (h heldFilter) satisfies(ref filterRef) bool {
	return h.source == sourceCurrent && h.ref.digest == ref.digest || h.source == sourceFallback && h.ref == ref
}

// Refresh moves the Store to the newest generation. With nothing new it makes
// one request; otherwise it also fetches the filters that it lacks. If it
// fails, the Store stays at the generation it had.
func (s *Store) Refresh(ctx context.Context) error {
	if err := s.publishing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.publishing.Release(1)
	return s.check(ctx, s.view.Load().lacksFilters)
}

// current returns a view that is as fresh as the options demand.
func (s *Store) current(ctx context.Context) (*view, error) {
	if s.closed.Load() {
		return nil, errStoreClosed
	}
	if s.opts.Strict || s.opts.MaxStaleness > 0 {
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

// check publishes the newest manifest if it is new, or if again is set.
func (s *Store) check(ctx context.Context, again bool) error {
	began := time.Since(s.opened)
	m, err := s.latest(ctx)
	if err != nil {
		return err
	}
	if again || m.version != s.view.Load().manifest.version {
		if err := s.publish(ctx, m, nil, ctx.Err); err != nil {
			return err
		}
	}
	s.checked.Store(int64(began))
	return nil
}

// publishCommit shows a commit to lookups, unless a refresh has overtaken it
// since shown was the view. The commit is durable, so nothing may stop this: a
// filter that cannot be read in time is bypassed.
func (s *Store) publishCommit(ctx context.Context, shown *view, m *manifest, fresh map[segment.ID][]byte) {
	_ = s.publishing.Acquire(context.WithoutCancel(ctx), 1)
	defer s.publishing.Release(1)
	if v := s.view.Load(); v != shown && v.manifest.generation >= m.generation {
		return
	}
	ctx, cancel := aftermath(ctx)
	defer cancel()
	if err := s.publish(ctx, m, fresh, func() error { return nil }); err != nil && !s.closed.Load() {
		s.logger.WarnContext(ctx, "cannot show a commit to lookups", "generation", m.generation, "error", err)
	}
}

// publish makes m the view. Filters come from fresh, from the reader's own
// memory, or else from packs; giveUp is asked between waves of those.
func (s *Store) publish(ctx context.Context, m *manifest, fresh map[segment.ID][]byte, giveUp func() error) error {
	var missing []segmentEntry
	arrived := map[segment.ID]arrival{}
	for i := range m.segments {
		e := &m.segments[i]
		if envelope, ok := fresh[e.summary.ID]; ok || s.opts.DisableFilters {
			arrived[e.summary.ID] = arrival{envelope, sourceCurrent}
		} else if !s.held[e.summary.ID].satisfies(e.filter) {
			missing = append(missing, *e)
		}
	}

	var err error
	if len(missing) == 0 {
		err = s.update(m, arrived)
	} else {
		err = readFilters(ctx, s.storage, m.packs, missing, func(wave []packedFilter) error {
			s.receive(ctx, wave, arrived)
			if err := giveUp(); err != nil {
				return err
			}
			return s.update(m, arrived)
		})
	}
	if err != nil {
		return err
	}
	unread := func(e segmentEntry) bool { return s.held[e.summary.ID].source == sourceUnread }
	s.view.Store(&view{m, s.reader.Snapshot(), slices.ContainsFunc(missing, unread)})
	return nil
}

type arrival struct {
	envelope []byte
	source   filterSource
}

// receive adds a wave to arrived, with fallbacks for what the packs lack.
func (s *Store) receive(ctx context.Context, wave []packedFilter, arrived map[segment.ID]arrival) {
	for _, f := range wave {
		source := sourceCurrent
		if errors.Is(f.err, ErrDamaged) || errors.Is(f.err, ErrNewerVersion) {
			source = sourceFallback
		} else if f.err != nil {
			source = sourceUnread
		}
		arrived[f.entry.summary.ID] = arrival{source: source}
	}
	s.fallBack(ctx, wave, func(error) bool { return true })
	for _, f := range wave {
		a := arrival{f.envelope, arrived[f.entry.summary.ID].source}
		if f.err != nil && !errors.Is(f.err, ErrDamaged) {
			a.source = sourceUnread
		}
		arrived[f.entry.summary.ID] = a
	}
}

// update gives the reader those of m's segments whose filters have arrived or
// are held already, and empties arrived. Lookups see none of these partial
// sets, because they go through the view.
func (s *Store) update(m *manifest, arrived map[segment.ID]arrival) error {
	segments := make([]lookup.Segment, 0, len(m.segments))
	for i := range m.segments {
		e := &m.segments[i]
		a, ok := arrived[e.summary.ID]
		if !ok {
			_, ok = s.held[e.summary.ID]
		}
		if ok {
			segments = append(segments, lookup.Segment{Name: e.name, Summary: e.summary})
			segments[len(segments)-1].Summary.Filter = a.envelope
		}
	}
	if err := s.reader.Update(segments); err != nil {
		return err
	}

	for i := range m.segments {
		e := &m.segments[i]
		if a, ok := arrived[e.summary.ID]; ok {
			s.held[e.summary.ID] = heldFilter{e.filter, a.source}
		}
	}
	clear(arrived)
	if len(s.held) > len(segments) {
		held := make(map[segment.ID]heldFilter, len(segments))
		for i := range segments {
			id := segments[i].Summary.ID
			held[id] = s.held[id]
		}
		s.held = held
	}
	return nil
}
