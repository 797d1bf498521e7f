package dynamic

import "testing"

// The bounds are those in the comment on Options.Capacity.
func TestANewFilterTakesNoMoreMemoryThanDocumented(t *testing.T) {
	const capacity = 100_000
	for rate, bounds := range map[float64]map[Kind]float64{
		0:     {KindBloom: 3, KindScalable: 3, KindCuckoo: 3, KindCounting: 8},
		1e-12: {KindBloom: 9, KindScalable: 9, KindCuckoo: 9, KindCounting: 29},
	} {
		for _, kind := range kinds {
			f, err := kind.create(Options{Capacity: capacity, FalsePositiveRate: rate})
			if err != nil {
				t.Fatal(err)
			}
			if got := float64(f.Info().Bytes) / capacity; got > bounds[kind.Kind] {
				t.Errorf("%v at rate %v: %.1f bytes per key, want at most %v", kind.Kind, rate, got, bounds[kind.Kind])
			}
		}
	}
}
