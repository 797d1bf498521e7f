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
	d.gridRows(p.Y, y, plotLeft, plotRight)
	if p.Diagonal {
		d.addRule(plotLeft, plotBottom, plotRight, plotTop, "guide")
	}

	for i, series := range p.Series {
		if series.Name != "" {
			d.Legend = append(d.Legend, legendEntry{Name: series.Name, Class: colourClass(i)})
		}
		p.drawSeries(&d, series, colourClass(i), x, y)
	}
	return d
}

func (p Plot) scales() (x, y scale) {
	var xs, ys []float64
	for _, series := range p.Series {
		for _, point := range series.Points {
			xs = append(xs, point.X)
			ys = append(ys, point.Y)
			if point.hasInterval() {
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

func (p Point) hasInterval() bool { return p.Low != p.High }

// cell is a square of two by two units of the view box.
type cell struct{ column, row int }

func (p Plot) drawSeries(d *drawing, series Series, class string, x, y scale) {
	radius := 4.0
	if len(series.Points) > crowded {
		radius = 2.5
		class += " faint"
	}

	var line strings.Builder
	drawn := map[cell]bool{}
	for _, point := range series.Points {
		if !p.X.shows(point.X) {
			continue
		}
		mark := dot{X: x.at(point.X), Y: y.at(point.Y), Radius: radius, Class: class}
		line.WriteString(pixels(mark.X) + "," + pixels(mark.Y) + " ")

		// Points that fall in one cell are drawn once, which bounds the page's size.
		place := cell{column: int(mark.X / 2), row: int(mark.Y / 2)}
		if drawn[place] {
			continue
		}
		drawn[place] = true

		if point.hasInterval() {
			d.addRule(mark.X, y.at(point.Low), mark.X, y.at(point.High), "interval "+class)
		}
		if !p.Y.shows(point.Y) {
			mark.Class += " hollow"
		}
		mark.Tip = p.tip(series, point)
		d.Dots = append(d.Dots, mark)
	}
	if series.Line {
		d.Paths = append(d.Paths, path{Points: line.String(), Class: class})
	}
}

// tip is the text that a point shows on hover.
func (p Plot) tip(series Series, point Point) string {
	lines := []string{
		strings.TrimSpace(series.Name + " " + point.Label),
		p.X.Label + ": " + p.X.format(point.X),
		p.Y.Label + ": " + p.Y.format(point.Y),
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
