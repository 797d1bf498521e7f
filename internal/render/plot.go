package render

import (
	"slices"
	"strings"
)

// Plot is a line or scatter chart.
type Plot struct {
	Title, Caption string
	X, Y           Axis
	Series         []Series
	// Diagonal gives both axes one range and draws y = x.
	Diagonal bool
}

// Series is a set of points in one colour, joined in order if Line is set.
type Series struct {
	Name   string
	Points []Point
	Line   bool
}

// Point is one observation. A Y that a logarithmic axis cannot show is drawn
// hollow, on the axis.
type Point struct {
	X, Y float64
	// Low and High, if they differ, are an interval around Y.
	Low, High float64
	// Label is shown on hover, before the values.
	Label string
}

const (
	plotWidth, plotHeight = 540.0, 330.0
	plotLeft, plotRight   = 68.0, plotWidth - 28
	plotTop, plotBottom   = 28.0, plotHeight - 46
	// crowded is the number of points from which dots are small and faint.
	crowded = 150
)

func (p Plot) draw() drawing {
	d := drawing{Title: p.Title, Caption: p.Caption, Width: plotWidth, Height: plotHeight}
	x, y := p.scales()
	d.gridColumns(p.X, x, plotTop, plotBottom)
	for _, tick := range y.ticks {
		d.Rules = append(d.Rules, rule{plotLeft, y.at(tick), plotRight, y.at(tick), "grid"})
		d.Labels = append(d.Labels, label{plotLeft - 8, y.at(tick) + 4, p.Y.format(tick), "end"})
	}
	d.Labels = append(d.Labels, label{4, 12, p.Y.Label, "name"})
	if p.Diagonal {
		d.Rules = append(d.Rules, rule{plotLeft, plotBottom, plotRight, plotTop, "guide"})
	}
	for i, series := range p.Series {
		if series.Name != "" {
			d.Legend = append(d.Legend, legendEntry{series.Name, colourClass(i)})
		}
		p.drawSeries(&d, series, colourClass(i), x, y)
	}
	return d
}

func (p Plot) scales() (x, y scale) {
	var xs, ys []float64
	for _, series := range p.Series {
		for _, point := range series.Points {
			xs, ys = append(xs, point.X), append(ys, point.Y)
			if point.Low != point.High {
				ys = append(ys, point.Low, point.High)
			}
		}
	}
	if p.Diagonal {
		xs = slices.Concat(xs, ys)
		ys = xs
	}
	return p.X.fit(xs, plotLeft, plotRight), p.Y.fit(ys, plotBottom, plotTop)
}

func (p Plot) drawSeries(d *drawing, series Series, class string, x, y scale) {
	radius := 4.0
	if len(series.Points) > crowded {
		radius, class = 2.5, class+" faint"
	}
	var line strings.Builder
	// Points that fall on one pixel are drawn once, which bounds the page.
	drawn := map[[2]int]bool{}
	for _, point := range series.Points {
		if !p.X.shows(point.X) {
			continue
		}
		px, py := x.at(point.X), y.at(point.Y)
		line.WriteString(pixels(px) + "," + pixels(py) + " ")
		pixel := [2]int{int(px / 2), int(py / 2)}
		if drawn[pixel] {
			continue
		}
		drawn[pixel] = true
		if point.Low != point.High {
			d.Rules = append(d.Rules, rule{px, y.at(point.Low), px, y.at(point.High), "interval " + class})
		}
		dotClass := class
		if !p.Y.shows(point.Y) {
			dotClass += " hollow"
		}
		tip := strings.TrimSpace(series.Name+" "+point.Label) + "\n" +
			p.X.Label + ": " + p.X.format(point.X) + "\n" + p.Y.Label + ": " + p.Y.format(point.Y)
		d.Dots = append(d.Dots, dot{px, py, radius, dotClass, strings.TrimSpace(tip)})
	}
	if series.Line {
		d.Paths = append(d.Paths, path{line.String(), class})
	}
}

// gridColumns draws a horizontal axis and its grid between top and bottom.
func (d *drawing) gridColumns(axis Axis, x scale, top, bottom float64) {
	for _, tick := range x.ticks {
		d.Rules = append(d.Rules, rule{x.at(tick), top, x.at(tick), bottom, "grid"})
		d.Labels = append(d.Labels, label{x.at(tick), bottom + 18, axis.format(tick), "middle"})
	}
	d.Labels = append(d.Labels, label{(x.from + x.to) / 2, bottom + 38, axis.Label, "middle name"})
}
