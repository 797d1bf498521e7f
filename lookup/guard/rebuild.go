package guard

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"time"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/internal/filter"
)

const (
	minCapacity = 1024
	maxCapacity = math.MaxUint32
)

// journal holds what a build's scan can miss: the writes that were in flight
// at any time during the build. Every earlier write has either succeeded, and
// is in the scan, or failed, and is caught by the version or is unsettled.
type journal struct {
	hashes hashSet
	steps  steps
}

// Rebuild scans the source and replaces the filter with one that has room for
// half as many keys again. It waits for any build in progress first. Lookups
// and writes carry on meanwhile. While it runs it holds a hash of every key.
//
// If the scan fails or is cancelled the guard is left with no filter, and
// lookups go through until a build succeeds.
func (g *Guard[V]) Rebuild(ctx context.Context) error {
	select {
	case g.building <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-g.building }()
	return g.build(ctx, "requested")
}

// build runs with the building token held.
func (g *Guard[V]) build(ctx context.Context, reason string) error {
	if g.life.Err() != nil {
		return ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.life, cancel)()

	start := time.Now()
	g.openJournal()
	defer g.closeJournal()
	gen, err := g.scan(ctx)
	if g.life.Err() != nil {
		return ErrClosed
	}
	if err != nil {
		g.current.Store(nil)
		g.failedBuilds.Add(1)
		g.logger.Warn("guard could not build its filter; lookups go to the source", "reason", reason, "error", err)
		return err
	}
	keys := g.publish(gen)
	g.builds.Add(1)
	g.logger.Debug("guard built its filter", "reason", reason, "keys", keys, "took", time.Since(start))
	return nil
}

func (g *Guard[V]) openJournal() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.journal = &journal{hashes: maps.Clone(g.unsettled), steps: steps{}}
	for f := range g.writes {
		g.journal.hashes.add(f.hashes)
	}
}

func (g *Guard[V]) closeJournal() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.journal = nil
}

// scan makes a filter of the source's keys. It reads the version first, so
// that whatever changes during the scan counts as after it.
func (g *Guard[V]) scan(ctx context.Context) (*generation, error) {
	gen := &generation{}
	if g.source.Version != nil {
		version, err := g.source.Version(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading the source's version: %w", err)
		}
		gen.version.Store(version)
	}
	var hashes []uint64
	err := g.source.Keys(ctx, func(key []byte) { hashes = append(hashes, filter.Hash(key)) })
	if err == nil {
		err = ctx.Err() // a cancelled scan may have stopped early and not said so
	}
	if err != nil {
		return nil, fmt.Errorf("listing the source's keys: %w", err)
	}

	g.mu.Lock()
	keys := uint64(len(hashes) + len(g.journal.hashes))
	g.mu.Unlock()
	gen.capacity = min(max(keys+keys/2, minCapacity), maxCapacity)
	// A new salt, so that an absent key that is often asked for does not stay a false positive.
	gen.filter, err = dynamic.NewBloom(dynamic.Options{Capacity: gen.capacity, FalsePositiveRate: g.rate, Salt: rand.Uint64()})
	if err != nil {
		return nil, err
	}
	for _, hash := range hashes {
		gen.add(hash)
	}
	return gen, nil
}

// publish brings a scanned filter up to date from the journal, makes it
// current, and returns its number of keys.
func (g *Guard[V]) publish(gen *generation) uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	for hash := range g.journal.hashes {
		gen.add(hash)
	}
	gen.steps = g.journal.steps
	gen.steps.dropBefore(gen.version.Load())
	gen.advance()
	for _, after := range gen.steps {
		gen.see(after)
	}
	g.journal = nil
	g.current.Store(gen)
	return gen.keys
}
