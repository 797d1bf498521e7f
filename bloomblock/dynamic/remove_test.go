package dynamic

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/skipstone/skipstone/internal/workload"
)

var removing = []kindUnderTest{kinds[1], kinds[3]}

func TestRemovalsAgainstAMultiset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := removing[rapid.IntRange(0, 1).Draw(t, "kind")]
		s := must(kind.create(Options{
			Capacity:          rapid.Uint64Range(1, 40).Draw(t, "capacity"),
			FalsePositiveRate: rapid.SampledFrom([]float64{0.5, 0.01, 1e-4, 1e-5, 1e-12}).Draw(t, "rate"),
			Salt:              rapid.Uint64().Draw(t, "salt"),
		}))
		var held []uint64
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for _, i := range rapid.SliceOfN(rapid.Uint64Range(0, 60), 1, 20).Draw(t, "keys") {
					if add(s, key(i)) == nil {
						held = append(held, i)
					}
				}
			},
			"remove": func(t *rapid.T) {
				for range rapid.IntRange(0, min(20, len(held))).Draw(t, "count") {
					at := rapid.IntRange(0, len(held)-1).Draw(t, "which")
					if err := s.(remover).Remove(key(held[at])); err != nil {
						t.Fatal(err)
					}
					held = slices.Delete(held, at, at+1)
				}
			},
			"reload": func(*rapid.T) { s = must(kind.open(must(s.MarshalBinary()))) },
			"": func(t *rapid.T) {
				if got := s.Info().Keys; got != uint64(len(held)) {
					t.Fatalf("counts %d keys of %d", got, len(held))
				}
				for _, i := range held {
					if !s.MayContain(key(i)) {
						t.Fatalf("key %d is hidden", i)
					}
				}
			},
		})
	})
}

func TestRemovalUndoesAddition(t *testing.T) {
	for _, kind := range removing {
		s := must(kind.create(Options{Capacity: 5000, FalsePositiveRate: 0.02}))
		checkEmpty := watchBytes(t, s)
		fill(t, s, 5000)

		checkFull := watchBytes(t, s)
		for i := range uint64(1000) {
			absent := workload.AbsentKey(nil, i)
			if s.MayContain(absent) {
				continue
			}
			if err := s.(remover).Remove(absent); !errors.Is(err, ErrAbsent) {
				t.Fatalf("%v: removed a key that it rules out", kind)
			}
		}
		checkFull(s)

		for i := range uint64(5000) {
			if i == 2000 {
				checkHolds(t, s, i, 5000)
				checkPrediction(t, s, workload.Key)
			}
			if err := s.(remover).Remove(key(i)); err != nil {
				t.Fatal(err)
			}
		}
		checkEmpty(s)
	}
}

func TestCountingGivesARepeatedCellOneContribution(t *testing.T) {
	c := must(NewCounting(Options{Capacity: 1, FalsePositiveRate: 1e-12}))
	checkEmpty := watchBytes(t, c)
	var repeats int
	for i := range uint64(100) {
		if len(c.distinctCells(nil, key(i))) < c.hashes {
			repeats++
		}
		c.Add(key(i))
		for cell := range c.size() {
			if c.count(cell) > 1 {
				t.Fatalf("one key gave cell %d a count of %d", cell, c.count(cell))
			}
		}
		if err := c.Remove(key(i)); err != nil {
			t.Fatal(err)
		}
		checkEmpty(c)
	}
	if repeats == 0 {
		t.Error("no key had a repeated cell")
	}
}

func TestCountingCellsStick(t *testing.T) {
	for _, times := range []int{14, 15, 16, 17, 100} {
		c := must(NewCounting(Options{Capacity: 10}))
		for range times {
			c.Add(key(0))
		}
		for left := times; left > 0; left-- {
			if err := c.Remove(key(0)); err != nil {
				t.Fatalf("with %d of %d left: %v", left, times, err)
			}
		}
		var want uint64
		if times >= 15 {
			want = uint64(len(c.distinctCells(nil, key(0))))
		}
		if info := c.Info(); info.StuckCells != want || info.Occupancy != float64(want)/float64(c.size()) {
			t.Errorf("after %d additions and removals: %+v, want %d stuck cells and no others", times, info, want)
		}
		if err := c.Remove(key(0)); !errors.Is(err, ErrAbsent) {
			t.Errorf("removal from an empty filter: got %v, want ErrAbsent", err)
		}
	}
}

// fillUp adds keys until the first refusal, and returns how many went in.
func fillUp(c *Cuckoo) (count uint64) {
	for c.Add(key(count)) == nil {
		count++
	}
	return count
}

func TestCuckooFillsAndThenRefuses(t *testing.T) {
	capacity := trials() / 8
	for _, rate := range []float64{0.1, 0.001, 2e-4, 1e-7} {
		c := must(NewCuckoo(Options{Capacity: min(capacity, 1_000_000), FalsePositiveRate: rate}))
		count := fillUp(c)
		if info := c.Info(); info.Occupancy < 0.95 {
			t.Errorf("refused at %+v", info)
		}
		checkUnchanged := watchBytes(t, c)
		if err := c.Add(key(count)); !errors.Is(err, ErrFull) {
			t.Errorf("got %v, want ErrFull", err)
		}
		checkUnchanged(c)
		checkHolds(t, c, 0, count)
	}
}

func TestSmallCuckoosReachTheirCapacity(t *testing.T) {
	for salt := range min(trials()/200, 100_000) {
		capacity := 1 + salt%300
		fill(t, must(NewCuckoo(Options{Capacity: capacity, Salt: salt})), capacity)
	}
}

func TestCuckooHoldsEightCopies(t *testing.T) {
	for i := range uint64(20) {
		c := must(NewCuckoo(Options{Capacity: 10}))
		copies := 0
		for c.Add(key(i)) == nil {
			copies++
		}
		if copies != 8 {
			t.Errorf("%d copies of key %d fit", copies, i)
		}
	}
}

func TestCuckooTakesAQuarterOfCounting(t *testing.T) {
	for _, capacity := range []uint64{10_000, 100_000, 1_000_000} {
		opts := Options{Capacity: capacity, FalsePositiveRate: 2e-4}
		cuckoo, counting := must(NewCuckoo(opts)).Info().Bytes, must(NewCounting(opts)).Info().Bytes
		if 4*cuckoo > counting {
			t.Errorf("%d keys: cuckoo %d bytes, counting %d", capacity, cuckoo, counting)
		}
	}
}
