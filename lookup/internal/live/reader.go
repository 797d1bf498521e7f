// Package live is the segments that lookups now search: a candidate set and its
// tables, replaced together by edits while lookups go on.
//
// The Reader and the Snapshot of package lookup are this package's types under
// other methods. So a store converts a pointer to edit what lookup reads, and
// none of that is public.
package live

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/tally"
	"github.com/skipstone/skipstone/lookup/internal/immutable"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
)

// Shared is what all the snapshots of a Reader have in common.
type Shared struct {
	// These are as in lookup.Options, with the defaults filled in.
	Concurrency, OverlapReads      int
	DisableFilters, DisableSlicing bool
	Logger                         *slog.Logger
	// OnDemand says that routing filters read their pages as lookups need them.
	OnDemand bool

	Tables *tablecache.Cache
	// These are as in lookup.Stats. They are striped, because one cache line
	// that every lookup wrote would cost as much as the rest of a miss.
	Lookups, Found, RangeSkips, FilterSkips          tally.Counter
	Positives, FalsePositives, Bypassed, PrefixSkips tally.Counter
}

// Reader is safe for concurrent use.
type Reader struct {
	shared  *Shared
	current atomic.Pointer[Snapshot]
	closed  atomic.Bool
	editing sync.Mutex // orders changes to the current snapshot; no lookup takes it
	slicer  slicer
}

// New returns a Reader with no segments.
func New(shared *Shared) *Reader {
	r := &Reader{shared: shared}
	r.slicer.ctx, r.slicer.cancel = context.WithCancel(context.Background())
	r.current.Store(r.newSnapshot(immutable.List[Segment]{}, new(candidates.Set)))
	return r
}

// Shared returns what New was given.
func (r *Reader) Shared() *Shared { return r.shared }

// Snapshot returns the current segments.
func (r *Reader) Snapshot() *Snapshot { return r.current.Load() }

// Close stops the slicer and closes the tables. Closing again does nothing.
func (r *Reader) Close() error {
	r.editing.Lock()
	wasClosed := r.closed.Swap(true)
	r.editing.Unlock()
	if wasClosed {
		return nil
	}
	r.slicer.stop()
	return r.shared.Tables.Close()
}

// Segment is a member of a Snapshot.
type Segment struct {
	*tablecache.Table
	// Digest is that of the envelope that its filter came from, if it has one.
	Digest uint64
}

// Snapshot is segments, oldest first, that never change.
type Snapshot struct {
	reader *Reader
	// set is replaced by slicing, with one that answers the same.
	set      atomic.Pointer[candidates.Set]
	arranged atomic.Bool // slicing has nothing left to do
	segments immutable.List[Segment]
}

func (r *Reader) newSnapshot(segments immutable.List[Segment], set *candidates.Set) *Snapshot {
	s := &Snapshot{reader: r, segments: segments}
	s.set.Store(set)
	s.arranged.Store(r.shared.DisableSlicing || r.shared.DisableFilters || !set.Sliceable())
	return s
}

// Shared returns that of its Reader.
func (s *Snapshot) Shared() *Shared { return s.reader.shared }

// Segments are at the same positions as the members of Set.
func (s *Snapshot) Segments() immutable.List[Segment] { return s.segments }

// Set returns the set to use for so many lookups, and starts slicing its
// filters once that will pay.
func (s *Snapshot) Set(lookups int) *candidates.Set {
	if !s.arranged.Load() {
		s.noteUnsliced(int64(lookups))
	}
	return s.set.Load()
}

// Usable returns why no lookup may begin, if so.
func (s *Snapshot) Usable(ctx context.Context) error {
	if s.reader.closed.Load() {
		return fault.ErrClosed
	}
	return ctx.Err()
}
