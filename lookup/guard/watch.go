package guard

import (
	"context"
	"time"
)

const (
	// maxBackoff is the most check intervals between builds that keep failing.
	maxBackoff = 64
	// A scan is taken to cost one lookup for this many keys. A rebuild is due
	// once needless lookups have cost as much, and at least minWaste.
	keysPerLookup = 64
	minWaste      = 32
)

// watch decides on background builds until the guard is stopped.
func (g *Guard[V]) watch(interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var h health
	backoff := interval
	for {
		diagnose := g.diagnose
		select {
		case <-g.life.Done():
			return
		case <-ticker.C:
		case <-g.crowded:
			diagnose = g.diagnoseSize
		}

		var took time.Duration
		err := g.exclusively(g.life, func(ctx context.Context) error {
			why := diagnose(&h)
			if why == causeNone {
				return nil
			}
			start := time.Now()
			err := g.build(ctx, why)
			took = time.Since(start)
			return err
		})

		// A failing source is scanned ever less often, and one that changes
		// behind the guard's back at most half of the time.
		if err != nil {
			g.rest(max(took, backoff), nil)
			backoff = min(2*backoff, maxBackoff*interval)
		} else {
			g.rest(took, g.crowded)
			backoff = interval
		}
	}
}

// rest waits for a time, or until the guard is stopped, or until a signal on
// urgent comes from a layer that is still full.
func (g *Guard[V]) rest(duration time.Duration, urgent chan struct{}) {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	for {
		select {
		case <-g.life.Done():
			return
		case <-timer.C:
			return
		case <-urgent:
		}
		if current := g.view.Load(); current != nil && newest(current.layers).crowded() {
			g.noteGrowth(newest(current.layers)) // for the watcher's next turn
			return
		}
	}
}

// health is what the watcher remembers of one view between checks.
type health struct {
	view                  *view
	seen                  uint64 // the chain's seen at the last check
	count                 uint64 // the source's Count at the last check
	skips, falsePositives uint64
	waste                 float64 // false positives beyond twice the target rate
}

// diagnoseSize returns the cause to build that the filter shows by itself, if any.
func (g *Guard[V]) diagnoseSize(h *health) cause {
	current := g.view.Load()
	if current != h.view {
		*h = health{view: current, skips: g.skips.Load(), falsePositives: g.falsePositives.Load()}
	}
	switch {
	case current == nil:
		return causeNoFilter
	case len(current.layers) > 1:
		return causeUnfinished
	case g.sizing.full(newest(current.layers)):
		return causeGrowth
	}
	return causeNone
}

// diagnose returns the cause to build, if any. It runs once an interval.
func (g *Guard[V]) diagnose(h *health) cause {
	if why := g.diagnoseSize(h); why != causeNone {
		return why
	}
	// The source is ahead for a moment in every write through the guard. Only
	// a gap that outlasts an interval is taken for another writer's.
	if h.view.chain.version.Load() < h.seen {
		return causeSourceAhead
	}
	h.seen = h.view.chain.seen.Load()

	// A source may report deleted keys for a while, as an LSM tree's tables do,
	// and a build for their sake would gain nothing. Its count tells when they have gone.
	if g.source.Count != nil {
		return g.diagnoseCount(h)
	}
	return g.diagnoseRejections(h)
}

// diagnoseCount looks for deleted keys in the source's count.
func (g *Guard[V]) diagnoseCount(h *health) cause {
	live, err := g.estimate(g.life)
	if err != nil {
		return causeNone // the filter is still right
	}
	atRest := live.count == h.count
	h.count = live.count

	l := newest(h.view.layers)
	if g.sizing.oversized(l, live.distinct) || atRest && g.sizing.loose(l, live.distinct) {
		return causeDeletions
	}
	return causeNone
}

// diagnoseRejections looks for deleted keys in the positives that the source
// rejects. Where all lookups are misses, it rejects every positive of a healthy
// filter too. So rejections are weighed against all the misses.
func (g *Guard[V]) diagnoseRejections(h *health) cause {
	skips := g.skips.Load()
	falsePositives := g.falsePositives.Load()
	rejected := float64(falsePositives - h.falsePositives)
	misses := rejected + float64(skips-h.skips)
	h.skips, h.falsePositives = skips, falsePositives

	h.waste = max(0, h.waste+rejected-2*g.sizing.rate*misses)
	if h.waste > float64(max(minWaste, h.view.keys()/keysPerLookup)) {
		return causeFalsePositives
	}
	return causeNone
}
