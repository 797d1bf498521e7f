package render

import "strconv"

// colours is the number of series colours that the style sheet defines.
const colours = 6

// drawing is a chart reduced to shapes, in the units of its view box.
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

func pixels(v float64) string { return strconv.FormatFloat(v, 'f', 1, 64) }

func colourClass(i int) string { return "c" + strconv.Itoa(max(i, 0)%colours) }

// Shorten keeps both ends of a long label, since names tend to differ at one
// of them.
func Shorten(s string, limit int) string {
	runes := []rune(s)
	if len(runes) <= limit {
		return s
	}
	head := (limit - 1) / 2
	return string(runes[:head]) + "…" + string(runes[len(runes)-(limit-1-head):])
}
