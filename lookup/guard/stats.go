package guard

// Stats are a guard's counts since New, and the state of its filter.
type Stats struct {
	// Lookups is the sum of FilterSkips, FilterPositives and FiltersBypassed.
	Lookups uint64
	// FilterSkips are the lookups that never reached the source.
	FilterSkips uint64
	// FilterPositives are those that the filter let through, and
	// FalsePositives those of them that the source did not find.
	FilterPositives, FalsePositives uint64
	// FiltersBypassed are those for which no filter was known to be current.
	FiltersBypassed uint64
	// Builds are the builds that succeeded, and FailedBuilds the others.
	Builds, FailedBuilds uint64

	// Current is true if there is a filter and the source has not been seen
	// ahead of it.
	Current bool
	// Keys is about the number of distinct keys in the filter, deleted ones included.
	Keys uint64
	// UnsettledKeys are kept from failed writes to a SoleWriter source.
	UnsettledKeys int
	FilterBytes   int64
	// FilterOccupancy is the share of the filter's bits that are set, and
	// FilterRate the false-positive rate that this predicts.
	FilterOccupancy, FilterRate float64
}

// Stats reads the whole filter, and does not call the source.
func (g *Guard[V]) Stats() Stats {
	// False positives are read first, so that they never exceed the positives.
	s := Stats{
		FalsePositives:  g.falsePositives.Load(),
		FilterPositives: g.positives.Load(),
		FilterSkips:     g.skips.Load(),
		FiltersBypassed: g.bypasses.Load(),
		Builds:          g.builds.Load(),
		FailedBuilds:    g.failedBuilds.Load(),
	}
	s.Lookups = s.FilterSkips + s.FilterPositives + s.FiltersBypassed
	g.mu.Lock()
	s.UnsettledKeys = len(g.unsettled)
	g.mu.Unlock()
	if gen := g.current.Load(); gen != nil {
		info := gen.filter.Info()
		s.Current = gen.seen.Load() <= gen.version.Load()
		s.Keys, s.FilterBytes = info.Keys, int64(info.Bytes)
		s.FilterOccupancy, s.FilterRate = info.Occupancy, info.Rate
	}
	return s
}
