package dynamic

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
)

// set is what the four kinds have in common.
type set interface {
	MayContain(key []byte) bool
	Info() Info
	AppendBinary(dst []byte) ([]byte, error)
	MarshalBinary() ([]byte, error)
}

type remover interface{ Remove(key []byte) error }

type kindUnderTest struct {
	Kind
	create func(Options) (set, error)
	open   func([]byte) (set, error)
}

func asSet[A any, F set](construct func(A) (F, error)) func(A) (set, error) {
	return func(arg A) (set, error) { return construct(arg) }
}

var kinds = []kindUnderTest{
	{KindBloom, asSet(NewBloom), asSet(OpenBloom)},
	{KindCounting, asSet(NewCounting), asSet(OpenCounting)},
	{KindScalable, asSet(NewScalable), asSet(OpenScalable)},
	{KindCuckoo, asSet(NewCuckoo), asSet(OpenCuckoo)},
}

func eachKind(t *testing.T, test func(*testing.T, kindUnderTest)) {
	for _, kind := range kinds {
		t.Run(kind.String(), func(t *testing.T) { test(t, kind) })
	}
}

// must is for calls that only a fault in the test could fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func add(s set, key []byte) error {
	if c, ok := s.(*Cuckoo); ok {
		return c.Add(key)
	}
	s.(interface{ Add([]byte) }).Add(key)
	return nil
}

func key(i uint64) []byte { return workload.Key(nil, i) }

// fill adds keys 0 to count-1.
func fill(t testing.TB, s set, count uint64) {
	t.Helper()
	for i := range count {
		if err := add(s, key(i)); err != nil {
			t.Fatalf("adding key %d of %d: %v", i, count, err)
		}
	}
}

func checkHolds(t testing.TB, s set, first, end uint64) {
	t.Helper()
	for i := first; i < end; i++ {
		if !s.MayContain(key(i)) {
			t.Fatalf("key %d is hidden", i)
		}
	}
}

type keyShape func(dst []byte, i uint64) []byte

func trials() uint64 {
	switch {
	case testenv.Long():
		return 10_000_000
	case testing.Short():
		return 20_000
	}
	return 400_000
}

// checkPrediction probes absent keys, and compares the passes with Info.
func checkPrediction(t *testing.T, s set, shape keyShape) {
	t.Helper()
	var hits uint64
	var buf []byte
	for i := range trials() {
		buf = shape(buf[:0], 1<<40+i)
		if s.MayContain(buf) {
			hits++
		}
	}
	testenv.CheckRate(t, hits, trials(), s.Info().Rate)
}

func TestRatesAreAsPredicted(t *testing.T) {
	shapes := map[string]keyShape{
		"random":        workload.Key,
		"big-endian":    binary.BigEndian.AppendUint64,
		"little-endian": binary.LittleEndian.AppendUint64,
		"url": func(dst []byte, i uint64) []byte {
			return fmt.Appendf(dst, "https://example.com/catalog/items/%d", i)
		},
	}
	const capacity = 10_000
	rates := []float64{0.1, 0.01, 2e-4, 1e-6}
	if testing.Short() {
		rates = rates[1:2]
	}
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		for name, shape := range shapes {
			for _, rate := range rates {
				t.Run(fmt.Sprint(name, "/", rate), func(t *testing.T) {
					s := must(kind.create(Options{Capacity: capacity, FalsePositiveRate: rate}))
					for i := range uint64(capacity) {
						if err := add(s, shape(nil, i)); err != nil {
							t.Fatal(err)
						}
					}
					// How many bits 10,000 keys set varies, and the rate with it.
					if info := s.Info(); info.Rate > 1.2*rate || info.Keys != capacity {
						t.Errorf("at capacity: %+v", info)
					}
					checkPrediction(t, s, shape)
				})
			}
		}
	})
}

func TestEveryAcceptedOptionWorks(t *testing.T) {
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		for _, rate := range []float64{0, 1e-12, 1e-9, 1e-5, 0.5, 0.99, math.Nextafter(1, 0)} {
			for _, capacity := range []uint64{1, 2, 3, 100, 1000} {
				s := must(kind.create(Options{Capacity: capacity, FalsePositiveRate: rate}))
				if s.MayContain(nil) || s.MayContain(key(0)) || s.Info().Rate != 0 {
					t.Fatalf("an empty filter at rate %v passes keys", rate)
				}
				fill(t, s, capacity)
				checkHolds(t, must(kind.open(must(s.MarshalBinary()))), 0, capacity)
			}
		}
	})
}

func TestBadOptionsAreRefused(t *testing.T) {
	bad := []Options{{}, {Capacity: 1 << 32}, {Capacity: math.MaxUint64}}
	for _, rate := range []float64{1, 2, -1, 1e-13, math.NaN(), math.Inf(1)} {
		bad = append(bad, Options{Capacity: 10, FalsePositiveRate: rate})
	}
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		for _, opts := range bad {
			if _, err := kind.create(opts); !errors.Is(err, ErrInvalid) {
				t.Errorf("%+v: got %v, want ErrInvalid", opts, err)
			}
		}
	})
}

