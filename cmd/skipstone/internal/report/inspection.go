package report

import (
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/segment"
)

// Inspection describes any target, in one shape.
type Inspection struct {
	Location   string `json:"location"`
	Type       string `json:"type"`
	Generation uint64 `json:"generation,omitempty"`

	Keys        uint64 `json:"keys"`
	Tombstones  uint64 `json:"tombstones"`
	Bytes       int64  `json:"bytes"`
	FilterBytes uint64 `json:"filter_bytes"`

	// Overlap is the mean number of key ranges that a miss falls in, and MaxOverlap the most.
	Overlap     float64 `json:"overlap"`
	MaxOverlap  int     `json:"max_overlap"`
	WastedReads float64 `json:"wasted_reads_per_miss"`

	*StoreFormat
	Measured *Measured `json:"measured,omitempty"`
	Settings *Settings `json:"settings,omitempty"`
	// Leftovers are nil unless this is a store.
	*Leftovers
	// Hint is a command that would improve the store.
	Hint string `json:"hint,omitempty"`
	// Kinds is what our filters would cost another engine's tables at the same rate.
	Kinds []Saving `json:"kinds,omitempty"`
	// Families are listed for a database that has tables in more than one.
	Families []Family  `json:"column_families,omitempty"`
	Segments []Segment `json:"segments"`
	Index    *Index    `json:"index,omitempty"`

	// Noun is what the files are called, if this is a set of them: "segment".
	Noun string `json:"-"`
	// ByName says that Segments are in the order of their names, and not oldest first.
	ByName bool `json:"-"`
	// FilterOnly marks a file that is a filter without its keys.
	FilterOnly bool `json:"-"`
	// Today is the present filters, to compare Kinds with.
	Today Saving        `json:"-"`
	Notes []render.Note `json:"-"`
}

// StoreFormat is what only a store or an index has.
type StoreFormat struct {
	Version int `json:"format_version"`
	// Routing is never nil. It counts no filters in a store whose segments are all unrouted.
	Routing *Routing `json:"routing"`
}

// Routing sums up the routing filters.
type Routing struct {
	Filters int `json:"filters"`
	// Bytes is what lookups use. FileBytes includes what only merges read.
	Bytes          uint64  `json:"bytes"`
	BitsPerKey     float64 `json:"bits_per_key"`
	FileBytes      uint64  `json:"file_bytes"`
	MaxWastedReads float64 `json:"max_wasted_reads"`
}

func (in *Inspection) hasRoutingFilters() bool {
	return in.StoreFormat != nil && in.Routing.Filters > 0
}

// hasMeasuredRates reports whether the files' filters have a measured rate. All have, or none.
func (in *Inspection) hasMeasuredRates() bool {
	return len(in.Segments) > 0 && in.Segments[0].Filter.Measured != nil
}

// Settings are what a store's next segment would be written with.
type Settings struct {
	Kind        bloomblock.Kind     `json:"kind"`
	Rate        float64             `json:"fpr,omitempty"`
	BitsPerKey  float64             `json:"bits_per_key,omitempty"`
	Compression segment.Compression `json:"compression"`
	PrefixRule  segment.PrefixRule  `json:"prefix_rule"`
}

// String puts the settings into words.
func (s *Settings) String() string {
	strength := render.Percent(s.Rate)
	if s.BitsPerKey != 0 {
		strength = render.Number(s.BitsPerKey) + " bits per key"
	}
	return fmt.Sprintf("%v filters of their own at %s, compression %v, prefix rule %v", s.Kind, strength, s.Compression, s.PrefixRule)
}

// Measured is the outcome of probing with absent keys.
type Measured struct {
	AbsentKeys  uint64  `json:"absent_keys"`
	PresentKeys uint64  `json:"present_keys"`
	WastedReads float64 `json:"wasted_reads_per_miss"`
}

// Segment is one inspected file: a segment, a table or a filter block.
type Segment struct {
	File       string  `json:"file"`
	Keys       uint64  `json:"keys"`
	Tombstones uint64  `json:"tombstones"`
	Bytes      int64   `json:"bytes"`
	Smallest   Key     `json:"smallest_hex"`
	Largest    Key     `json:"largest_hex"`
	MissShare  float64 `json:"miss_share"`
	Filter     Filter  `json:"filter"`
	// RoutedRate is set if lookups ask a routing filter, and not Filter.
	RoutedRate *float64 `json:"routed_fpr,omitempty"`
	Layout     *Layout  `json:"layout,omitempty"`
	Table      *Table   `json:"table,omitempty"`
}

// Filter is a file's own filter.
type Filter struct {
	Kind       string  `json:"kind"`
	Keys       uint64  `json:"keys"`
	Bytes      uint64  `json:"bytes"`
	BitsPerKey float64 `json:"bits_per_key"`
	Hashes     int     `json:"hashes"`
	Occupancy  float64 `json:"occupancy"`
	Predicted  float64 `json:"predicted_fpr"`
	// Measured is null unless a measurement was asked for and had absent keys.
	Measured *float64    `json:"measured_fpr"`
	Samples  uint64      `json:"measured_samples,omitempty"`
	Interval *[2]float64 `json:"measured_fpr_interval,omitempty"`
	Health   string      `json:"health"`
	Problem  string      `json:"problem,omitempty"`

	// Only dynamic filters have these.
	Layers          int    `json:"layers,omitempty"`
	FingerprintBits int    `json:"fingerprint_bits,omitempty"`
	StuckCells      uint64 `json:"stuck_cells,omitempty"`
}

// The values of Filter.Health.
const (
	HealthOK       = "ok"
	HealthFallback = "fallback" // the routing filter is unusable, and the segment's own serves
	HealthDamaged  = "damaged"
	HealthUnknown  = "unknown" // intact, but not of a kind that this build reads
	HealthMissing  = "missing" // another engine's table written without one
)

// NoKind is the Filter.Kind of a file with no usable filter.
const NoKind = "none"

// severity orders filters from the healthy to the damaged.
func (f Filter) severity() int {
	return slices.Index([]string{HealthOK, HealthMissing, HealthFallback, HealthUnknown, HealthDamaged}, f.Health)
}

// Range returns the file's keys as a survey takes them.
func (s Segment) Range() survey.Range {
	return survey.Range{Smallest: s.Smallest, Largest: s.Largest, Keys: s.Keys}
}

// wastedReads is the file's part of the reads that a miss is expected to waste.
func (s Segment) wastedReads() float64 {
	switch {
	case s.Table != nil && s.Table.FilterBypassed:
		return s.MissShare
	case s.RoutedRate != nil:
		return s.MissShare * *s.RoutedRate
	}
	return s.MissShare * s.Filter.Predicted
}

// Key is stored bytes, which JSON carries in hexadecimal.
type Key []byte

// MarshalText returns the key in hexadecimal.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k), nil }
