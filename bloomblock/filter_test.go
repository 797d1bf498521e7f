package bloomblock_test

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
)

// keyFunc appends key number i. Different numbers give different keys.
type keyFunc func(dst []byte, i uint64) []byte

func makeKeys(key keyFunc, n int) [][]byte {
	keys := make([][]byte, n)
	for i := range keys {
		keys[i] = key(nil, uint64(i))
	}
	return keys
}

func forEachKind(t *testing.T, test func(t *testing.T, kind bloomblock.Kind)) {
	t.Helper()
	for _, kind := range kinds {
		t.Run(kind.String(), func(t *testing.T) { test(t, kind) })
	}
}

var kinds = []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon}

func lowestRate(kind bloomblock.Kind) float64 {
	if kind == bloomblock.Blocked {
		return 1e-6
	}
	return 1e-12
}

// must is for calls that a test has no reason to see fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func build(opts bloomblock.Options, keys [][]byte) []byte {
	b := must(bloomblock.NewBuilder(opts))
	for _, key := range keys {
		b.Add(key)
	}
	return must(b.Finish(nil))
}

// openHolding opens a block and checks that it hides none of the keys.
func openHolding(t *testing.T, block []byte, keys [][]byte) *bloomblock.Filter {
	t.Helper()
	f := must(bloomblock.Open(block))
	for _, key := range keys {
		if !f.MayContain(key) || !f.MayContainHash(bloomblock.Hash(key)) {
			t.Fatalf("%+v hides key %q", f.Info(), key)
		}
	}
	return f
}

func TestNoFalseNegativeAtAnyAcceptedSetting(t *testing.T) {
	keys := makeKeys(workload.Key, 2500)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		settings := []bloomblock.Options{
			{}, {BitsPerKey: 1}, {BitsPerKey: 7.7}, {BitsPerKey: 64}, {MaxBytes: 96}, {Salt: math.MaxUint64},
			{FalsePositiveRate: math.Nextafter(1, 0)}, {FalsePositiveRate: 0.5}, {FalsePositiveRate: lowestRate(kind)},
		}
		for rate := 0.99; rate > lowestRate(kind); rate /= 7 {
			settings = append(settings, bloomblock.Options{FalsePositiveRate: rate})
		}
		for _, opts := range settings {
			opts.Kind = kind
			for _, n := range []int{0, 1, 2, 3, 64, 193, 1024, 1025, 2500} {
				info := openHolding(t, build(opts, keys[:n]), keys[:n]).Info()
				size := must(bloomblock.Estimate(uint64(n), opts))
				if info.Kind != kind || info.Keys != uint64(n) || info.Salt != opts.Salt || info.Bytes > size.Bytes ||
					kind != bloomblock.Ribbon && (info.Bits != size.Bits || info.Hashes != size.Hashes) {
					t.Fatalf("%+v of %d keys gives %+v, estimated as %+v", opts, n, info, size)
				}
			}
		}
	})
}

func TestNoKeyIsASentinel(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		opts := bloomblock.Options{Kind: kind}
		keys := [][]byte{nil, []byte("a"), {0}}
		openHolding(t, build(opts, keys), keys)
		for _, hash := range []uint64{0, math.MaxUint64} {
			b := must(bloomblock.NewBuilder(opts))
			b.AddHash(hash)
			if !must(bloomblock.Open(must(b.Finish(nil)))).MayContainHash(hash) {
				t.Errorf("hash %#x is hidden", hash)
			}
		}
	})
}

func TestEmptyFilterSaysNoAndMissingOneMaybe(t *testing.T) {
	keys := append(makeKeys(workload.Key, 300), nil)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		f := must(bloomblock.Open(build(bloomblock.Options{Kind: kind, FalsePositiveRate: 0.99}, nil)))
		if slices.ContainsFunc(keys, f.MayContain) || slices.Contains(f.MayContainBatch(keys, nil), true) || f.Info().Rate != 0 {
			t.Errorf("an empty filter passes keys: %+v", f.Info())
		}
	})
	for _, f := range []*bloomblock.Filter{nil, {}} {
		if !f.MayContain(nil) || !f.MayContainHash(1) || slices.Contains(f.MayContainBatch(keys, nil), false) || f.Info().Rate != 1 {
			t.Errorf("a missing filter said no: %+v", f.Info())
		}
	}
}

func TestBuilderForgetsBetweenBlocks(t *testing.T) {
	keys := makeKeys(workload.Key, 3000)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		opts := bloomblock.Options{Kind: kind}
		b := must(bloomblock.NewBuilder(opts))
		// Each set begins with the last key of the one before.
		for _, set := range [][][]byte{keys[:1024], keys[1023:], keys[2999:], nil, keys[2999:]} {
			for _, key := range set {
				b.Add(key)
			}
			block := must(b.Finish(nil))
			openHolding(t, block, set)
			if !bytes.Equal(block, build(opts, set)) {
				t.Errorf("a used builder gives another block for %d keys", len(set))
			}
		}
	})
}

