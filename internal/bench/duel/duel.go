// Package duel times every benchmark that compares. Rivals take turns in short
// rounds, so that a machine's changes of pace fall on all of them alike.
package duel

import (
	"runtime"
	"slices"
	"testing"
	"time"
)

// Side is one rival.
type Side struct {
	// Name labels the side's metrics.
	Name string
	// Do carries out n operations. It must not replay those of earlier calls,
	// whose memory the CPU would still have cached.
	Do func(n int)
	// Ops is the number of operations in a turn. Zero fills about 100 ms.
	Ops int
	// Before and After, if set, run around each turn, off the clock.
	Before, After func()
}

// Samples has one figure per round.
type Samples []float64

// Time plays a round, in which the sides take turns in order, for as long as
// more says. It returns each side's ns per operation.
func Time(more func() bool, sides ...Side) []Samples {
	ops := make([]int, len(sides))
	for i, side := range sides {
		ops[i] = side.Ops
		if side.Ops == 0 {
			ops[i] = side.Calibrate(100 * time.Millisecond)
		}
	}
	runtime.GC()

	times := make([]Samples, len(sides))
	for more() {
		for i, side := range sides {
			took := side.turn(ops[i])
			times[i] = append(times[i], float64(took)/float64(ops[i]))
		}
	}
	return times
}

// Rounds returns the argument that makes [Time] play n rounds.
func Rounds(n int) func() bool {
	return func() bool {
		n--
		return n >= 0
	}
}

// Run is Time with a round for each iteration of b. It reports each side's
// median time as "NAME-ns", and for each other side the median of its time over
// the first one's, as "NAME/FIRST".
func Run(b *testing.B, sides ...Side) []Samples {
	times := Time(b.Loop, sides...)
	HideTime(b)
	for i, side := range sides {
		b.ReportMetric(times[i].Median(), side.Name+"-ns")
		if i > 0 {
			b.ReportMetric(times[i].Over(times[0]).Median(), side.Name+"/"+sides[0].Name)
		}
	}
	return times
}

// HideTime leaves ns/op out of a benchmark's results, where the length of an iteration means nothing.
func HideTime(b *testing.B) { b.ReportMetric(0, "ns/op") }

// Must ends a benchmark at an error.
func Must(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

// Calibrate warms the side up for five turns' time, and returns how many
// operations fill a turn.
func (s Side) Calibrate(turn time.Duration) int {
	n := 1
	for spent := time.Duration(0); spent < 5*turn; {
		took := s.turn(n)
		spent += took
		growth := min(10, float64(turn)/float64(max(took, 1)))
		n = max(1, int(float64(n)*growth))
	}
	return n
}

func (s Side) turn(n int) time.Duration {
	if s.Before != nil {
		s.Before()
	}
	if s.After != nil {
		defer s.After()
	}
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

// Allocations carries out n operations, and returns the mean allocations of one, not rounded down.
func (s Side) Allocations(n int) (count, sizeBytes float64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.Do(n)
	runtime.ReadMemStats(&after)
	count = float64(after.Mallocs-before.Mallocs) / float64(n)
	sizeBytes = float64(after.TotalAlloc-before.TotalAlloc) / float64(n)
	return count, sizeBytes
}

// Over divides each sample by that of the same round in base.
func (s Samples) Over(base Samples) Samples {
	ratios := make(Samples, len(s))
	for i := range s {
		ratios[i] = s[i] / base[i]
	}
	return ratios
}

// Quantile returns the figure below which a share q of the samples lie.
func (s Samples) Quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	rank := q * float64(len(s)-1)
	below := int(rank)
	above := min(below+1, len(s)-1)
	return sorted[below] + (rank-float64(below))*(sorted[above]-sorted[below])
}

// Median returns the figure to report as a rule: one slow fsync or interruption spoils a mean.
func (s Samples) Median() float64 { return s.Quantile(0.5) }

// Mean returns the figure for amortized costs, whose rare peaks a median leaves out.
func (s Samples) Mean() (mean float64) {
	for _, sample := range s {
		mean += sample / float64(len(s))
	}
	return mean
}
