package bench

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/chart"
	"github.com/skipstone/skipstone/internal/keygen"
)

// WriteHTML writes the report as one page that needs no script and no network.
// Its charts against segment count and bits a key need [Options.Sweeps].
func (r *Report) WriteHTML(w io.Writer) error {
	page := chart.Page{
		Title:    "Skipstone benchmark",
		Subtitle: fmt.Sprintf("Measured on %s/%s with %s and %s.", runtime.GOOS, runtime.GOARCH, chart.Counted(runtime.NumCPU(), "core"), runtime.Version()),
		Figures:  r.headlines(),
		Sections: []chart.Section{r.runsSection()},
	}
	if latency := r.setup.SimulatedLatency; latency > 0 {
		page.Notes = append(page.Notes, chart.Note{Text: fmt.Sprintf("Every time on this page includes a simulated latency of %v a read.", latency)})
	}
	for _, warning := range r.Warnings {
		page.Notes = append(page.Notes, chart.Note{Text: "Warning: " + warning + ".", Warning: true})
	}
	if r.sweeps != nil {
		page.Sections = append(page.Sections, r.sweeps.segmentsSection(r.setup.Segments), r.sweeps.bitsSection(), r.sweeps.ratesSection())
	}
	method := chart.Section{Heading: "What was measured"}
	for _, f := range r.facts() {
		method.Text = append(method.Text, f.label+": "+f.text+".")
	}
	page.Sections = append(page.Sections, method)
	return page.Write(w)
}

func (r *Report) headlines() []chart.Figure {
	s := r.setup
	figures := []chart.Figure{{Label: "Segments", Value: chart.Comma(s.Segments), Detail: chart.Counted(s.Keys, "key") + ", " + size(float64(s.SizeBytes))}}
	for _, g := range r.groups() {
		if len(g.runs) >= 2 {
			figures = append(figures, chart.Figure{Label: g.title, Value: duration(g.runs[0].NsPerLookup), Detail: duration(g.runs[1].NsPerLookup) + " without filters"})
		}
	}
	return append(figures, chart.Figure{Label: "Filters", Value: size(float64(s.FilterBytes)), Detail: figure(s.BitsPerKey) + " bits a key"})
}

func (r *Report) runsSection() chart.Section {
	section := chart.Section{Heading: "Side by side", Text: r.remarks()}
	for i, g := range r.groups() {
		section.Tables = append(section.Tables, g.table())
		if i == 2 {
			break // the mixture lies between the other two
		}
		bars := chart.Bars{Title: g.title, Axis: timeAxis}
		for i, run := range g.runs {
			colour := i
			if !strings.HasPrefix(run.Name, "filters-") {
				colour = 5 // grey
			}
			bars.Bars = append(bars.Bars, chart.Bar{Label: run.Name, Value: run.NsPerLookup, Colour: colour})
		}
		section.Charts = append(section.Charts, bars)
	}
	section.Tables = append(section.Tables, r.enginesTable())
	return section
}

var (
	timeAxis  = chart.Axis{Label: "mean time a lookup (log scale)", Log: true, Format: duration}
	readsAxis = chart.Axis{Label: "segments read a lookup (log scale)", Log: true, Format: figure}
)

const readsCaption = "Exact reads, whether or not the cache had the block. A hollow point means that there were none."

// plot draws a line for each name among the points.
func plot(title string, x, y chart.Axis, points []sweepPoint, place func(sweepPoint) chart.Point) chart.Plot {
	p := chart.Plot{Title: title, X: x, Y: y}
	for _, point := range points {
		i := slices.IndexFunc(p.Series, func(s chart.Series) bool { return s.Name == point.Name })
		if i < 0 {
			i, p.Series = len(p.Series), append(p.Series, chart.Series{Name: point.Name, Line: true})
		}
		placed := place(point)
		placed.Label = "(" + chart.Counted(point.Lookups, "lookup") + ")"
		p.Series[i].Points = append(p.Series[i].Points, placed)
	}
	return p
}

// readsAndLatency draws both against one quantity.
func readsAndLatency(axis chart.Axis, points []sweepPoint, x func(sweepPoint) float64) []chart.Chart {
	reads := plot("Reads against "+axis.Label, axis, readsAxis, points, func(p sweepPoint) chart.Point { return chart.Point{X: x(p), Y: p.Searched} })
	reads.Caption = readsCaption
	latency := plot("Latency against "+axis.Label, axis, timeAxis, points, func(p sweepPoint) chart.Point { return chart.Point{X: x(p), Y: p.NsPerLookup} })
	latency.Caption = "Each point starts with an empty cache. Hover over it for its figures."
	return []chart.Chart{reads, latency}
}

