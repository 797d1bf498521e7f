package index

import (
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
)

// Stats describes the current generation, and counts the work of all views since Open.
type Stats struct {
	// Generation is the number of commits.
	Generation uint64
	// FormatVersion is that of the manifest. The first commit moves it to [store.CurrentFormat].
	FormatVersion int
	// Files are those that are covered. Parts counts their parts that have a key,
	// and Entries the distinct keys of each.
	Files, Parts int
	Entries      int64
	// RoutingFilters is how many a lookup probes, and FailedFilters how many of those
	// have turned out to be damaged or unreadable.
	RoutingFilters, FailedFilters int
	// WastedReads is the candidates that a lookup expects of sound filters for an absent
	// key, and MaxWastedReads the stored [Options.WastedReads].
	WastedReads, MaxWastedReads float64
	// SizeBytes is the stored size of this generation. FilterBytes is what lookups
	// use of that, and FilterMemoryBytes how much is in memory.
	SizeBytes, FilterBytes, FilterMemoryBytes int64

	// Lookups counts keys. They gave so many parts of covered files, and so many whole files.
	Lookups, Candidates, UncoveredCandidates uint64
	// FilterReads and FilterBytesRead are those of loading filters and their pages.
	FilterReads, FilterBytesRead uint64
}

// Stats describes the index as new views see it, and does no I/O.
func (x *Index) Stats() Stats {
	g := x.current.Load()
	m := g.manifest
	use := x.filters.Stats(g.routers)
	stats := Stats{
		Generation: m.Generation, FormatVersion: m.Format,
		RoutingFilters: len(m.Filters), FailedFilters: use.Failed,
		WastedReads: routed.Waste(m.Filters), MaxWastedReads: routed.WastedReads(m.Settings),
		SizeBytes: m.SizeBytes(), FilterBytes: use.FilterBytes, FilterMemoryBytes: use.MemoryBytes,
		Lookups: x.lookups.Load(), Candidates: x.candidates.Load(), UncoveredCandidates: x.uncovered.Load(),
		FilterReads: use.Reads, FilterBytesRead: use.ReadBytes,
	}
	var previous *manifest.HostFile
	for _, entry := range m.HostFiles() {
		if previous == nil || previous.Name != entry.Name {
			stats.Files++
		}
		stats.Parts += len(entry.Parts)
		if entry.Attachment != nil {
			stats.SizeBytes += entry.Attachment.SizeBytes
		}
		previous = entry
	}
	for _, f := range m.Filters {
		stats.Entries += f.LiveHashes
		stats.SizeBytes += f.SizeBytes
	}
	return stats
}
