package live

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates/slab"
)

// lookupsBeforeSlicing spares a process that looks up a few keys and exits.
const lookupsBeforeSlicing = 128

// slicer builds slabs off the lookup path.
type slicer struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.Mutex
	// unsliced counts lookups that slabs would have sped up. The one that
	// reaches lookupsBeforeSlicing starts a run, and each run resets it.
	unsliced atomic.Int64
}

func (s *slicer) stop() {
	s.cancel()
	s.running.Lock()
	defer s.running.Unlock()
}

// Slice bit-slices the current filters, and returns when that is done.
func (r *Reader) Slice() {
	r.slicer.running.Lock()
	defer r.slicer.running.Unlock()
	defer r.slicer.unsliced.Store(0)
	s := r.Snapshot()
	if s.arranged.Load() {
		return
	}
	slab.Arrange(r.slicer.ctx, s.set.Load().Columns(), func(moves map[slab.Column]slab.Column) {
		// The set may have changed meanwhile. Filters that left it have no move applied.
		r.editing.Lock()
		defer r.editing.Unlock()
		set := &r.Snapshot().set
		set.Store(set.Load().WithMoves(moves))
	})
	s.arranged.Store(true)
}

func (s *Snapshot) noteUnsliced(lookups int64) {
	r := s.reader
	if s != r.Snapshot() || r.slicer.unsliced.Load() >= lookupsBeforeSlicing {
		return
	}
	if total := r.slicer.unsliced.Add(lookups); total >= lookupsBeforeSlicing && total-lookups < lookupsBeforeSlicing {
		go r.Slice()
	}
}