func TestOverfillingLosesNoAcceptedKey(t *testing.T) {
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		s := must(kind.create(Options{Capacity: 100}))
		offered := [][]byte{nil, []byte("a")}
		for i := range trials() / 100 {
			offered = append(offered, key(i%10_000))
		}
		var accepted [][]byte
		for _, k := range offered[:min(len(offered), 10_000)] {
			if add(s, k) == nil {
				accepted = append(accepted, k)
			}
		}
		if got := s.Info().Keys; got != uint64(len(accepted)) || got < 100 {
			t.Errorf("counts %d keys, and accepted %d", got, len(accepted))
		}
		for _, k := range accepted {
			if !s.MayContain(k) {
				t.Fatalf("key %x is hidden", k)
			}
		}
	})
}

func TestSaltsHaveDifferentFalsePositives(t *testing.T) {
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		a := must(kind.create(Options{Capacity: 1000, FalsePositiveRate: 0.1}))
		b := must(kind.create(Options{Capacity: 1000, FalsePositiveRate: 0.1, Salt: 1}))
		fill(t, a, 1000)
		fill(t, b, 1000)
		var passA, passBoth uint64
		for i := range uint64(20_000) {
			if k := workload.AbsentKey(nil, i); a.MayContain(k) {
				passA++
				if b.MayContain(k) {
					passBoth++
				}
			}
		}
		testenv.CheckRate(t, passBoth, passA, b.Info().Rate)
	})
}

func TestProbesAndUpdatesDoNotAllocate(t *testing.T) {
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		s := must(kind.create(Options{Capacity: 1000}))
		fill(t, s, 500)
		present, absent := key(1), workload.AbsentKey(nil, 1)
		allocations := testing.AllocsPerRun(100, func() {
			if !s.MayContain(present) || s.MayContain(absent) {
				t.Fatal("wrong answer")
			}
			if err := add(s, present); err != nil {
				t.Fatal(err)
			}
			if r, ok := s.(remover); ok {
				if err := r.Remove(present); err != nil {
					t.Fatal(err)
				}
			}
		})
		if allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
	})
}

func TestBloomStaysNearTheClassicSize(t *testing.T) {
	for rate, wantHashes := range map[float64]int{0.01: 8, 1e-3: 8, 1e-4: 8, 1e-6: 16, 1e-12: 24} {
		info := must(NewBloom(Options{Capacity: 100_000, FalsePositiveRate: rate})).Info()
		if classic := cellsFor(100_000, rate); info.Hashes != wantHashes || info.Bits > classic*13/10 {
			t.Errorf("rate %v: %+v, and the classic filter has %d bits", rate, info, classic)
		}
	}
}

func TestUnion(t *testing.T) {
	opts := Options{Capacity: 2000}
	a, b := must(NewBloom(opts)), must(NewBloom(opts))
	fill(t, a, 1000)
	for i := range uint64(1000) {
		b.Add(key(1000 + i))
	}
	if err := errors.Join(a.Union(b), a.Union(a)); err != nil {
		t.Fatal(err)
	}
	whole := must(NewBloom(opts))
	fill(t, whole, 2000)
	checkUnchanged := watchBytes(t, whole)
	checkUnchanged(a)

	for _, other := range []Options{{Capacity: 4000}, {Capacity: 2000, Salt: 1}, {Capacity: 2000, FalsePositiveRate: 0.1}} {
		c := must(NewBloom(other))
		c.Add(key(5000))
		if err := a.Union(c); !errors.Is(err, ErrInvalid) {
			t.Errorf("%+v: got %v, want ErrInvalid", other, err)
		}
	}
	checkUnchanged(a)
}

// watchBytes returns a check that a filter saves to the bytes that s does now.
func watchBytes(t *testing.T, s set) func(set) {
	want := string(must(s.MarshalBinary()))
	return func(s set) {
		t.Helper()
		if string(must(s.MarshalBinary())) != want {
			t.Fatal("the filter's bytes differ")
		}
	}
}

func TestScalableKeepsItsRateAtAThousandTimesItsCapacity(t *testing.T) {
	capacity := uint64(200)
	if testing.Short() {
		capacity = 10
	}
	for _, rate := range []float64{0.1, 0.001} {
		s := must(NewScalable(Options{Capacity: capacity, FalsePositiveRate: rate}))
		for i := range 1000 * capacity {
			s.Add(key(i))
			if i%(20*capacity) == 0 && s.Info().Rate >= rate {
				t.Fatalf("over the target of %v: %+v", rate, s.Info())
			}
			if i == 100*capacity { // growth must carry on from a saved filter
				s = must(OpenScalable(must(s.MarshalBinary())))
			}
		}
		if info := s.Info(); info.Rate >= rate || info.Layers < 8 || info.Layers > 11 {
			t.Errorf("target %v: %+v", rate, info)
		}
		checkHolds(t, s, 0, 1000*capacity)
		checkPrediction(t, s, workload.Key)
	}
}

func TestScalableDoesNotGrowFromRepeats(t *testing.T) {
	s := must(NewScalable(Options{Capacity: 200}))
	for range 100 {
		fill(t, s, 100)
	}
	if info := s.Info(); info.Layers != 1 {
		t.Errorf("%d layers", info.Layers)
	}
}

func TestUnionWithNilIsRefused(t *testing.T) {
	if err := must(NewBloom(Options{Capacity: 1})).Union(nil); !errors.Is(err, ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
