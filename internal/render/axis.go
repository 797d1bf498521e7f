package render

import (
	"math"
	"slices"
)

// Axis describes one dimension of a chart.
type Axis struct {
	Label string
	// Log selects a logarithmic scale, which cannot show values of zero or
	// less. A linear one always includes zero.
	Log bool
	// Format prints a value. Nil means [Number].
	Format func(float64) string
	// Ticks, if set, are the values to mark instead of round ones.
	Ticks []float64
}

func (a Axis) format(v float64) string {
	if a.Format == nil {
		return Number(v)
	}
	return a.Format(v)
}

// shows reports whether v has a place on the axis.
func (a Axis) shows(v float64) bool {
	return math.Abs(v) < 1e300 && (!a.Log || v > 1e-300)
}

// scale maps values to view-box units.
type scale struct {
	log       bool
	low, high float64
	from, to  float64
	ticks     []float64
}

// fit returns a scale that holds the values, drawn between from and to.
func (a Axis) fit(values []float64, from, to float64) scale {
	hidden := func(v float64) bool { return !a.shows(v) }
	values = slices.DeleteFunc(slices.Concat(values, a.Ticks), hidden)
	if len(values) == 0 {
		values = []float64{1}
	}
	s := scale{log: a.Log, low: slices.Min(values), high: slices.Max(values), from: from, to: to}
	switch {
	case len(a.Ticks) > 0 && a.Log:
		s.ticks = slices.DeleteFunc(slices.Clone(a.Ticks), hidden)
		s.low, s.high = s.low/1.2, s.high*1.2
		return s
	case a.Log:
		s.ticks = logTicks(s.low, s.high)
	default:
		s.ticks = linearTicks(min(s.low, 0), max(s.high, 0))
	}
	s.low, s.high = s.ticks[0], s.ticks[len(s.ticks)-1]
	if len(a.Ticks) > 0 {
		s.ticks = slices.DeleteFunc(slices.Clone(a.Ticks), hidden)
	}
	return s
}

// at places v, or the nearest end of the scale for a value beyond it.
func (s scale) at(v float64) float64 {
	if math.IsNaN(v) {
		return s.from
	}
	v, low, high := min(max(v, s.low), s.high), s.low, s.high
	if s.log {
		v, low, high = math.Log(v), math.Log(low), math.Log(high)
	}
	return s.from + (s.to-s.from)*(v-low)/(high-low)
}

func linearTicks(low, high float64) []float64 {
	if high-low < 1e-300 {
		high = 1
	}
	const intervals = 5
	unit := math.Pow(10, math.Floor(math.Log10((high-low)/intervals)))
	step := 10 * unit
	for _, multiple := range []float64{5, 2, 1} {
		if multiple*unit*intervals >= high-low {
			step = multiple * unit
		}
	}
	var ticks []float64
	for i := math.Floor(low / step); i <= math.Ceil(high/step); i++ {
		ticks = append(ticks, i*step)
	}
	return ticks
}

// logTicks marks decades, and 2 and 5 between them when the span is short.
func logTicks(low, high float64) []float64 {
	if high < 1.01*low {
		low, high = low/1.5, high*1.5
	}
	first, last := int(math.Floor(math.Log10(low))), int(math.Ceil(math.Log10(high)))
	multiples, stride := []float64{1}, (last-first+6)/7
	if high <= 50*low {
		multiples = []float64{1, 2, 5}
	}
	var ticks []float64
	for exponent := first; ; exponent += stride {
		for _, multiple := range multiples {
			tick := multiple * math.Pow10(exponent)
			if tick <= low {
				ticks = ticks[:0]
			}
			if ticks = append(ticks, tick); tick >= high {
				return ticks
			}
		}
	}
}
