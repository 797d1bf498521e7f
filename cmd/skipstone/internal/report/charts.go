package report

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
)

// chartSections draws a set of files, of which there is at least one.
func (in *Inspection) chartSections(v View) []render.Section {
	filterCharts := []render.Chart{in.sizePlot(), in.predictedPlot()}
	if in.hasMeasuredRates() {
		filterCharts = append(filterCharts, in.measuredPlot(), in.agreementPlot())
	}
	return []render.Section{
		{Heading: "Key ranges", Charts: []render.Chart{in.rangeMap(v)}},
		{Heading: "Filters", Charts: filterCharts},
	}
}

// fileAxis numbers the files from 1, in the order of Segments.
func (in *Inspection) fileAxis() render.Axis {
	axis := render.Axis{Label: in.Noun + ", from the oldest"}
	if in.ByName {
		axis.Label = in.Noun + ", by name"
	}
	if len(in.Segments) < 5 { // round ticks would fall between them
		for i := range in.Segments {
			axis.Ticks = append(axis.Ticks, float64(i+1))
		}
	}
	return axis
}

// filePoint places a value of Segments[i] over the fileAxis.
func (in *Inspection) filePoint(i int, value float64) render.Point {
	return render.Point{X: float64(i + 1), Y: value, Label: render.Printable(in.Segments[i].File)}
}

func rateAxis(label string) render.Axis {
	return render.Axis{Label: label, Log: true, Format: render.Percent}
}

func (in *Inspection) sizePlot() render.Plot {
	series := in.seriesByKind(func(i int, f Filter) render.Point { return in.filePoint(i, float64(f.Bytes)) })

	wholeFiles := render.Series{Name: "whole file"}
	for i, s := range in.Segments {
		wholeFiles.Points = append(wholeFiles.Points, in.filePoint(i, float64(s.Bytes)))
	}
	series = append(series, wholeFiles)
	return render.Plot{Title: "Size", X: in.fileAxis(), Y: render.Axis{Label: "size", Log: true, Sizes: true}, Series: series}
}

func (in *Inspection) predictedPlot() render.Plot {
	series := in.seriesByKind(func(i int, f Filter) render.Point { return in.filePoint(i, f.Predicted) })

	routed := render.Series{Name: "routing filter"}
	for i, s := range in.Segments {
		if s.RoutedRate != nil {
			routed.Points = append(routed.Points, in.filePoint(i, *s.RoutedRate))
		}
	}
	if len(routed.Points) > 0 {
		series = append(series, routed)
	}
	return render.Plot{Title: "False-positive rate", X: in.fileAxis(), Y: rateAxis("predicted rate"), Series: series}
}

func (in *Inspection) measuredPlot() render.Plot {
	return render.Plot{
		Title:   "Measured rate",
		Caption: "A hollow point saw no false positive.",
		X:       in.fileAxis(),
		Y:       rateAxis("measured rate"),
		Series:  in.seriesByKind(func(i int, f Filter) render.Point { return in.filePoint(i, *f.Measured) }),
	}
}

func (in *Inspection) agreementPlot() render.Plot {
	place := func(i int, f Filter) render.Point {
		label := render.Printable(in.Segments[i].File)
		return render.Point{X: f.Predicted, Y: *f.Measured, Low: f.Interval[0], High: f.Interval[1], Label: label}
	}
	return render.Plot{
		Title:    "Measured against predicted",
		Caption:  "Lines are 95% intervals.",
		X:        rateAxis("predicted rate"),
		Y:        rateAxis("measured rate"),
		Diagonal: true,
		Series:   in.seriesByKind(place),
	}
}

// seriesByKind makes a series for each kind of filter, with a point for each file that has it.
func (in *Inspection) seriesByKind(place func(i int, f Filter) render.Point) []render.Series {
	points := map[string][]render.Point{}
	for i, s := range in.Segments {
		name := s.Filter.Kind + " filter"
		if s.Filter.Kind == NoKind {
			name = "no filter"
		}
		points[name] = append(points[name], place(i, s.Filter))
	}

	var series []render.Series
	for _, name := range slices.Sorted(maps.Keys(points)) {
		series = append(series, render.Series{Name: name, Points: points[name]})
	}
	return series
}

// rangeMap draws each file over an axis on which the stored keys are spread
// evenly, so that a file's width is the share of misses that reach its filter.
func (in *Inspection) rangeMap(v View) render.RangeMap {
	m := render.RangeMap{
		Title: "Where each " + in.Noun + " lies",
		Caption: "A row is a file, and the axis runs evenly through the stored keys. " +
			"A miss must rule out every file in its column. Orange marks a filter that is not healthy.",
		Top:    "newest",
		Bottom: "oldest",
	}
	if in.ByName {
		m.Top, m.Bottom = "last", "first"
	}

	var ranges []survey.Range
	for _, s := range in.Segments {
		ranges = append(ranges, s.Range())
	}
	spread := survey.NewSpread(ranges)

	var ends [][]byte
	for _, s := range slices.Backward(in.Segments) {
		if s.Keys == 0 {
			continue
		}
		from, to := spread.Place(s.Range())
		keys := render.Counted(s.Keys, "key")
		label := fmt.Sprintf("%s\n%s, filter %s\n%s", render.Printable(s.File), keys, s.Filter.Health, s.rangeText(v))
		m.Ranges = append(m.Ranges, render.Range{From: from, To: to, Label: label, Flagged: s.Filter.Health != HealthOK})
		ends = append(ends, s.Smallest, s.Largest)
	}
	m.Marks = keyMarks(spread, ends, v)
	return m
}

// keyMarks labels a range map's axis with some of the keys at which ranges end,
// which are the only real keys that an inspection knows.
func keyMarks(spread survey.Spread, ends [][]byte, v View) []render.Mark {
	const leastGap = 0.2 // of the axis, between two marks
	if len(ends) == 0 {
		return nil
	}
	slices.SortFunc(ends, bytes.Compare)

	marks := []render.Mark{{At: 0, Text: keyText(ends[0], v.Hex)}}
	for _, key := range ends {
		at, _ := spread.Place(survey.Range{Smallest: key, Largest: key})
		previous := marks[len(marks)-1].At
		if at >= previous+leastGap && at <= 1.01-leastGap {
			marks = append(marks, render.Mark{At: at, Text: keyText(key, v.Hex)})
		}
	}
	return append(marks, render.Mark{At: 1, Text: keyText(ends[len(ends)-1], v.Hex)})
}
