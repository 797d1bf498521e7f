package sizing

import (
	"errors"
	"fmt"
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

func TestRealCostsAreThoseOfBuiltFilters(t *testing.T) {
	const keysEach, segments = 5000, 3
	opts := bloomblock.Options{FalsePositiveRate: 0.01}
	c, err := Calculate(keysEach*segments, segments, opts, bloomblock.Budget{})
	if err != nil || len(c.Kinds) != len(kinds) {
		t.Fatalf("got %+v, %v", c, err)
	}

	for _, cost := range c.Kinds {
		opts.Kind = cost.Kind
		builder, err := bloomblock.NewBuilder(opts)
		if err != nil {
			t.Fatal(err)
		}
		for i := range keysEach {
			builder.Add(fmt.Append(nil, i))
		}
		block, err := builder.Finish(nil)
		// A ribbon's size depends on its keys, so the calculator gives an upper bound.
		share := float64(segments*len(block)) / float64(cost.Bytes)
		if err != nil || share > 1 || share < 0.95 {
			t.Errorf("%v: a block has %d bytes, and three were to have %d: %v", cost.Kind, len(block), cost.Bytes, err)
		}
	}
}

func TestEveryKindKeepsToASharedBudget(t *testing.T) {
	for _, budget := range []bloomblock.Budget{{MemoryBytes: 1 << 20}, {WastedReads: 0.05}} {
		c, err := Calculate(1e6, 100, bloomblock.Options{}, budget)
		if err != nil || c.Textbook {
			t.Fatalf("%+v: got %+v, %v", budget, c, err)
		}
		for _, cost := range c.Kinds {
			used := cost.WastedReads / budget.WastedReads
			if budget.MemoryBytes != 0 {
				used = float64(cost.Bytes) / float64(budget.MemoryBytes)
			}
			if used > 1 || used < 0.4 {
				t.Errorf("%v uses %.2f of %+v", cost.Kind, used, budget)
			}
		}
	}
}

func TestAKindThatCannotServeFailsOnlyIfItWasChosen(t *testing.T) {
	opts := bloomblock.Options{FalsePositiveRate: 1e-10}
	c, err := Calculate(1000, 0, opts, bloomblock.Budget{})
	if err != nil || c.Kinds[1].Kind != bloomblock.Blocked || c.Kinds[1].Problem == "" {
		t.Errorf("got %+v, %v", c, err)
	}

	opts.Kind = bloomblock.Blocked
	if _, err := Calculate(1000, 0, opts, bloomblock.Budget{}); !errors.Is(err, bloomblock.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
