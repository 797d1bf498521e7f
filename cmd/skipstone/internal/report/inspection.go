package report

import (
	"encoding/hex"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
)

// Inspection describes a store, a segment, a filter block or Pebble tables, in
// one shape.
type Inspection struct {
	Location   string `json:"location"`
	Type       string `json:"type"`
	Generation uint64 `json:"generation,omitempty"`

	Keys        uint64 `json:"keys"`
	Tombstones  uint64 `json:"tombstones"`
	Bytes       int64  `json:"bytes"`
	FilterBytes uint64 `json:"filter_bytes"`

	Overlap     float64 `json:"overlap"`
	MaxOverlap  int     `json:"max_overlap"`
	WastedReads float64 `json:"wasted_reads_per_miss"`

	Measured *Measured `json:"measured,omitempty"`
	Settings *Settings `json:"settings,omitempty"`
	// Hint is a command that would improve the store.
	Hint string `json:"hint,omitempty"`
	// Kinds is what our filters would cost Pebble tables at the same rate.
	Kinds    []Saving  `json:"kinds,omitempty"`
	Segments []Segment `json:"segments"`

	notes []render.Note
}

// The values of Inspection.Type.
const (
	typeStore   = "store"
	typeSegment = "segment"
	typeBlock   = "filter block"
	typeTable   = "Pebble table"
	typePebble  = "Pebble database"
)

// Measured is the outcome of probing with absent keys.
type Measured struct {
	AbsentKeys  uint64  `json:"absent_keys"`
	PresentKeys uint64  `json:"present_keys"`
	WastedReads float64 `json:"wasted_reads_per_miss"`
}

// Segment is one file.
type Segment struct {
	File       string  `json:"file"`
	Keys       uint64  `json:"keys"`
	Tombstones uint64  `json:"tombstones"`
	Bytes      int64   `json:"bytes"`
	Smallest   Key     `json:"smallest_hex"`
	Largest    Key     `json:"largest_hex"`
	MissShare  float64 `json:"miss_share"`
	Filter     Filter  `json:"filter"`
	Layout     *Layout `json:"layout,omitempty"`
	Table      *Table  `json:"table,omitempty"`
}

// Filter is the filter that lookups in a file use.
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

	// Of dynamic filters.
	Layers          int    `json:"layers,omitempty"`
	FingerprintBits int    `json:"fingerprint_bits,omitempty"`
	StuckCells      uint64 `json:"stuck_cells,omitempty"`
}

// The values of Filter.Health.
const (
	healthOK       = "ok"
	healthFallback = "fallback" // the pack's copy is unusable, and the segment's own serves
	healthDamaged  = "damaged"
	healthUnknown  = "unknown" // intact, but not of a kind that this build reads
	healthMissing  = "missing" // a Pebble table written without one
)

const noKind = "none"

// severity orders filters from the healthy to the damaged.
func (f Filter) severity() int {
	return slices.Index([]string{healthOK, healthMissing, healthFallback, healthUnknown, healthDamaged}, f.Health)
}

// filterOf describes the filter of so many keys. The problem is why it, or a
// better placed copy of it, is not in use.
func filterOf(info bloomblock.Info, keys uint64, problem error) Filter {
	f := Filter{
		Kind: info.Kind.String(), Keys: info.Keys, Bytes: info.Bytes, BitsPerKey: ratio(info.Bits, keys),
		Hashes: info.Hashes, Occupancy: info.Occupancy, Predicted: info.Rate, Health: healthOK,
	}
	if problem != nil {
		f.Health, f.Problem = healthFallback, problem.Error()
	}
	if info.Kind == 0 {
		f.Kind, f.Predicted, f.Health = noKind, 1, healthDamaged
		if errors.Is(problem, fault.ErrNewerVersion) {
			f.Health = healthUnknown
		}
	}
	return f
}

func (f *Filter) setMeasured(falsePositives, samples uint64) {
	if samples > 0 {
		low, high := survey.Wilson(falsePositives, samples)
		f.Measured, f.Samples, f.Interval = new(ratio(falsePositives, samples)), samples, &[2]float64{low, high}
	}
}

func (s Segment) keyRange() survey.Range {
	return survey.Range{Smallest: s.Smallest, Largest: s.Largest, Keys: s.Keys}
}

func (s Segment) wastedReads() float64 { return s.MissShare * s.Filter.Predicted }

// addTotals sums up the segments, whose MissShare is set.
func (in *Inspection) addTotals() {
	for _, s := range in.Segments {
		in.Keys += s.Keys
		in.Tombstones += s.Tombstones
		in.Bytes += s.Bytes
		in.FilterBytes += s.Filter.Bytes
		in.Overlap += s.MissShare
		in.WastedReads += s.wastedReads()
	}
}

func (in *Inspection) ranges() []survey.Range {
	ranges := make([]survey.Range, len(in.Segments))
	for i, s := range in.Segments {
		ranges[i] = s.keyRange()
	}
	return ranges
}

// addOverlap does for files outside a store what Store.Inspect does inside one.
func (in *Inspection) addOverlap() {
	ranges := in.ranges()
	for i, share := range survey.Exposure(ranges) {
		in.Segments[i].MissShare = share
	}
	in.MaxOverlap = survey.MaxOverlap(ranges)
	in.addTotals()
}

func (in *Inspection) addResult(r survey.Result) {
	if r.Absent+r.Present == 0 {
		return
	}
	in.Measured = &Measured{r.Absent, r.Present, ratio(r.WastedReads, r.Absent)}
	for i, n := range r.FalsePositives {
		in.Segments[i].Filter.setMeasured(n, r.Absent)
	}
}

// Key is stored bytes, which JSON carries in hexadecimal.
type Key []byte

// MarshalText returns the key in hexadecimal.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k), nil }
