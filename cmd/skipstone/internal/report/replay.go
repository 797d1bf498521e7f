package report

import (
	"fmt"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/segment/sst"
)

// Notes lays out remarks, and then warnings.
func Notes(remarks, warnings []string) []render.Note {
	var notes []render.Note
	for _, text := range remarks {
		notes = append(notes, render.Note{Text: text})
	}
	for _, text := range warnings {
		notes = append(notes, render.Note{Text: text, Warning: true})
	}
	return notes
}

// Replay is the outcome of bench on another engine's database.
type Replay struct{ *sst.ReplayReport }

// Page lays the replay out. It ends with the verdict.
func (r Replay) Page() render.Page {
	today, unfiltered := r.Runs[0], r.Runs[1]
	source := "as given"
	if r.Generated {
		source = "made to look like the stored keys"
	}
	subtitle := r.Engine + "'s Get, replayed against its tables"
	if r.Engine == "RocksDB" {
		subtitle += fmt.Sprintf(" in the column family %q", r.Family)
	}

	return render.Page{
		Title:    r.Location,
		Subtitle: subtitle,
		Figures: []render.Figure{
			{Label: "Lookups", Value: render.Comma(r.Lookups), Detail: source},
			{Label: "Misses", Value: render.Comma(r.Misses)},
			{Label: "Table reads per miss", Value: r.perMiss(today.Cost), Detail: r.perMiss(unfiltered.Cost) + " with no filters"},
			{Label: "Filter memory", Value: render.Bytes(today.FilterBytes)},
		},
		Sections: []render.Section{r.totals(), r.byLevel()},
		Notes:    append(Notes(r.Advice, r.Warnings), render.Note{Text: "Verdict: " + r.Verdict}),
	}
}

func (r Replay) perMiss(c sst.ReplayCost) string {
	if r.Misses == 0 {
		return "-"
	}
	return render.Number(c.ReadsPerMiss)
}

func (r Replay) totals() render.Section {
	const otherColour, todaysColour = 0, 1
	t := render.Table{TextColumns: 1, Header: []string{"filters", "memory", "reads per miss", "reads per lookup", "filter skips", "can adopt"}}
	reads := render.Bars{Title: "Table reads per miss", Axis: render.Axis{Label: "reads"}}
	memory := render.Bars{Title: "Filter memory", Axis: render.Axis{Label: "size", Sizes: true}}

	for i, run := range r.Runs {
		adoptable, colour := "no", otherColour
		switch {
		case i == 0:
			adoptable, colour = "-", todaysColour
		case run.Adoptable:
			adoptable = "yes"
		}
		perLookup := render.Number(Ratio(run.TableReads, r.Lookups))
		t.Rows = append(t.Rows, []string{
			run.Name, render.Bytes(run.FilterBytes), r.perMiss(run.Cost), perLookup, render.Comma(run.FilterSkips), adoptable,
		})
		reads.Bars = append(reads.Bars, render.Bar{Label: run.Name, Value: run.ReadsPerMiss, Colour: colour})
		memory.Bars = append(memory.Bars, render.Bar{Label: run.Name, Value: float64(run.FilterBytes), Colour: colour})
	}
	return render.Section{Heading: "Filters", Charts: []render.Chart{reads, memory}, Tables: []render.Table{t}}
}

func (r Replay) byLevel() render.Section {
	header, tables, keys := []string{""}, []string{"tables"}, []string{"keys"}
	for _, l := range r.Levels {
		header = append(header, levelName(l.Level))
		tables = append(tables, render.Comma(l.Tables))
		keys = append(keys, render.Comma(l.Keys))
	}

	grid := func(caption string, cell func(sst.ReplayCost) string) render.Table {
		t := render.Table{Caption: caption, TextColumns: 1, Header: header}
		for _, run := range r.Runs {
			row := []string{run.Name}
			for _, l := range run.Levels {
				row = append(row, cell(l.Cost))
			}
			t.Rows = append(t.Rows, row)
		}
		return t
	}
	return render.Section{Heading: "By level", Tables: []render.Table{
		{TextColumns: 1, Header: header, Rows: [][]string{tables, keys}},
		grid("Table reads per miss:", r.perMiss),
		grid("Filter memory:", func(c sst.ReplayCost) string { return render.Bytes(c.FilterBytes) }),
	}}
}
