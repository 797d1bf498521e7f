package filter

import (
	"math"
	"testing"
)

func TestPortableMathIsAccurate(t *testing.T) {
	check := func(name string, x, got, want float64) {
		t.Helper()
		if !(math.Abs(got-want) <= 2e-14*math.Abs(want)) {
			t.Errorf("%s(%g) = %g, want %g", name, x, got, want)
		}
	}
	for x := 1e-15; x < 50; x *= 1.013 {
		check("ln", x, ln(x), math.Log(x))
		check("ln1p", x, ln1p(x), math.Log1p(x))
		check("exp", -x, exp(-x), math.Exp(-x))
		check("expm1", -x, expm1(-x), math.Expm1(-x))
		check("pow", x, pow(x, 13), math.Pow(x, 13))
		if x < 1 {
			check("ln1p", -x, ln1p(-x), math.Log1p(-x))
		}
	}
}
