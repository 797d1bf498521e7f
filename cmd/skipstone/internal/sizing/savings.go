package sizing

import (
	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/filter"
)

// Savings sums up the files' healthy filters, and what each of our kinds would
// do in their place. Rates are weighed by keys, since a filter of a few keys is
// mostly header.
func Savings(files []report.Segment) (today report.Saving, others []report.Saving) {
	var tables []report.Segment
	var keys uint64
	for _, s := range files {
		if s.Filter.Health == report.HealthOK && s.Keys > 0 {
			tables = append(tables, s)
			keys += s.Keys
		}
	}

	today.Kind = "today"
	if len(tables) == 0 {
		return today, nil
	}
	for _, s := range tables {
		today.BytesAtSameRate += s.Filter.Bytes
		today.RateAtSameBytes += s.Filter.Predicted * report.Ratio(s.Keys, keys)
	}

	for _, kind := range kinds {
		s, err := saving(kind, tables, keys)
		if err != nil {
			continue // this kind cannot stand in for some table's filter
		}
		s.Saved = 1 - report.Ratio(s.BytesAtSameRate, today.BytesAtSameRate)
		others = append(others, s)
	}
	return today, others
}

// saving sums up one kind in place of the tables' filters, which hold so many keys.
func saving(kind bloomblock.Kind, tables []report.Segment, keys uint64) (report.Saving, error) {
	total := report.Saving{Kind: kind.String()}
	for _, s := range tables {
		sameRate, err := bloomblock.Estimate(s.Filter.Keys, SameRate(kind, s.Filter.Predicted))
		if err != nil {
			return total, err
		}
		sameBytes, err := bloomblock.Estimate(s.Filter.Keys, SameMemory(kind, s.Filter.Bytes))
		if err != nil {
			return total, err
		}
		total.BytesAtSameRate += sameRate.Bytes
		total.RateAtSameBytes += sameBytes.Rate * report.Ratio(s.Keys, keys)
	}
	return total, nil
}

// SameRate returns the options that come nearest to another filter's rate.
func SameRate(kind bloomblock.Kind, rate float64) bloomblock.Options {
	lowest := filter.MinRate
	if kind == bloomblock.Blocked {
		lowest = filter.MinBlockedRate
	}
	return bloomblock.Options{Kind: kind, FalsePositiveRate: min(max(rate, lowest), 0.99)}
}

// SameMemory returns the options that make the most of another filter's size.
func SameMemory(kind bloomblock.Kind, sizeBytes uint64) bloomblock.Options {
	// Only an unknown kind fails, and it does so again wherever the options are used.
	smallest, _ := bloomblock.Estimate(1, bloomblock.Options{Kind: kind, BitsPerKey: filter.MinBitsPerKey})
	return bloomblock.Options{Kind: kind, BitsPerKey: filter.MaxBitsPerKey, MaxBytes: max(sizeBytes, smallest.Bytes)}
}
