package routed

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/storage"
	"github.com/skipstone/skipstone/segment"
)

// maxPassingFailures is how many reads of pages may fail, each sending its lookup
// to the segments, before their own filters are worth their memory.
const maxPassingFailures = 3

// router is one open routing filter. It is its own candidates.Fallback.
type router struct {
	candidates.Router
	filters  *Filters
	file     manifest.FilterFile
	segments []*manifest.Segment // that were live when it was opened, oldest first
	loadErr  error
	held     storage.Held

	standIn  atomic.Pointer[standIn] // nil until the filter fails
	building parallel.Flight
	warned   atomic.Bool
	failures atomic.Int64 // of reads of pages, for causes that may pass
	reserved atomic.Int64 // of the cache's budget, for the stand-in
}

// standIn answers for the members of a filter that cannot. It has no entry for
// one that nothing answers for.
type standIn struct {
	successors map[int]candidates.Place
	own        map[int]*filter.Filter
	ownBytes   int64
	lost       bool
}

func (r *router) load(ctx context.Context) {
	f := r.filters
	stored, inMemory := f.stored(r.file)
	if r.Fallback = r; !inMemory {
		if r.held.Transient = f.log.File(stored.Name); f.cache != nil {
			stored.File = &r.held
		}
		stored.File = countedFile{stored.File, f}
	}
	switch r.loadErr = r.file.Routing.Err; {
	case r.loadErr != nil:
	case f.cache != nil:
		r.Filter = f.cache.Open(stored)
	default:
		r.Filter, r.loadErr = routing.Load(ctx, stored)
	}
	if r.loadErr != nil && f.cache == nil {
		r.fallBack(ctx, r.loadErr) // now, so that a miss does no I/O later
	}
}

func (r *router) retriable() bool { return MayPass(r.loadErr) }

func (r *router) release() {
	if r.held.Release(); r.Filter != nil {
		r.Filter.Drop()
	}
	if n := r.reserved.Swap(0); n > 0 {
		r.filters.cache.Release(n)
	}
}

// fallBack returns the stand-in, which is nil if ctx ends before it is built.
func (r *router) fallBack(ctx context.Context, cause error) *standIn {
	for r.standIn.Load() == nil && ctx.Err() == nil {
		_ = r.building.Share(ctx, func() error {
			if r.standIn.Load() == nil {
				if s := r.newStandIn(ctx, cause); ctx.Err() == nil {
					r.standIn.Store(s)
				}
			}
			return ctx.Err()
		})
	}
	return r.standIn.Load()
}

func (r *router) newStandIn(ctx context.Context, cause error) *standIn {
	s, left := &standIn{successors: map[int]candidates.Place{}, own: map[int]*filter.Filter{}}, r.segments
	s.lost = errors.Is(cause, fault.ErrExpired) || errors.Is(cause, fs.ErrNotExist)
	if errors.Is(cause, fault.ErrExpired) {
		left = r.findSuccessors(ctx, s)
	} else {
		r.warn(ctx, cause)
	}
	if r.filters.own != nil {
		r.readOwn(ctx, s, left)
	}
	return s
}

func (r *router) warn(ctx context.Context, cause error) {
	if !r.warned.Swap(true) {
		r.filters.log.Logger.WarnContext(ctx, "cannot use a routing filter: lookups stay right, but are slower", "file", r.file.File.Name(), "error", cause)
	}
}

// findSuccessors follows the segments into the newest manifest, which the failed
// read has just fetched, and returns those that no routing filter has there.
func (r *router) findSuccessors(ctx context.Context, s *standIn) (left []*manifest.Segment) {
	m := r.filters.log.Head()
	routers, now := r.filters.Open(ctx, m), make(map[segment.ID]*manifest.Segment, m.Segments.Len())
	for _, seg := range m.Segments.All() {
		now[seg.Summary.ID] = seg
	}
	for _, seg := range r.segments {
		moved := now[seg.Summary.ID]
		if moved == nil || !moved.Routed() || moved.Filter.File == r.file.File || !hasPrefixesOf(moved.Filter.Rule, seg) {
			left = append(left, seg)
			continue
		}
		for member := range seg.Members() {
			s.successors[seg.Filter.Member+member] = routers.Place(moved, member)
		}
	}
	return left
}

