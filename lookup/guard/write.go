package guard

import (
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
)

// flight is a write that has begun and not returned.
type flight struct {
	hashes        []uint64
	succeeded     bool
	before, after uint64

	// gen was current when the write began, and the source had reached floor.
	gen   *generation
	floor uint64
}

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
	if g.life.Err() != nil {
		return ErrClosed
	}
	if write == nil {
		return fault.Invalid("the function that makes the write is nil")
	}
	f := &flight{hashes: make([]uint64, len(keys))}
	for i, key := range keys {
		f.hashes[i] = filter.Hash(key)
	}
	g.begin(f)
	defer g.finish(f) // after a panic too, as a failure

	before, after, err := write(ctx)
	if err != nil {
		return err
	}
	if after < before {
		return fault.Invalid("the write succeeded, but reports that the version fell from %d to %d", before, after)
	}
	if before < after && before < f.floor {
		g.noteMismatch(f.gen, f.floor, before)
	}
	f.succeeded, f.before, f.after = true, before, after
	return nil
}

func (g *Guard[V]) begin(f *flight) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.writes[f] = struct{}{}
	if g.journal != nil {
		g.journal.hashes.add(f.hashes)
	}
	gen := g.current.Load()
	if gen == nil {
		return
	}
	f.gen = gen
	f.floor = gen.version.Load()
	for _, hash := range f.hashes {
		gen.add(hash)
	}
	if gen.crowded() {
		select {
		case g.crowded <- struct{}{}:
		default:
		}
	}
}

func (g *Guard[V]) finish(f *flight) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.writes, f)
	if g.source.SoleWriter {
		if !f.succeeded {
			g.unsettled.add(f.hashes)
		}
		return
	}
	if f.after == f.before {
		return
	}
	if g.journal != nil {
		g.journal.steps.note(f.before, f.after)
	}
	if gen := g.current.Load(); gen != nil {
		if f.before >= gen.version.Load() {
			gen.steps.note(f.before, f.after)
			gen.advance()
		}
		gen.see(f.after)
	}
}
