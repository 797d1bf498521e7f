package index

import "github.com/skipstone/skipstone/lookup/internal/routed"

// Stats describes the current generation, and counts reads since Open.
type Stats struct {
	_ [0]func()

	Files int
	// Entries counts the distinct keys of each part of those files.
	Entries int64
	// RoutingFilters is how many a lookup probes, and WastedReads the candidates
	// that it expects of them for an absent key.
	RoutingFilters int
	WastedReads    float64
	// FilterBytes is what lookups use of the filters, and FilterMemoryBytes how much
	// of that is in memory. FilterFileBytes includes what only merges read.
	FilterBytes, FilterMemoryBytes, FilterFileBytes int64
	// FilterReads and FilterBytesRead are those of loading filters and their pages.
	FilterReads, FilterBytesRead uint64
}

// Stats does no I/O.
func (x *Index) Stats() Stats {
	g := x.current.Load()
	use := x.filters.Stats(g.routers)
	stats := Stats{
		Files: g.manifest.Segments.Len(), RoutingFilters: len(g.manifest.Filters), WastedReads: routed.Waste(g.manifest.Filters),
		FilterBytes: use.FilterBytes, FilterMemoryBytes: use.MemoryBytes, FilterReads: use.Reads, FilterBytesRead: use.ReadBytes,
	}
	for _, f := range g.manifest.Filters {
		stats.Entries += f.LiveEntries
		stats.FilterFileBytes += f.SizeBytes
	}
	return stats
}