// hasPrefixesOf reports whether a filter built under rule can answer the scans
// that the segment's routing filter does.
func hasPrefixesOf(rule filter.PrefixRule, s *manifest.Segment) bool {
	return rule == s.Filter.Rule || !s.Filter.Rule.HasPrefixes()
}

// readOwn reads the segments' own filters, newest first, as far as the budget goes.
func (r *router) readOwn(ctx context.Context, s *standIn, segments []*manifest.Segment) {
	var wanted []*manifest.Segment
	for _, seg := range slices.Backward(segments) {
		if cache := r.filters.cache; cache == nil {
			wanted = append(wanted, seg)
		} else if cache.Reserve(seg.Summary.FilterBytes) {
			wanted = append(wanted, seg)
			r.reserved.Add(seg.Summary.FilterBytes)
		}
	}
	filters := make([]*filter.Filter, len(wanted))
	_ = parallel.Each(ctx, len(wanted), parallel.Requests, func(i int) error {
		own, err := r.filters.own(ctx, wanted[i])
		r.filters.reads.Add(1)
		r.filters.readBytes.Add(uint64(wanted[i].Summary.FilterBytes))
		switch {
		case err != nil && ctx.Err() == nil:
			r.filters.log.Logger.WarnContext(ctx, "filter bypassed: lookups in its key range will read the segment", "segment", wanted[i].Name, "cause", err)
		case err == nil && hasPrefixesOf(own.Rule, wanted[i]):
			filters[i] = own.Filter
		}
		return nil
	})
	for i, own := range filters {
		if own != nil {
			s.own[wanted[i].Filter.Member] = own
			s.ownBytes += int64(own.SizeBytes())
		}
	}
}

// Match implements candidates.Fallback.
func (r *router) Match(ctx context.Context, cause error, hash uint64) func(member int) bool {
	s := r.standIn.Load()
	switch cause = cmp.Or(cause, r.loadErr); {
	case s != nil, cause == nil, ctx.Err() != nil:
	case r.Filter != nil && MayPass(cause) && !errors.Is(cause, fault.ErrExpired) && r.failures.Add(1) < maxPassingFailures:
		r.warn(ctx, cause)
	default:
		s = r.fallBack(ctx, cause)
	}
	if s == nil {
		return func(int) bool { return true }
	}
	tests := map[*candidates.Router]func(int) bool{}
	return func(member int) bool {
		if next, moved := s.successors[member]; moved {
			if tests[next.Router] == nil {
				tests[next.Router] = matchOf(ctx, next.Router, hash)
			}
			return tests[next.Router](int(next.Member))
		}
		own := s.own[member]
		return own == nil || own.MayContainHash(hash)
	}
}

// matchOf returns a test of whether a router's member may hold a hash.
func matchOf(ctx context.Context, r *candidates.Router, hash uint64) func(member int) bool {
	if r.Filter == nil {
		return r.Fallback.Match(ctx, nil, hash)
	}
	matches, known := r.Filter.Peek(hash)
	var err error
	if !known && ctx.Err() == nil && !r.Fallback.Lost() {
		matches, err = r.Filter.Find(ctx, hash)
		known = err == nil
	}
	if !known {
		return r.Fallback.Match(ctx, err, hash)
	}
	matched := map[int]bool{}
	for number, more := matches.Next(); more; number, more = matches.Next() {
		for member, end := r.Filter.Shape().Group(number); member < end; member++ {
			matched[member] = true
		}
	}
	return func(member int) bool { return matched[member] }
}

// Lost implements candidates.Fallback.
func (r *router) Lost() bool {
	s := r.standIn.Load()
	return s != nil && s.lost
}

// Unfiltered implements candidates.Fallback.
func (r *router) Unfiltered() func(member int) bool {
	s := r.standIn.Load()
	if s == nil {
		return nil
	}
	return func(member int) bool {
		_, moved := s.successors[member]
		return !moved && s.own[member] == nil
	}
}
