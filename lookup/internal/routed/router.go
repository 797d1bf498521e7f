package routed

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
)

// A router answers from its filter until that fails, and then from a stand-in, for
// one of four reasons. Only an outage ends by itself.
//
//	          +--three reads fail in a row--> outage --a read succeeds--> sound
//	          |                                 |
//	sound ----+---------------------------------+--> mergedAway, missing or unusable
//
// A router that is left unusable by a cause that may pass is replaced at the next Open.
type reason int

const (
	outage     reason = iota // its pages cannot be read for now
	mergedAway               // its file has left the store and been removed, which is no fault
	missing                  // its file is gone, though the manifest lists it
	unusable                 // it is damaged or too new, or could not be loaded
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
	manifest *manifest.Manifest // that it was opened for
	loadErr  error
	held     stored.Held // the file, if its pages are read on demand

	standIn        atomic.Pointer[standIn] // nil while the filter is sound
	building       parallel.Flight
	failures       atomic.Int64 // since the last read that succeeded
	warnedOfOutage atomic.Bool
	closed         atomic.Bool
}

func (r *router) load(ctx context.Context) {
	r.Fallback = r
	r.Filter, r.loadErr = r.openFilter(ctx)
	if r.loadErr != nil && r.filters.cache == nil {
		r.fallBack(ctx, r.loadErr) // now, so that a miss does no I/O later
	}
}

func (r *router) openFilter(ctx context.Context) (*routing.Filter, error) {
	if r.file.ShapeErr != nil {
		return nil, r.file.ShapeErr
	}
	f := r.filters
	source := listed(f.log, r.file)
	kept := f.copyOf(r.file.File)
	switch {
	case kept.loaded != nil:
		return kept.loaded, nil
	case kept.file != nil:
		source.File = kept.file
	case f.cache != nil:
		r.held.PerRead = f.log.File(source.Name)
		source.File = watchedFile{countedFile{&r.held, f}, r}
	default:
		source.File = countedFile{source.File, f}
	}
	if f.cache != nil {
		return f.cache.Open(source), nil
	}
	return routing.Load(ctx, source)
}

// countedFile counts its reads in the Stats.
type countedFile struct {
	wire.File
	filters *Filters
}

func (f countedFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	f.filters.countRead(int64(len(p)))
	return f.File.ReadAt(ctx, p, offset)
}

// watchedFile notices when an outage has passed.
type watchedFile struct {
	wire.File
	router *router
}

func (f watchedFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	err := f.File.ReadAt(ctx, p, offset)
	if err == nil {
		f.router.failures.Store(0)
		f.router.endOutage()
	}
	return err
}

// endOutage drops a stand-in that was only for an outage.
func (r *router) endOutage() {
	s := r.standIn.Load()
	if s == nil || s.reason != outage {
		return
	}
	if r.standIn.CompareAndSwap(s, nil) {
		r.unreserve(s)
	}
}

// reasonFor classifies a failure of the filter.
func (r *router) reasonFor(cause error) reason {
	switch {
	case errors.Is(cause, fault.ErrExpired):
		return mergedAway
	case errors.Is(cause, fs.ErrNotExist):
		return missing
	case r.Filter != nil && stored.IsTransient(cause):
		return outage
	}
	return unusable
}

// retriable reports whether a new router for the same file might do better.
func (r *router) retriable() bool {
	s := r.standIn.Load()
	return stored.IsTransient(r.loadErr) || s != nil && s.lacksOwnFilters
}

// close gives back the router's descriptor and its share of the cache. It still answers.
func (r *router) close() {
	r.closed.Store(true)
	r.held.Release()
	if r.Filter != nil {
		r.Filter.Drop()
	}
	r.unreserve(r.standIn.Load())
}

// fallBack returns the stand-in, which is nil if ctx ends before it is built.
func (r *router) fallBack(ctx context.Context, cause error) *standIn {
	for r.standIn.Load() == nil && ctx.Err() == nil {
		_ = r.building.Share(ctx, func() error { return r.buildStandIn(ctx, cause) })
	}
	return r.standIn.Load()
}

func (r *router) buildStandIn(ctx context.Context, cause error) error {
	if r.standIn.Load() != nil {
		return nil
	}
	s := r.newStandIn(ctx, cause)
	if err := ctx.Err(); err != nil {
		r.unreserve(s)
		return err
	}
	r.standIn.Store(s)
	r.warn(ctx, cause)
	if r.closed.Load() { // nothing would do it later
		r.unreserve(s)
	}
	return nil
}

func (r *router) warn(ctx context.Context, cause error) {
	switch r.reasonFor(cause) {
	case mergedAway:
		return
	case outage:
		if r.warnedOfOutage.Swap(true) {
			return
		}
	}
	r.filters.log.Logger.WarnContext(ctx, "cannot use a routing filter: lookups stay right, but are slower",
		"file", r.file.File.Name(), "error", cause)
}

// afterFailure returns the stand-in for a lookup whose read has failed, or nil if
// there is to be none yet.
func (r *router) afterFailure(ctx context.Context, cause error) *standIn {
	if r.reasonFor(cause) != outage {
		r.endOutage()
		return r.fallBack(ctx, cause)
	}
	if r.failures.Add(1) >= maxTransientFailures {
		return r.fallBack(ctx, cause)
	}
	r.warn(ctx, cause)
	return r.standIn.Load()
}

// Match implements candidates.Fallback.
func (r *router) Match(ctx context.Context, access candidates.Access, cause error, hash uint64) func(member int) bool {
	s := r.standIn.Load()
	cause = cmp.Or(cause, r.loadErr)
	if cause != nil && access == candidates.MayRead && ctx.Err() == nil {
		s = r.afterFailure(ctx, cause)
	}
	if s == nil {
		return func(int) bool { return true }
	}
	return s.match(ctx, access, hash)
}

// Lost implements candidates.Fallback.
func (r *router) Lost() bool {
	s := r.standIn.Load()
	return s != nil && (s.reason == mergedAway || s.reason == missing)
}

// Unfiltered implements candidates.Fallback.
func (r *router) Unfiltered() func(member int) bool {
	s := r.standIn.Load()
	if s == nil {
		return nil
	}
	return s.unfiltered
}
