package render

// Bars is a horizontal bar chart.
type Bars struct {
	Title, Caption string
	Axis           Axis
	Bars           []Bar
}

// Bar is one row. Bars with the same Colour, a small index, look alike.
type Bar struct {
	Label  string
	Value  float64
	Colour int
}

func (b Bars) draw() drawing {
	const rowHeight, top, labelRunes, runeWidth = 30.0, 6.0, 28, 6.6
	bottom := top + rowHeight*float64(len(b.Bars))
	d := drawing{Title: b.Title, Caption: b.Caption, Width: plotWidth, Height: bottom + 46}
	var values []float64
	longest := 0
	for _, bar := range b.Bars {
		values = append(values, bar.Value)
		if b.Axis.Log {
			values = append(values, bar.Value/2) // so that the shortest bar has a length
		}
		longest = max(longest, min(len([]rune(bar.Label)), labelRunes))
	}
	left := 20 + runeWidth*float64(longest)
	x := b.Axis.fit(values, left, plotWidth-70)
	d.gridColumns(b.Axis, x, top, bottom)
	for i, bar := range b.Bars {
		y, end, value := top+rowHeight*float64(i), x.at(bar.Value), b.Axis.format(bar.Value)
		d.Boxes = append(d.Boxes, box{left, y + 6, end - left, rowHeight - 12, colourClass(bar.Colour), bar.Label + ": " + value})
		d.Labels = append(d.Labels,
			label{left - 8, y + 19, Shorten(bar.Label, labelRunes), "end name"},
			label{end + 6, y + 19, value, "name"})
	}
	return d
}
