package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/skipstone/skipstone/lookup"
)

// NewCollector reports the Stats method of a [lookup.Reader] or of a store,
// under names that begin with skipstone_.
func NewCollector(stats func() lookup.Stats) prometheus.Collector {
	type s = lookup.Stats
	return &collector[s]{stats, []series[s]{
		counter("lookups", "Keys looked up.", func(s *s) uint64 { return s.Lookups }),
		counter("found", "Lookups that returned a value.", func(s *s) uint64 { return s.Found }),
		counter("range_skips", "Segments skipped for their key range.", func(s *s) uint64 { return s.RangeSkips }),
		counter("filter_skips", "Segments skipped because their filter said no.", func(s *s) uint64 { return s.FilterSkips }),
		counter("filter_positives", "Segments read because their filter said maybe.", func(s *s) uint64 { return s.FilterPositives }),
		counter("false_positives", "Filter positives whose segment lacked the key.", func(s *s) uint64 { return s.FalsePositives }),
		counter("filters_bypassed", "Segments read with no filter to ask.", func(s *s) uint64 { return s.FiltersBypassed }),
		counter("prefix_skips", "Segments that a filter ruled out of a scan.", func(s *s) uint64 { return s.PrefixSkips }),
		counter("segments_opened", "Segment files opened.", func(s *s) uint64 { return s.SegmentsOpened }),
		counter("block_reads", "Reads of data and indexes from storage.", func(s *s) uint64 { return s.BlockReads }),
		counter("read_bytes", "Bytes read of data and indexes.", func(s *s) uint64 { return s.BytesRead }),
		counter("cache_hits", "Data blocks that needed no read.", func(s *s) uint64 { return s.CacheHits }),
		counter("filter_reads", "Reads of routing filters from storage.", func(s *s) uint64 { return s.FilterReads }),
		counter("filter_read_bytes", "Bytes read of routing filters.", func(s *s) uint64 { return s.FilterBytesRead }),
		gauge("routing_filters", "Routing filters that a miss probes.", func(s *s) int { return s.RoutingFilters }),
		gauge("segments", "Segments in the current set.", func(s *s) int { return s.Segments }),
		gauge("sliced_segments", "Segments whose filter is bit-sliced.", func(s *s) int { return s.SlicedSegments }),
		gauge("unfiltered_segments", "Segments whose filter is bypassed.", func(s *s) int { return s.UnfilteredSegments }),
		gauge("open_files", "Segment files held open.", func(s *s) int { return s.OpenFiles }),
		gauge("filter_bytes", "Stored size of the filters in use.", func(s *s) int64 { return s.FilterBytes }),
		gauge("filter_memory_bytes", "Memory that the filters take.", func(s *s) int64 { return s.FilterMemoryBytes }),
		gauge("cache_bytes", "Memory of cached indexes and blocks.", func(s *s) int64 { return s.CacheBytes }),
		gauge("filter_occupancy_ratio", "Mean occupancy of the filters, weighted by size.", func(s *s) float64 { return s.FilterOccupancy }),
	}}
}
