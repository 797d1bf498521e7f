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
		{Label: "Wasted reads a miss", Value: render.Number(t.WastedReads), Detail: was + " " + render.Number(before.WastedReads)},
	}
}

// Plan is what a rebuild would make of a store.
type Plan struct {
	Kind bloomblock.Kind `json:"kind"`
	Keys uint64          `json:"keys"`
	Totals
	Before   Totals          `json:"before"`
	Command  string          `json:"command"`
	Kinds    []KindCost      `json:"kinds"`
	Segments []PlannedFilter `json:"segments"`

	location string
}

// PlannedFilter is one segment's part of a Plan.
type PlannedFilter struct {
	File string `json:"file"`
	Keys uint64 `json:"keys"`
	Cost
}

// PlanStore plans a rebuild with opts, and the same with each other kind.
func PlanStore(place Place, in *store.Inspection, opts store.RebuildOptions) (*Plan, error) {
	chosen, err := in.Plan(opts)
	if err != nil {
		return nil, err
	}
	p := &Plan{
		Kind: chosen.Kind, Totals: Totals{chosen.FilterBytes, chosen.WastedReads}, Before: Totals{in.FilterBytes, in.WastedReads},
		Command: place.rebuildCommand(opts), Segments: make([]PlannedFilter, len(in.Segments)), location: place.Location,
	}
	for i, d := range in.Segments {
		f, keys := chosen.Filters[i], d.Summary.Keys
		p.Segments[i] = PlannedFilter{d.Name, keys, Cost{f.Bits, f.Hashes, f.Bytes, ratio(f.Bits, keys), f.Rate}}
		p.Keys += keys
	}
	for _, opts.Filter.Kind = range kinds {
		plan := chosen
		if opts.Filter.Kind != chosen.Kind {
			if plan, err = in.Plan(opts); err != nil {
				p.Kinds = append(p.Kinds, KindCost{Kind: opts.Filter.Kind, Problem: err.Error()})
				continue
			}
		}
		p.Kinds = append(p.Kinds, KindCost{Kind: plan.Kind, Cost: sumCost(plan.Filters, p.Keys), WastedReads: plan.WastedReads})
	}
	return p, nil
}

// sumCost adds up the sizes, and averages the rest over the filters.
func sumCost(filters []bloomblock.Sizing, keys uint64) *Cost {
	var c Cost
	for _, f := range filters {
		c.Bits, c.Bytes, c.Hashes, c.Rate = c.Bits+f.Bits, c.Bytes+f.Bytes, c.Hashes+f.Hashes, c.Rate+f.Rate
	}
	n := max(len(filters), 1)
	c.Hashes, c.Rate, c.BitsPerKey = (c.Hashes+n/2)/n, c.Rate/float64(n), ratio(c.Bits, keys)
	return &c
}

// Page lays the plan out.
func (p *Plan) Page() render.Page {
	page := render.Page{
		Title:    p.location,
		Subtitle: fmt.Sprintf("a plan for %v filters on %s in %s", p.Kind, render.Counted(p.Keys, "key"), render.Counted(len(p.Segments), "segment")),
		Figures:  p.figures(p.Before, "now"),
	}
	addKinds(&page, "The same request with each kind. Hashes and rates are means over the segments.", p.Kinds)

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
	page.Sections = append(page.Sections, render.Section{Tables: []render.Table{t}})
	page.Notes = append(page.Notes, render.Note{Text: "Nothing was changed. This carries the plan out:", Command: p.Command})
	return page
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
}

// OfRebuild describes a finished rebuild.
func OfRebuild(place Place, info store.RebuildInfo) *Rebuilt {
	return &Rebuilt{
		Generation: info.Generation, Filters: info.Filters, Segments: info.Segments,
		Totals: Totals{info.FilterBytes, info.WastedReads}, Before: Totals{info.FilterBytesBefore, info.WastedReadsBefore},
		Faults: storeFaults(place, info.Faults),
	}
}

// Page lays the outcome out.
func (r *Rebuilt) Page() render.Page {
	page := render.Page{Title: "nothing to repair"}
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
