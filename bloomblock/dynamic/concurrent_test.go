package dynamic

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

func rounds() uint64 {
	switch {
	case testenv.Long():
		return 300_000
	case testing.Short():
		return 500
	}
	return 15_000
}

// readWhile runs the writers, and calls read from two goroutines until they are done.
func readWhile(read func(), writers ...func()) {
	var reading, writing sync.WaitGroup
	var done atomic.Bool
	for range 2 {
		reading.Go(func() {
			read()
			for !done.Load() {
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

// addAndRemove adds keys from first on, and removes each again to hold at most window of them.
func addAndRemove(t *testing.T, s set, first uint64, window int) {
	var held [][]byte
	for i := range rounds() {
		k := key(first + i)
		err := add(s, k)
		if err == nil {
			held = append(held, k)
		}
		if len(held) >= window || err != nil && len(held) > 0 {
			if err := s.(remover).Remove(held[0]); err != nil {
				t.Errorf("%T lost a key: %v", s, err)
			}
			held = held[1:]
		}
	}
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
			window := 14
			if kind.Kind == KindCounting {
				window = 100
			}
			churn := func(first uint64) func() { return func() { addAndRemove(t, s, first, window) } }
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

// A probe is too short for a writer to be caught inside it often, so this plays
// the probe's steps around each write: whenever a fingerprint leaves a bucket,
// by relocation or by the removal of a twin, the count that it rechecks has moved.
func TestCuckooTellsProbesOfEveryDeparture(t *testing.T) {
	c := must(NewCuckoo(Options{Capacity: 50}))
	watch := func(keys uint64, write func()) (departures int) {
		var checks []func()
		for i := range keys {
			first, second, fingerprint := c.locate(key(i))
			before := c.clearsOf(fingerprint).Load()
			for _, bucket := range []uint64{first, second} {
				held := c.table.holds(bucket, fingerprint)
				checks = append(checks, func() {
					if held && !c.table.holds(bucket, fingerprint) {
						departures++
						if c.clearsOf(fingerprint).Load() == before {
							t.Errorf("key %d left a bucket unannounced", i)
						}
					}
				})
			}
		}
		write()
		for _, check := range checks {
			check()
		}
		return departures
	}
	var keys uint64
	var relocations int
	var refusal error
	for refusal == nil {
		relocations += watch(keys, func() { refusal = c.Add(key(keys)) })
		keys++
	}
	removals := watch(keys, func() { _ = c.Remove(key(0)) })
	if relocations == 0 || removals == 0 {
		t.Errorf("saw %d relocations and %d removals", relocations, removals)
	}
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
