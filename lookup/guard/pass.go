package guard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
)

// errSpoiled is a pass that was under way when the filter was dropped.
var errSpoiled = errors.New("the source changed during the scan in a way that the guard cannot follow")

// pass is one scan of the source into the layers that will replace the view.
// See the invariant in view.go.
type pass struct {
	layers  []*layer // the scan and all writes go to the newest
	version uint64   // of the source, before the scan
	steps   steps    // of the writes that have succeeded since, under the guard's mutex
	loaded  bool     // the layers are from a saved filter

	expected uint64 // how many keys the scan should report, or zero if unknown
	reported atomic.Uint64
}

// beginPass sends all writes to the newest of layers from now on. The caller
// holds g.imports, and must call endPass.
func (g *Guard[V]) beginPass(layers []*layer, expected uint64) *pass {
	g.mu.Lock()
	defer g.mu.Unlock()

	target := newest(layers)
	target.add(slices.Collect(maps.Keys(g.unsettled)))
	for _, f := range g.flights {
		target.add(f.hashes)
	}

	if current := g.view.Load(); current != nil && newest(current.layers) != target {
		g.view.Store(&view{layers: slices.Concat(current.layers, []*layer{target}), chain: current.chain})
	}
	g.pass = &pass{layers: layers, steps: steps{}, expected: expected}
	return g.pass
}

// endPass ends a pass, published or not. A view keeps the layer that it gained.
func (g *Guard[V]) endPass() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pass = nil
}

// scan fills the pass's newest layer from keys. It reads the version first, so
// that whatever changes during the scan counts as after it.
func (g *Guard[V]) scan(ctx context.Context, p *pass, keys func(context.Context, func(key []byte)) error) error {
	if g.source.Version != nil {
		version, err := g.source.Version(ctx)
		if err != nil {
			return fmt.Errorf("reading the source's version: %w", err)
		}
		p.version = version
	}

	list := func(add func(key []byte)) error { return keys(ctx, add) }
	err := g.fill(newest(p.layers), list, func(keys int) { p.reported.Add(uint64(keys)) })
	if err == nil {
		err = ctx.Err() // a cancelled scan may have stopped early and not said so
	}
	if err != nil {
		return fmt.Errorf("listing the source's keys: %w", err)
	}
	return nil
}

// fill adds to a layer all that keys reports, and calls progress after each batch.
func (g *Guard[V]) fill(l *layer, keys func(add func(key []byte)) error, progress func(keys int)) error {
	const batchKeys = 1024
	batch := make([]uint64, 0, batchKeys)
	flush := func() {
		l.add(batch)
		progress(len(batch))
		batch = batch[:0]
	}
	err := keys(func(key []byte) {
		batch = append(batch, g.hash(key))
		if len(batch) == cap(batch) {
			flush()
		}
	})
	flush()
	return err
}

// publish makes the layers of a finished pass the whole view.
func (g *Guard[V]) publish(p *pass) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pass != p {
		return errSpoiled
	}
	g.pass = nil
	g.view.Store(&view{layers: p.layers, chain: newChain(p.version, p.steps)})
	g.history.failure = nil
	if p.loaded {
		g.history.loads++
	}
	g.wakeLocked()
	return nil
}

// wakeLocked has every WaitReady look again.
func (g *Guard[V]) wakeLocked() {
	close(g.changed)
	g.changed = make(chan struct{})
}
