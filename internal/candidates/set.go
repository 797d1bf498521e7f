package candidates

// Set is files in order of precedence, oldest first. It never changes, and the zero
// value is empty.
type Set struct {
	tiers  []placedTier
	size   int32
	routes Routes // apart from the tiers, because files change routers far more often
}

// Len returns the number of files.
func (s *Set) Len() int { return int(s.size) }

func (s *Set) tierOf(position int32) placedTier {
	i := len(s.tiers) - 1
	for s.tiers[i].first > position {
		i--
	}
	return s.tiers[i]
}

// File returns the file at a position. The caller must not change it.
func (s *Set) File(position int32) *File {
	t := s.tierOf(position)
	return &t.files[position-t.first]
}

// covers is File.Covers for the file at a position. It goes by the tier's ranges, which
// are more likely to be in the processor's cache than the file's keys.
func (s *Set) covers(position int32, key []byte) bool {
	t := s.tierOf(position)
	return t.ranges.covers(position-t.first, t.ranges.bounds.interval(key))
}

// Routes returns the routes of the set's routed files.
func (s *Set) Routes() *Routes { return &s.routes }

// AllRouted reports whether every file is routed, so that a hash for which
// Routes.Probe returns zero has no candidate.
func (s *Set) AllRouted() bool {
	for _, t := range s.tiers {
		if !t.allRouted() {
			return false
		}
	}
	return true
}

// Unfiltered reports whether no filter answers for the file at a position.
func (s *Set) Unfiltered(position int32) bool {
	t := s.tierOf(position)
	sort := routed
	if !t.allRouted() {
		sort = t.files[position-t.first].Filter.sort
	}
	if sort == routed {
		return s.routes.unfiltered(position)
	}
	return sort == missing
}

// MaxOverlap returns an upper bound on the number of files that cover any one key.
func (s *Set) MaxOverlap() int {
	n := 0
	for _, t := range s.tiers {
		n += t.ranges.deepest
	}
	return n
}

// Covering counts the files, from a position on, whose ranges hold key.
func (s *Set) Covering(key []byte, from int32) int {
	n := 0
	for _, t := range s.tiers {
		if from < t.end() {
			interval := t.ranges.bounds.interval(key)
			n += t.ranges.countFrom(interval, max(from-t.first, 0))
		}
	}
	return n
}

// Stats describes the files' own filters, and counts the files that have no filter at all.
type Stats struct {
	Sliced      int     // files whose filter shares a slab
	Unfiltered  int     // files that nothing answers for
	FilterBytes int64   // as stored
	MemoryBytes int64   // with the slabs' dead columns
	Occupancy   float64 // the mean, weighted by size
}

// Stats describes the set's filters, in time proportional to its files.
func (s *Set) Stats() Stats {
	stats := Stats{Unfiltered: s.routes.countUnfiltered()}
	for _, t := range s.tiers {
		stats.MemoryBytes += t.slabs.MemoryBytes()
		for i := range t.files {
			stats.add(&t.files[i].Filter)
		}
	}
	stats.Occupancy /= float64(max(1, stats.FilterBytes))
	return stats
}

func (stats *Stats) add(f *Filter) {
	switch {
	case f.sort == missing:
		stats.Unfiltered++
	case f.sort == ownOther:
		stats.MemoryBytes += f.sizeBytes
	case f.sort == ownBloom && f.column.Sliced():
		stats.Sliced++
	}
	stats.FilterBytes += f.sizeBytes
	stats.Occupancy += f.occupancy * float64(f.sizeBytes)
}
