package sizing

import (
	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/lookup/store"
)

// PlanStore plans a rebuild with opts, and the same with each other kind.
func PlanStore(place report.Place, in *store.Inspection, opts store.RebuildOptions) (*report.Plan, error) {
	chosen, err := in.Plan(opts)
	if err != nil {
		return nil, err
	}
	p := &report.Plan{
		Kind: chosen.Kind, Totals: report.Totals{FilterBytes: chosen.FilterBytes, WastedReads: chosen.WastedReads},
		Before:  report.Totals{FilterBytes: in.FilterBytes, WastedReads: in.WastedReads},
		Command: place.RebuildCommand(opts), Segments: make([]report.PlannedFilter, len(in.Segments)), Location: place.Path,
		Routed: chosen.Routing, RoutedBefore: in.Routing != nil,
	}
	for i, d := range in.Segments {
		keys := d.Summary.Keys
		p.Segments[i] = report.PlannedFilter{File: d.Name, Keys: keys, Cost: costOf(chosen.Filters[i], keys)}
		p.Keys += keys
	}
	opts.Routing = false
	for _, opts.Filter.Kind = range kinds {
		plan := chosen
		if opts.Filter.Kind != chosen.Kind || chosen.Routing {
			if plan, err = in.Plan(opts); err != nil {
				p.Kinds = append(p.Kinds, report.KindCost{Kind: opts.Filter.Kind, Problem: err.Error()})
				continue
			}
		}
		p.Kinds = append(p.Kinds, report.KindCost{Kind: plan.Kind, Cost: sumCost(plan.Filters, p.Keys), WastedReads: plan.WastedReads})
	}
	return p, nil
}

// sumCost adds up the sizes, and averages the rest over the filters.
func sumCost(filters []bloomblock.Sizing, keys uint64) *report.Cost {
	var c report.Cost
	for _, f := range filters {
		c.Bits, c.Bytes, c.Hashes, c.Rate = c.Bits+f.Bits, c.Bytes+f.Bytes, c.Hashes+f.Hashes, c.Rate+f.Rate
	}
	n := max(len(filters), 1)
	c.Hashes, c.Rate, c.BitsPerKey = (c.Hashes+n/2)/n, c.Rate/float64(n), report.Ratio(c.Bits, keys)
	return &c
}
