package report

import (
	"fmt"

	"github.com/skipstone/skipstone/internal/render"
)

// IndexBench is the outcome of bench on an index.
type IndexBench struct {
	Location  string `json:"location"`
	Files     int    `json:"files"`
	Uncovered int    `json:"files_uncovered"`
	// Runs are in pairs: with the index, and then without.
	Runs []IndexRun `json:"runs"`
}

// IndexRun counts the reads of the user's files, and not those of the index.
type IndexRun struct {
	Name        string  `json:"name"`
	Lookups     int64   `json:"lookups"`
	Found       int64   `json:"found"`
	NsPerLookup float64 `json:"ns_per_lookup"`
	P50         float64 `json:"p50_ns"`
	P99         float64 `json:"p99_ns"`
	FilesOpened int64   `json:"files_opened"`
	BytesRead   int64   `json:"bytes_read"`
}

// Page lays the runs out.
func (b *IndexBench) Page() render.Page {
	page := render.Page{
		Title:    b.Location,
		Subtitle: "the same lookups in " + render.Counted(b.Files, "file") + ", with the index and without it; all answers agree",
		Sections: []render.Section{{Heading: "Runs", Charts: b.charts(), Tables: []render.Table{b.table()}}},
	}
	for i, label := range []string{"One key at a time", "All keys at once"} {
		with, without := b.Runs[2*i], b.Runs[2*i+1]
		speedup := render.Rounded(without.NsPerLookup/with.NsPerLookup) + "×"
		page.Figures = append(page.Figures, render.Figure{Label: label, Value: speedup, Detail: "the speed of a scan"})
	}
	if b.Uncovered > 0 {
		text := fmt.Sprintf("The index does not cover %s, which every run reads.", render.Counted(b.Uncovered, "file"))
		page.Notes = append(page.Notes, render.Note{Warning: true, Text: text})
	}
	return page
}

func (b *IndexBench) table() render.Table {
	t := render.Table{
		Caption:     "Per lookup:",
		TextColumns: 1,
		Header:      []string{"run", "lookups", "found", "mean", "p50", "p99", "files opened", "bytes read"},
	}
	for _, r := range b.Runs {
		t.Rows = append(t.Rows, []string{
			r.Name, render.Comma(r.Lookups), render.Comma(r.Found),
			render.Duration(r.NsPerLookup), render.Duration(r.P50), render.Duration(r.P99),
			render.Number(Ratio(r.FilesOpened, r.Lookups)), render.Bytes(Ratio(r.BytesRead, r.Lookups)),
		})
	}
	return t
}

func (b *IndexBench) charts() []render.Chart {
	times := render.Bars{Title: "Time per lookup", Axis: render.Axis{Label: "time", Log: true, Format: render.Duration}}
	reads := render.Bars{Title: "Bytes read per lookup", Axis: render.Axis{Label: "bytes", Sizes: true}}
	for i, r := range b.Runs {
		colour := i % 2 // one for the index, and one for a scan
		times.Bars = append(times.Bars, render.Bar{Label: r.Name, Value: r.NsPerLookup, Colour: colour})
		reads.Bars = append(reads.Bars, render.Bar{Label: r.Name, Value: Ratio(r.BytesRead, r.Lookups), Colour: colour})
	}
	return []render.Chart{times, reads}
}
