package storebench

import (
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
)

// This file draws the sweeps, for the page.

var (
	timeAxis  = render.Axis{Label: "mean time per lookup (log scale)", Log: true, Format: render.Duration}
	readsAxis = render.Axis{Label: "segments read per lookup (log scale)", Log: true, Format: render.Rounded}
)

const readsCaption = "Exact reads, whether or not the cache had the block. A hollow point means that there were none."

// plot draws a line for each name among the points.
func plot(title string, x, y render.Axis, points []sweepPoint, place func(sweepPoint) render.Point) render.Plot {
	p := render.Plot{Title: title, X: x, Y: y}
	for _, point := range points {
		i := slices.IndexFunc(p.Series, func(s render.Series) bool { return s.Name == point.Name })
		if i < 0 {
			i = len(p.Series)
			p.Series = append(p.Series, render.Series{Name: point.Name, Line: true})
		}
		placed := place(point)
		placed.Label = "(" + render.Counted(point.Lookups, "lookup") + ")"
		p.Series[i].Points = append(p.Series[i].Points, placed)
	}
	return p
}

// readsAndLatency draws both against one quantity.
func readsAndLatency(axis render.Axis, points []sweepPoint, x func(sweepPoint) float64) []render.Chart {
	reads := plot("Reads against "+axis.Label, axis, readsAxis, points, func(p sweepPoint) render.Point {
		return render.Point{X: x(p), Y: p.Searched}
	})
	reads.Caption = readsCaption

	latency := plot("Latency against "+axis.Label, axis, timeAxis, points, func(p sweepPoint) render.Point {
		return render.Point{X: x(p), Y: p.NsPerLookup}
	})
	latency.Caption = "Each point starts with an empty cache. Hover over it for its figures."
	return []render.Chart{reads, latency}
}

func (s *sweeps) segmentsSection(storeSegments int) render.Section {
	axis := render.Axis{Label: "segments", Log: true}
	for _, p := range s.BySegments {
		if p.Name == filtersOff {
			axis.Ticks = append(axis.Ticks, float64(p.Segments))
		}
	}
	text := fmt.Sprintf("Absent keys, looked up in more and more of the store's newest segments, with %s.", s.filter)
	text += " The lone point is the whole store, with the filters that it has."
	if s.segments < storeSegments {
		text += fmt.Sprintf(" To save time, these charts stop at %s of the %s segments.",
			render.Comma(s.segments), render.Comma(storeSegments))
	}
	return render.Section{
		Heading: "As segments pile up",
		Text:    []string{text},
		Charts:  readsAndLatency(axis, s.BySegments, func(p sweepPoint) float64 { return float64(p.Segments) }),
	}
}

func (s *sweeps) bitsSection() render.Section {
	text := fmt.Sprintf("Absent keys, looked up in %s, with filters of each kind and size built in memory. "+
		"Sizes are the real ones, headers included.", render.Counted(s.segments, "segment"))
	charts := readsAndLatency(render.Axis{Label: "bits per key"}, s.ByBits, func(p sweepPoint) float64 { return p.BitsPerKey })
	return render.Section{Heading: "What memory buys", Text: []string{text}, Charts: charts}
}

func (s *sweeps) ratesSection() render.Section {
	return render.Section{
		Heading: "Do the filters keep their word?",
		Text:    []string{"The false positives of those same lookups, against the rate that each filter predicts from its own contents."},
		Charts:  []render.Chart{s.ratePlot(), s.errorPlot()},
		Tables:  []render.Table{s.bitsTable()},
	}
}

func (p sweepPoint) measuredRate() float64 {
	return float64(p.FalsePositives) / float64(max(p.Probes, 1))
}

// ratePoint returns the measured rate and its interval, in multiples of unit.
func (p sweepPoint) ratePoint(x, unit float64) render.Point {
	low, high := survey.Wilson(p.FalsePositives, p.Probes)
	return render.Point{X: x, Y: p.measuredRate() / unit, Low: low / unit, High: high / unit}
}

func rateAxis(label string) render.Axis {
	return render.Axis{Label: label, Log: true, Format: render.Percent}
}

// scatter takes the lines out of a plot.
func scatter(p render.Plot) render.Plot {
	for i := range p.Series {
		p.Series[i].Line = false
	}
	return p
}

func (s *sweeps) ratePlot() render.Plot {
	x := rateAxis("predicted rate")
	y := rateAxis("measured rate")
	p := plot("Predicted against measured rate", x, y, s.ByBits, func(p sweepPoint) render.Point {
		return p.ratePoint(p.PredictedRate, 1)
	})
	p.Diagonal = true
	p.Caption = "On the dashed line, a filter does as predicted. Bars are 95% intervals; a hollow point saw no false positive."
	return scatter(p)
}

// errorPlot shows the few percent that a logarithmic scale hides.
func (s *sweeps) errorPlot() render.Plot {
	const minExpected = 100
	points := slices.DeleteFunc(slices.Clone(s.ByBits), func(p sweepPoint) bool {
		return p.PredictedRate*float64(p.Probes) < minExpected
	})
	x := render.Axis{Label: "bits per key"}
	y := render.Axis{Label: "measured rate / predicted rate"}
	p := plot("Measured over predicted", x, y, points, func(p sweepPoint) render.Point {
		return p.ratePoint(p.BitsPerKey, p.PredictedRate)
	})
	p.Caption = fmt.Sprintf("1 is as predicted. Points with fewer than %d false positives to expect are left out.", minExpected)
	return scatter(p)
}

func (s *sweeps) bitsTable() render.Table {
	t := render.Table{TextColumns: 1, Header: []string{
		"Kind", "bits per key", "mean", "segments read", "predicted rate", "measured rate", "false positives", "probes",
	}}
	for _, p := range s.ByBits {
		t.Rows = append(t.Rows, []string{
			p.Name, render.Rounded(p.BitsPerKey), render.Duration(p.NsPerLookup), render.Rounded(p.Searched),
			render.Percent(p.PredictedRate), render.Percent(p.measuredRate()), render.Comma(p.FalsePositives), render.Comma(p.Probes),
		})
	}
	return t
}
