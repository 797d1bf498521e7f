package report

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
)

func (in *Inspection) chartSections(v View) []render.Section {
	age := render.Axis{Label: in.Noun + ", from the oldest"}
	if n := len(in.Segments); n < 5 { // round ticks would fall between them
		for i := range n {
			age.Ticks = append(age.Ticks, float64(i+1))
		}
	}
	rate := func(label string) render.Axis { return render.Axis{Label: label, Log: true, Format: render.Percent} }
	byAge := func(y func(Segment) float64) func(int, Segment) render.Point {
		return func(i int, s Segment) render.Point { return render.Point{X: float64(i + 1), Y: y(s)} }
	}
	files := render.Series{Name: "whole file"}
	for i, s := range in.Segments {
		files.Points = append(files.Points, render.Point{X: float64(i + 1), Y: float64(s.Bytes), Label: render.Printable(s.File)})
	}
	charts := []render.Chart{
		render.Plot{
			Title: "Size", X: age, Y: render.Axis{Label: "bytes", Log: true, Format: render.DecimalBytes},
			Series: append(in.byKind(byAge(func(s Segment) float64 { return float64(s.Filter.Bytes) })), files),
		},
		render.Plot{
			Title: "False-positive rate", X: age, Y: rate("predicted rate"),
			Series: append(in.byKind(byAge(func(s Segment) float64 { return s.Filter.Predicted })), in.routedRates()...),
		},
	}
	if in.Segments[0].Filter.Measured != nil {
		charts = append(charts, render.Plot{
			Title: "Measured rate", X: age, Y: rate("measured rate"),
			Series:  in.byKind(byAge(func(s Segment) float64 { return *s.Filter.Measured })),
			Caption: "A hollow point saw no false positive.",
		}, render.Plot{
			Title: "Measured against predicted", X: rate("predicted rate"), Y: rate("measured rate"), Diagonal: true,
			Caption: "Lines are 95% intervals.",
			Series: in.byKind(func(_ int, s Segment) render.Point {
				return render.Point{X: s.Filter.Predicted, Y: *s.Filter.Measured, Low: s.Filter.Interval[0], High: s.Filter.Interval[1]}
			}),
		})
	}
	return []render.Section{
		{Heading: "Key ranges", Charts: []render.Chart{in.rangeMap(v)}},
		{Heading: "Filters", Charts: charts},
	}
}

func (in *Inspection) routedRates() []render.Series {
	series := render.Series{Name: "routing filter"}
	for i, s := range in.Segments {
		if s.RoutedRate != nil {
			series.Points = append(series.Points, render.Point{X: float64(i + 1), Y: *s.RoutedRate, Label: render.Printable(s.File)})
		}
	}
	if len(series.Points) == 0 {
		return nil
	}
	return []render.Series{series}
}

// byKind makes a series of the files with each kind of filter.
func (in *Inspection) byKind(place func(i int, s Segment) render.Point) []render.Series {
	points := map[string][]render.Point{}
	for i, s := range in.Segments {
		name := s.Filter.Kind + " filter"
		if s.Filter.Kind == NoKind {
			name = "no filter"
		}
		point := place(i, s)
		point.Label = render.Printable(s.File)
		points[name] = append(points[name], point)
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
		Title: "Where each " + in.Noun + " lies", Top: "newest", Bottom: "oldest",
		Caption: "A row is a file, and the axis runs evenly through the stored keys. A miss must rule out every file in its column. Orange marks a filter that is not healthy.",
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
		label := fmt.Sprintf("%s\n%s, filter %s\n%s to %s", render.Printable(s.File), render.Counted(s.Keys, "key"), s.Filter.Health, keyText(s.Smallest, v.Hex), keyText(s.Largest, v.Hex))
		m.Ranges = append(m.Ranges, render.Range{From: from, To: to, Label: label, Flagged: s.Filter.Health != HealthOK})
		ends = append(ends, s.Smallest, s.Largest)
	}
	if len(ends) == 0 {
		return m
	}
	// Marks are real keys, so there are some only where a range ends.
	slices.SortFunc(ends, bytes.Compare)
	const gap = 0.2
	m.Marks = []render.Mark{{At: 0, Text: keyText(ends[0], v.Hex)}}
	for _, key := range ends {
		at, _ := spread.Place(survey.Range{Smallest: key, Largest: key})
		if at >= m.Marks[len(m.Marks)-1].At+gap && at <= 1.01-gap {
			m.Marks = append(m.Marks, render.Mark{At: at, Text: keyText(key, v.Hex)})
		}
	}
	m.Marks = append(m.Marks, render.Mark{At: 1, Text: keyText(ends[len(ends)-1], v.Hex)})
	return m
}
