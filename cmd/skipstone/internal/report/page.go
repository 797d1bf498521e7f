package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/render"
)

// View says how much of an inspection a page shows, and how.
type View struct {
	// All lists every segment and block, however many there are.
	All bool
	// Hex shows keys in hexadecimal even where they are text.
	Hex bool
	// HTML adds charts, and allows longer lists since they scroll.
	HTML bool
}

// rowLimit is the length of the longest list that is not folded.
func (v View) rowLimit() int {
	switch {
	case v.All:
		return math.MaxInt
	case v.HTML:
		return 500
	}
	return 32
}

// foldedRows is how much of a folded list is still shown.
func (v View) foldedRows() int {
	if v.HTML {
		return v.rowLimit()
	}
	return 10
}

// Page lays the inspection out.
func (in *Inspection) Page(v View) render.Page {
	page := render.Page{Title: in.Location, Subtitle: in.subtitle(), Notes: slices.Clone(in.Notes)}
	if in.Measured != nil && in.Measured.PresentKeys > 0 {
		present := render.Counted(in.Measured.PresentKeys, "given key")
		text := fmt.Sprintf("Left out of the measurement: %s stored here, as a value or as a delete.", present)
		page.Notes = append(page.Notes, render.Note{Text: text})
	}

	switch {
	case in.Index != nil:
		return in.Index.page(in, page, v)
	case in.Noun != "":
		in.layOutFiles(&page, v)
	default:
		in.layOutOneFile(&page, v)
	}
	return page
}

func (in *Inspection) subtitle() string {
	if in.Settings == nil {
		return in.Type
	}
	return fmt.Sprintf("%s in format %d at generation %d; new segments get %s", in.Type, in.Version, in.Generation, in.Settings)
}

// layOutFiles fills the page of a set of files: a store, a database or a folder.
func (in *Inspection) layOutFiles(page *render.Page, v View) {
	hasFiles := len(in.Segments) > 0
	page.Figures = slices.Concat(in.totalFigures(), in.Measured.figures(), in.retiredFigures())

	if v.HTML && hasFiles {
		page.Sections = in.chartSections(v)
	}
	page.Sections = slices.Concat(page.Sections, in.familySections(), in.savingSections())
	if hasFiles {
		page.Sections = append(page.Sections, in.filesSection(v))
	}
	page.Sections = append(page.Sections, in.unlistedSections(v)...)
}

// layOutOneFile fills the page of a segment, a table or a filter block.
func (in *Inspection) layOutOneFile(page *render.Page, v View) {
	file := in.Segments[0]
	page.Figures = []render.Figure{keysFigure(file.Keys, file.Tombstones)}
	if !in.FilterOnly {
		page.Figures = append(page.Figures, file.storageFigures()...)
	}
	page.Figures = append(page.Figures, file.Filter.figures()...)
	if !in.FilterOnly && file.Keys > 0 {
		page.Figures = append(page.Figures, render.Figure{Label: "Key range", Detail: file.rangeText(v)})
	}

	page.Sections = in.savingSections()
	if file.Layout != nil {
		page.Sections = append(page.Sections, file.Layout.section(v))
	}
	if file.Filter.Problem != "" {
		page.Notes = append(page.Notes, render.Note{Text: "The filter is bypassed: " + file.Filter.Problem, Warning: true})
	}
}

func keysFigure(keys, tombstones uint64) render.Figure {
	f := render.Figure{Label: "Keys", Value: render.Comma(keys)}
	if tombstones > 0 {
		f.Detail = "including " + render.Counted(tombstones, "tombstone")
	}
	return f
}

// totalFigures sum up a set of files.
func (in *Inspection) totalFigures() []render.Figure {
	files := strings.ToUpper(in.Noun[:1]) + in.Noun[1:] + "s"
	figures := []render.Figure{
		{Label: files, Value: render.Comma(len(in.Segments)), Detail: render.Bytes(in.Bytes) + " stored"},
		keysFigure(in.Keys, in.Tombstones),
	}

	overlap := "filters probed by a miss"
	if in.hasRoutingFilters() {
		overlap = "key ranges that hold a miss"
		figures = append(figures, in.Routing.figure())
	}
	bitsPerKey := render.Decimals(8*Ratio(in.FilterBytes, in.Keys), 1)
	return append(figures,
		render.Figure{Label: "Filter memory", Value: render.Bytes(in.FilterBytes), Detail: bitsPerKey + " bits per key, headers included"},
		render.Figure{Label: "Overlap", Value: render.Number(in.Overlap), Detail: overlap + ", at most " + render.Comma(in.MaxOverlap)},
		render.Figure{Label: "Wasted reads per miss", Value: render.Number(in.WastedReads), Detail: "expected"},
	)
}

func (r *Routing) figure() render.Figure {
	detail := fmt.Sprintf("%s stored, for at most %s wasted reads per miss", render.Bytes(r.FileBytes), render.Number(r.MaxWastedReads))
	return render.Figure{Label: "Routing filters", Value: render.Comma(r.Filters), Detail: detail}
}

// figures has the measured cost of a miss, or nothing if m is nil or had no absent key.
func (m *Measured) figures() []render.Figure {
	if m == nil || m.AbsentKeys == 0 {
		return nil
	}
	detail := "wasted reads per miss, over " + render.Counted(m.AbsentKeys, "absent key")
	return []render.Figure{{Label: "Measured", Value: render.Number(m.WastedReads), Detail: detail}}
}

// storageFigures describe how a file that is inspected by itself stores its records.
func (s Segment) storageFigures() []render.Figure {
	bytesPerKey := render.Decimals(Ratio(s.Bytes, s.Keys), 1)
	figures := []render.Figure{{Label: "Size", Value: render.Bytes(s.Bytes), Detail: bytesPerKey + " bytes per key"}}
	if s.Table != nil {
		figures = append(figures, render.Figure{Label: "Table format", Value: s.Table.Format, Detail: s.Table.Compression + " compression"})
	}
	if s.Layout != nil {
		figures = append(figures, s.Layout.figures()...)
	}
	return figures
}

func (s Segment) rangeText(v View) string {
	return keyText(s.Smallest, v.Hex) + " to " + keyText(s.Largest, v.Hex)
}

// figures describe the filter of a file that is inspected by itself.
func (f Filter) figures() []render.Figure {
	var figures []render.Figure
	add := func(label, value, detail string) {
		figures = append(figures, render.Figure{Label: label, Value: value, Detail: detail})
	}

	add("Filter", f.Kind, "health: "+f.Health)
	if f.Kind != NoKind {
		add("Filter size", render.Bytes(f.Bytes), render.Decimals(f.BitsPerKey, 2)+" bits per key")
		add("Hashes", render.Comma(f.Hashes), "")
		add("Occupancy", render.Percent(f.Occupancy), "")
		add("Predicted rate", render.Percent(f.Predicted), "")
	}
	if f.Measured != nil {
		detail := fmt.Sprintf("95%% interval %s, over %s", f.intervalText(), render.Counted(f.Samples, "absent key"))
		add("Measured rate", render.Percent(*f.Measured), detail)
	}
	if f.Layers > 0 {
		add("Layers", render.Comma(f.Layers), "")
	}
	if f.FingerprintBits > 0 {
		add("Fingerprint", render.Counted(f.FingerprintBits, "bit"), "")
	}
	if f.StuckCells > 0 {
		add("Stuck cells", render.Comma(f.StuckCells), "full, and never to be cleared")
	}
	return figures
}

func (f Filter) intervalText() string {
	return render.Percent(f.Interval[0]) + " to " + render.Percent(f.Interval[1])
}
