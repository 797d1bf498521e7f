package report

import (
	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/render"
)

// Saving is what one of our kinds would do for the tables that have a filter.
type Saving struct {
	Kind string `json:"kind"`
	// BytesAtSameRate and Saved, a fraction of today's, hold each table's rate.
	BytesAtSameRate uint64  `json:"bytes_at_same_fpr"`
	Saved           float64 `json:"saved"`
	// RateAtSameBytes is the mean over the tables, each keeping its size.
	RateAtSameBytes float64 `json:"fpr_at_same_bytes"`
}

// filteredToday sums up the healthy filters, in the form of a Saving.
func (in *Inspection) filteredToday() (today Saving, tables []Segment) {
	today.Kind = "today"
	for _, s := range in.Segments {
		if s.Filter.Health == healthOK && s.Keys > 0 {
			tables = append(tables, s)
			today.BytesAtSameRate += s.Filter.Bytes
			today.RateAtSameBytes += s.Filter.Predicted
		}
	}
	today.RateAtSameBytes /= float64(max(len(tables), 1))
	return today, tables
}

func (in *Inspection) addSavings() {
	today, tables := in.filteredToday()
	for _, kind := range kinds {
		if s, err := saving(kind, tables); err == nil && len(tables) > 0 {
			s.Saved = 1 - ratio(s.BytesAtSameRate, today.BytesAtSameRate)
			in.Kinds = append(in.Kinds, s)
		}
	}
}

func saving(kind bloomblock.Kind, tables []Segment) (Saving, error) {
	total := Saving{Kind: kind.String()}
	lowest := filter.MinRate
	if kind == bloomblock.Blocked {
		lowest = filter.MinBlockedRate
	}
	smallest, err := bloomblock.Estimate(1, bloomblock.Options{Kind: kind, BitsPerKey: filter.MinBitsPerKey})
	if err != nil {
		return total, err
	}
	for _, s := range tables {
		sameRate, err := bloomblock.Estimate(s.Filter.Keys, bloomblock.Options{Kind: kind, FalsePositiveRate: min(max(s.Filter.Predicted, lowest), 0.99)})
		if err != nil {
			return total, err
		}
		sameBytes, err := bloomblock.Estimate(s.Filter.Keys, bloomblock.Options{Kind: kind, BitsPerKey: filter.MaxBitsPerKey, MaxBytes: max(s.Filter.Bytes, smallest.Bytes)})
		if err != nil {
			return total, err
		}
		total.BytesAtSameRate += sameRate.Bytes
		total.RateAtSameBytes += sameBytes.Rate / float64(len(tables))
	}
	return total, nil
}

func (in *Inspection) savingSections() []render.Section {
	if len(in.Kinds) == 0 {
		return nil
	}
	today, _ := in.filteredToday()
	t := render.Table{
		Caption: "What each of Skipstone's kinds would do here:", TextColumns: 1,
		Header: []string{"kind", "memory at today's rate", "saved", "rate at today's memory"},
	}
	memory := render.Bars{Title: "Memory at today's rate", Axis: render.Axis{Label: "bytes", Format: render.DecimalBytes}}
	rate := render.Bars{Title: "Rate at today's memory", Axis: render.Axis{Label: "false-positive rate", Format: render.Percent}}
	for i, s := range append([]Saving{today}, in.Kinds...) {
		saved, colour := render.Decimals(100*s.Saved, 1)+"%", 0
		if i == 0 {
			saved, colour = "-", 1
		}
		t.Rows = append(t.Rows, []string{s.Kind, render.Bytes(s.BytesAtSameRate), saved, render.Percent(s.RateAtSameBytes)})
		memory.Bars = append(memory.Bars, render.Bar{Label: s.Kind, Value: float64(s.BytesAtSameRate), Colour: colour})
		rate.Bars = append(rate.Bars, render.Bar{Label: s.Kind, Value: s.RateAtSameBytes, Colour: colour})
	}
	return []render.Section{{Heading: "Other kinds", Charts: []render.Chart{memory, rate}, Tables: []render.Table{t}}}
}
