package sizing

import (
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

func TestTheCalculatorAllocatesNothingThatGrows(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector allocates")
	}
	allocs := func(count, segments uint64) float64 {
		return testing.AllocsPerRun(1, func() {
			if _, err := Calculate(count, segments, bloomblock.Options{}, bloomblock.Budget{}); err != nil {
				t.Fatal(err)
			}
		})
	}
	if small, large := allocs(1000, 1), allocs(1e12, 1e9); large > small {
		t.Errorf("%v allocations for a trillion keys, %v for a thousand", large, small)
	}
}
