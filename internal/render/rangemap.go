package render

import (
	"cmp"
	"fmt"
	"slices"
)

// RangeMap draws intervals as rows over one axis that runs from 0 to 1.
// Beyond a few hundred rows, neighbours share a band.
type RangeMap struct {
	Title, Caption string
	// Top and Bottom name the two ends of the list of rows.
	Top, Bottom string
	Ranges      []Range
	Marks       []Mark
}

// Range is one row of a [RangeMap]. A flagged one is drawn in the warning colour.
type Range struct {
	From, To float64
	Label    string
	Flagged  bool
}

// Mark names a place on a [RangeMap]'s axis.
type Mark struct {
	At   float64
	Text string
}

const (
	mapWidth          = 1120.0
	mapLeft, mapRight = 68.0, mapWidth - 12
	mapTop            = 6.0
	maxBands          = 200
	minRangeWidth     = 3.0
)

func (m RangeMap) draw() drawing {
	bands := min(len(m.Ranges), maxBands)
	bandHeight := min(18, 400/float64(max(bands, 1)))
	bottom := mapTop + bandHeight*float64(max(bands, 2))
	d := drawing{Title: m.Title, Caption: m.Caption, Width: mapWidth, Height: bottom + 26, Wide: true}

	x := scale{high: 1, from: mapLeft, to: mapRight}
	for _, mark := range m.Marks {
		column := x.at(mark.At)
		d.addRule(column, mapTop, column, bottom+4, "grid")
		d.addLabel(column, bottom+19, Shorten(mark.Text, 20), "key "+mark.anchor())
	}
	if len(m.Ranges) > 1 {
		d.addLabel(mapLeft-8, mapTop+12, m.Top, "end")
		d.addLabel(mapLeft-8, bottom-4, m.Bottom, "end")
	}

	boxHeight := bandHeight
	if bandHeight >= 4 {
		boxHeight *= 0.75 // there is room for a gap
	}
	for band := range bands {
		first := band * len(m.Ranges) / bands
		end := (band + 1) * len(m.Ranges) / bands
		for _, r := range uniteBand(m.Ranges[first:end]) {
			d.Boxes = append(d.Boxes, box{
				X: x.at(r.From), Y: mapTop + bandHeight*float64(band),
				Width: max(x.at(r.To)-x.at(r.From), minRangeWidth), Height: boxHeight,
				Class: r.class(), Tip: r.Label,
			})
		}
	}
	return d
}

// anchor aligns the mark's text so that it stays inside the drawing.
func (m Mark) anchor() string {
	switch {
	case m.At < 0.05:
		return "start"
	case m.At > 0.95:
		return "end"
	}
	return "middle"
}

func (r Range) class() string {
	if r.Flagged {
		return "flagged"
	}
	return colourClass(0)
}

// uniteBand joins the ranges of one band that would touch on screen. Flagged ones
// stay apart and come last, so that they are drawn on top.
func uniteBand(ranges []Range) []Range {
	var plain, flagged []Range
	for _, r := range ranges {
		if r.Flagged {
			flagged = append(flagged, r)
		} else {
			plain = append(plain, r)
		}
	}
	return append(uniteTouching(plain), uniteTouching(flagged)...)
}

// uniteTouching sorts the ranges, and makes one of each run of them that would touch.
func uniteTouching(ranges []Range) []Range {
	const leastGap = minRangeWidth / mapWidth
	slices.SortStableFunc(ranges, func(a, b Range) int { return cmp.Compare(a.From, b.From) })

	var united []Range
	for len(ranges) > 0 {
		run := ranges[0]
		n := 1
		for n < len(ranges) && ranges[n].From <= run.To+leastGap {
			run.To = max(run.To, ranges[n].To)
			n++
		}
		if n > 1 {
			run.Label += fmt.Sprintf("\nand %d more", n-1)
		}
		united = append(united, run)
		ranges = ranges[n:]
	}
	return united
}
