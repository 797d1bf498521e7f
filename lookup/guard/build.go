package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

// maxPasses is enough for a first pass that only counts, a second that is too
// large because keys were reported twice, and a third of the right size.
const maxPasses = 3

// history is what a guard remembers of its builds, loads and saves.
type history struct {
	building bool
	failure  error // of the last build, until there is a filter again

	// keys is how many distinct keys the last scan found, and uncounted is how
	// many of them the source's Count had left out.
	keys, uncounted uint64

	builds, failedBuilds, loads, saves, savedBytes uint64
}

// remember changes the history, and has every WaitReady look again.
func (g *Guard[V]) remember(change func(*history)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(&g.history)
	g.wakeLocked()
}

func (g *Guard[V]) recall() history {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.history
}

// cause is why a build is made.
type cause string

const (
	causeNone           cause = ""
	causeRequested      cause = "requested"
	causeNoFilter       cause = "no filter"
	causeUnfinished     cause = "an earlier build was stopped"
	causeGrowth         cause = "growth"
	causeDeletions      cause = "deletions"
	causeSourceAhead    cause = "the source is ahead"
	causeFalsePositives cause = "false positives"
)

// Rebuild scans the source and replaces the filter with one that has room for
// half as many keys again. It waits for any build in progress first. Lookups
// and writes carry on meanwhile.
//
// It holds the old filter and the new one, and no list of keys. So it sizes
// the new one beforehand, from the old one and the source's Count, and scans
// again if that proves far out: as it does for a large source with neither.
//
// If the scan fails or is cancelled the guard is left with no filter, and
// lookups go through until a build succeeds.
func (g *Guard[V]) Rebuild(ctx context.Context) error {
	return g.exclusively(ctx, func(ctx context.Context) error { return g.build(ctx, causeRequested) })
}

// BuildIfNone builds a filter as [Guard.Rebuild] does, unless the guard has one when
// any build in progress has ended. So it does not repeat what the background has begun.
func (g *Guard[V]) BuildIfNone(ctx context.Context) error {
	return g.exclusively(ctx, func(ctx context.Context) error {
		if g.view.Load() != nil {
			return nil
		}
		return g.build(ctx, causeNoFilter)
	})
}

