package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/table"
)

// MaxCount is the most keys that the calculator takes. Their bits still fit
// in an int64.
const MaxCount uint64 = 1e15

var kinds = []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon}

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

// Calculate sizes the filters for count keys, shared equally by overlapping
// segments. Zero segments means as few as can hold them. It allocates nothing
// that grows with either number.
func Calculate(count, segments uint64, opts bloomblock.Options, budget bloomblock.Budget) (*Calculation, error) {
	if count > MaxCount {
		return nil, fault.Invalid("a count of %d is above the limit of %s", count, render.Comma(MaxCount))
	}
	fewest := max(1, (count+table.MaxKeys-1)/table.MaxKeys)
	if segments = cmp.Or(segments, fewest); segments < fewest || segments > max(count, 1) {
		return nil, fault.Invalid("%s keys make from %s to %s segments, not %d", render.Comma(count), render.Comma(fewest), render.Comma(max(count, 1)), segments)
	}
	c := &Calculation{Count: count, Segments: segments, Kind: cmp.Or(opts.Kind, bloomblock.Bloom)}
	for _, opts.Kind = range kinds {
		cost, err := c.realCost(opts, budget)
		switch {
		case err == nil:
			c.Kinds = append(c.Kinds, KindCost{Kind: opts.Kind, Cost: &cost, WastedReads: cost.Rate * float64(segments)})
		case opts.Kind == c.Kind:
			return nil, err
		default:
			c.Kinds = append(c.Kinds, KindCost{Kind: opts.Kind, Problem: err.Error()})
		}
		if opts.Kind == c.Kind {
			c.Cost = cost
		}
	}
	var err error
	if c.Textbook = c.Kind == bloomblock.Bloom && !isSet(budget); c.Textbook {
		c.Cost, err = textbook(count, opts)
	}
	return c, err
}

func isSet(b bloomblock.Budget) bool { return b.MemoryBytes != 0 || b.WastedReads != 0 }

func (c *Calculation) realCost(opts bloomblock.Options, budget bloomblock.Budget) (Cost, error) {
	keys := (c.Count + c.Segments - 1) / c.Segments
	if isSet(budget) {
		share := bloomblock.Budget{WastedReads: budget.WastedReads / float64(c.Segments)}
		if budget.MemoryBytes != 0 {
			share.MemoryBytes = max(1, budget.MemoryBytes/c.Segments)
		}
		plan, err := bloomblock.Plan([]uint64{keys}, opts.Kind, share)
		if err != nil && c.Segments > 1 {
			err = fmt.Errorf("sharing the budget among %s: %w", render.Counted(c.Segments, "segment"), err)
		}
		if err != nil {
			return Cost{}, err
		}
		opts = plan[0]
	}
	one, err := bloomblock.Estimate(keys, opts)
	bits := one.Bits * c.Segments
	return Cost{bits, one.Hashes, one.Bytes * c.Segments, ratio(bits, c.Count), one.Rate}, err
}

func textbook(count uint64, opts bloomblock.Options) (Cost, error) {
	if opts.BitsPerKey == 0 {
		s, err := bloomblock.Size(count, cmp.Or(opts.FalsePositiveRate, filter.DefaultRate))
		return Cost{s.Bits, s.Hashes, s.Bytes, ratio(s.Bits, count), s.Rate}, err
	}
	bits := uint64(math.Ceil(float64(count) * opts.BitsPerKey))
	hashes := max(1, math.Round(opts.BitsPerKey*math.Ln2))
	rate := math.Pow(-math.Expm1(-hashes*ratio(count, bits)), hashes)
	return Cost{bits, int(hashes), (bits + 7) / 8, ratio(bits, count), rate}, nil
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
		{Label: "Bits a key", Value: render.Decimals(c.BitsPerKey, 2)},
		{Label: "False-positive rate", Value: rate},
	}}
	addKinds(&page, "Real blocks, with their headers and rounding. Wasted reads assume that all segments overlap.", c.Kinds)
	return page
}

// addKinds puts the kinds side by side.
func addKinds(page *render.Page, caption string, costs []KindCost) {
	t := render.Table{
		Caption: caption, TextColumns: 1,
		Header: []string{"kind", "bytes", "memory", "bits/key", "hashes", "rate", "wasted reads a miss"},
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
