package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/skipstone/skipstone/lookup/guard"
)

// NewGuardCollector reports the Stats method of a [guard.Guard], or of a Pebble
// database with a filter in front, under names that begin with skipstone_guard_.
func NewGuardCollector(stats func() guard.Stats) prometheus.Collector {
	type s = guard.Stats
	return &collector[s]{stats, []series[s]{
		counter("guard_lookups", "Keys looked up.", func(s *s) uint64 { return s.Lookups }),
		counter("guard_filter_skips", "Lookups that never reached the source.", func(s *s) uint64 { return s.FilterSkips }),
		counter("guard_filter_positives", "Lookups that the filter let through.", func(s *s) uint64 { return s.FilterPositives }),
		counter("guard_false_positives", "Filter positives that the source did not find.", func(s *s) uint64 { return s.FalsePositives }),
		counter("guard_filters_bypassed", "Lookups with no current filter to ask.", func(s *s) uint64 { return s.FiltersBypassed }),
		counter("guard_builds", "Builds that succeeded.", func(s *s) uint64 { return s.Builds }),
		counter("guard_failed_builds", "Builds that failed or were cancelled.", func(s *s) uint64 { return s.FailedBuilds }),
		counter("guard_loads", "Saved filters that were loaded.", func(s *s) uint64 { return s.Loads }),
		counter("guard_saves", "Saves of the filter.", func(s *s) uint64 { return s.Saves }),
		counter("guard_saved_bytes", "Bytes that saves have written.", func(s *s) uint64 { return s.SavedBytes }),
		flag("guard_current", "1 if the filter is trusted to say no.", nil, func(s *s) bool { return s.Current }),
		bypassing(guard.NotBuilt),
		bypassing(guard.BuildFailed),
		bypassing(guard.Unsupported),
		bypassing(guard.SourceAhead),
		bypassing(guard.Closed),
		flag("guard_building", "1 during a build or a load.", nil, func(s *s) bool { return s.Building }),
		gauge("guard_scanned_keys", "Keys that the running scan has read.", func(s *s) uint64 { return s.ScannedKeys }),
		gauge("guard_expected_keys", "Keys that the running scan will read, about; 0 if unknown.", func(s *s) uint64 { return s.ExpectedKeys }),
		gauge("guard_keys", "Distinct keys in the filter, about.", func(s *s) uint64 { return s.Keys }),
		gauge("guard_unsettled_keys", "Keys kept from failed writes.", func(s *s) int { return s.UnsettledKeys }),
		gauge("guard_filter_bytes", "Size of the filter.", func(s *s) int64 { return s.FilterBytes }),
		gauge("guard_filter_occupancy_ratio", "Share of the filter's bits that are set.", func(s *s) float64 { return s.FilterOccupancy }),
		gauge("guard_filter_rate_ratio", "False-positive rate predicted from the occupancy.", func(s *s) float64 { return s.FilterRate }),
	}}
}

// bypassing is the series that is 1 while the filter is bypassed for a reason.
func bypassing(reason guard.Reason) series[guard.Stats] {
	labels := prometheus.Labels{"reason": string(reason)}
	return flag("guard_bypassing", "1 for the reason why the filter is not trusted.", labels,
		func(s *guard.Stats) bool { return s.Reason == reason })
}
