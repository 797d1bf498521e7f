package report

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/skipstone/skipstone/internal/chart"
	"github.com/skipstone/skipstone/internal/survey"
)

func (in *Inspection) chartSections(v View) []chart.Section {
	age := chart.Axis{Label: in.noun() + ", from the oldest"}
	if n := len(in.Segments); n < 5 { // round ticks would fall between them
		for i := range n {
			age.Ticks = append(age.Ticks, float64(i+1))
		}
	}
	rate := func(label string) chart.Axis { return chart.Axis{Label: label, Log: true, Format: chart.Percent} }
	byAge := func(y func(Segment) float64) func(int, Segment) chart.Point {
		return func(i int, s Segment) chart.Point { return chart.Point{X: float64(i + 1), Y: y(s)} }
	}
	files := chart.Series{Name: "whole file"}
	for i, s := range in.Segments {
		files.Points = append(files.Points, chart.Point{X: float64(i + 1), Y: float64(s.Bytes), Label: chart.Printable(s.File)})
	}
	charts := []chart.Chart{
		chart.Plot{
			Title: "Size", X: age, Y: chart.Axis{Label: "bytes", Log: true, Format: decimalBytes},
			Series: append(in.byKind(byAge(func(s Segment) float64 { return float64(s.Filter.Bytes) })), files),
		},
		chart.Plot{
			Title: "False-positive rate", X: age, Y: rate("predicted rate"),
			Series: in.byKind(byAge(func(s Segment) float64 { return s.Filter.Predicted })),
		},
	}
	if in.Segments[0].Filter.Measured != nil {
		charts = append(charts, chart.Plot{
			Title: "Measured rate", X: age, Y: rate("measured rate"),
			Series:  in.byKind(byAge(func(s Segment) float64 { return *s.Filter.Measured })),
			Caption: "A hollow point saw no false positive.",
		}, chart.Plot{
			Title: "Measured against predicted", X: rate("predicted rate"), Y: rate("measured rate"), Diagonal: true,
			Caption: "Lines are 95% intervals.",
			Series: in.byKind(func(_ int, s Segment) chart.Point {
				return chart.Point{X: s.Filter.Predicted, Y: *s.Filter.Measured, Low: s.Filter.Interval[0], High: s.Filter.Interval[1]}
			}),
		})
	}
	return []chart.Section{
		{Heading: "Key ranges", Charts: []chart.Chart{in.rangeMap(v)}},
		{Heading: "Filters", Charts: charts},
	}
}

// decimalBytes suits an axis whose ticks are powers of ten.
func decimalBytes(v float64) string { return humanize.SIWithDigits(v, 1, "B") }

// byKind makes a series of the files with each kind of filter.
func (in *Inspection) byKind(place func(i int, s Segment) chart.Point) []chart.Series {
	points := map[string][]chart.Point{}
	for i, s := range in.Segments {
		name := s.Filter.Kind + " filter"
		if s.Filter.Kind == noKind {
			name = "no filter"
		}
		point := place(i, s)
		point.Label = chart.Printable(s.File)
		points[name] = append(points[name], point)
	}
	var series []chart.Series
	for _, name := range slices.Sorted(maps.Keys(points)) {
		series = append(series, chart.Series{Name: name, Points: points[name]})
	}
	return series
}

// rangeMap draws each file over an axis on which the stored keys are spread
// evenly, so that a file's width is the share of misses that reach its filter.
func (in *Inspection) rangeMap(v View) chart.RangeMap {
	m := chart.RangeMap{
		Title: "Where each " + in.noun() + " lies", Top: "newest", Bottom: "oldest",
		Caption: "A row is a file, and the axis runs evenly through the stored keys. A miss probes every filter in its column. Orange marks a filter that is not healthy.",
	}
	spread := survey.NewSpread(in.ranges())
	var ends [][]byte
	for _, s := range slices.Backward(in.Segments) {
		if s.Keys == 0 {
			continue
		}
		from, to := spread.Place(s.keyRange())
		label := fmt.Sprintf("%s\n%s, filter %s\n%s to %s", chart.Printable(s.File), chart.Counted(s.Keys, "key"), s.Filter.Health, keyText(s.Smallest, v.Hex), keyText(s.Largest, v.Hex))
		m.Ranges = append(m.Ranges, chart.Range{From: from, To: to, Label: label, Flagged: s.Filter.Health != healthOK})
		ends = append(ends, s.Smallest, s.Largest)
	}
	if len(ends) == 0 {
		return m
	}
	// Marks are real keys, so there are some only where a range ends.
	slices.SortFunc(ends, bytes.Compare)
	const gap = 0.2
	m.Marks = []chart.Mark{{At: 0, Text: keyText(ends[0], v.Hex)}}
	for _, key := range ends {
		at, _ := spread.Place(survey.Range{Smallest: key, Largest: key})
		if at >= m.Marks[len(m.Marks)-1].At+gap && at <= 1.01-gap {
			m.Marks = append(m.Marks, chart.Mark{At: at, Text: keyText(key, v.Hex)})
		}
	}
	m.Marks = append(m.Marks, chart.Mark{At: 1, Text: keyText(ends[len(ends)-1], v.Hex)})
	return m
}
