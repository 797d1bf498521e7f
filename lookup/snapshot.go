package lookup

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
)

// Snapshot is a set of segments that never changes. It is safe for concurrent
// use and needs no closing. It holds no file open, so it can read a segment
// only for as long as the host keeps that segment's file.
type Snapshot struct {
	reader  *Reader
	sources []*source // by position, oldest first
	ranges  ranges
	// filters is replaced by slicing, with filters that answer the same.
	filters atomic.Pointer[filterSet]
}

func (r *Reader) newSnapshot(sources []*source, filters []segmentFilter) *Snapshot {
	s := &Snapshot{reader: r, sources: sources, ranges: newRanges(sources)}
	s.filters.Store(newFilterSet(filters, !r.options.DisableSlicing))
	return s
}

// overtaken reports whether a failure may be due to a segment that has since
// left the set, so that a newer snapshot is worth a try.
func (s *Snapshot) overtaken(err error) bool {
	return err != nil && (errors.Is(err, ErrIO) || errors.Is(err, ErrDamaged)) &&
		slices.ContainsFunc(s.sources, func(src *source) bool { return src.retired.Load() })
}

func (s *Snapshot) usable(ctx context.Context) error {
	if s.reader.closed.Load() {
		return ErrClosed
	}
	return ctx.Err()
}

// usualCandidates is the room on the stack for one key's candidates.
const usualCandidates = 16

// search is one key's way through a snapshot.
type search struct {
	filters    *filterSet
	cell       int
	candidates []int32 // positions, newest first
}

// verdict is what the exact reads of a search came to.
type verdict struct {
	misses int         // candidates that turned out to lack the key
	state  table.State // in the candidate after those; Absent if there is none
}

func (s *Snapshot) begin(room []int32, key []byte) search {
	filters, cell := s.loadFilters(1), s.ranges.bounds.cell(key)
	return search{filters, cell, filters.appendCandidates(room, &s.ranges, cell, filter.Hash(key))}
}

// MayContain reports whether any segment may hold a value or a tombstone for
// key, by key ranges and filters alone. It does no I/O and counts nothing.
func (s *Snapshot) MayContain(key []byte) bool {
	var room [usualCandidates]int32
	return len(s.begin(room[:0], key).candidates) > 0
}

// Get returns the newest value of key, which the caller owns. A key that is
// absent or deleted is no error. A lookup that the filters rule out takes no
// lock and allocates nothing.
func (s *Snapshot) Get(ctx context.Context, key []byte) (value []byte, found bool, err error) {
	return s.AppendGet(ctx, nil, key)
}

// AppendGet is Get that appends the value to dst. It returns dst unchanged
// unless the key is found.
func (s *Snapshot) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	if err := s.usable(ctx); err != nil {
		return dst, false, err
	}
	var room [usualCandidates]int32
	q := s.begin(room[:0], key)
	if len(q.candidates) == 0 {
		s.reader.stats.addRuledOut(1, len(s.sources), s.ranges.count(q.cell))
		return dst, false, nil
	}
	value, v, err := s.settle(ctx, q, dst, key)
	return value, v.state == table.Present, err
}

// settle reads the candidates newest first, up to the first that has the key.
func (s *Snapshot) settle(ctx context.Context, q search, dst, key []byte) (value []byte, v verdict, err error) {
	value = dst
	for v.state == table.Absent && v.misses < len(q.candidates) {
		next := q.candidates[v.misses:]
		var misses int
		if n := min(len(next), s.reader.options.OverlapReads); n > 1 {
			value, misses, v.state, err = s.readTogether(ctx, next[:n], dst, key)
		} else if value, v.state, err = s.reader.read(ctx, s.sources[next[0]], dst, key); v.state == table.Absent {
			misses = 1
		}
		if err != nil {
			return dst, verdict{}, err
		}
		v.misses += misses
	}
	var t lookupCounts
	t.add(s, q, v)
	s.reader.stats.add(&t)
	return value, v, nil
}

// readTogether reads several candidates at once, and judges them in order: what
// happens in one that is older than the answer does not matter.
func (s *Snapshot) readTogether(ctx context.Context, candidates []int32, dst, key []byte) (value []byte, misses int, state table.State, err error) {
	type outcome struct {
		value []byte
		state table.State
		err   error
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	shared := bytes.Clone(key) // so that the caller's key can stay on its stack
	outcomes := make([]chan outcome, len(candidates))
	for i, at := range candidates {
		done := make(chan outcome, 1)
		outcomes[i] = done
		readers.Go(func() {
			var o outcome
			o.value, o.state, o.err = s.reader.read(ctx, s.sources[at], nil, shared)
			done <- o
		})
	}
	for i, done := range outcomes {
		o := <-done
		if o.state == table.Present {
			return appendValue(dst, o.value), i, o.state, nil
		}
		if o.err != nil || o.state == table.Deleted {
			return dst, i, o.state, o.err
		}
	}
	return dst, len(candidates), table.Absent, nil
}
