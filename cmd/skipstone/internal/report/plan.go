package report

import (
	"fmt"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
)

// Totals are a store's filters in two numbers.
type Totals struct {
	FilterBytes uint64  `json:"filter_bytes"`
	WastedReads float64 `json:"wasted_reads_per_miss"`
}

// figures shows the totals beside earlier ones, which follow the word "now" or "was".
func (t Totals) figures(word string, before Totals) []render.Figure {
	return []render.Figure{
		{Label: "Filter memory", Value: render.Bytes(t.FilterBytes), Detail: word + " " + render.Bytes(before.FilterBytes)},
		{Label: "Wasted reads per miss", Value: render.Number(t.WastedReads), Detail: word + " " + render.Number(before.WastedReads)},
	}
}

// Plan is what a rebuild would make of a store's routing filters.
type Plan struct {
	Keys uint64 `json:"keys"`
	Totals
	Before Totals `json:"before"`
	// Routed is always true: a rebuild routes every segment.
	Routed bool `json:"routed"`
	// Command carries the plan out.
	Command string `json:"command"`
	// Kinds is always empty: routing filters have no kinds to choose from.
	Kinds    []KindCost       `json:"kinds"`
	Segments []PlannedSegment `json:"segments"`

	location string
}

// PlannedSegment is a segment that the planned filters would answer for.
type PlannedSegment struct {
	File string `json:"file"`
	Keys uint64 `json:"keys"`
}

// PlanRebuild describes what a rebuild with opts would do to the inspected store at place.
func PlanRebuild(place Place, found *store.Inspection, opts store.RebuildOptions) (*Plan, error) {
	planned, err := found.Plan(opts)
	if err != nil {
		return nil, err
	}

	p := &Plan{
		Totals:   Totals{FilterBytes: planned.FilterBytes, WastedReads: planned.WastedReads},
		Before:   Totals{FilterBytes: found.FilterBytes, WastedReads: found.WastedReads},
		Routed:   true,
		Command:  place.RebuildCommand(opts),
		Kinds:    []KindCost{},
		Segments: []PlannedSegment{},
		location: place.Path,
	}
	for _, s := range found.Segments {
		p.Segments = append(p.Segments, PlannedSegment{File: s.Name, Keys: s.Summary.Keys})
		p.Keys += s.Summary.Keys
	}
	return p, nil
}

// Page lays the plan out.
func (p *Plan) Page() render.Page {
	keys := render.Counted(p.Keys, "key")
	segments := render.Counted(len(p.Segments), "segment")
	return render.Page{
		Title:    p.location,
		Subtitle: fmt.Sprintf("a plan for routing filters on %s in %s", keys, segments),
		Figures:  p.figures("now", p.Before),
		Notes:    []render.Note{{Text: "Nothing was changed. This carries the plan out:", Command: p.Command}},
	}
}

// Rebuilt is the outcome of a rebuild.
type Rebuilt struct {
	// Generation is zero if nothing was committed.
	Generation uint64 `json:"generation,omitempty"`
	Filters    int    `json:"filters_rebuilt"`
	Segments   int    `json:"segments_rewritten"`
	Totals
	Before Totals `json:"before"`
	// Faults are those that the rebuild could not repair.
	Faults Faults `json:"faults"`
	// Routed is always true: every store is routed.
	Routed bool `json:"routed"`
}

// OfRebuild describes a finished rebuild of the store at place.
func OfRebuild(place Place, info store.RebuildInfo) *Rebuilt {
	return &Rebuilt{
		Generation: info.Generation,
		Filters:    info.Filters,
		Segments:   info.Segments,
		Totals:     Totals{FilterBytes: info.FilterBytes, WastedReads: info.WastedReads},
		Before:     Totals{FilterBytes: info.FilterBytesBefore, WastedReads: info.WastedReadsBefore},
		Faults:     place.Faults(info.Faults),
		Routed:     true,
	}
}

// Page lays the outcome out.
func (r *Rebuilt) Page() render.Page {
	var page render.Page
	switch {
	case r.Generation != 0:
		page.Title = "rebuilt " + render.Counted(r.Filters, "filter")
		page.Figures = r.figures("was", r.Before)
	case len(r.Faults) > 0:
		page.Title = "nothing that a rebuild can repair"
	default:
		page.Title = "nothing to repair"
	}
	if r.Segments > 0 {
		page.Title += " and rewrote " + render.Counted(r.Segments, "segment")
	}

	for _, f := range r.Faults {
		page.Notes = append(page.Notes, render.Note{Text: f.String()})
	}
	return page
}
