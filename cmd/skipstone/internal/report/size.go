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
	title := render.Counted(c.Count, "key")
	if c.Segments > 1 {
		title += " in " + render.Counted(c.Segments, "segment")
	}
	if title += ", " + c.Kind.String(); c.Textbook {
		title += " by the textbook"
	}
	rate := render.Percent(c.Rate)
	if c.Rate >= 1e-5 {
		rate = strconv.FormatFloat(100*c.Rate, 'g', 4, 64) + "%"
	}
	bytes := render.Figure{Label: "Bytes", Value: render.Comma(c.Bytes)}
	if c.Bytes >= 1024 {
		bytes.Detail = render.Bytes(c.Bytes)
	}
	page := render.Page{Title: title, Figures: []render.Figure{
		{Label: "Bits", Value: render.Comma(c.Bits)},
		{Label: "Hashes", Value: render.Comma(c.Hashes)},
		bytes,
		{Label: "Bits per key", Value: render.Decimals(c.BitsPerKey, 2)},
		{Label: "False-positive rate", Value: rate},
	}}
	addKinds(&page, "Real blocks, with their headers and rounding. Wasted reads assume that all segments overlap.", c.Kinds)
	return page
}

// addKinds puts the kinds side by side.
func addKinds(page *render.Page, caption string, costs []KindCost) {
	t := render.Table{
		Caption: caption, TextColumns: 1,
		Header: []string{"kind", "bytes", "memory", "bits/key", "hashes", "rate", "wasted reads per miss"},
	}
	for _, k := range costs {
		if k.Cost == nil {
			t.Rows = append(t.Rows, []string{k.Kind.String(), "-", "-", "-", "-", "-", "-"})
			page.Notes = append(page.Notes, render.Note{Text: k.Kind.String() + ": " + k.Problem})
			continue
		}
		t.Rows = append(t.Rows, []string{
			k.Kind.String(), render.Comma(k.Bytes), render.Bytes(k.Bytes), render.Decimals(k.BitsPerKey, 2), render.Comma(k.Hashes),
			render.Percent(k.Rate), render.Number(k.WastedReads),
		})
	}
	page.Sections = append(page.Sections, render.Section{Tables: []render.Table{t}})
}
