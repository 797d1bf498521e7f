// Package duel serves the Go benchmarks that check the speed targets. It times
// rivals in interleaved rounds, so that a machine's changes of pace fall on all
// of them alike, and reports ratios.
package duel

import (
	"runtime"
	"slices"
	"testing"
	"time"
)

const (
	turn   = 100 * time.Millisecond
	warmUp = 500 * time.Millisecond
)

// Side is one rival.
type Side struct {
	Name string
	// Do carries out n operations. It must not replay those of earlier calls,
	// whose memory the CPU would still have cached.
	Do func(n int)
}

// Run makes each iteration of b one round, in which every side takes a turn of
// about 100 ms. It reports each side's median time as "NAME-ns", and for each
// other side the median of its time over the first one's, as "NAME/FIRST".
func Run(b *testing.B, sides ...Side) {
	counts := make([]int, len(sides))
	for i, side := range sides {
		counts[i] = side.calibrate()
	}
	times, ratios := make([][]float64, len(sides)), make([][]float64, len(sides))
	runtime.GC()
	for b.Loop() {
		for i, side := range sides {
			ns := float64(side.time(counts[i])) / float64(counts[i])
			times[i] = append(times[i], ns)
			ratios[i] = append(ratios[i], ns/times[0][len(times[0])-1])
		}
	}
	b.ReportMetric(0, "ns/op") // a round's length means nothing
	for i, side := range sides {
		b.ReportMetric(median(times[i]), side.Name+"-ns")
		if i > 0 {
			b.ReportMetric(median(ratios[i]), side.Name+"/"+sides[0].Name)
		}
	}
}

// calibrate warms the side up, and returns how many operations fill a turn.
func (s Side) calibrate() int {
	n := 1
	for spent := time.Duration(0); spent < warmUp; {
		took := s.time(n)
		spent += took
		n = max(1, int(min(10*float64(n), float64(n)*float64(turn)/float64(max(took, 1)))))
	}
	return n
}

func (s Side) time(n int) time.Duration {
	began := time.Now()
	s.Do(n)
	return time.Since(began)
}

// Warm carries out n operations, or as many as fit in a few seconds.
func (s Side) Warm(n int) {
	const batch, limit = 100, 3 * time.Second
	for began := time.Now(); n > 0 && time.Since(began) < limit; n -= batch {
		s.Do(batch)
	}
}

// Allocations returns the mean of n operations, not rounded down.
func (s Side) Allocations(n int) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.Do(n)
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs-before.Mallocs) / float64(n)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
