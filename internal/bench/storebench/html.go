package storebench

import (
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/skipstone/skipstone/internal/render"
)

// WriteHTML writes the report as one page that needs no script and no network.
// Its charts against segment count and bits per key need [Options.Sweeps].
func (r *Report) WriteHTML(w io.Writer) error {
	cores := render.Counted(runtime.NumCPU(), "core")
	page := render.Page{
		Title:    "Skipstone benchmark",
		Subtitle: fmt.Sprintf("Measured on %s/%s with %s and %s.", runtime.GOOS, runtime.GOARCH, cores, runtime.Version()),
		Figures:  r.headlines(),
		Notes:    r.pageNotes(),
		Sections: []render.Section{r.runsSection()},
	}
	if r.sweeps != nil {
		page.Sections = append(page.Sections, r.sweeps.segmentsSection(r.setup.Segments), r.sweeps.bitsSection(), r.sweeps.ratesSection())
	}

	method := render.Section{Heading: "What was measured"}
	for _, f := range r.facts() {
		method.Text = append(method.Text, f.label+": "+f.text+".")
	}
	page.Sections = append(page.Sections, method)
	return page.Write(w)
}

func (r *Report) pageNotes() []render.Note {
	var notes []render.Note
	if latency := r.setup.SimulatedLatency; latency > 0 {
		text := fmt.Sprintf("Every time on this page includes a simulated latency of %v per read.", latency)
		notes = append(notes, render.Note{Text: text})
	}
	for _, warning := range r.Warnings {
		notes = append(notes, render.Note{Text: "Warning: " + warning + ".", Warning: true})
	}
	return notes
}

func (r *Report) headlines() []render.Figure {
	s := r.setup
	figures := []render.Figure{{
		Label:  "Segments",
		Value:  render.Comma(s.Segments),
		Detail: render.Counted(s.Keys, "key") + ", " + render.Bytes(s.SizeBytes),
	}}
	for _, g := range r.groups() {
		if len(g.runs) < 2 {
			continue
		}
		on, off := g.runs[0], g.runs[1]
		figures = append(figures, render.Figure{
			Label:  g.title,
			Value:  render.Duration(on.NsPerLookup),
			Detail: render.Duration(off.NsPerLookup) + " without filters",
		})
	}
	return append(figures, render.Figure{
		Label:  "Filters",
		Value:  render.Bytes(s.FilterBytes),
		Detail: render.Rounded(s.BitsPerKey) + " bits per key",
	})
}

func (r *Report) runsSection() render.Section {
	section := render.Section{Heading: "Side by side", Text: r.remarks()}
	for _, g := range r.groups() {
		section.Tables = append(section.Tables, g.table())
		if g.title != mixedTitle { // the mixture lies between the other two
			section.Charts = append(section.Charts, g.bars())
		}
	}
	section.Tables = append(section.Tables, r.enginesTable())
	return section
}

// bars gives each of Skipstone's runs a colour, and a baseline's runs grey.
func (g group) bars() render.Bars {
	const grey = 5
	bars := render.Bars{Title: g.title, Axis: timeAxis}
	for i, run := range g.runs {
		colour := grey
		if strings.HasPrefix(run.Name, "filters-") {
			colour = i
		}
		bars.Bars = append(bars.Bars, render.Bar{Label: run.Name, Value: run.NsPerLookup, Colour: colour})
	}
	return bars
}
