package dynamic

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/internal/testenv"
)

func rounds() uint64 {
	switch {
	case testenv.Long():
		return 2_000_000
	case testing.Short():
		return 2000
	}
	return 30_000
}

// readWhile runs the writers, and calls read from two goroutines until they are done.
func readWhile(read func(), writers ...func()) {
	var reading, writing sync.WaitGroup
	var done atomic.Bool
	for range 2 {
		reading.Go(func() {
			for ok := true; ok; ok = !done.Load() {
				read()
			}
		})
	}
	for _, write := range writers {
		writing.Go(write)
	}
	writing.Wait()
	done.Store(true)
	reading.Wait()
}

// Each writer publishes how far it has got. Whatever was published must be in
// the filter, and in any copy saved afterwards.
func TestAddedKeysAreSeenAndSaved(t *testing.T) {
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		const writerCount = 3
		opts := Options{Capacity: writerCount * rounds()}
		if kind.Kind == KindScalable {
			opts.Capacity = 10
		}
		s := must(kind.create(opts))
		var progress [writerCount]atomic.Uint64
		var writers []func()
		for w := range uint64(writerCount) {
			writers = append(writers, func() {
				for i := range rounds() {
					if err := add(s, key(i*writerCount+w)); err != nil {
						t.Error(err)
						return
					}
					progress[w].Store(i + 1)
				}
			})
		}
		var reads atomic.Uint64
		readWhile(func() {
			n := reads.Add(1)
			w, view := n%writerCount, s
			added := progress[w].Load()
			if n%100 == 0 {
				view = must(kind.open(must(s.MarshalBinary())))
			}
			for i := added - min(added, 20); i < added; i++ {
				if !view.MayContain(key(i*writerCount + w)) {
					t.Errorf("writer %d's key %d is hidden", w, i)
				}
			}
		}, writers...)
		checkHolds(t, s, 0, writerCount*rounds())
		if got := s.Info().Keys; got != writerCount*rounds() {
			t.Errorf("counts %d keys of %d", got, writerCount*rounds())
		}
	})
}

// The filter is tiny and overfull, so that the residents' fingerprints are
// forever on the move and their cells overflow.
func TestResidentsSurviveChurn(t *testing.T) {
	for _, kind := range removing {
		for _, rate := range []float64{0.3, 0.001, 1e-12} {
			const residents = 16
			s := must(kind.create(Options{Capacity: residents, FalsePositiveRate: rate}))
			fill(t, s, residents)
			keys := make([][]byte, residents)
			for i := range keys {
				keys[i] = key(uint64(i))
			}
			window := 16
			if kind.Kind == KindCounting {
				window = 100
			}
			churn := func(first uint64) func() {
				return func() {
					var held [][]byte
					for i := range rounds() {
						if k := key(first + i); add(s, k) == nil {
							held = append(held, k)
						}
						if len(held) >= window {
							if err := s.(remover).Remove(held[0]); err != nil {
								t.Errorf("%v lost a key: %v", kind, err)
							}
							held = held[1:]
						}
					}
				}
			}
			readWhile(func() {
				for i, k := range keys {
					if !s.MayContain(k) {
						t.Errorf("%v at rate %v hid resident %d", kind, rate, i)
					}
				}
			}, churn(1<<32), churn(2<<32))
		}
	}
}

// Two keys with one fingerprint and the same buckets share their copies, so a
// fingerprint can pass between buckets with no relocation at all.
func TestCuckooRemovalOfATwinHidesNothing(t *testing.T) {
	c := must(NewCuckoo(Options{Capacity: 1}))
	resident := key(0)
	first, second, fingerprint := c.locate(resident)
	twin := uint64(1)
	for a, b, f := c.locate(key(twin)); a != second || b != first || f != fingerprint; a, b, f = c.locate(key(twin)) {
		twin++
	}
	twinKey := key(twin)
	if err := c.Add(resident); err != nil {
		t.Fatal(err)
	}
	readWhile(func() {
		if !c.MayContain(resident) {
			t.Error("the resident is hidden")
		}
	}, func() {
		// The twin has the resident's buckets in the other order, so these
		// leave the one remaining copy in each bucket in turn.
		for range 10 * rounds() {
			if err := errors.Join(c.Add(twinKey), c.Remove(resident), c.Add(resident), c.Remove(twinKey)); err != nil {
				t.Error(err)
				return
			}
		}
	})
}

func TestUnionUnderWriters(t *testing.T) {
	opts := Options{Capacity: 2000}
	a, b := must(NewBloom(opts)), must(NewBloom(opts))
	readWhile(func() {
		if err := errors.Join(a.Union(b), b.Union(a)); err != nil {
			t.Error(err)
		}
	}, func() { fill(t, a, 2000) })
	if err := b.Union(a); err != nil {
		t.Fatal(err)
	}
	checkHolds(t, a, 0, 2000)
	checkHolds(t, b, 0, 2000)
}
