package replay

import (
	"fmt"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

// Report is the outcome of a replay.
type Report struct {
	Location string     `json:"location"`
	Engine   lsm.Engine `json:"engine"`
	Family   string     `json:"column_family"`
	// Misses are the lookups that come to no entry, not even a point delete.
	Lookups   uint64 `json:"lookups"`
	Misses    uint64 `json:"misses"`
	Generated bool   `json:"keys_generated"`

	Levels     []Level     `json:"levels"`
	Runs       []Run       `json:"runs"`
	Unfiltered *Unfiltered `json:"unfiltered,omitempty"`
	Bypassed   *Bypassed   `json:"bypassed,omitempty"`
	Advice     []string    `json:"advice"`
	Warnings   []string    `json:"warnings"`
}

// Level is one that has tables.
type Level struct {
	Level  int    `json:"level"`
	Tables int    `json:"tables"`
	Keys   uint64 `json:"keys"`
}

// Run is what the lookups cost under one choice of filters.
type Run struct {
	Name string `json:"name"`
	Variant
	// Adoptable says that the engine can be set up this way.
	Adoptable bool `json:"adoptable"`
	Cost
	Levels []LevelCost `json:"levels"`
}

// LevelCost is one level's part of a run.
type LevelCost struct {
	Level int `json:"level"`
	Cost
}

// Cost counts a table read whether or not the engine's cache would serve it.
type Cost struct {
	FilterBytes uint64 `json:"filter_bytes"`
	// FilterSkips and TableReads are over all lookups.
	FilterSkips  uint64  `json:"filter_skips"`
	TableReads   uint64  `json:"table_reads"`
	MissReads    uint64  `json:"table_reads_by_misses"`
	ReadsPerMiss float64 `json:"reads_per_miss"`
}

// Unfiltered is the tables that lack a filter which Get would ask, with an
// estimate for giving them the engine's own.
type Unfiltered struct {
	Tables          int     `json:"tables"`
	Keys            uint64  `json:"keys"`
	OwnBytes        uint64  `json:"own_bloom_bytes"`
	OwnReadsPerMiss float64 `json:"own_bloom_reads_per_miss"`
}

// Bypassed is the tables whose filters Get does not ask.
type Bypassed struct {
	Tables              int     `json:"tables"`
	FilterBytes         uint64  `json:"filter_bytes"`
	ReadsPerMissIfAsked float64 `json:"reads_per_miss_if_asked"`
}

func (v Variant) name() string {
	switch v.Filters {
	case None:
		return "no filters"
	case SameMemory:
		return fmt.Sprintf("%v, same memory", v.Kind)
	case SameRate:
		return fmt.Sprintf("%v, same rate", v.Kind)
	case Added:
		return fmt.Sprintf("%v, added at %g%%", v.Kind, 100*addedRate)
	}
	return string(v.Filters)
}

// Page lays the report out.
func (r *Report) Page() render.Page {
	today, source := r.Runs[todayRun], "as given"
	if r.Generated {
		source = "made to look like the stored keys"
	}
	page := render.Page{
		Title: r.Location, Subtitle: fmt.Sprintf("%s's Get, replayed against its tables", r.Engine),
		Figures: []render.Figure{
			{Label: "Lookups", Value: render.Comma(r.Lookups), Detail: source},
			{Label: "Misses", Value: render.Comma(r.Misses)},
			{Label: "Table reads per miss", Value: r.perMiss(today.Cost), Detail: r.perMiss(r.Runs[unfilteredRun].Cost) + " with no filters"},
			{Label: "Filter memory", Value: render.Bytes(today.FilterBytes)},
		},
		Sections: []render.Section{r.totals(), r.byLevel()},
	}
	if r.Engine == lsm.RocksDB {
		page.Subtitle += fmt.Sprintf(" in the column family %q", r.Family)
	}
	for _, text := range r.Advice {
		page.Notes = append(page.Notes, render.Note{Text: text})
	}
	for _, text := range r.Warnings {
		page.Notes = append(page.Notes, render.Note{Text: text, Warning: true})
	}
	return page
}

func (r *Report) perMiss(c Cost) string {
	if r.Misses == 0 {
		return "-"
	}
	return render.Number(c.ReadsPerMiss)
}

func (r *Report) totals() render.Section {
	t := render.Table{TextColumns: 1, Header: []string{"filters", "memory", "reads per miss", "reads per lookup", "filter skips", "can adopt"}}
	reads := render.Bars{Title: "Table reads per miss", Axis: render.Axis{Label: "reads"}}
	memory := render.Bars{Title: "Filter memory", Axis: render.Axis{Label: "bytes", Format: render.DecimalBytes}}
	for _, run := range r.Runs {
		adoptable, colour := "no", 0
		switch {
		case run.Filters == Today:
			adoptable, colour = "-", 1
		case run.Adoptable:
			adoptable = "yes"
		}
		t.Rows = append(t.Rows, []string{
			run.Name, render.Bytes(run.FilterBytes), r.perMiss(run.Cost), render.Number(report.Ratio(run.TableReads, r.Lookups)), render.Comma(run.FilterSkips), adoptable,
		})
		reads.Bars = append(reads.Bars, render.Bar{Label: run.Name, Value: run.ReadsPerMiss, Colour: colour})
		memory.Bars = append(memory.Bars, render.Bar{Label: run.Name, Value: float64(run.FilterBytes), Colour: colour})
	}
	return render.Section{Heading: "Filters", Charts: []render.Chart{reads, memory}, Tables: []render.Table{t}}
}

func (r *Report) byLevel() render.Section {
	header, tables, keys := []string{""}, []string{"tables"}, []string{"keys"}
	for _, l := range r.Levels {
		header, tables, keys = append(header, fmt.Sprintf("L%d", l.Level)), append(tables, render.Comma(l.Tables)), append(keys, render.Comma(l.Keys))
	}
	grid := func(caption string, cell func(Cost) string) render.Table {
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
		grid("Filter memory:", func(c Cost) string { return render.Bytes(c.FilterBytes) }),
	}}
}
