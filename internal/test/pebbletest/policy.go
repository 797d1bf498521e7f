package pebbletest

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
)

// storedName is spelled out here because tables in the field have it.
const storedName = "skipstone.Filter"

// FilterWriter is the interface of that name in either version of Pebble.
type FilterWriter interface {
	AddKey(key []byte)
	Finish(dst []byte) []byte
}

// FilterPolicy is the interface of that name in the version of Pebble whose
// FilterType is T, and whose FilterWriter is W.
type FilterPolicy[T ~int, W FilterWriter] interface {
	Name() string
	MayContain(filterType T, filter, key []byte) bool
	NewWriter(filterType T) W
}

// Policy tests an adapter's NewPolicy outside a database.
func Policy[T ~int, W FilterWriter, P FilterPolicy[T, W]](t *testing.T, newPolicy func(bloomblock.Options) (P, error)) {
	if _, err := newPolicy(bloomblock.Options{FalsePositiveRate: 2}); !errors.Is(err, bloomblock.ErrInvalid) {
		t.Errorf("a rate of 2: got %v, want ErrInvalid", err)
	}
	for _, kind := range []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon} {
		policy, err := newPolicy(bloomblock.Options{Kind: kind})
		check(t, err)
		if policy.Name() != storedName {
			t.Errorf("%v: the name is %q", kind, policy.Name())
		}
		present := stem(1)
		absent := stem(2)
		w := policy.NewWriter(0)
		w.AddKey(present)
		block := w.Finish(nil)
		if f, err := bloomblock.Open(block); err != nil || f.Info().Kind != kind {
			t.Errorf("%v: the filter is not a plain block of that kind: %v", kind, err)
		}
		allocations := testing.AllocsPerRun(100, func() {
			if !policy.MayContain(0, block, present) || policy.MayContain(0, block, absent) || !policy.MayContain(0, nil, absent) {
				t.Fatalf("%v: wrong answer", kind)
			}
		})
		if allocations != 0 {
			t.Errorf("%v: %v allocations", kind, allocations)
		}
	}
}

// CheckReadable checks that Options.Filters has the adapter's policy, Pebble's
// bloom and the others named, and no more.
func CheckReadable[P any](t *testing.T, filters map[string]P, others ...string) {
	t.Helper()
	want := slices.Sorted(slices.Values(append(others, storedName, "rocksdb.BuiltinBloomFilter")))
	if got := slices.Sorted(maps.Keys(filters)); !slices.Equal(got, want) {
		t.Errorf("readable policies: %q, want %q", got, want)
	}
}
