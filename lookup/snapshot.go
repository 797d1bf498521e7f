package lookup

import (
	"context"
	"iter"
	"slices"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/live"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
)

// Snapshot is a set of segments that never changes. It is safe for concurrent
// use and needs no closing. It pins no file, so it can count on reading a
// segment only for as long as the host keeps that segment's file.
type Snapshot live.Snapshot

func (s *Snapshot) live() *live.Snapshot { return (*live.Snapshot)(s) }

func (s *Snapshot) table(position int32) *tablecache.Table {
	return s.live().Segments().At(int(position)).Table
}

func (s *Snapshot) appendTables(dst []*tablecache.Table, positions []int32) []*tablecache.Table {
	for _, position := range positions {
		dst = append(dst, s.table(position))
	}
	return dst
}

// A key's candidates are taken a few at first, and then ever more at a time.
const (
	firstCandidates = 8
	mostCandidates  = 1024
)

func moreRoom(full []int32) []int32 {
	if cap(full) >= mostCandidates {
		return full
	}
	return make([]int32, 0, 4*cap(full))
}

// MayContain reports whether any segment may hold a value or a tombstone for
// key, by key ranges and filters alone. It does no I/O and counts nothing.
func (s *Snapshot) MayContain(key []byte) bool {
	var room [1]int32
	cursor := s.live().Set(1).Find(key, filter.Hash(key))
	return len(cursor.Next(candidates.NoIO, room[:0])) > 0
}

// Candidates yields the segments that may hold a value or a tombstone for key,
// newest first, each by its position in the list given to Update and its name.
// It is for a host that reads them itself, and may stop at any point. It does no
// I/O and counts nothing.
func (s *Snapshot) Candidates(key []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var first [firstCandidates]int32
		cursor := s.live().Set(1).Find(key, filter.Hash(key))
		for found := cursor.Next(candidates.NoIO, first[:0]); s.yieldEach(found, yield) && !cursor.Done(); {
			found = cursor.Next(candidates.NoIO, moreRoom(found))
		}
	}
}

// ScanCandidates is Candidates for the keys of a scan, such as those of a prefix.
func (s *Snapshot) ScanCandidates(opts ScanOptions) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var all []int32
		for scan := s.live().Set(1).Scan(candidates.NoIO, opts.span()); !scan.Done(); {
			found, _ := scan.Next()
			all = append(all, found...)
		}
		slices.Sort(all)
		slices.Reverse(all)
		s.yieldEach(all, yield)
	}
}

func (s *Snapshot) yieldEach(positions []int32, yield func(int, string) bool) bool {
	return !slices.ContainsFunc(positions, func(at int32) bool { return !yield(int(at), s.table(at).Ref().Name) })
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
	var q search
	value, err = s.get(ctx, &q, dst, key)
	return value, q.state == table.Present && err == nil, err
}

// search is what the exact reads of one lookup have come to.
type search struct {
	set   *candidates.Set
	state table.State // in the last segment read
	last  int32       // that segment's position, unless the state is Absent

	reads, falsePositives, bypassed int

	explained bool
	trail     []int32 // the positions read, if it is explained
}

// note takes the first misses of some positions as lacking the key, and the
// next as having it unless state is Absent.
func (q *search) note(positions []int32, misses int, state table.State) {
	if q.state = state; state != table.Absent {
		q.last, positions = positions[misses], positions[:misses+1]
	}
	for i, at := range positions {
		if q.set.Unfiltered(at) {
			q.bypassed++
		} else if i < misses {
			q.falsePositives++
		}
	}
	if q.reads += len(positions); q.explained {
		q.trail = append(q.trail, positions...)
	}
}

// get reads the candidates newest first, up to the first that has the key.
func (s *Snapshot) get(ctx context.Context, q *search, dst, key []byte) (value []byte, err error) {
	if err := s.live().Usable(ctx); err != nil {
		return dst, err
	}
	var first [firstCandidates]int32
	q.set = s.live().Set(1)
	cursor := q.set.Find(key, filter.Hash(key))
	found := cursor.Next(ctx, first[:0])
	if len(found) == 0 {
		countRuledOut(s.live().Shared(), 1, q.set.Len(), cursor.Covering())
		return dst, nil
	}
	for {
		if value, err = s.read(ctx, q, found, dst, key); err != nil {
			return dst, err
		}
		if q.state != table.Absent || cursor.Done() {
			break
		}
		found = cursor.Next(ctx, moreRoom(found))
	}
	var counts lookupCounts
	counts.add(q, key)
	counts.flush(s.live().Shared())
	return value, nil
}

func (s *Snapshot) read(ctx context.Context, q *search, positions []int32, dst, key []byte) (value []byte, err error) {
	for value = dst; len(positions) > 0 && q.state == table.Absent && err == nil; {
		n := min(len(positions), s.live().Shared().OverlapReads)
		var misses int
		var state table.State
		if n > 1 {
			value, misses, state, err = tablecache.GetFirst(ctx, s.appendTables(nil, positions[:n]), dst, key)
		} else if value, state, err = s.table(positions[0]).Get(ctx, dst, key); state == table.Absent {
			misses = 1
		}
		q.note(positions[:n], misses, state)
		positions = positions[n:]
	}
	return value, err
}
