package rig

import (
	"slices"
	"sync"
	"time"
)

var epoch = time.Now()

// now reads only the monotonic clock, at half the cost of time.Now.
func now() time.Duration { return time.Since(epoch) }

// clockCost is what the clock shows for no work at all: some tens of
// nanoseconds, which is a large part of a filtered miss.
var clockCost = sync.OnceValue(func() time.Duration {
	samples := make([]time.Duration, 1001)
	for i := range samples {
		began := now()
		samples[i] = now() - began
	}
	slices.Sort(samples)
	return percentile(samples, 50)
})

// ClockStep returns the shortest time that the clock can tell from none.
var ClockStep = sync.OnceValue(func() time.Duration {
	step := time.Hour
	for range 5 {
		began := now()
		next := now()
		for next == began {
			next = now()
		}
		step = min(step, next-began)
	}
	return step
})

// percentile picks from sorted samples by nearest rank.
func percentile(sorted []time.Duration, percent int64) time.Duration {
	return sorted[(int64(len(sorted))*percent+99)/100-1]
}
