package guard

import "errors"

// Reason says why lookups bypass the filter. It is empty while they do not.
type Reason string

// The reasons.
const (
	// NotBuilt means that the guard is waiting for a build or a load.
	NotBuilt Reason = "not_built"
	// BuildFailed means that the last build failed. The guard tries again.
	BuildFailed Reason = "build_failed"
	// Unsupported means that the last build failed with [errors.ErrUnsupported]:
	// the source holds something whose keys it cannot list.
	Unsupported Reason = "unsupported"
	// SourceAhead means that the source has a version that the filter has not reached.
	SourceAhead Reason = "source_ahead"
	// Closed means that the guard has been closed.
	Closed Reason = "closed"
)

// Stats are a guard's counts since New, and the state of its filter.
type Stats struct {
	// Lookups is the sum of FilterSkips, FilterPositives and FiltersBypassed.
	Lookups uint64
	// FilterSkips are the lookups that never reached the source.
	FilterSkips uint64
	// FilterPositives are the lookups that the filter let through.
	FilterPositives uint64
	// FalsePositives are the positives that the source did not find.
	FalsePositives uint64
	// FiltersBypassed are the lookups for which no filter was known to be current.
	FiltersBypassed uint64

	// Builds and FailedBuilds count the builds that have ended.
	Builds, FailedBuilds uint64
	// Loads and Saves count the calls of Load and Save that succeeded.
	Loads, Saves uint64
	// SavedBytes is all that Save has written.
	SavedBytes uint64

	// Current is true if there is a filter and the source has not been seen
	// ahead of it: the filter is trusted to say "no".
	Current bool
	// Reason says why Current is false.
	Reason Reason
	// Err is the error of the last build, until there is a filter again.
	Err error

	// Building is true during a build or a load.
	Building bool
	// ScannedKeys is how many keys the running scan has read.
	ScannedKeys uint64
	// ExpectedKeys is about how many the running scan will read, or zero if unknown.
	ExpectedKeys uint64

	// Keys is about the number of distinct keys in the filter, deleted ones included.
	Keys uint64
	// UnsettledKeys are kept from failed writes to a SoleWriter source.
	UnsettledKeys int
	// FilterBytes is the filter's memory. During a build it includes the new filter's.
	FilterBytes int64
	// FilterOccupancy is the share of the filter's bits that are set.
	FilterOccupancy float64
	// FilterRate is the false-positive rate that the filter's bits predict.
	FilterRate float64
}

// Stats reads a sample of the filter, and does not call the source.
func (g *Guard[V]) Stats() Stats {
	// False positives are read first, so that they never exceed the positives.
	s := Stats{
		FalsePositives:  g.falsePositives.Load(),
		FilterPositives: g.positives.Load(),
		FilterSkips:     g.skips.Load(),
		FiltersBypassed: g.bypasses.Load(),
	}
	s.Lookups = s.FilterSkips + s.FilterPositives + s.FiltersBypassed

	g.mu.Lock()
	current := g.view.Load()
	past, running := g.history, g.pass
	s.UnsettledKeys = len(g.unsettled)
	g.mu.Unlock()

	s.Builds, s.FailedBuilds = past.builds, past.failedBuilds
	s.Loads, s.Saves, s.SavedBytes = past.loads, past.saves, past.savedBytes
	s.Building, s.Err = past.building, past.failure
	s.Reason = g.reason(current, past.failure)
	s.Current = s.Reason == ""
	if running != nil {
		s.ScannedKeys = running.reported.Load()
		s.ExpectedKeys = running.expected
	}

	switch {
	case current != nil:
		s.Keys = current.keys()
		s.measure(current.layers)
	case running != nil:
		s.measure(running.layers)
	}
	return s
}

func (g *Guard[V]) reason(current *view, failure error) Reason {
	switch {
	case g.closed.Load():
		return Closed
	case current != nil && current.chain.seen.Load() > current.chain.version.Load():
		return SourceAhead
	case current != nil:
		return ""
	case errors.Is(failure, errors.ErrUnsupported):
		return Unsupported
	case failure != nil:
		return BuildFailed
	}
	return NotBuilt
}

// measure sets the filter's size, occupancy and rate.
func (s *Stats) measure(layers []*layer) {
	var bits, ones float64
	for _, l := range layers {
		info := l.filter.SampledInfo()
		s.FilterBytes += int64(info.Bytes)
		s.FilterRate += (1 - s.FilterRate) * info.Rate
		bits += float64(info.Bits)
		ones += float64(info.Bits) * info.Occupancy
	}
	s.FilterOccupancy = ones / bits
}
