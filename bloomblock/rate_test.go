package bloomblock_test

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
)

// effort picks a count by the form of the test run.
func effort(short, usual, long uint64) uint64 {
	switch {
	case testenv.Long():
		return long
	case testing.Short():
		return short
	}
	return usual
}

// passes probes the keys from number first on.
func passes(f *bloomblock.Filter, key keyFunc, first, trials uint64) (n uint64) {
	var buffer []byte
	for i := range trials {
		buffer = key(buffer[:0], first+i)
		if f.MayContain(buffer) {
			n++
		}
	}
	return n
}

func uuidKey(dst []byte, i uint64) []byte {
	// Version 7: a clock that moves slowly, then a counter.
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], (1_700_000_000_000+i>>12)<<16|0x7000|i&0xfff)
	id[8] = 0x80
	for _, part := range [][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, part), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}

func urlKey(dst []byte, i uint64) []byte {
	dst = append(dst, "https://example.com/catalogue/furniture/chairs/folding/outdoor/items?page=1&id="...)
	return strconv.AppendUint(dst, i, 10)
}

// shortKey counts through the strings of 0 bytes, then those of 1, and so on.
func shortKey(dst []byte, i uint64) []byte {
	for ; i > 0; i = (i - 1) / 256 {
		dst = append(dst, byte(i-1))
	}
	return dst
}

func TestRateOnStructuredKeys(t *testing.T) {
	const n, rate = 10_000, 0.01
	trials := effort(30_000, 400_000, 10_000_000)
	for name, key := range map[string]keyFunc{
		"random":        workload.Key,
		"little-endian": binary.LittleEndian.AppendUint64,
		"big-endian":    binary.BigEndian.AppendUint64,
		"decimal":       func(dst []byte, i uint64) []byte { return strconv.AppendUint(append(dst, "user:"...), i, 10) },
		"uuid":          uuidKey,
		"url":           urlKey,
		"short":         shortKey,
	} {
		keys := makeKeys(key, n)
		t.Run(name, func(t *testing.T) {
			forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
				f := openHolding(t, build(bloomblock.Options{Kind: kind, FalsePositiveRate: rate}, keys), keys)
				testenv.CheckRate(t, passes(f, key, n, trials), trials, f.Info().Rate)
				// A blocked filter's own rate strays a few percent from its mean.
				if got := f.Info().Rate; got > 1.08*rate {
					t.Errorf("its contents predict %g, want %g", got, rate)
				}
			})
		})
	}
}

func TestRateHasNoFloor(t *testing.T) {
	const n = 50_000
	keys := makeKeys(binary.BigEndian.AppendUint64, n)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		for _, rate := range []float64{0.9, 0.5, 0.1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6} {
			trials := min(uint64(float64(effort(500, 500, 10_000))/rate), effort(100_000, 6_000_000, 300_000_000))
			t.Run(fmt.Sprint(rate), func(t *testing.T) {
				opts := bloomblock.Options{Kind: kind, FalsePositiveRate: rate}
				f := must(bloomblock.Open(build(opts, keys)))
				hits := passes(f, binary.BigEndian.AppendUint64, n, trials)
				testenv.CheckRate(t, hits, trials, f.Info().Rate)
				testenv.CheckRateAtMost(t, hits, trials, rate)
				if want := must(bloomblock.Estimate(n, opts)).Rate; math.Abs(f.Info().Rate/want-1) > 0.15 {
					t.Errorf("its contents predict %g, and Estimate %g", f.Info().Rate, want)
				}
			})
		}
	})
}

// One tiny filter's rate is a matter of luck, so this takes the mean of many.
func TestTinyFiltersMeetTheirRate(t *testing.T) {
	const rate, trialsEach = 1e-3, 200
	filters := effort(100, 1500, 20_000)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		for _, n := range []int{1, 10, 35, 70, 250} {
			keys := makeKeys(shortKey, n)
			var hits uint64
			for salt := range filters {
				f := must(bloomblock.Open(build(bloomblock.Options{Kind: kind, FalsePositiveRate: rate, Salt: salt}, keys)))
				hits += passes(f, shortKey, uint64(n)+salt*trialsEach, trialsEach)
			}
			testenv.CheckRateAtMost(t, hits, filters*trialsEach, rate)
		}
	})
}

func TestSaltsHaveUnrelatedFalsePositives(t *testing.T) {
	const n = 5000
	keys := makeKeys(binary.BigEndian.AppendUint64, n)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		salted := func(salt uint64) *bloomblock.Filter {
			return must(bloomblock.Open(build(bloomblock.Options{Kind: kind, FalsePositiveRate: 0.05, Salt: salt}, keys)))
		}
		first := salted(0)
		var found [][]byte
		var key [8]byte
		for i := uint64(n); uint64(len(found)) < effort(3000, 30_000, 500_000); i++ {
			binary.BigEndian.PutUint64(key[:], i)
			if first.MayContain(key[:]) {
				found = append(found, slices.Clone(key[:]))
			}
		}
		for _, salt := range []uint64{1, 2, 1 << 20, 1 << 32, 1 << 63, math.MaxUint64, 0x0123456789abcdef} {
			other := salted(salt)
			hits := passes(other, func(dst []byte, i uint64) []byte { return append(dst, found[i]...) }, 0, uint64(len(found)))
			testenv.CheckRate(t, hits, uint64(len(found)), other.Info().Rate)
		}
	})
}

func TestMaxBytesCostsRateAndNeverKeys(t *testing.T) {
	const n, trials = 5000, 20_000
	keys := makeKeys(workload.Key, n)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		for _, limit := range []uint64{96, 97, 200, 700, 1001, 4000, 8000, math.MaxUint64} {
			opts := bloomblock.Options{Kind: kind, MaxBytes: limit}
			f, size := openHolding(t, build(opts, keys), keys), must(bloomblock.Estimate(n, opts))
			if info := f.Info(); size.Bytes > limit || info.Bytes > size.Bytes || info.Rate > 1.15*size.Rate {
				t.Errorf("a cap of %d gives %+v, estimated as %+v", limit, info, size)
			}
			testenv.CheckRate(t, passes(f, workload.AbsentKey, 0, trials), trials, f.Info().Rate)
		}
	})
	// Not even the cuts fit in this.
	openHolding(t, build(bloomblock.Options{Kind: bloomblock.Ribbon, MaxBytes: 44}, keys), keys)
}
