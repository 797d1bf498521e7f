package guard

// The invariant
//
//	While there is a view, its layers together hold every key of the source
//	(at the chain's version, if the source has versions), and every key of a
//	write that may yet take effect.
//
// A layer is a Bloom filter, and nothing is ever taken out of one. There is
// one layer at rest, and a second while a build replaces the first:
//
//	      begin a pass            publish
//	[old] ------------> [old new] -------> [new]
//
// The invariant holds at each step.
//
//  1. A write puts its keys in the newest layer before it changes the source.
//  2. Beginning a pass appends a layer, which takes nothing away. Under the
//     same lock, the new layer gets the keys of the writes in flight, and of
//     those that failed and may land late. No import is running then.
//  3. Publishing drops the older layers, so the new one must hold every key by
//     then. Take a key that the source holds. If the write that added it had
//     succeeded before the pass began, the key was there throughout the scan,
//     which began later, and so the scan reported it. Any other write was in
//     flight, or had failed, or began later, and step 2 or step 1 covers it.
//  4. A change that steps 1 to 3 do not see either leaves a gap in the chain of
//     versions, or drops the view together with any pass under way.
//
// A lookup that loaded the view before a layer was appended can miss only the
// keys of writes that began after the lookup did.
//
// Writes go to the new layer alone, so the old one gets no fuller during a
// build, and the false-positive rate holds however long the build takes.

import (
	"sync/atomic"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
)

// view is the trusted filter. It is replaced, never changed.
type view struct {
	layers []*layer // oldest first
	chain  *chain
}

func (v *view) mayContain(hash uint64) bool {
	for _, l := range v.layers {
		if l.filter.MayContainHash(hash) {
			return true
		}
	}
	return false
}

// keys returns about how many distinct keys the view holds. A layer that is
// being built repeats the keys of the one before, so the counts are not summed.
func (v *view) keys() uint64 {
	var most uint64
	for _, l := range v.layers {
		most = max(most, l.keys.Load())
	}
	return most
}

// layer is one Bloom filter. Adding to it and probing it need no lock.
type layer struct {
	filter   *dynamic.Bloom
	capacity uint64

	_    [64]byte      // keeps the writers' field off the lookups' cache line
	keys atomic.Uint64 // distinct keys, less those that passed by chance
}

// newest returns the layer that takes writes.
func newest(layers []*layer) *layer { return layers[len(layers)-1] }

// add puts keys in the layer. One that passes already takes no room.
func (l *layer) add(hashes []uint64) {
	added := l.filter.AddNewHashes(hashes)
	if added > 0 {
		l.keys.Add(uint64(added))
	}
}

// drop leaves the guard with no filter, and spoils any pass under way.
func (g *Guard[V]) drop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dropLocked()
}

func (g *Guard[V]) dropLocked() {
	g.view.Store(nil)
	g.pass = nil
}

// targetLocked returns the layer that takes writes, or nil if there is none.
func (g *Guard[V]) targetLocked() *layer {
	if g.pass != nil {
		return newest(g.pass.layers)
	}
	if current := g.view.Load(); current != nil {
		return newest(current.layers)
	}
	return nil
}
