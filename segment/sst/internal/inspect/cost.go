package inspect

import (
	"bytes"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/survey"
)

// addFamilies surveys each column family by itself, and adds it to the
// inspection. The tables are by family.
func (in *Inspection) addFamilies(ctx context.Context, all []*description, opts Options) error {
	var allKeys uint64
	for _, d := range all {
		allKeys += d.Keys
	}

	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Family == all[0].Family {
			n++
		}
		tables := all[:n]
		all = all[n:]

		totals, err := surveyFamily(ctx, tables, opts)
		if err != nil {
			return err
		}
		in.Families = append(in.Families, Family{Name: tables[0].Family, Tables: n, Totals: totals})

		weight := float64(totals.Keys) / float64(max(allKeys, 1))
		in.add(totals, weight)
		for _, d := range tables {
			d.MissShare *= weight
			in.Tables = append(in.Tables, d.Table)
		}
	}
	return nil
}

// add adds a family's totals, to which that share of the misses goes.
func (t *Totals) add(family Totals, weight float64) {
	t.Keys += family.Keys
	t.Tombstones += family.Tombstones
	t.SizeBytes += family.SizeBytes
	t.FilterBytes += family.FilterBytes
	t.Overlap += weight * family.Overlap
	t.MaxOverlap = max(t.MaxOverlap, family.MaxOverlap)
	t.WastedReads += weight * family.WastedReads
	t.AbsentKeys += family.AbsentKeys
	t.PresentKeys += family.PresentKeys
	t.MeasuredWastedReads += weight * family.MeasuredWastedReads
}

// surveyFamily returns one family's totals, and gives each table its part of them.
func surveyFamily(ctx context.Context, tables []*description, opts Options) (Totals, error) {
	if err := ratePrefixFilters(ctx, tables); err != nil {
		return Totals{}, err
	}
	cost, err := survey.Inspect(ctx, surveyFiles(tables), opts.experiment())
	if err != nil {
		return Totals{}, err
	}

	totals := Totals{
		MaxOverlap:          cost.MaxOverlap,
		WastedReads:         cost.WastedReads,
		AbsentKeys:          cost.AbsentKeys,
		PresentKeys:         cost.PresentKeys,
		MeasuredWastedReads: cost.MeasuredWastedReads,
	}
	for i, d := range tables {
		d.MissShare = cost.Files[i].MissShare
		d.Filter.FalsePositives = cost.Files[i].FalsePositives
		d.Filter.Trials = cost.AbsentKeys

		totals.Keys += d.Keys
		totals.Tombstones += d.Tombstones
		totals.SizeBytes += d.SizeBytes
		totals.FilterBytes += d.Filter.SizeBytes
		totals.Overlap += d.MissShare
	}
	return totals, nil
}

func surveyFiles(tables []*description) []survey.File {
	files := make([]survey.File, len(tables))
	for i, d := range tables {
		files[i] = survey.File{
			Range:    survey.Range{Smallest: d.Smallest, Largest: d.Largest, Keys: d.Keys},
			Rate:     d.Filter.Rate,
			Bypassed: d.FilterBypassed,
			Reach:    d.reach,
			Open:     d.file.OpenKeys,
		}
		if d.filter != nil {
			files[i].MayContain = func(key []byte, _ uint64) bool { return d.filter.MayContain(key) }
		}
	}
	return files
}

// ratePrefixFilters corrects the rate of each filter that holds only prefixes.
// How many misses share a prefix with a stored key depends on the keys, so it
// tries absent ones that look like those, as a replay does.
func ratePrefixFilters(ctx context.Context, tables []*description) error {
	const leastKeys, keysPerTable, mostKeys = 20_000, 100, 1_000_000
	if !slices.ContainsFunc(tables, func(d *description) bool { return d.Filter.OnlyPrefixes }) {
		return nil
	}
	count := min(max(keysPerTable*len(tables), leastKeys), mostKeys)
	absent, err := survey.Experiment{Generate: count}.AbsentKeys(ctx, surveyFiles(tables))
	if err != nil {
		return err
	}

	for _, d := range tables {
		if d.Filter.OnlyPrefixes {
			d.Filter.Rate = d.passedShare(absent)
		}
	}
	return nil
}

// passedShare returns the share that the filter passes of those sorted keys that
// are in the table's range. With none to go by, it is 1.
func (d *description) passedShare(sorted [][]byte) float64 {
	first, _ := slices.BinarySearchFunc(sorted, d.Smallest, bytes.Compare)
	end, _ := slices.BinarySearchFunc(sorted, d.Largest, bytes.Compare)
	if first >= end {
		return 1
	}

	passed := 0
	for _, key := range sorted[first:end] {
		if d.filter.MayContain(key) {
			passed++
		}
	}
	return max(float64(passed)/float64(end-first), d.randomRate)
}
