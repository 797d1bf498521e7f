package guard

import (
	"context"
	"sync"

	"github.com/skipstone/skipstone/internal/fault"
)

// flight is a write that has begun and not returned.
type flight struct {
	hashes []uint64
	index  int // in the guard's list of flights

	// chain was current when the write began, and the source had reached floor.
	chain *chain
	floor uint64

	succeeded     bool
	before, after uint64
}

var flightPool = sync.Pool{New: func() any { return new(flight) }}

// maxPooledHashes keeps the memory of one large write out of the pool.
const maxPooledHashes = 4096

// Write puts keys in the filter and then calls write, which changes the
// source, and returns its error. keys must include every key that the change
// may add; a deletion needs none. Writes run concurrently, with each other and
// with a rebuild.
//
// write returns the source's version just before and just after its own
// change, with no other writer's change between the two. If it cannot tell, or
// the source has no versions, it returns zeros; a versioned source is then
// ahead until the next rebuild.
//
// A write that fails may have taken effect, or may do so later. A versioned
// source shows that by its version. For a SoleWriter source the guard keeps
// the keys' hashes for good, and puts them in every later filter.
func (g *Guard[V]) Write(ctx context.Context, keys [][]byte, write func(context.Context) (before, after uint64, err error)) error {
	if g.closed.Load() {
		return ErrClosed
	}
	if write == nil {
		return errNilWrite
	}

	f := flightPool.Get().(*flight)
	for _, key := range keys {
		f.hashes = append(f.hashes, g.hash(key))
	}
	target := g.takeOff(f)
	defer g.land(f) // after a panic too, as a failure
	if target != nil {
		target.add(f.hashes)
		g.noteGrowth(target)
	}

	before, after, err := write(ctx)
	if err != nil {
		return err
	}
	if after < before {
		return fault.Invalid("the write succeeded, but reports that the version fell from %d to %d", before, after)
	}
	if before < after && before < f.floor {
		g.noteMismatch(f.chain, f.floor, before)
	}
	f.succeeded = true
	f.before, f.after = before, after
	return nil
}

var errNilWrite = fault.Invalid("the function that makes the write is nil")

// takeOff lists a write as in flight, and returns the layer for its keys, or nil.
func (g *Guard[V]) takeOff(f *flight) *layer {
	g.mu.Lock()
	defer g.mu.Unlock()
	f.index = len(g.flights)
	g.flights = append(g.flights, f)
	if current := g.view.Load(); current != nil {
		f.chain = current.chain
		f.floor = current.chain.version.Load()
	}
	return g.targetLocked()
}

// land takes a write off the list, records its outcome, and recycles it.
func (g *Guard[V]) land(f *flight) {
	g.mu.Lock()
	last := len(g.flights) - 1
	moved := g.flights[last]
	moved.index = f.index
	g.flights[f.index] = moved
	g.flights[last] = nil
	g.flights = g.flights[:last]
	g.recordOutcomeLocked(f)
	g.mu.Unlock()

	if cap(f.hashes) <= maxPooledHashes {
		*f = flight{hashes: f.hashes[:0]}
		flightPool.Put(f)
	}
}

func (g *Guard[V]) recordOutcomeLocked(f *flight) {
	if g.source.SoleWriter {
		if !f.succeeded {
			for _, hash := range f.hashes {
				g.unsettled[hash] = struct{}{}
			}
		}
		return
	}

	if f.after == f.before {
		return
	}
	if g.pass != nil {
		g.pass.steps.note(f.before, f.after)
	}
	if current := g.view.Load(); current != nil {
		current.chain.step(f.before, f.after)
	}
}

// Import makes a write that has too many keys to hold in memory, such as a bulk
// load. It calls keys, which must report every key that the write may add, and
// then write. It returns the first error of the two. If the keys cannot be
// listed, pass nil: lookups then go to the source until the next build.
//
// No build begins during an import, so neither function may call Rebuild, Load
// or Import. The write must not take effect after it has returned, even with an
// error. It reports no versions, so a versioned source is ahead afterwards.
func (g *Guard[V]) Import(keys func(add func(key []byte)) error, write func() error) error {
	if g.closed.Load() {
		return ErrClosed
	}
	if write == nil {
		return errNilWrite
	}
	g.imports.RLock()
	defer g.imports.RUnlock()

	if keys == nil {
		g.drop()
		return write()
	}

	g.mu.Lock()
	target := g.targetLocked()
	g.mu.Unlock()
	if target == nil {
		return write() // the next scan will find the keys
	}
	if err := g.fill(target, keys, func(int) { g.noteGrowth(target) }); err != nil {
		return err
	}
	return write()
}

// noteGrowth wakes the watcher if a layer is nearly full.
func (g *Guard[V]) noteGrowth(l *layer) {
	if l.crowded() {
		select {
		case g.crowded <- struct{}{}:
		default:
		}
	}
}
