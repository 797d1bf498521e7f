package storebench

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/rig"
)

// Report is the outcome of a benchmark. It marshals to the JSON that
// "skipstone bench --json" prints.
type Report struct {
	// Runs begins with "filters-on" and "filters-off".
	Runs []Run
	// Warnings say why the figures may mislead. WriteText leaves them out, for
	// the caller to show.
	Warnings []string

	setup  setup
	notes  []string
	sweeps *sweeps
}

// Run is what one engine did. Counts are totals over its lookups.
type Run struct {
	// Name is "filters-on", "filters-off", "filters-new" or a baseline's.
	Name string `json:"name"`
	// Lookups is less than in other runs if this one met the time limit.
	Lookups int `json:"lookups"`
	// NsPerLookup is the mean. The cost of reading the clock is in none of the times.
	NsPerLookup float64       `json:"ns_per_lookup"`
	P50         time.Duration `json:"p50_ns"`
	P99         time.Duration `json:"p99_ns"`
	// BlockReads counts reads from storage, of data and of indexes.
	BlockReads uint64 `json:"block_reads"`
	BytesRead  uint64 `json:"bytes_read"`
	// Requests counts what was sent to a server, retries included.
	Requests uint64 `json:"requests"`
	// SegmentsOpened includes start-up, when Pebble opens every table.
	SegmentsOpened uint64 `json:"segments_opened"`
	// FilterBytes is the size of the filters that it used.
	FilterBytes int64 `json:"filter_bytes"`

	// Absent and Present are runs of each sort of key alone, if there are both.
	Absent  *Run `json:"absent,omitempty"`
	Present *Run `json:"present,omitempty"`

	about           string
	planned         int // the lookups that it would have made without a time limit
	filters         rig.Filters
	remote          bool // its reads are requests to a server
	startup         time.Duration
	startupRequests uint64
}

func newRun(engine rig.Engine, r rig.Result, planned int) *Run {
	return &Run{
		Name:            engine.Name,
		Lookups:         r.Lookups,
		NsPerLookup:     math.Round(10*r.MeanNs) / 10,
		P50:             r.P50,
		P99:             r.P99,
		BlockReads:      r.Reads,
		BytesRead:       r.BytesRead,
		Requests:        r.Requests,
		SegmentsOpened:  r.Opens,
		FilterBytes:     r.Filters.SizeBytes,
		about:           engine.About,
		planned:         planned,
		filters:         r.Filters,
		remote:          engine.Requests != nil,
		startup:         r.Startup,
		startupRequests: r.StartupRequests,
	}
}

func (r *Run) timeLimited() bool { return r.Lookups < r.planned }

func (r *Run) perLookup(total uint64) float64 { return float64(total) / float64(max(r.Lookups, 1)) }

// setup is what was measured, and how.
type setup struct {
	Store            string            `json:"store,omitempty"` // empty for the standard workload
	Segments         int               `json:"segments"`
	Keys             uint64            `json:"keys"`
	SizeBytes        int64             `json:"bytes"`
	FilterKinds      []bloomblock.Kind `json:"filter_kinds"`
	RoutingFilters   int               `json:"routing_filters"`
	FilterBytes      int64             `json:"filter_bytes"`
	BitsPerKey       float64           `json:"bits_per_key"`
	Lookups          int               `json:"lookups"`
	AbsentLookups    int               `json:"absent_lookups"`
	AbsentKeysFound  int               `json:"absent_keys_found"`
	CacheBytes       int64             `json:"cache_bytes"`
	FilterCacheBytes int64             `json:"filter_cache_bytes"`
	Cold             bool              `json:"cold"` // asked for, and confirmed
	SimulatedLatency time.Duration     `json:"simulated_latency_ns"`

	givenKeys, mixed bool
}

func (r *Report) notef(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *Report) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// jsonRun adds to a Run what is derived or unexported.
type jsonRun struct {
	*Run
	ReadsPerLookup    float64  `json:"reads_per_lookup"`
	BytesPerLookup    float64  `json:"bytes_per_lookup"`
	RequestsPerLookup float64  `json:"requests_per_lookup"`
	SegmentsSearched  *uint64  `json:"segments_searched,omitempty"`
	StartupNs         int64    `json:"startup_ns"`
	StartupRequests   uint64   `json:"startup_requests"`
	TimeLimited       bool     `json:"time_limited"`
	Absent            *jsonRun `json:"absent,omitempty"`
	Present           *jsonRun `json:"present,omitempty"`
}

func newJSONRun(r *Run) *jsonRun {
	if r == nil {
		return nil
	}
	j := &jsonRun{
		Run:               r,
		ReadsPerLookup:    r.perLookup(r.BlockReads),
		BytesPerLookup:    r.perLookup(r.BytesRead),
		RequestsPerLookup: r.perLookup(r.Requests),
		StartupNs:         int64(r.startup),
		StartupRequests:   r.startupRequests,
		TimeLimited:       r.timeLimited(),
		Absent:            newJSONRun(r.Absent),
		Present:           newJSONRun(r.Present),
	}
	if r.filters.Counted {
		j.SegmentsSearched = &r.filters.Searched
	}
	return j
}

// MarshalJSON returns the runs, with what was measured and any sweeps.
func (r Report) MarshalJSON() ([]byte, error) {
	runs := make([]*jsonRun, len(r.Runs))
	for i := range runs {
		runs[i] = newJSONRun(&r.Runs[i])
	}
	return json.Marshal(struct {
		Runs []*jsonRun `json:"runs"`
		setup
		Notes    []string `json:"notes,omitempty"`
		Warnings []string `json:"warnings,omitempty"`
		Sweeps   *sweeps  `json:"sweeps,omitempty"`
	}{runs, r.setup, r.notes, r.Warnings, r.sweeps})
}