func (s *sweeps) segmentsSection(storeSegments int) chart.Section {
	axis := chart.Axis{Label: "segments", Log: true}
	for _, p := range s.BySegments {
		if p.Name == filtersOn {
			axis.Ticks = append(axis.Ticks, float64(p.Segments))
		}
	}
	text := fmt.Sprintf("Absent keys, looked up in more and more of the store's newest segments, with %s.", s.filter)
	if s.segments < storeSegments {
		text += fmt.Sprintf(" To save time, these charts stop at %s of the %s segments.", chart.Comma(s.segments), chart.Comma(storeSegments))
	}
	return chart.Section{
		Heading: "As segments pile up",
		Text:    []string{text},
		Charts:  readsAndLatency(axis, s.BySegments, func(p sweepPoint) float64 { return float64(p.Segments) }),
	}
}

func (s *sweeps) bitsSection() chart.Section {
	text := fmt.Sprintf("Absent keys, looked up in %s, with filters of each kind and size built in memory. Sizes are the real ones, headers included.", chart.Counted(s.segments, "segment"))
	charts := readsAndLatency(chart.Axis{Label: "bits a key"}, s.ByBits, func(p sweepPoint) float64 { return p.BitsPerKey })
	return chart.Section{Heading: "What memory buys", Text: []string{text}, Charts: charts}
}

func (s *sweeps) ratesSection() chart.Section {
	return chart.Section{
		Heading: "Do the filters keep their word?",
		Text:    []string{"The false positives of those same lookups, against the rate that each filter predicts from its own contents."},
		Charts:  []chart.Chart{s.ratePlot(), s.errorPlot()},
		Tables:  []chart.Table{s.bitsTable()},
	}
}

func (p sweepPoint) measuredRate() float64 {
	return float64(p.FalsePositives) / float64(max(p.Probes, 1))
}

// ratePoint has the measured rate and its interval, in multiples of unit.
func (p sweepPoint) ratePoint(x, unit float64) chart.Point {
	low, high := keygen.Wilson(p.FalsePositives, p.Probes)
	return chart.Point{X: x, Y: p.measuredRate() / unit, Low: low / unit, High: high / unit}
}

func rateAxis(label string) chart.Axis {
	return chart.Axis{Label: label, Log: true, Format: chart.Percent}
}

func scatter(p chart.Plot) chart.Plot {
	for i := range p.Series {
		p.Series[i].Line = false
	}
	return p
}

func (s *sweeps) ratePlot() chart.Plot {
	p := plot("Predicted against measured rate", rateAxis("predicted rate"), rateAxis("measured rate"), s.ByBits, func(p sweepPoint) chart.Point {
		return p.ratePoint(p.PredictedRate, 1)
	})
	p.Diagonal, p.Caption = true, "On the dashed line, a filter does as predicted. Bars are 95% intervals; a hollow point saw no false positive."
	return scatter(p)
}

// errorPlot shows the few percent that a logarithmic scale hides.
func (s *sweeps) errorPlot() chart.Plot {
	const minExpected = 100
	points := slices.DeleteFunc(slices.Clone(s.ByBits), func(p sweepPoint) bool { return p.PredictedRate*float64(p.Probes) < minExpected })
	p := plot("Measured over predicted", chart.Axis{Label: "bits a key"}, chart.Axis{Label: "measured rate / predicted rate"}, points, func(p sweepPoint) chart.Point {
		return p.ratePoint(p.BitsPerKey, p.PredictedRate)
	})
	p.Caption = fmt.Sprintf("1 is as predicted. Points with fewer than %d false positives to expect are left out.", minExpected)
	return scatter(p)
}

func (s *sweeps) bitsTable() chart.Table {
	t := chart.Table{TextColumns: 1, Header: []string{"Kind", "bits a key", "mean", "segments read", "predicted rate", "measured rate", "false positives", "probes"}}
	for _, p := range s.ByBits {
		t.Rows = append(t.Rows, []string{
			p.Name, figure(p.BitsPerKey), duration(p.NsPerLookup), figure(p.Searched),
			chart.Percent(p.PredictedRate), chart.Percent(p.measuredRate()), chart.Comma(p.FalsePositives), chart.Comma(p.Probes),
		})
	}
	return t
}
