package bloomblock_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/workload"
)

func TestSize(t *testing.T) {
	if s := must(bloomblock.Size(1000, 0.01)); s.Bits != 9586 || s.Hashes != 7 || s.Bytes != 1199 || math.Round(s.Rate*1e5) != 1003 {
		t.Errorf("1,000 keys at 1%%: %+v", s)
	}
	if s := must(bloomblock.Size(1e10, 1e-10)); s.Bytes != 59_906_614_859 || s.Rate < 1e10*0x1p-64 {
		t.Errorf("1e10 keys at 1e-10: %+v", s)
	}
	if s := must(bloomblock.Size(0, 0.01)); s.Bits != 0 || s.Rate != 0 {
		t.Errorf("no keys: %+v", s)
	}
	if s := must(bloomblock.Size(3, 0.99)); s.Bits != 1 || s.Hashes != 1 {
		t.Errorf("3 keys at 99%%: %+v", s)
	}
	if _, err := bloomblock.Size(math.MaxUint64, 0.01); !errors.Is(err, bloomblock.ErrInvalid) {
		t.Errorf("2^64 keys: %v", err)
	}
}

func TestBadOptionsAreRefusedUpFront(t *testing.T) {
	bad := []bloomblock.Options{
		{Kind: 4}, {Kind: 255}, {FalsePositiveRate: 0.01, BitsPerKey: 10}, {MaxBytes: 95},
		{Kind: bloomblock.Ribbon, MaxBytes: 43}, {Kind: bloomblock.Blocked, FalsePositiveRate: 9e-7},
	}
	for _, rate := range []float64{0, 1, 2, -1, 9e-13, math.NaN(), math.Inf(1)} {
		if _, err := bloomblock.Size(10, rate); !errors.Is(err, bloomblock.ErrInvalid) {
			t.Errorf("Size at %g: %v", rate, err)
		}
		if rate != 0 { // which in Options is the default
			bad = append(bad, bloomblock.Options{FalsePositiveRate: rate})
		}
	}
	for _, bits := range []float64{-1, 0.5, 65, math.NaN(), math.Inf(1)} {
		bad = append(bad, bloomblock.Options{BitsPerKey: bits})
	}
	for _, opts := range bad {
		_, builderErr := bloomblock.NewBuilder(opts)
		_, estimateErr := bloomblock.Estimate(10, opts)
		for _, err := range []error{opts.Validate(), builderErr, estimateErr} {
			if !errors.Is(err, bloomblock.ErrInvalid) {
				t.Errorf("%+v: %v", opts, err)
			}
		}
	}
	if _, err := bloomblock.Estimate(1<<36+1, bloomblock.Options{}); !errors.Is(err, bloomblock.ErrInvalid) {
		t.Errorf("too many keys: %v", err)
	}
}

func TestKindText(t *testing.T) {
	for kind, name := range []string{"", "bloom", "blocked", "ribbon"} {
		var parsed bloomblock.Kind
		err := parsed.UnmarshalText([]byte(name))
		if err != nil || int(parsed) != kind || string(must(parsed.MarshalText())) != name {
			t.Errorf("%q gives kind %d, %v", name, parsed, err)
		}
	}
	unknown := bloomblock.Kind(9)
	_, err := unknown.MarshalText()
	if !errors.Is(err, bloomblock.ErrInvalid) || !errors.Is(unknown.UnmarshalText([]byte("cuckoo")), bloomblock.ErrInvalid) {
		t.Error("an unknown kind was accepted")
	}
}

func TestEstimateMeetsTheRateAtEveryScale(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		for rate := 0.999; rate >= lowestRate(kind); rate /= 3.1 {
			var previous uint64
			for n := uint64(1); n <= 1<<36; n += n/2 + 1 {
				s := must(bloomblock.Estimate(n, bloomblock.Options{Kind: kind, FalsePositiveRate: rate}))
				collisions := float64(n) * 0x1p-64
				limit := max(rate, max(rate/2, 0x1p-40)+collisions) * (1 + 1e-9)
				if !(s.Rate <= limit) || s.Rate < collisions || s.Bytes < previous {
					t.Fatalf("%d keys at %g: %+v, after %d bytes", n, rate, s, previous)
				}
				previous = s.Bytes
			}
		}
	})
}

