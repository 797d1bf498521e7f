package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/store/internal/pack"
)

const scanReadAheadBytes = 1 << 20

// placeFilters completes an edit with the filters of its segments. A routed store
// has packs only where routing failed, and a later commit tries those again.
func (s *Store) placeFilters(ctx context.Context, p *pendingCommit, base *manifest.Manifest, e *manifest.Edit) error {
	if !e.Settings.Routed || p.packOnly {
		return p.packs.Place(ctx, base, e)
	}
	inserted := e.Inserted()
	err := s.gatherKeys(ctx, p, slices.Concat(unrouted(base, e), inserted), nil)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		s.log.Logger.WarnContext(ctx, "leaving a segment with a filter of its own, for a later commit to route", "error", err)
	}
	if p.routes.Err() != nil || slices.ContainsFunc(inserted, func(seg *manifest.Segment) bool { return !p.routes.Has(seg.Summary.ID) }) {
		return p.packs.Place(ctx, base, e)
	}
	return p.routes.Place(ctx, base, e)
}

// unrouted returns the segments that an edit leaves with their filters in packs.
func unrouted(m *manifest.Manifest, e *manifest.Edit) (segments []*manifest.Segment) {
	count := 0
	for _, f := range m.Filters {
		if f.Routing == nil {
			count += f.Live
		}
	}
	for _, seg := range m.Survivors(e, count, func(seg *manifest.Segment) bool { return !seg.Routed() }) {
		segments = append(segments, seg)
	}
	return segments
}

// gatherKeys reads the keys of those segments that p's routing filter lacks. It goes on
// past one that it cannot read, and does not try a damaged one again.
func (s *Store) gatherKeys(ctx context.Context, p *pendingCommit, segments []*manifest.Segment, report func(done, total int64)) error {
	segments = slices.DeleteFunc(segments, func(seg *manifest.Segment) bool {
		_, damaged := s.unroutable.Load(seg.Summary.ID)
		return damaged || p.routes.Has(seg.Summary.ID)
	})
	_, total := manifest.Totals(segments)
	progress, errs := parallel.NewProgress(report, total), make([]error, len(segments))
	err := parallel.OnCores(ctx, len(segments), func(i int) error {
		if err := p.routes.Err(); err != nil {
			return err // or, with no room for a temporary file, each commit would read them all
		}
		switch errs[i] = s.gatherSegment(ctx, p, segments[i]); {
		case errors.Is(errs[i], ErrSnapshotExpired): // so it needs no filter
			errs[i] = nil
		case errs[i] != nil && !routed.MayPass(errs[i]):
			s.unroutable.Store(segments[i].Summary.ID, true)
		}
		progress.Add(segments[i].Summary.SizeBytes)
		return nil
	})
	return cmp.Or(err, cmp.Or(errs...), p.routes.Err())
}

// gatherSegment keeps the prefix rule that the segment was written with, if that can be read.
func (s *Store) gatherSegment(ctx context.Context, p *pendingCommit, seg *manifest.Segment) error {
	rule := filter.PrefixRule(p.settings.Segment.PrefixRule)
	if own, err := pack.OpenOwn(ctx, s.log.Storage, seg); err == nil {
		rule = own.Rule
	}
	keys := p.routes.NewSource(rule)
	err := eachRecord(ctx, s.log, seg, func(key, _ []byte, _ bool) error {
		keys.Add(key)
		return nil
	})
	if err == nil {
		keys.Finish(seg.Summary.ID)
	}
	return err
}

// eachRecord returns nil only if it has visited every record that the manifest promises.
func eachRecord(ctx context.Context, log *manifest.Log, seg *manifest.Segment, visit func(key, value []byte, deleted bool) error) error {
	cursor, err := table.OpenCursor(ctx, log.File(seg.Name), seg.Ref())
	if err != nil {
		return err
	}
	cursor.SetReadAhead(scanReadAheadBytes)
	var records uint64
	for ; cursor.Next(); records++ {
		if err := visit(cursor.Key(), cursor.Value(), cursor.Deleted()); err != nil {
			return err
		}
	}
	if cursor.Err() == nil && records != seg.Summary.Keys {
		return fault.Damaged(seg.Name, fault.NoOffset, "it has %d records, and the manifest says %d", records, seg.Summary.Keys)
	}
	return cursor.Err()
}
