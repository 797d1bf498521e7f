// Package sizing works out what each kind of filter would cost: for a number of
// keys, for a store, or in place of another engine's filters.
package sizing

import (
	"cmp"
	"fmt"
	"math"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/table"
)

// MaxCount is the most keys that the calculator takes. Their bits still fit
// in an int64.
const MaxCount uint64 = 1e15

var kinds = []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon}

// Calculate sizes the filters for count keys, shared equally by overlapping
// segments. Zero segments means as few as can hold them. It allocates nothing
// that grows with either number.
func Calculate(count, segments uint64, opts bloomblock.Options, budget bloomblock.Budget) (*report.Calculation, error) {
	if count > MaxCount {
		return nil, fault.Invalid("a count of %d is above the limit of %s", count, render.Comma(MaxCount))
	}
	fewest := max(1, (count+table.MaxKeys-1)/table.MaxKeys)
	if segments = cmp.Or(segments, fewest); segments < fewest || segments > max(count, 1) {
		return nil, fault.Invalid("%s keys make from %s to %s segments, not %d", render.Comma(count), render.Comma(fewest), render.Comma(max(count, 1)), segments)
	}
	c := &report.Calculation{Count: count, Segments: segments, Kind: cmp.Or(opts.Kind, bloomblock.Bloom)}
	for _, opts.Kind = range kinds {
		cost, err := realCost(c, opts, budget)
		switch {
		case err == nil:
			c.Kinds = append(c.Kinds, report.KindCost{Kind: opts.Kind, Cost: &cost, WastedReads: cost.Rate * float64(segments)})
		case opts.Kind == c.Kind:
			return nil, err
		default:
			c.Kinds = append(c.Kinds, report.KindCost{Kind: opts.Kind, Problem: err.Error()})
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

func realCost(c *report.Calculation, opts bloomblock.Options, budget bloomblock.Budget) (report.Cost, error) {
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
			return report.Cost{}, err
		}
		opts = plan[0]
	}
	one, err := bloomblock.Estimate(keys, opts)
	one.Bits, one.Bytes = one.Bits*c.Segments, one.Bytes*c.Segments
	return costOf(one, c.Count), err
}

func textbook(count uint64, opts bloomblock.Options) (report.Cost, error) {
	if opts.BitsPerKey == 0 {
		s, err := bloomblock.Size(count, cmp.Or(opts.FalsePositiveRate, filter.DefaultRate))
		return costOf(s, count), err
	}
	bits := uint64(math.Ceil(float64(count) * opts.BitsPerKey))
	hashes := max(1, math.Round(opts.BitsPerKey*math.Ln2))
	rate := math.Pow(-math.Expm1(-hashes*report.Ratio(count, bits)), hashes)
	return costOf(bloomblock.Sizing{Bits: bits, Hashes: int(hashes), Bytes: (bits + 7) / 8, Rate: rate}, count), nil
}

func costOf(s bloomblock.Sizing, keys uint64) report.Cost {
	return report.Cost{Bits: s.Bits, Hashes: s.Hashes, Bytes: s.Bytes, BitsPerKey: report.Ratio(s.Bits, keys), Rate: s.Rate}
}
