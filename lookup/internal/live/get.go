package live

import (
	"context"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
)

// AppendGet appends the newest value of key to dst. It returns dst unchanged unless
// the key is found. A lookup that the filters rule out takes no lock and allocates nothing.
func (s *Snapshot) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	q := search{set: s.set.Load()}
	value, err = s.get(ctx, &q, dst, key)
	if err != nil {
		return dst, false, err
	}
	return value, q.state == table.Present, nil
}

// search is what the exact reads of one lookup have come to.
type search struct {
	set      *candidates.Set
	state    table.State // in the last segment read
	decisive int32       // that segment's position, or 0 while the state is Absent

	reads, falsePositives, bypassed int

	keepsTrail bool
	trail      []int32 // the positions read
}

// note records a read of some candidates. So many misses among the first lacked the
// key. Unless state is Absent, the next one had it.
func (q *search) note(positions []int32, misses int, state table.State) {
	q.state = state
	if state != table.Absent {
		q.decisive = positions[misses]
		positions = positions[:misses+1]
	}

	q.reads += len(positions)
	for i, position := range positions {
		if q.set.Unfiltered(position) {
			q.bypassed++
		} else if i < misses {
			q.falsePositives++
		}
	}
	if q.keepsTrail {
		q.trail = append(q.trail, positions...)
	}
}

// get reads the candidates newest first, up to the first that has the key.
func (s *Snapshot) get(ctx context.Context, q *search, dst, key []byte) (value []byte, err error) {
	if err := s.checkUsable(ctx); err != nil {
		return nil, err
	}
	var first [firstCandidates]int32
	cursor := q.set.Find(key, filter.Hash(key))
	positions := cursor.Next(ctx, candidates.MayRead, first[:0])
	if len(positions) == 0 {
		s.engine.counts.addRuledOut(1, q.set.Len(), cursor.Covering())
		return dst, nil
	}

	for {
		value, err = s.read(ctx, q, positions, dst, key)
		if err != nil {
			return nil, err
		}
		if q.state != table.Absent || cursor.Done() {
			break
		}
		positions = cursor.Next(ctx, candidates.MayRead, moreRoom(positions))
	}

	var finished tallies
	finished.add(q, key)
	s.engine.counts.add(&finished)
	return value, nil
}

// read reads some candidates, up to the first that has the key. A value is appended to dst.
func (s *Snapshot) read(ctx context.Context, q *search, positions []int32, dst, key []byte) ([]byte, error) {
	for len(positions) > 0 {
		together := positions[:min(len(positions), s.engine.config.OverlapReads)]
		value, misses, state, err := s.readTogether(ctx, together, dst, key)
		if err != nil {
			return nil, err
		}
		q.note(together, misses, state)
		if state != table.Absent {
			return value, nil
		}
		positions = positions[len(together):]
	}
	return dst, nil
}

// readTogether returns what the first of some candidates that has the key says, and
// the number of those before it.
func (s *Snapshot) readTogether(ctx context.Context, positions []int32, dst, key []byte) ([]byte, int, table.State, error) {
	if len(positions) > 1 {
		return tablecache.GetFirst(ctx, s.appendTables(nil, positions), dst, key)
	}
	value, state, err := s.table(positions[0]).Get(ctx, dst, key)
	if state == table.Absent {
		return value, 1, state, err
	}
	return value, 0, state, err
}
