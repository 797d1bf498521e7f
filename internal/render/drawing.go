package render

import "strconv"

// colours is the number of series colours that the style sheet defines.
const colours = 6

// drawing is a chart reduced to shapes, in the units of its view box. The
// template in page.html turns each shape into SVG, and each Class is one of its styles.
type drawing struct {
	Title, Caption string
	Width, Height  float64
	Wide           bool
	Legend         []legendEntry
	Rules          []rule
	Paths          []path
	Boxes          []box
	Dots           []dot
	Labels         []label
}

type legendEntry struct{ Name, Class string }

type rule struct {
	X1, Y1, X2, Y2 float64
	Class          string
}

type path struct{ Points, Class string }

type box struct {
	X, Y, Width, Height float64
	Class, Tip          string
}

type dot struct {
	X, Y, Radius float64
	Class, Tip   string
}

type label struct {
	X, Y        float64
	Text, Class string
}

func (d *drawing) addLabel(x, y float64, text, class string) {
	d.Labels = append(d.Labels, label{X: x, Y: y, Text: text, Class: class})
}

func (d *drawing) addRule(x1, y1, x2, y2 float64, class string) {
	d.Rules = append(d.Rules, rule{X1: x1, Y1: y1, X2: x2, Y2: y2, Class: class})
}

// gridColumns draws a horizontal axis, and its grid between top and bottom.
func (d *drawing) gridColumns(axis Axis, x scale, top, bottom float64) {
	for _, tick := range x.ticks {
		column := x.at(tick)
		d.addRule(column, top, column, bottom, "grid")
		d.addLabel(column, bottom+18, axis.format(tick), "middle")
	}
	d.addLabel((x.from+x.to)/2, bottom+38, axis.Label, "middle name")
}

// gridRows draws a vertical axis, and its grid between left and right.
func (d *drawing) gridRows(axis Axis, y scale, left, right float64) {
	for _, tick := range y.ticks {
		row := y.at(tick)
		d.addRule(left, row, right, row, "grid")
		d.addLabel(left-8, row+4, axis.format(tick), "end")
	}
	d.addLabel(4, 12, axis.Label, "name")
}

func pixels(v float64) string { return strconv.FormatFloat(v, 'f', 1, 64) }

func colourClass(i int) string { return "c" + strconv.Itoa(max(i, 0)%colours) }
