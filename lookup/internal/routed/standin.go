package routed

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/segment"
)

// standIn answers for the members of a filter that cannot. It has no entry for
// one that nothing answers for.
type standIn struct {
	successors map[int]candidates.Route
	own        map[int]*filter.Filter
	ownBytes   int64
	reserved   atomic.Int64 // of the cache's budget

	cause      error
	lost       bool // the filter's file is gone
	temporary  bool // until a page can be read again
	incomplete bool // it lacks an own filter, for a cause that may pass
}

func (r *router) newStandIn(ctx context.Context, cause error) *standIn {
	expired, left := errors.Is(cause, fault.ErrExpired), r.entries
	s := &standIn{
		successors: map[int]candidates.Route{}, own: map[int]*filter.Filter{},
		cause: cause, lost: expired || errors.Is(cause, fs.ErrNotExist), temporary: r.isTransient(cause),
	}
	if expired {
		left = r.findSuccessors(ctx, s)
	}
	r.readOwn(ctx, s, left)
	return s
}

// unreserve gives a stand-in's share of the budget back to the cache, once.
func (r *router) unreserve(s *standIn) {
	if s != nil && r.filters.cache != nil {
		r.filters.cache.Release(s.reserved.Swap(0))
	}
}

// findSuccessors follows the segments into the newest manifest, which the failed
// read has just fetched, and returns those that no routing filter has there.
func (r *router) findSuccessors(ctx context.Context, s *standIn) (left []manifest.Entry) {
	m := r.filters.log.Head()
	routers, now := r.filters.Open(ctx, m), make(map[segment.ID]manifest.Entry, m.Entries.Len())
	for _, seg := range m.Entries.All() {
		now[seg.ID()] = seg
	}
	for _, seg := range r.entries {
		moved := now[seg.ID()]
		// After a restore, an older filter is back that may have r for its own successor.
		if moved == nil || !moved.Route().Exists() || routers[moved.Route().File].sequence <= r.sequence || !hasPrefixesOf(moved.Route().Rule, seg) {
			left = append(left, seg)
			continue
		}
		for member := range seg.Members() {
			s.successors[seg.Route().Member+member] = routers.Place(moved, member)
		}
	}
	return left
}

// hasPrefixesOf reports whether a filter built under rule can answer the scans
// that the segment's routing filter does.
func hasPrefixesOf(rule filter.PrefixRule, s manifest.Entry) bool {
	return rule == s.Route().Rule || !s.Route().Rule.HasPrefixes()
}

// readOwn reads the segments' own filters, newest first, as far as the budget goes.
func (r *router) readOwn(ctx context.Context, s *standIn, entries []manifest.Entry) {
	f := r.filters
	var wanted []*manifest.Segment
	for _, entry := range slices.Backward(entries) {
		seg, hasOwnFilter := entry.(*manifest.Segment)
		if hasOwnFilter && (f.cache == nil || f.cache.Reserve(seg.Summary.FilterBytes)) {
			wanted = append(wanted, seg)
		}
	}
	filters, errs := make([]*filter.Filter, len(wanted)), make([]error, len(wanted))
	_ = parallel.Each(ctx, len(wanted), parallel.Requests, func(i int) error {
		own, err := ReadOwnFilter(ctx, f.log, wanted[i])
		f.countRead(wanted[i].Summary.FilterBytes)
		switch errs[i] = err; {
		case errors.Is(err, fault.ErrExpired):
			errs[i] = nil // a lookup that needs it will move on to a newer generation
		case err != nil && ctx.Err() == nil:
			f.log.Logger.WarnContext(ctx, "filter bypassed: lookups in its key range will read the segment", "segment", wanted[i].Name, "cause", err)
		case err == nil && hasPrefixesOf(own.Rule, wanted[i]):
			filters[i] = own.Filter
		}
		return nil
	})
	s.incomplete = slices.ContainsFunc(errs, stored.IsTransient)
	for i, seg := range wanted {
		if own := filters[i]; own != nil {
			s.own[seg.Route().Member] = own
			s.ownBytes += int64(own.SizeBytes())
			s.reserved.Add(seg.Summary.FilterBytes)
		} else if f.cache != nil {
			f.cache.Release(seg.Summary.FilterBytes)
		}
	}
}
