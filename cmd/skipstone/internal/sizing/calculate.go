// Package sizing works out what each kind of filter would cost: for a number of
// keys, or in place of another engine's filters.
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
	segments, err := checkSegments(count, segments)
	if err != nil {
		return nil, err
	}

	c := &report.Calculation{Count: count, Segments: segments, Kind: cmp.Or(opts.Kind, bloomblock.Bloom)}
	for _, kind := range kinds {
		opts.Kind = kind
		cost, err := realCost(count, segments, opts, budget)
		if kind == c.Kind {
			if err != nil {
				return nil, err
			}
			c.Cost = cost
		}
		if err != nil {
			c.Kinds = append(c.Kinds, report.KindCost{Kind: kind, Problem: err.Error()})
			continue
		}
		c.Kinds = append(c.Kinds, report.KindCost{Kind: kind, Cost: &cost, WastedReads: cost.Rate * float64(segments)})
	}

	if c.Kind == bloomblock.Bloom && !isSet(budget) {
		c.Textbook = true
		c.Cost, err = textbook(count, opts)
	}
	return c, err
}

// checkSegments returns the number of segments, or as few as can hold the keys for zero.
func checkSegments(count, segments uint64) (uint64, error) {
	fewest := max(1, (count+table.MaxKeys-1)/table.MaxKeys)
	most := max(1, count)
	if segments == 0 {
		return fewest, nil
	}
	if segments < fewest || segments > most {
		return 0, fault.Invalid("%s keys make from %s to %s segments, not %d",
			render.Comma(count), render.Comma(fewest), render.Comma(most), segments)
	}
	return segments, nil
}

func isSet(b bloomblock.Budget) bool { return b.MemoryBytes != 0 || b.WastedReads != 0 }

// realCost is the cost of all the segments' blocks, with their headers and rounding.
func realCost(count, segments uint64, opts bloomblock.Options, budget bloomblock.Budget) (report.Cost, error) {
	keysEach := (count + segments - 1) / segments
	if isSet(budget) {
		plan, err := bloomblock.Plan([]uint64{keysEach}, opts.Kind, shareOf(budget, segments))
		if err != nil {
			if segments > 1 {
				err = fmt.Errorf("sharing the budget among %s: %w", render.Counted(segments, "segment"), err)
			}
			return report.Cost{}, err
		}
		opts = plan[0]
	}

	size, err := bloomblock.Estimate(keysEach, opts)
	if err != nil {
		return report.Cost{}, err
	}
	size.Bits *= segments
	size.Bytes *= segments
	return costOf(size, count), nil
}

// shareOf returns one segment's equal share of a budget.
func shareOf(budget bloomblock.Budget, segments uint64) bloomblock.Budget {
	share := bloomblock.Budget{WastedReads: budget.WastedReads / float64(segments)}
	if budget.MemoryBytes != 0 {
		share.MemoryBytes = max(1, budget.MemoryBytes/segments) // zero would be no budget
	}
	return share
}

// textbook is the cost of one Bloom filter by the usual formulas, with no header.
func textbook(count uint64, opts bloomblock.Options) (report.Cost, error) {
	if opts.BitsPerKey == 0 {
		size, err := bloomblock.Size(count, cmp.Or(opts.FalsePositiveRate, filter.DefaultRate))
		return costOf(size, count), err
	}

	bits := uint64(math.Ceil(float64(count) * opts.BitsPerKey))
	hashes := max(1, math.Round(opts.BitsPerKey*math.Ln2))
	occupancy := -math.Expm1(-hashes * report.Ratio(count, bits))
	size := bloomblock.Sizing{Bits: bits, Hashes: int(hashes), Bytes: (bits + 7) / 8, Rate: math.Pow(occupancy, hashes)}
	return costOf(size, count), nil
}

func costOf(s bloomblock.Sizing, keys uint64) report.Cost {
	return report.Cost{Bits: s.Bits, Hashes: s.Hashes, Bytes: s.Bytes, BitsPerKey: report.Ratio(s.Bits, keys), Rate: s.Rate}
}
