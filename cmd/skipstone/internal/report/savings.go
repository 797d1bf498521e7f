package report

import (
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

func (in *Inspection) savingSections() []render.Section {
	if len(in.Kinds) == 0 {
		return nil
	}
	t := render.Table{
		Caption:     "What each kind that this engine can adopt would do here:",
		TextColumns: 1,
		Header:      []string{"kind", "memory at today's rate", "saved", "rate at today's memory"},
	}
	memory := render.Bars{Title: "Memory at today's rate", Axis: render.Axis{Label: "size", Sizes: true}}
	rate := render.Bars{Title: "Rate at today's memory", Axis: render.Axis{Label: "false-positive rate", Format: render.Percent}}
	add := func(s Saving, saved string, colour int) {
		t.Rows = append(t.Rows, []string{s.Kind, render.Bytes(s.BytesAtSameRate), saved, render.Percent(s.RateAtSameBytes)})
		memory.Bars = append(memory.Bars, render.Bar{Label: s.Kind, Value: float64(s.BytesAtSameRate), Colour: colour})
		rate.Bars = append(rate.Bars, render.Bar{Label: s.Kind, Value: s.RateAtSameBytes, Colour: colour})
	}

	const ourColour, todaysColour = 0, 1
	add(in.Today, "-", todaysColour)
	for _, s := range in.Kinds {
		add(s, render.Decimals(100*s.Saved, 1)+"%", ourColour)
	}
	return []render.Section{{Heading: "Other kinds", Charts: []render.Chart{memory, rate}, Tables: []render.Table{t}}}
}
