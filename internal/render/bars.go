package render

import "unicode/utf8"

// Bars is a horizontal bar chart.
type Bars struct {
	Title, Caption string
	Axis           Axis
	Bars           []Bar
}

// Bar is one row of a [Bars]. Bars with the same Colour, a small index, look alike.
type Bar struct {
	Label  string
	Value  float64
	Colour int
}

const (
	barsTop       = 6.0
	barRowHeight  = 30.0
	barLabelRunes = 28
	runeWidth     = 6.6
)

func (b Bars) draw() drawing {
	bottom := barsTop + barRowHeight*float64(len(b.Bars))
	d := drawing{Title: b.Title, Caption: b.Caption, Width: plotWidth, Height: bottom + 46}

	left := 20 + runeWidth*float64(b.longestLabel())
	x := b.Axis.fit(b.extent(), left, plotWidth-70)
	d.gridColumns(b.Axis, x, barsTop, bottom)

	for i, bar := range b.Bars {
		top := barsTop + barRowHeight*float64(i)
		right := x.at(bar.Value)
		value := b.Axis.format(bar.Value)
		d.Boxes = append(d.Boxes, box{
			X: left, Y: top + 6, Width: right - left, Height: barRowHeight - 12,
			Class: colourClass(bar.Colour), Tip: bar.Label + ": " + value,
		})
		d.addLabel(left-8, top+19, Shorten(bar.Label, barLabelRunes), "end name")
		d.addLabel(right+6, top+19, value, "name")
	}
	return d
}

// longestLabel returns the most runes that are drawn of any label.
func (b Bars) longestLabel() int {
	longest := 0
	for _, bar := range b.Bars {
		longest = max(longest, utf8.RuneCountInString(bar.Label))
	}
	return min(longest, barLabelRunes)
}

// extent returns the values that the axis must hold.
func (b Bars) extent() []float64 {
	var values []float64
	for _, bar := range b.Bars {
		values = append(values, bar.Value)
		if b.Axis.Log {
			values = append(values, bar.Value/2) // so that the shortest bar has a length
		}
	}
	return values
}
