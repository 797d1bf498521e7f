package render

import (
	"math"
	"slices"
)

// Values beyond these bounds are not drawn, since arithmetic on them could overflow.
const (
	hugeValue = 1e300
	tinyValue = 1e-300
)

// Axis describes one dimension of a chart.
type Axis struct {
	Label string
	// Log selects a logarithmic scale, which cannot show values of zero or
	// less. A linear one always includes zero.
	Log bool
	// Sizes says that the values are numbers of bytes. They are printed by
	// [Bytes], like every other size on a page, and marked where that is round.
	Sizes bool
	// Format prints any other value. Nil means [Number].
	Format func(float64) string
	// Ticks, if set, are the values to mark instead of round ones.
	Ticks []float64
}

func (a Axis) format(v float64) string {
	switch {
	case a.Sizes:
		return Bytes(v)
	case a.Format != nil:
		return a.Format(v)
	}
	return Number(v)
}

// shows reports whether v has a place on the axis.
func (a Axis) shows(v float64) bool {
	if a.Log {
		return v > tinyValue && v < hugeValue
	}
	return math.Abs(v) < hugeValue
}

// shown returns those of the values that have a place on the axis.
func (a Axis) shown(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !a.shows(v) })
}

// scale maps the values from low to high onto the view-box units between from and to.
type scale struct {
	log       bool
	low, high float64
	from, to  float64
	ticks     []float64
}

// fit returns a scale that holds the values, drawn between from and to.
func (a Axis) fit(values []float64, from, to float64) scale {
	values = a.shown(slices.Concat(values, a.Ticks))
	if len(values) == 0 {
		values = []float64{1}
	}
	low := slices.Min(values)
	high := slices.Max(values)

	round := a.roundTicks(low, high)
	s := scale{log: a.Log, low: round[0], high: round[len(round)-1], from: from, to: to, ticks: round}
	if len(a.Ticks) > 0 {
		s.ticks = a.shown(a.Ticks)
		if a.Log {
			const margin = 1.2
			s.low, s.high = low/margin, high*margin
		}
	}
	return s
}

// roundTicks returns at least two round values, which span low and high.
func (a Axis) roundTicks(low, high float64) []float64 {
	switch {
	case a.Log && a.Sizes:
		return binaryLogTicks(low, high)
	case a.Log:
		return logTicks(low, high)
	case a.Sizes:
		return linearTicks(min(low, 0), max(high, 0), binaryStep)
	}
	return linearTicks(min(low, 0), max(high, 0), decimalStep)
}

// at places v, or the nearest end of the scale for a value beyond it.
func (s scale) at(v float64) float64 {
	if math.IsNaN(v) {
		return s.from
	}
	v = min(max(v, s.low), s.high)

	fraction := (v - s.low) / (s.high - s.low)
	if s.log {
		fraction = (math.Log(v) - math.Log(s.low)) / (math.Log(s.high) - math.Log(s.low))
	}
	return s.from + (s.to-s.from)*fraction
}

// linearTicks marks about five equal intervals, whose width roundUp makes round.
func linearTicks(low, high float64, roundUp func(float64) float64) []float64 {
	const intervals = 5
	if high-low < tinyValue {
		high = 1
	}
	step := roundUp((high - low) / intervals)

	var ticks []float64
	for i := math.Floor(low / step); i <= math.Ceil(high/step); i++ {
		ticks = append(ticks, i*step)
	}
	return ticks
}

// decimalStep rounds up to 1, 2 or 5 times a power of ten.
func decimalStep(least float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(least)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*unit >= least {
			return multiple * unit
		}
	}
	return 10 * unit
}

// binaryStep rounds up to a whole power of two.
func binaryStep(least float64) float64 {
	return max(1, math.Exp2(math.Ceil(math.Log2(least))))
}

// maxLogIntervals is how many intervals a logarithmic axis has before it skips powers.
const maxLogIntervals = 7

// logTicks marks decades, and 2 and 5 between them when the span is short.
func logTicks(low, high float64) []float64 {
	if high < 1.01*low {
		low, high = low/1.5, high*1.5
	}
	first := int(math.Floor(math.Log10(low)))
	last := int(math.Ceil(math.Log10(high)))
	stride := (last - first + maxLogIntervals - 1) / maxLogIntervals
	multiples := []float64{1}
	if high <= 50*low {
		multiples = []float64{1, 2, 5}
	}

	var ticks []float64
	for exponent := first; ; exponent += stride {
		for _, multiple := range multiples {
			tick := multiple * math.Pow10(exponent)
			if tick <= low {
				ticks = ticks[:0] // of the ticks below the values, only the last is wanted
			}
			ticks = append(ticks, tick)
			if tick >= high {
				return ticks
			}
		}
	}
}

// binaryLogTicks marks powers of two.
func binaryLogTicks(low, high float64) []float64 {
	first := int(math.Floor(math.Log2(low)))
	last := max(int(math.Ceil(math.Log2(high))), first+1)
	stride := (last - first + maxLogIntervals - 1) / maxLogIntervals

	var ticks []float64
	for exponent := first; exponent < last+stride; exponent += stride {
		ticks = append(ticks, math.Ldexp(1, exponent))
	}
	return ticks
}
