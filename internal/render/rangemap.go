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

// Range is one row. A flagged one is drawn in the warning colour.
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
	mapWidth, mapLeft, mapRight, mapTop = 1120.0, 68.0, mapWidth - 12, 6.0
	maxBands                            = 200
	minRangeWidth                       = 3.0
)

func (m RangeMap) draw() drawing {
	bands := min(len(m.Ranges), maxBands)
	bandHeight := min(18, 400/float64(max(bands, 1)))
	bottom := mapTop + bandHeight*float64(max(bands, 2))
	d := drawing{Title: m.Title, Caption: m.Caption, Width: mapWidth, Height: bottom + 26, Wide: true}
	x := scale{high: 1, from: mapLeft, to: mapRight}
	for _, mark := range m.Marks {
		anchor := "middle"
		if mark.At < 0.05 {
			anchor = "start"
		} else if mark.At > 0.95 {
			anchor = "end"
		}
		d.Rules = append(d.Rules, rule{x.at(mark.At), mapTop, x.at(mark.At), bottom + 4, "grid"})
		d.Labels = append(d.Labels, label{x.at(mark.At), bottom + 19, Shorten(mark.Text, 20), "key " + anchor})
	}
	if len(m.Ranges) > 1 {
		d.Labels = append(d.Labels, label{mapLeft - 8, mapTop + 12, m.Top, "end"}, label{mapLeft - 8, bottom - 4, m.Bottom, "end"})
	}
	height := bandHeight
	if height >= 4 {
		height *= 0.75
	}
	for band := range bands {
		for _, r := range unite(m.Ranges[band*len(m.Ranges)/bands : (band+1)*len(m.Ranges)/bands]) {
			class := colourClass(0)
			if r.Flagged {
				class = "flagged"
			}
			width := max(x.at(r.To)-x.at(r.From), minRangeWidth)
			d.Boxes = append(d.Boxes, box{x.at(r.From), mapTop + bandHeight*float64(band), width, height, class, r.Label})
		}
	}
	return d
}

// unite joins the ranges of one band that would touch on screen. Flagged ones
// stay apart and come last, so that they are drawn on top.
func unite(ranges []Range) []Range {
	var plain, flagged, united []Range
	for _, r := range ranges {
		if r.Flagged {
			flagged = append(flagged, r)
		} else {
			plain = append(plain, r)
		}
	}
	for _, group := range [][]Range{plain, flagged} {
		slices.SortStableFunc(group, func(a, b Range) int { return cmp.Compare(a.From, b.From) })
		for len(group) > 0 {
			run, n := group[0], 1
			for ; n < len(group) && group[n].From <= run.To+minRangeWidth/mapWidth; n++ {
				run.To = max(run.To, group[n].To)
			}
			if n > 1 {
				run.Label += fmt.Sprintf("\nand %d more", n-1)
			}
			united, group = append(united, run), group[n:]
		}
	}
	return united
}
