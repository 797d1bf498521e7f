package filter

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

// A count that suits its layers badly must cost neither keys nor rate.
func TestRibbonAtEveryKeyCount(t *testing.T) {
	hashes, step := randomHashes(1, 40_000), func(n int) int { return 1 + n/100 }
	if testenv.Long() {
		step = func(n int) int { return 1 + n/10_000 }
	} else if testing.Short() {
		step = func(n int) int { return 1 + n/12 }
	}
	for n := 0; n <= len(hashes); n += step(n) {
		s := Options{Kind: Ribbon, FalsePositiveRate: []float64{0.01, 0.99, 0.3, 1e-5, 0x1p-8}[n%5], Salt: uint64(n)}
		f := openHolding(t, build(t, s, hashes[:n]), hashes[max(0, n-1000):n])
		shape, err := Estimate(uint64(n), s)
		if err != nil || f.Bits() > shape.Bits || f.Info().Rate > s.FalsePositiveRate*(1+1e-9) {
			t.Errorf("%d keys at %g: %d bits of an estimated %d, rate %g, %v",
				n, s.FalsePositiveRate, f.Bits(), shape.Bits, f.Info().Rate, err)
		}
	}
}

func TestRibbonAtEveryWidth(t *testing.T) {
	hashes := randomHashes(1, 1500)
	for columns := 1; columns <= maxParam; columns++ {
		rate := math.Ldexp(1.4, -columns)
		if f := openHolding(t, build(t, Options{Kind: Ribbon, FalsePositiveRate: rate}, hashes), hashes); f.Info().Hashes != columns {
			t.Errorf("rate %g: %d columns, want %d", rate, f.Info().Hashes, columns)
		}
	}
}

func TestRibbonIsNearTheBound(t *testing.T) {
	for n, limit := range map[int]float64{1000: 1.15, 10_000: 1.03, 100_000: 1.02} {
		for _, rate := range []float64{1e-2, 5.6e-3, 1e-3, 1e-4, 1e-6} {
			block := build(t, Options{Kind: Ribbon, FalsePositiveRate: rate}, randomHashes(uint64(1/rate), n))
			if over := 8 * float64(len(block)) / float64(n) / -math.Log2(rate); over > limit {
				t.Errorf("%d keys at %g take %.4f of the bound, want at most %g", n, rate, over, limit)
			}
		}
	}
}

func TestRibbonDependsOnlyOnTheSetOfKeys(t *testing.T) {
	for _, n := range []int{2, 3000} {
		hashes := randomHashes(1, n)
		repeated := slices.Repeat(hashes, 30_000/n)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(repeated), func(i, j int) { repeated[i], repeated[j] = repeated[j], repeated[i] })
		if s := (Options{Kind: Ribbon}); !bytes.Equal(build(t, s, repeated), build(t, s, hashes)) {
			t.Errorf("%d keys, repeated and shuffled, give another block", n)
		}
	}
}

func TestRibbonBuildMemory(t *testing.T) {
	const n = 100_000
	hashes := randomHashes(1, n)
	total := testenv.AllocatedBytes(func() { build(t, Options{Kind: Ribbon, FalsePositiveRate: MinRate}, hashes) })
	if perKey := float64(total) / n; perKey > 24 && !testenv.Race {
		t.Errorf("allocated %.1f bytes per key, want at most 24", perKey)
	}
}

// unmix is the inverse of Mix.
func unmix(x uint64) uint64 {
	x = (x ^ x>>31 ^ x>>62) * 0x319642b2d24d8ec3
	x = (x ^ x>>27 ^ x>>54) * 0x96de1b173f119089
	return (x ^ x>>30 ^ x>>60) - golden
}

// Keys that all start in one place may cost rate, but nothing else.
func TestRibbonOfCrowdedKeys(t *testing.T) {
	if Mix(unmix(12345)) != 12345 {
		t.Fatal("unmix is wrong")
	}
	for _, n := range []int{300, 3000, 20_000} {
		for _, spreadBits := range []uint{20, 56, 63} {
			hashes := randomHashes(1, n)
			for i, x := range hashes {
				hashes[i] = unmix(x >> (64 - spreadBits))
			}
			s := Options{Kind: Ribbon}
			f := openHolding(t, build(t, s, hashes), hashes)
			if shape, err := Estimate(uint64(n), s); err != nil || f.Bits() > shape.Bits {
				t.Errorf("%d keys take %d bits, over the estimate of %d (%v)", n, f.Bits(), shape.Bits, err)
			}
		}
	}
}

func TestSortDistinct(t *testing.T) {
	for _, n := range []int{0, 1, 50, partWords - 1, partWords, 10_000} {
		for _, mask := range []uint64{math.MaxUint64, 0xfff << 52, 0xffffff, 1<<63 | 1} {
			words := randomHashes(1, n)
			for i := range words {
				words[i] &= mask
			}
			want := slices.Compact(slices.Sorted(slices.Values(words)))
			if got := sortDistinct(slices.Chunk(words, 700), n); !slices.Equal(got, want) {
				t.Errorf("%d words under mask %#x are not sorted and distinct", n, mask)
			}
		}
	}
}
