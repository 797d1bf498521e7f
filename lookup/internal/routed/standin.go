package routed

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/internal/live"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/segment"
)

// standIn answers for the members of a filter that cannot. A member that is in
// neither of its maps may hold any key.
type standIn struct {
	reason     reason
	successors map[int]candidates.Route // to the filter that a member was merged into
	own        map[int]*filter.Filter   // from inside a member's segment

	ownBytes        int64
	reservedBytes   atomic.Int64 // of the cache's budget
	lacksOwnFilters bool         // for a cause that may pass
}

func (r *router) newStandIn(ctx context.Context, cause error) *standIn {
	s := &standIn{reason: r.reasonFor(cause), successors: map[int]candidates.Route{}, own: map[int]*filter.Filter{}}
	left := r.manifest.RoutedTo(r.file)
	if s.reason == mergedAway {
		left = r.findSuccessors(ctx, s, left)
	}
	r.readOwnFilters(ctx, s, left)
	return s
}

// match returns a test of whether a member may hold a hash.
func (s *standIn) match(ctx context.Context, access candidates.Access, hash uint64) func(member int) bool {
	tests := map[*candidates.Router]func(int) bool{}
	return func(member int) bool {
		next, moved := s.successors[member]
		if !moved {
			own := s.own[member]
			return own == nil || own.MayContainHash(hash)
		}
		if tests[next.Router] == nil {
			tests[next.Router] = next.Router.Match(ctx, access, hash)
		}
		return tests[next.Router](int(next.Member))
	}
}

func (s *standIn) unfiltered(member int) bool {
	_, moved := s.successors[member]
	return !moved && s.own[member] == nil
}

// unreserve gives a stand-in's share of the budget back to the cache, once.
func (r *router) unreserve(s *standIn) {
	if s != nil && r.filters.cache != nil {
		r.filters.cache.Release(s.reservedBytes.Swap(0))
	}
}

// findSuccessors follows the entries into the newest manifest, which the failed
// read has just fetched, and returns those that no routing filter has there.
func (r *router) findSuccessors(ctx context.Context, s *standIn, entries []manifest.Entry) (left []manifest.Entry) {
	m := r.filters.log.Head()
	routers := r.filters.Open(ctx, m)
	newest := make(map[segment.ID]manifest.Entry, m.Entries.Len())
	for _, entry := range m.Entries.All() {
		newest[entry.ID()] = entry
	}
	for _, entry := range entries {
		moved := newest[entry.ID()]
		if !r.canFollow(entry, moved, routers) {
			left = append(left, entry)
			continue
		}
		// A host's file may have given up its later parts since.
		for member := range min(entry.Members(), moved.Members()) {
			s.successors[entry.Route().Member+member] = routers.Route(moved, member)
		}
	}
	return left
}

// canFollow reports whether the filter of moved, which is entry in a later generation
// or nil, can answer for entry.
func (r *router) canFollow(entry, moved manifest.Entry, routers Routers) bool {
	if moved == nil || !moved.Route().Exists() {
		return false
	}
	// After a restore, an older filter is back that may have r for its own successor.
	isLater := routers[moved.Route().File].sequence > r.sequence
	return isLater && hasPrefixesOf(moved.Route().Rule, entry)
}

// hasPrefixesOf reports whether a filter built under rule can answer the scans
// that an entry's routing filter does.
func hasPrefixesOf(rule filter.PrefixRule, entry manifest.Entry) bool {
	return rule == entry.Route().Rule || !entry.Route().Rule.HasPrefixes()
}

// readOwnFilters reads the filters inside some segments, newest first, as far as the
// cache's budget goes.
func (r *router) readOwnFilters(ctx context.Context, s *standIn, entries []manifest.Entry) {
	cache := r.filters.cache
	var wanted []*manifest.Segment
	for _, entry := range slices.Backward(entries) {
		seg, isSegment := entry.(*manifest.Segment)
		if !isSegment {
			continue
		}
		if cache == nil || cache.Reserve(seg.Summary.FilterBytes) {
			wanted = append(wanted, seg)
		}
	}

	filters := make([]*filter.Filter, len(wanted))
	errs := make([]error, len(wanted))
	_ = parallel.Each(ctx, len(wanted), parallel.Requests, func(i int) error {
		filters[i], errs[i] = r.readOwnFilter(ctx, wanted[i])
		return nil
	})
	s.lacksOwnFilters = slices.ContainsFunc(errs, stored.IsTransient)

	for i, seg := range wanted {
		if filters[i] != nil {
			s.own[seg.Route().Member] = filters[i]
			s.ownBytes += int64(filters[i].SizeBytes())
			s.reservedBytes.Add(seg.Summary.FilterBytes)
		} else if cache != nil {
			cache.Release(seg.Summary.FilterBytes)
		}
	}
}

// readOwnFilter returns nil, with no error, for a segment whose filter is of no use.
func (r *router) readOwnFilter(ctx context.Context, seg *manifest.Segment) (*filter.Filter, error) {
	own, err := ReadOwnFilter(ctx, r.filters.log, seg)
	r.filters.countRead(seg.Summary.FilterBytes)
	if errors.Is(err, fault.ErrExpired) {
		return nil, nil // a lookup that needs the segment will move on to a newer generation
	}
	if err != nil && ctx.Err() == nil {
		live.WarnBypassed(r.filters.log.Logger, seg.Name, err)
	}
	if err != nil || !hasPrefixesOf(own.Rule, seg) {
		return nil, err
	}
	return own.Filter, nil
}