// exclusively runs a build or a load once no other is running. Stop cancels it.
func (g *Guard[V]) exclusively(ctx context.Context, run func(context.Context) error) error {
	select {
	case g.building <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-g.building }()
	if g.life.Err() != nil {
		return ErrClosed
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	unlink := context.AfterFunc(g.life, cancel)
	defer unlink()
	return run(ctx)
}

func (g *Guard[V]) setBuilding(building bool) {
	g.remember(func(h *history) { h.building = building })
}

// build makes a filter, and records how that went. It runs exclusively.
func (g *Guard[V]) build(ctx context.Context, why cause) error {
	g.setBuilding(true)
	defer g.setBuilding(false)

	start := time.Now()
	err := g.makePasses(ctx, why)
	if g.life.Err() != nil {
		return ErrClosed
	}
	if err == nil {
		g.remember(func(h *history) { h.builds++ })
		g.logger.Debug("guard built its filter", "reason", why, "keys", g.recall().keys, "took", time.Since(start))
		return nil
	}

	level := slog.LevelWarn
	if last := g.recall().failure; last != nil && last.Error() == err.Error() {
		level = slog.LevelDebug // the retries of a lasting fault would fill the log
	}
	g.drop()
	g.remember(func(h *history) {
		h.failedBuilds++
		h.failure = err
	})
	g.logger.Log(ctx, level, "guard could not build its filter; lookups go to the source", "reason", why, "error", err)
	return err
}

// makePasses scans until the filter is of the right size.
func (g *Guard[V]) makePasses(ctx context.Context, why cause) error {
	capacityFor := g.sizing.roomy
	if why == causeDeletions {
		capacityFor = g.sizing.snug
	}
	expect := g.estimate

	for passes := 1; ; passes++ {
		last := passes == maxPasses
		built, found, err := g.makePass(ctx, expect, capacityFor, last)
		switch {
		case errors.Is(err, errSpoiled) && !last:
			continue
		case err != nil || last:
			return err
		case g.sizing.full(built):
			capacityFor = g.sizing.roomy
		case g.sizing.oversized(built, found):
			capacityFor = g.sizing.snug
		default:
			return nil
		}
		expect = func(context.Context) (estimate, error) { return estimate{distinct: found}, nil }
	}
}

// makePass scans the source into a layer, and publishes it. It returns the
// layer, and the most distinct keys that the source can have.
func (g *Guard[V]) makePass(
	ctx context.Context, expect func(context.Context) (estimate, error), capacityFor func(keys uint64) uint64, last bool,
) (built *layer, found uint64, err error) {
	p, expected, err := g.beginSizedPass(ctx, expect, capacityFor)
	if err != nil {
		return nil, 0, err
	}
	defer g.endPass()
	if err := g.scan(ctx, p, g.source.Keys); err != nil {
		return nil, 0, err
	}

	built = newest(p.layers)
	found = built.keys.Load()
	saturated := g.sizing.saturated(built)
	if saturated {
		found = max(found, p.reported.Load())
	}
	g.remember(func(h *history) { h.keys = found })
	if expected.counted {
		g.noteUncounted(ctx, min(found, p.reported.Load()), expected.count)
	}

	// A saturated layer is right, but would have the guard seem ready while it rules nothing out.
	if saturated && !last && g.view.Load() == nil {
		return built, found, nil
	}
	return built, found, g.publish(p)
}

// noteUncounted remembers how many of a scan's keys the source's Count leaves out.
//
// count is from before the scan, so it also lacks the keys that were written in
// between. If those were taken for keys that Count never sees, deleting them
// would not shrink the filter. So a count that falls short is taken again.
func (g *Guard[V]) noteUncounted(ctx context.Context, scanned, count uint64) {
	if count < scanned {
		if again, err := g.source.Count(ctx); err == nil {
			count = max(count, again)
		}
	}
	g.remember(func(h *history) { h.uncounted = scanned - min(scanned, count) })
}

// beginSizedPass waits for any import, whose keys count, and begins a pass.
func (g *Guard[V]) beginSizedPass(
	ctx context.Context, expect func(context.Context) (estimate, error), capacityFor func(keys uint64) uint64,
) (*pass, estimate, error) {
	g.imports.Lock()
	defer g.imports.Unlock()

	expected, err := expect(ctx)
	if err != nil {
		return nil, estimate{}, err
	}
	target := g.unfinishedLayer(expected.distinct)
	if target == nil {
		target, err = g.sizing.newLayer(capacityFor(expected.distinct))
		if err != nil {
			return nil, estimate{}, err
		}
	}
	return g.beginPass([]*layer{target}, max(expected.count, expected.distinct)), expected, nil
}

// unfinishedLayer returns the layer of a build that was stopped and saved, if
// it will do for so many keys. Otherwise every short run would add a layer.
func (g *Guard[V]) unfinishedLayer(keys uint64) *layer {
	current := g.view.Load()
	if current == nil || len(current.layers) == 1 {
		return nil
	}
	l := newest(current.layers)
	if !l.fits(keys) || g.sizing.oversized(l, keys) {
		return nil
	}
	return l
}

// estimate is what is known of the source's size without a scan.
type estimate struct {
	distinct uint64 // keys that a new filter would hold
	count    uint64 // the answer of the source's Count, if counted
	counted  bool
}

// estimate takes the lesser of two figures that both err on the high side: the
// filter still holds deleted keys, and the source may count a key twice.
func (g *Guard[V]) estimate(ctx context.Context) (estimate, error) {
	past := g.recall()
	held := past.keys
	current := g.view.Load()
	reliable := current != nil && !g.sizing.saturated(newest(current.layers))
	if current != nil {
		held = current.keys()
	}
	if g.source.Count == nil {
		return estimate{distinct: held}, nil
	}

	count, err := g.source.Count(ctx)
	if err != nil {
		return estimate{}, fmt.Errorf("counting the source's keys: %w", err)
	}
	distinct := min(count, maxCapacity) + past.uncounted
	if reliable {
		distinct = min(distinct, held)
	}
	return estimate{distinct: distinct, count: count, counted: true}, nil
}