func TestCostOverTheBound(t *testing.T) {
	const n = 1e6
	for _, c := range []struct {
		kind            bloomblock.Kind
		rate, low, high float64
	}{
		{bloomblock.Bloom, 1e-2, 1.44, 1.45 * 9 / 8},
		{bloomblock.Bloom, 1e-6, 1.44, 1.45 * 9 / 8},
		{bloomblock.Blocked, 1e-2, 1.45, 1.55},
		{bloomblock.Blocked, 1e-4, 1.75, 1.85},
		{bloomblock.Blocked, 1e-6, 2.55, 2.65},
		{bloomblock.Ribbon, 1e-6, 1, 1.015},
	} {
		s := must(bloomblock.Estimate(n, bloomblock.Options{Kind: c.kind, FalsePositiveRate: c.rate}))
		if over := float64(s.Bits) / n / -math.Log2(c.rate); over < c.low || over > c.high {
			t.Errorf("%+v: %.3f", c, over)
		}
	}
}

// Filters can be sliced together only if their shapes coincide.
func TestBloomShapesAreFew(t *testing.T) {
	sizes := map[uint64]bool{}
	for n := uint64(0); n < 10_000; n++ {
		s := must(bloomblock.Estimate(n, bloomblock.Options{}))
		if s.Hashes != 10 || s.Bits < 512 {
			t.Fatalf("%d keys: %+v", n, s)
		}
		if s.Bits >= 1<<16 && s.Bits < 1<<17 {
			sizes[s.Bits] = true
		}
	}
	if len(sizes) != 8 {
		t.Errorf("%d sizes in one power of two, want 8", len(sizes))
	}
}

func mixedCounts(segments int) []uint64 {
	var counts []uint64
	for _, n := range workload.MixedSizes(segments) {
		counts = append(counts, uint64(n))
	}
	return counts
}

func sum(counts []uint64) (total uint64) {
	for _, n := range counts {
		total += n
	}
	return total
}

func cost(counts []uint64, plan []bloomblock.Options) (bytes uint64, wasted float64) {
	for i, opts := range plan {
		s := must(bloomblock.Estimate(counts[i], opts))
		bytes, wasted = bytes+s.Bytes, wasted+s.Rate
	}
	return bytes, wasted
}

func planSets() [][]uint64 {
	return [][]uint64{
		nil, {0}, {1, 2, 3}, {100_000}, {0, 10, 1000, 1e5, 1e7, 1<<32 - 1},
		slices.Repeat([]uint64{20_000}, 50), mixedCounts(int(effort(30, 200, 3000))),
	}
}

func TestPlanKeepsToItsMemory(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		for _, counts := range planSets() {
			previous := math.Inf(1)
			for _, bitsPerKey := range []float64{0, 0.1, 1, 5, 10, 20, 100} {
				budget := max(1, 96*uint64(len(counts))+uint64(bitsPerKey*float64(sum(counts))/8))
				bytes, wasted := cost(counts, must(bloomblock.Plan(counts, kind, bloomblock.Budget{MemoryBytes: budget})))
				underused := bitsPerKey >= 5 && bitsPerKey <= 20 && sum(counts) > 1e4 && bytes < budget/9*8
				if bytes > budget || underused || wasted > previous*1.001 {
					t.Errorf("%d segments in %d bytes: %d bytes, %g wasted reads after %g", len(counts), budget, bytes, wasted, previous)
				}
				previous = wasted
			}
		}
	})
}

