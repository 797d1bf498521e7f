package routed

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
)

// maxTransientFailures is how many reads of pages may fail in a row, each sending its
// lookup to the segments, before their own filters are worth their memory.
const maxTransientFailures = 3

// router is one open routing filter. It is its own candidates.Fallback.
type router struct {
	candidates.Router
	filters  *Filters
	sequence uint64 // higher for one that was opened later
	file     manifest.Filter
	entries  []manifest.Entry // that were live when it was opened, oldest first
	loadErr  error
	held     stored.Held

	standIn  atomic.Pointer[standIn] // nil unless the filter has failed
	building parallel.Flight
	failures atomic.Int64 // since the last read that succeeded
	warned   atomic.Bool  // of a failure that may pass
	released atomic.Bool
}

func (r *router) load(ctx context.Context) {
	f := r.filters
	stored, inMemory := f.stored(r.file)
	if r.Fallback = r; !inMemory {
		if r.held.PerRead = f.log.File(stored.Name); f.cache != nil {
			stored.File = &r.held
		}
		stored.File = watchedFile{stored.File, r}
	}
	switch r.loadErr = r.file.ShapeErr; {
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

// watchedFile counts reads, and notices when failures have passed.
type watchedFile struct {
	wire.File
	router *router
}

func (f watchedFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	r := f.router
	r.filters.countRead(int64(len(p)))
	err := f.File.ReadAt(ctx, p, offset)
	if err == nil {
		r.failures.Store(0)
		r.dropTemporary()
	}
	return err
}

func (r *router) dropTemporary() {
	if s := r.standIn.Load(); s != nil && s.temporary && r.standIn.CompareAndSwap(s, nil) {
		r.unreserve(s)
	}
}

func (r *router) retriable() bool {
	s := r.standIn.Load()
	return stored.IsTransient(r.loadErr) || s != nil && s.incomplete
}

// failed is false for a filter that has only been merged away.
func (r *router) failed() bool {
	s := r.standIn.Load()
	return s != nil && !errors.Is(s.cause, fault.ErrExpired)
}

func (r *router) release() {
	r.released.Store(true)
	if r.held.Release(); r.Filter != nil {
		r.Filter.Drop()
	}
	r.unreserve(r.standIn.Load())
}

// isTransient reports whether the next read of a page may well succeed.
func (r *router) isTransient(cause error) bool {
	return r.Filter != nil && stored.IsTransient(cause) && !errors.Is(cause, fault.ErrExpired)
}

// fallBack returns the stand-in, which is nil if ctx ends before it is built.
func (r *router) fallBack(ctx context.Context, cause error) *standIn {
	for r.standIn.Load() == nil && ctx.Err() == nil {
		_ = r.building.Share(ctx, func() error {
			if r.standIn.Load() != nil {
				return nil
			}
			s := r.newStandIn(ctx, cause)
			err := ctx.Err()
			if err == nil {
				r.standIn.Store(s)
				r.warn(ctx, cause)
			}
			if err != nil || r.released.Load() { // nothing would do it later
				r.unreserve(s)
			}
			return err
		})
	}
	return r.standIn.Load()
}

func (r *router) warn(ctx context.Context, cause error) {
	if !errors.Is(cause, fault.ErrExpired) && (!r.isTransient(cause) || !r.warned.Swap(true)) {
		r.filters.log.Logger.WarnContext(ctx, "cannot use a routing filter: lookups stay right, but are slower", "file", r.file.File.Name(), "error", cause)
	}
}

// Match implements candidates.Fallback.
func (r *router) Match(ctx context.Context, access candidates.Access, cause error, hash uint64) func(member int) bool {
	s := r.standIn.Load()
	switch cause = cmp.Or(cause, r.loadErr); {
	case cause == nil, access == candidates.MemoryOnly, ctx.Err() != nil:
	case !r.isTransient(cause):
		r.dropTemporary()
		s = r.fallBack(ctx, cause)
	case r.failures.Add(1) >= maxTransientFailures:
		s = r.fallBack(ctx, cause)
	default:
		r.warn(ctx, cause)
	}
	if s == nil {
		return func(int) bool { return true }
	}
	tests := map[*candidates.Router]func(int) bool{}
	return func(member int) bool {
		if next, moved := s.successors[member]; moved {
			if tests[next.Router] == nil {
				tests[next.Router] = next.Router.Match(ctx, access, hash)
			}
			return tests[next.Router](int(next.Member))
		}
		own := s.own[member]
		return own == nil || own.MayContainHash(hash)
	}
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
