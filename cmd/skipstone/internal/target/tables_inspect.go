package target

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/segment/sst"
)

// Inspect puts what sst.Inspect finds into the shape that every target has.
func (t tables) Inspect(ctx context.Context, e survey.Experiment) (*report.Inspection, error) {
	found, err := sst.Inspect(ctx, t.path, sst.InspectOptions{Measure: e.Generate, Keys: e.Keys, Progress: e.Progress})
	if err != nil {
		return nil, err
	}

	in := &report.Inspection{
		Location:    t.path,
		Type:        found.Engine + " table",
		Keys:        found.Keys,
		Tombstones:  found.Tombstones,
		Bytes:       found.SizeBytes,
		FilterBytes: found.FilterBytes,
		Overlap:     found.Overlap,
		MaxOverlap:  found.MaxOverlap,
		WastedReads: found.WastedReads,
		Segments:    []report.Segment{},
	}
	if found.AbsentKeys+found.PresentKeys > 0 {
		in.Measured = &report.Measured{AbsentKeys: found.AbsentKeys, PresentKeys: found.PresentKeys, WastedReads: found.MeasuredWastedReads}
	}
	for _, table := range found.Tables {
		in.Segments = append(in.Segments, tableSegment(table))
	}
	addSavings(in, found)
	in.Notes = report.Notes(found.Notes, found.Warnings)

	if t.isDir {
		t.addDatabase(in, found)
	}
	return in, nil
}

// addDatabase adds what a folder has, and one table has not.
func (t tables) addDatabase(in *report.Inspection, found *sst.Inspection) {
	in.Type = t.engine + " database"
	in.Noun = "table"
	for i := range in.Segments {
		in.Segments[i].File = filepath.Base(in.Segments[i].File)
	}
	if len(found.Families) > 1 {
		for _, f := range found.Families {
			family := report.Family{Name: f.Name, Tables: f.Tables, Keys: f.Keys, FilterBytes: f.FilterBytes, WastedReads: f.WastedReads}
			in.Families = append(in.Families, family)
		}
	}

	place := report.Place{Path: t.path}
	if found.CanReplay {
		in.Notes = append(in.Notes, render.Note{Text: "This shows, by level, whether other filters would pay:", Command: place.Command("bench")})
	}
	noteProblems(in, place)
}

func addSavings(in *report.Inspection, found *sst.Inspection) {
	today := found.Today
	in.Today = report.Saving{Kind: today.Kind, BytesAtSameRate: today.BytesAtSameRate, RateAtSameBytes: today.RateAtSameBytes}
	for _, other := range found.Alternatives {
		in.Kinds = append(in.Kinds, report.Saving{
			Kind:            other.Kind,
			BytesAtSameRate: other.BytesAtSameRate,
			Saved:           1 - report.Ratio(other.BytesAtSameRate, today.BytesAtSameRate),
			RateAtSameBytes: other.RateAtSameBytes,
		})
	}
}

func tableSegment(t sst.InspectedTable) report.Segment {
	table := &report.Table{
		Format:         t.Format,
		Compression:    t.Compression,
		Comparer:       t.Comparer,
		Policy:         t.Filter.Policy,
		DataBlocks:     t.DataBlocks,
		Level:          t.Level,
		Family:         t.Family,
		FilterBypassed: t.FilterBypassed,
		OnlyPrefixes:   t.Filter.OnlyPrefixes,
	}
	for _, v := range t.Virtual {
		table.Virtual = append(table.Virtual, report.VirtualTable{Level: v.Level, Smallest: v.Smallest, Largest: v.Largest})
	}
	return report.Segment{
		File:       t.Path,
		Keys:       t.Keys,
		Tombstones: t.Tombstones,
		Bytes:      t.SizeBytes,
		Smallest:   t.Smallest,
		Largest:    t.Largest,
		MissShare:  t.MissShare,
		Filter:     tableFilter(t),
		Table:      table,
	}
}

func tableFilter(t sst.InspectedTable) report.Filter {
	found := t.Filter
	f := report.Filter{
		Kind:       cmp.Or(found.Kind, report.NoKind),
		Keys:       found.Keys,
		Bytes:      found.SizeBytes,
		BitsPerKey: 8 * report.Ratio(found.SizeBytes, found.Keys),
		Hashes:     found.Hashes,
		Occupancy:  found.Occupancy,
		Predicted:  found.Rate,
		Health:     string(found.Health), // whose words are the report's
	}
	if found.Problem != nil {
		f.Problem = found.Problem.Error()
	}
	if found.Trials > 0 {
		low, high := survey.Wilson(found.FalsePositives, found.Trials)
		f.Measured = new(report.Ratio(found.FalsePositives, found.Trials))
		f.Samples = found.Trials
		f.Interval = &[2]float64{low, high}
	}
	return f
}
