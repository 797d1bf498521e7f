package guard

import "time"

const (
	// maxBackoff is the most check intervals between builds that keep failing.
	maxBackoff = 64
	// A scan is taken to cost one lookup for this many keys. A rebuild is due
	// once needless lookups have cost as much, and at least minWaste.
	keysPerLookup = 64
	minWaste      = 32
)

// watch decides on background builds until the guard is closed.
func (g *Guard[V]) watch(interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var h health
	for backoff := time.Duration(1); ; {
		var reason string
		select {
		case <-g.life.Done():
			return
		case <-ticker.C:
			reason = g.diagnose(&h)
		case <-g.crowded:
			reason = g.diagnoseSize(&h)
		}
		if reason == "" {
			continue
		}
		select {
		case g.building <- struct{}{}:
		default:
			continue // a caller's Rebuild is at it
		}
		start := time.Now()
		var err error
		if g.current.Load() == h.gen {
			err = g.build(g.life, reason)
		}
		<-g.building

		// A source that changes behind the guard's back all the time is
		// scanned at most half of the time, and a failing one ever less often.
		rest := time.Since(start)
		if err != nil {
			rest = max(rest, backoff*interval)
			backoff = min(2*backoff, maxBackoff)
		} else {
			backoff = 1
		}
		select {
		case <-g.life.Done():
			return
		case <-time.After(rest):
		}
	}
}

// health is what the watcher remembers of one generation between checks.
type health struct {
	gen                   *generation
	seen                  uint64 // gen.seen at the last check
	measuredKeys          uint64 // gen.keys when its occupancy was last measured
	skips, falsePositives uint64
	waste                 float64 // false positives beyond twice the target rate
}

// diagnoseSize returns the reason to build that is due to size, if any.
func (g *Guard[V]) diagnoseSize(h *health) string {
	gen := g.current.Load()
	if gen != h.gen {
		*h = health{gen: gen, skips: g.skips.Load(), falsePositives: g.falsePositives.Load()}
	}
	if gen == nil {
		return "no filter"
	}
	g.mu.Lock()
	keys := gen.keys
	crowded := gen.crowded()
	g.mu.Unlock()
	if crowded {
		return "growth"
	}
	// The count omits keys that passed the filter by chance, which at a high
	// rate are many. Occupancy is exact, but takes a pass over the filter.
	if keys-h.measuredKeys > gen.capacity/32 && gen.capacity < maxCapacity {
		h.measuredKeys = keys
		if gen.filter.Info().Rate > g.rate {
			return "occupancy"
		}
	}
	return ""
}

// diagnose returns the reason to build, if any. It runs once an interval.
func (g *Guard[V]) diagnose(h *health) string {
	if reason := g.diagnoseSize(h); reason != "" {
		return reason
	}
	// The source is ahead for a moment in every write through the guard. Only
	// a gap that outlasts an interval is taken for another writer's.
	if h.gen.version.Load() < h.seen {
		return "the source is ahead"
	}
	h.seen = h.gen.seen.Load()

	// Where all lookups are misses, the source rejects every positive of a
	// healthy filter too. So rejections are weighed against all the misses.
	skips := g.skips.Load()
	falsePositives := g.falsePositives.Load()
	rejected := float64(falsePositives - h.falsePositives)
	misses := rejected + float64(skips-h.skips)
	h.skips, h.falsePositives = skips, falsePositives
	h.waste = max(0, h.waste+rejected-2*g.rate*misses)
	if h.waste > float64(max(minWaste, h.measuredKeys/keysPerLookup)) {
		return "false positives"
	}
	return ""
}