func TestPlanKeepsToItsWastedReads(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		for _, counts := range planSets() {
			for _, budget := range []float64{1e6, 3, 0.5, 0.01} {
				_, wasted := cost(counts, must(bloomblock.Plan(counts, kind, bloomblock.Budget{WastedReads: budget})))
				if wasted > budget || len(counts) >= 30 && budget < 5 && wasted < 0.95*budget {
					t.Errorf("%d segments at %g wasted reads: %g", len(counts), budget, wasted)
				}
			}
		}
	})
}

func TestPlanHoldsForRealBlocksAndWrongCounts(t *testing.T) {
	counts, keys := []uint64{0, 7, 300, 2000, 9000}, makeKeys(workload.Key, 18_001)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		for _, budget := range []int{480, 2000, 20_000} {
			plan := must(bloomblock.Plan(counts, kind, bloomblock.Budget{MemoryBytes: uint64(budget)}))
			var planned, doubled int
			for i, n := range counts {
				planned += int(openHolding(t, build(plan[i], keys[:n]), keys[:n]).Info().Bytes)
				doubled += len(build(plan[i], keys[:2*n+1]))
			}
			if max(planned, doubled) > budget {
				t.Errorf("%d bytes, and %d with twice the keys, for a budget of %d", planned, doubled, budget)
			}
		}
	})
}

// The optimum for ideal filters puts each rate in proportion to its key count.
func TestPlanIsAsGoodAsProportionalRates(t *testing.T) {
	counts := mixedCounts(int(effort(100, 500, 10_000)))
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		uniform := slices.Repeat([]bloomblock.Options{{Kind: kind, FalsePositiveRate: 0.002}}, len(counts))
		proportional := slices.Clone(uniform)
		for i, n := range counts {
			proportional[i].FalsePositiveRate = 5e-8 * float64(n)
		}
		for _, rival := range []struct {
			plan   []bloomblock.Options
			margin float64
		}{{uniform, 0.75}, {proportional, 1.005}} {
			bytes, wasted := cost(counts, rival.plan)
			inSameMemory := must(bloomblock.Plan(counts, kind, bloomblock.Budget{MemoryBytes: bytes}))
			if _, got := cost(counts, inSameMemory); got > rival.margin*wasted {
				t.Errorf("%g wasted reads, want at most %g of %g", got, rival.margin, wasted)
			}
			if got, _ := cost(counts, must(bloomblock.Plan(counts, kind, bloomblock.Budget{WastedReads: wasted}))); got > bytes+bytes/1000 {
				t.Errorf("%d bytes, want at most %d", got, bytes)
			}
		}
	})
}

func TestImpossibleBudgetsAreRefused(t *testing.T) {
	refused := func(counts []uint64, kind bloomblock.Kind, budget bloomblock.Budget) {
		t.Helper()
		if _, err := bloomblock.Plan(counts, kind, budget); !errors.Is(err, bloomblock.ErrInvalid) {
			t.Errorf("%v of kind %v in %+v: %v", counts, kind, budget, err)
		}
	}
	counts := []uint64{1000, 2000}
	for _, budget := range []bloomblock.Budget{
		{}, {MemoryBytes: 1000, WastedReads: 1}, {MemoryBytes: 191},
		{WastedReads: -1}, {WastedReads: math.NaN()}, {WastedReads: math.Inf(1)}, {WastedReads: 1e-13},
	} {
		refused(counts, 0, budget)
	}
	refused(counts, bloomblock.Blocked, bloomblock.Budget{WastedReads: 1e-6})
	refused(counts, 9, bloomblock.Budget{WastedReads: 1})
	refused([]uint64{math.MaxUint64}, 0, bloomblock.Budget{WastedReads: 1})
}

func BenchmarkPlan(b *testing.B) {
	counts := mixedCounts(10_000)
	for _, kind := range kinds {
		b.Run(kind.String(), func(b *testing.B) {
			for b.Loop() {
				must(bloomblock.Plan(counts, kind, bloomblock.Budget{MemoryBytes: 2 * sum(counts)}))
			}
		})
	}
}
