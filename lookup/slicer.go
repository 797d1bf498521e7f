package lookup

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates/slab"
	"github.com/skipstone/skipstone/lookup/internal/live"
)

// lookupsBeforeSlicing spares a process that looks up a few keys and exits.
const lookupsBeforeSlicing = 128

// slicer arranges an engine's Bloom filters in slabs, off the lookup path.
type slicer struct {
	engine  *live.Engine
	life    context.Context // ends at stop
	end     context.CancelFunc
	running sync.Mutex

	stale atomic.Bool // the segments have changed since the last run began
	// lookups counts those made while it was stale. The one that reaches
	// lookupsBeforeSlicing starts a run, and each run resets the count.
	lookups atomic.Int64
}

func newSlicer(engine *live.Engine) *slicer {
	s := &slicer{engine: engine}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// noteChange says that the engine has other segments or filters.
func (s *slicer) noteChange() { s.stale.Store(true) }

// noteLookups starts a run in the background, once enough lookups have come for that to pay.
func (s *slicer) noteLookups(n int) {
	if s.stale.Load() {
		s.countLookups(int64(n))
	}
}

func (s *slicer) countLookups(n int64) {
	if s.lookups.Load() >= lookupsBeforeSlicing {
		return
	}
	after := s.lookups.Add(n)
	before := after - n
	if before < lookupsBeforeSlicing && after >= lookupsBeforeSlicing {
		go s.run()
	}
}

// run returns once the present filters are arranged.
func (s *slicer) run() {
	s.running.Lock()
	defer s.running.Unlock()
	defer s.lookups.Store(0)
	if wasStale := s.stale.Swap(false); wasStale {
		slab.Arrange(s.life, s.engine.Columns(), s.engine.MoveColumns)
	}
}

// stop cuts short the run under way, and waits for it.
func (s *slicer) stop() {
	s.end()
	s.running.Lock()
	defer s.running.Unlock()
}
