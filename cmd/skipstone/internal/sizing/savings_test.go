package sizing

import (
	"math"
	"testing"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
)

func TestATinyTableDoesNotSwayTheRates(t *testing.T) {
	table := func(keys, sizeBytes uint64, rate float64) report.Segment {
		return report.Segment{Keys: keys, Filter: report.Filter{Keys: keys, Bytes: sizeBytes, Predicted: rate, Health: report.HealthOK}}
	}
	rates := func(tables ...report.Segment) []report.Saving {
		today, kinds := Savings(tables)
		return append(kinds, today)
	}
	large := table(100_000, 125_000, 0.01)
	alone, both := rates(large), rates(large, table(2, 69, 1e-6))
	if len(alone) != len(kinds)+1 || len(both) != len(alone) {
		t.Fatalf("got %v and %v", alone, both)
	}
	for i, want := range alone {
		if got := both[i].RateAtSameBytes; math.Abs(got/want.RateAtSameBytes-1) > 0.05 {
			t.Errorf("%s: the rate goes from %g to %g", want.Kind, want.RateAtSameBytes, got)
		}
	}
}
