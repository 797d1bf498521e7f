package report

import (
	"strconv"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/render"
)

// Cost is the size and strength of the filters for a number of keys.
type Cost struct {
	Bits       uint64  `json:"bits"`
	Hashes     int     `json:"hashes"`
	Bytes      uint64  `json:"bytes"`
	BitsPerKey float64 `json:"bits_per_key"`
	Rate       float64 `json:"fpr"`
}

// KindCost is what one kind's real blocks would cost, or why it cannot serve.
type KindCost struct {
	Kind bloomblock.Kind `json:"kind"`
	*Cost
	WastedReads float64 `json:"wasted_reads_per_miss,omitempty"`
	Problem     string  `json:"problem,omitempty"`
}

// Calculation is the calculator's answer. Its own Cost is that of the chosen
// kind: the textbook's for a Bloom filter that is not sized by a budget.
type Calculation struct {
	Count    uint64          `json:"keys"`
	Segments uint64          `json:"segments"`
	Kind     bloomblock.Kind `json:"kind"`
	Textbook bool            `json:"textbook"`
	Cost
	Kinds []KindCost `json:"kinds"`
}

// Page lays the calculation out.
func (c *Calculation) Page() render.Page {
	page := render.Page{
		Title:    c.title(),
		Figures:  c.figures(),
		Sections: []render.Section{{Tables: []render.Table{c.kindTable()}}},
	}
	for _, k := range c.Kinds {
		if k.Problem != "" {
			page.Notes = append(page.Notes, render.Note{Text: k.Kind.String() + ": " + k.Problem})
		}
	}
	return page
}

func (c *Calculation) title() string {
	title := render.Counted(c.Count, "key")
	if c.Segments > 1 {
		title += " in " + render.Counted(c.Segments, "segment")
	}
	title += ", " + c.Kind.String()
	if c.Textbook {
		title += " by the textbook"
	}
	return title
}

func (c Cost) figures() []render.Figure {
	size := render.Figure{Label: "Bytes", Value: render.Comma(c.Bytes)}
	if c.Bytes >= 1024 {
		size.Detail = render.Bytes(c.Bytes)
	}
	rate := render.Percent(c.Rate)
	if c.Rate >= 1e-5 {
		// One digit more shows how the whole number of hashes moves the rate.
		rate = strconv.FormatFloat(100*c.Rate, 'g', 4, 64) + "%"
	}

	return []render.Figure{
		{Label: "Bits", Value: render.Comma(c.Bits)},
		{Label: "Hashes", Value: render.Comma(c.Hashes)},
		size,
		{Label: "Bits per key", Value: render.Decimals(c.BitsPerKey, 2)},
		{Label: "False-positive rate", Value: rate},
	}
}

// kindTable puts the kinds side by side.
func (c *Calculation) kindTable() render.Table {
	t := render.Table{
		Caption:     "Real blocks, with their headers and rounding. Wasted reads assume that all segments overlap.",
		TextColumns: 1,
		Header:      []string{"kind", "bytes", "memory", "bits/key", "hashes", "rate", "wasted reads per miss"},
	}
	for _, k := range c.Kinds {
		if k.Cost == nil {
			t.Rows = append(t.Rows, []string{k.Kind.String(), "-", "-", "-", "-", "-", "-"})
			continue
		}
		t.Rows = append(t.Rows, []string{
			k.Kind.String(), render.Comma(k.Bytes), render.Bytes(k.Bytes), render.Decimals(k.BitsPerKey, 2),
			render.Comma(k.Hashes), render.Percent(k.Rate), render.Number(k.WastedReads),
		})
	}
	return t
}
