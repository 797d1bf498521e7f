package live

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/lookup/internal/immutable"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
)

// Snapshot is segments, oldest first, that never change. It is safe for concurrent use.
type Snapshot struct {
	engine *Engine
	// A segment has the same position in both. MoveColumns replaces the set with
	// one that answers the same.
	set    atomic.Pointer[candidates.Set]
	tables immutable.List[*tablecache.Table]
}

func (e *Engine) newSnapshot(tables immutable.List[*tablecache.Table], set *candidates.Set) *Snapshot {
	s := &Snapshot{engine: e, tables: tables}
	s.set.Store(set)
	return s
}

// Outdated reports whether any of the snapshot's segments has left the engine's current set.
func (s *Snapshot) Outdated() bool {
	for _, t := range s.tables.All() {
		if t.Retired() {
			return true
		}
	}
	return false
}

// checkUsable returns why no lookup may begin, if so.
func (s *Snapshot) checkUsable(ctx context.Context) error {
	if s.engine.closed.Load() {
		return fault.ErrClosed
	}
	return ctx.Err()
}

func (s *Snapshot) table(position int32) *tablecache.Table { return s.tables.At(int(position)) }

func (s *Snapshot) name(position int32) string { return s.table(position).Ref().Name }

func (s *Snapshot) appendTables(dst []*tablecache.Table, positions []int32) []*tablecache.Table {
	for _, position := range positions {
		dst = append(dst, s.table(position))
	}
	return dst
}

// A key's candidates are taken a few at first, and then ever more at a time.
const (
	firstCandidates = 8
	candidateGrowth = 4
	mostCandidates  = 1024
)

// moreRoom returns the room for a key's next candidates, given the last.
func moreRoom(last []int32) []int32 {
	if cap(last) >= mostCandidates {
		return last
	}
	return make([]int32, 0, candidateGrowth*cap(last))
}

// MayContain reports whether any segment may hold a value or a tombstone for
// key, by key ranges and the filters in memory. It does no I/O and counts nothing.
func (s *Snapshot) MayContain(key []byte) bool {
	var room [1]int32
	cursor := s.set.Load().Find(key, filter.Hash(key))
	return len(cursor.Next(context.Background(), candidates.MemoryOnly, room[:0])) > 0
}

// Candidates yields the position and name of each segment that may hold a value or a
// tombstone for key, newest first. It does no I/O and counts nothing.
func (s *Snapshot) Candidates(key []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var first [firstCandidates]int32
		room := first[:0]
		cursor := s.set.Load().Find(key, filter.Hash(key))
		for {
			for _, position := range cursor.Next(context.Background(), candidates.MemoryOnly, room) {
				if !yield(int(position), s.name(position)) {
					return
				}
			}
			if cursor.Done() {
				return
			}
			room = moreRoom(room)
		}
	}
}

// ScanCandidates yields the position and name of each segment that may hold a key of a
// scan, newest first. It does no I/O and counts nothing.
func (s *Snapshot) ScanCandidates(opts ScanOptions) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var all []int32
		scan := s.set.Load().Scan(context.Background(), candidates.MemoryOnly, opts.span())
		for !scan.Done() {
			positions, _ := scan.Next()
			all = append(all, positions...)
		}
		slices.Sort(all)
		for _, position := range slices.Backward(all) {
			if !yield(int(position), s.name(position)) {
				return
			}
		}
	}
}
