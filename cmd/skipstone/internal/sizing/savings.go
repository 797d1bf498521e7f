package sizing

import (
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/filter"
)

// Savings sums up the files' healthy filters, and what each of our kinds would
// do in their place.
func Savings(files []report.Segment) (today report.Saving, others []report.Saving) {
	tables := slices.DeleteFunc(slices.Clone(files), func(s report.Segment) bool { return s.Filter.Health != report.HealthOK || s.Keys == 0 })
	today.Kind = "today"
	for _, s := range tables {
		today.BytesAtSameRate += s.Filter.Bytes
		today.RateAtSameBytes += s.Filter.Predicted / float64(len(tables))
	}
	for _, kind := range kinds {
		if s, err := saving(kind, tables); err == nil && len(tables) > 0 {
			s.Saved = 1 - report.Ratio(s.BytesAtSameRate, today.BytesAtSameRate)
			others = append(others, s)
		}
	}
	return today, others
}

func saving(kind bloomblock.Kind, tables []report.Segment) (report.Saving, error) {
	total := report.Saving{Kind: kind.String()}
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
