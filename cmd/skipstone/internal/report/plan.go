package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
)

// Totals are a store's filters in two numbers.
type Totals struct {
	FilterBytes uint64  `json:"filter_bytes"`
	WastedReads float64 `json:"wasted_reads_per_miss"`
}

func (t Totals) figures(before Totals, was string) []render.Figure {
	return []render.Figure{
		{Label: "Filter memory", Value: render.Bytes(t.FilterBytes), Detail: was + " " + render.Bytes(before.FilterBytes)},
		{Label: "Wasted reads per miss", Value: render.Number(t.WastedReads), Detail: was + " " + render.Number(before.WastedReads)},
	}
}

// Plan is what a rebuild would make of a store.
type Plan struct {
	Kind bloomblock.Kind `json:"kind"`
	Keys uint64          `json:"keys"`
	Totals
	Before Totals `json:"before"`
	// Routed says that Totals are of routing filters. Kind is then that of the fallbacks.
	Routed   bool            `json:"routed"`
	Command  string          `json:"command"`
	Kinds    []KindCost      `json:"kinds"`
	Segments []PlannedFilter `json:"segments"`

	Location     string `json:"-"`
	RoutedBefore bool   `json:"-"`
}

// PlannedFilter is one segment's part of a Plan.
type PlannedFilter struct {
	File string `json:"file"`
	Keys uint64 `json:"keys"`
	Cost
}

// Page lays the plan out.
func (p *Plan) Page() render.Page {
	kind, caption := p.Kind.String(), "The same request with each kind."
	if p.Routed {
		kind, caption = "routing", "The same request with a filter for each segment instead."
	}
	page := render.Page{
		Title:    p.Location,
		Subtitle: fmt.Sprintf("a plan for %s filters on %s in %s", kind, render.Counted(p.Keys, "key"), render.Counted(len(p.Segments), "segment")),
		Figures:  p.figures(p.Before, "now"),
	}
	addKinds(&page, caption+" Hashes and rates are means over the segments.", p.Kinds)
	if !p.Routed {
		page.Sections = append(page.Sections, render.Section{Tables: []render.Table{p.segmentTable()}})
	}
	if p.RoutedBefore && !p.Routed {
		page.Notes = append(page.Notes, render.Note{Text: "The store would use per-segment filters, and no longer routing filters."})
	}
	page.Notes = append(page.Notes, render.Note{Text: "Nothing was changed. This carries the plan out:", Command: p.Command})
	return page
}

func (p *Plan) segmentTable() render.Table {
	const maxRows = 8
	t := render.Table{TextColumns: 1, Header: []string{"file", "keys", "filter", "bits/key", "hashes", "rate"}}
	bySize := slices.Clone(p.Segments)
	slices.SortStableFunc(bySize, func(a, b PlannedFilter) int { return cmp.Compare(a.Keys, b.Keys) })
	rows := min(len(bySize), maxRows)
	if rows < len(bySize) {
		t.Caption = "Some segments, from the smallest to the largest (--json lists every one):"
	}
	for i := range rows {
		s := bySize[i*(len(bySize)-1)/max(rows-1, 1)]
		t.Rows = append(t.Rows, []string{s.File, render.Comma(s.Keys), render.Bytes(s.Bytes), render.Decimals(s.BitsPerKey, 1), render.Comma(s.Hashes), render.Percent(s.Rate)})
	}
	return t
}

// Rebuilt is the outcome of a rebuild.
type Rebuilt struct {
	Generation uint64 `json:"generation,omitempty"`
	Filters    int    `json:"filters_rebuilt"`
	Segments   int    `json:"segments_rewritten"`
	Totals
	Before Totals `json:"before"`
	// Faults are those that it could not repair.
	Faults Faults `json:"faults"`
	Routed bool   `json:"routed"`

	change []render.Note // between routing and per-segment filters
}

// OfRebuild describes a finished rebuild.
func OfRebuild(place Place, info store.RebuildInfo) *Rebuilt {
	r := &Rebuilt{
		Generation: info.Generation, Filters: info.Filters, Segments: info.Segments,
		Totals: Totals{info.FilterBytes, info.WastedReads}, Before: Totals{info.FilterBytesBefore, info.WastedReadsBefore},
		Faults: place.Faults(info.Faults), Routed: info.Routed,
	}
	switch {
	case info.Routed && !info.RoutedBefore:
		r.change = []render.Note{{Text: "The store now uses routing filters."}}
	case info.RoutedBefore && !info.Routed:
		r.change = []render.Note{{
			Text:    "The store now uses per-segment filters, and no longer routing filters. This goes back:",
			Command: place.RebuildCommand(store.RebuildOptions{Routing: true}),
		}}
	}
	return r
}

// Page lays the outcome out.
func (r *Rebuilt) Page() render.Page {
	page := render.Page{Title: "nothing to repair", Notes: r.change}
	if r.Generation != 0 {
		page.Title, page.Figures = "rebuilt "+render.Counted(r.Filters, "filter"), r.figures(r.Before, "was")
	} else if len(r.Faults) > 0 {
		page.Title = "nothing that a rebuild can repair"
	}
	if r.Segments > 0 {
		page.Title += " and rewrote " + render.Counted(r.Segments, "segment")
	}
	for _, f := range r.Faults {
		page.Notes = append(page.Notes, render.Note{Text: f.String()})
	}
	return page
}