func TestFinishAppends(t *testing.T) {
	keys := makeKeys(workload.Key, 500)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		opts := bloomblock.Options{Kind: kind}
		block := build(opts, keys)
		for _, c := range []struct{ length, spare int }{{3, 0}, {3, 100}, {3, len(block)}, {3, 5000}, {5000, 100}} {
			b := must(bloomblock.NewBuilder(opts))
			for _, key := range keys {
				b.Add(key)
			}
			dirty := bytes.Repeat([]byte{0xff}, c.length+c.spare)
			got := must(b.Finish(dirty[:c.length]))
			if want := append(bytes.Repeat([]byte{0xff}, c.length), block...); !bytes.Equal(got, want) {
				t.Errorf("%+v: not the old bytes and then the block", c)
			}
			if beyond := dirty[min(len(got), len(dirty)):]; bytes.Count(beyond, []byte{0xff}) != len(beyond) {
				t.Errorf("%+v: wrote past the block", c)
			}
		}
	})
}

func TestAdjacentRepeatsCountOnce(t *testing.T) {
	keys := makeKeys(workload.Key, 1100)
	var repeated [][]byte
	for _, key := range keys {
		repeated = append(repeated, slices.Repeat([][]byte{key}, 100)...)
	}
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		if opts := (bloomblock.Options{Kind: kind}); !bytes.Equal(build(opts, repeated), build(opts, keys)) {
			t.Error("repeats change the block")
		}
	})
}

func TestBuilderKeepsNoKeys(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		key := make([]byte, 1024)
		total := testenv.AllocatedBytes(func() {
			b := must(bloomblock.NewBuilder(bloomblock.Options{Kind: kind}))
			for i := range uint64(100_000) {
				workload.Key(key[:0], i)
				b.Add(key)
			}
			must(b.Finish(nil))
		})
		if total > 4e6 {
			t.Errorf("100,000 keys of 1 KiB took %d bytes", total)
		}
	})
}

func TestEveryFlipAndCutIsDetected(t *testing.T) {
	keys := makeKeys(workload.Key, 100)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		block := build(bloomblock.Options{Kind: kind}, keys)
		check := func(what string, at int, altered []byte) {
			t.Helper()
			f, err := bloomblock.Open(altered)
			if !errors.Is(err, bloomblock.ErrDamaged) || errors.Is(err, bloomblock.ErrNewerVersion) {
				t.Fatalf("%s at %d: %v, want damage", what, at, err)
			}
			if !f.MayContain(keys[at%len(keys)]) {
				t.Fatalf("%s at %d: a key is hidden", what, at)
			}
		}
		for bit := range 8 * len(block) {
			flipped := slices.Clone(block)
			flipped[bit/8] ^= 1 << (bit % 8)
			check("flip", bit, flipped)
		}
		for length := range len(block) {
			check("cut", length, block[:length])
		}
		check("a byte too many", len(block), append(block, 0))
	})
}

func TestOpenKeepsNoReference(t *testing.T) {
	keys := makeKeys(workload.Key, 500)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		block := build(bloomblock.Options{Kind: kind}, keys)
		f := must(bloomblock.Open(block))
		clear(block)
		if slices.Contains(f.MayContainBatch(keys, nil), false) {
			t.Error("clearing the block hid a key")
		}
	})
}

func TestBatchGivesSingleAnswers(t *testing.T) {
	keys := makeKeys(workload.Key, 70_000) // more than 16 bits can count
	for i := 0; i < len(keys); i += 3 {
		keys[i] = keys[i][:i%17]
	}
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		for _, c := range []struct {
			opts         bloomblock.Options
			held, probed int
		}{
			{bloomblock.Options{FalsePositiveRate: 0.1}, 10_000, len(keys)},
			{bloomblock.Options{FalsePositiveRate: 0.9}, 1000, 2049},
			{bloomblock.Options{MaxBytes: 96}, 1000, 2049},
			{bloomblock.Options{FalsePositiveRate: 1e-6}, 1000, 2049},
			{bloomblock.Options{}, 50, 129},
			{bloomblock.Options{}, 50, 0},
		} {
			c.opts.Kind = kind
			f := must(bloomblock.Open(build(c.opts, keys[:c.held])))
			want := []bool{true, false}
			for _, key := range keys[:c.probed] {
				want = append(want, f.MayContain(key))
			}
			dirty := slices.Repeat([]bool{true}, 3000)
			dirty[1] = false
			if !slices.Equal(f.MayContainBatch(keys[:c.probed], dirty[:2]), want) {
				t.Errorf("%+v: the batch differs from single probes", c)
			}
		}
	})
}

func TestProbesDoNotAllocate(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector allocates")
	}
	keys, results := makeKeys(workload.Key, 1000), make([]bool, 0, 1000)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		f := must(bloomblock.Open(build(bloomblock.Options{Kind: kind}, keys[:500])))
		allocs := testing.AllocsPerRun(10, func() {
			var onStack [20]byte
			f.MayContain(onStack[:])
			f.MayContainBatch(keys, results)
		})
		if allocs != 0 {
			t.Errorf("%v allocations", allocs)
		}
	})
}

func TestConcurrentReaders(t *testing.T) {
	keys := makeKeys(workload.Key, 1000)
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		f := must(bloomblock.Open(build(bloomblock.Options{Kind: kind}, keys)))
		var readers sync.WaitGroup
		for i := range 8 {
			readers.Go(func() {
				if slices.Contains(f.MayContainBatch(keys, nil), false) || !f.MayContain(keys[i]) || f.Info().Keys != 1000 {
					t.Error("a reader got a wrong answer")
				}
			})
		}
		readers.Wait()
	})
}
