package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/skipstone/skipstone/lookup/index"
)

// NewIndexCollector reports the Stats method of an [index.Index], under names
// that begin with skipstone_index_.
func NewIndexCollector(stats func() index.Stats) prometheus.Collector {
	type s = index.Stats
	return &collector[s]{stats, []series[s]{
		counter("index_lookups", "Keys looked up.", func(s *s) uint64 { return s.Lookups }),
		counter("index_candidates", "Parts of covered files that lookups returned.", func(s *s) uint64 { return s.Candidates }),
		counter("index_uncovered_candidates", "Files that lookups returned whole, as the index does not cover them.",
			func(s *s) uint64 { return s.UncoveredCandidates }),
		counter("index_filter_reads", "Reads of filters and their pages.", func(s *s) uint64 { return s.FilterReads }),
		counter("index_filter_read_bytes", "Bytes read of filters and their pages.", func(s *s) uint64 { return s.FilterBytesRead }),
		gauge("index_format_version", "The format of the manifest.", func(s *s) int { return s.FormatVersion }),
		gauge("index_generation", "Commits so far.", func(s *s) uint64 { return s.Generation }),
		gauge("index_files", "Files covered.", func(s *s) int { return s.Files }),
		gauge("index_parts", "Parts of covered files that have a key.", func(s *s) int { return s.Parts }),
		gauge("index_entries", "Sum of the distinct keys of each part.", func(s *s) int64 { return s.Entries }),
		gauge("index_routing_filters", "Filters that a lookup probes.", func(s *s) int { return s.RoutingFilters }),
		gauge("index_failed_filters", "Filters found damaged or unreadable.", func(s *s) int { return s.FailedFilters }),
		gauge("index_wasted_reads", "Candidates expected for an absent key.", func(s *s) float64 { return s.WastedReads }),
		gauge("index_max_wasted_reads", "Budget of candidates for an absent key.", func(s *s) float64 { return s.MaxWastedReads }),
		gauge("index_size_bytes", "Stored size of the live index.", func(s *s) int64 { return s.SizeBytes }),
		gauge("index_filter_bytes", "Stored size of the filters that lookups use.", func(s *s) int64 { return s.FilterBytes }),
		gauge("index_filter_memory_bytes", "Memory that the filters take.", func(s *s) int64 { return s.FilterMemoryBytes }),
	}}
}
