package guard_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/guard"
)

var errSource = errors.New("the source failed")

// catalog is a source whose keys are numbered, and whose values are the numbers.
type catalog struct {
	mu      sync.Mutex
	values  map[string]uint64
	version atomic.Uint64
	gets    atomic.Uint64
}

func key(i uint64) []byte { return workload.Key(nil, i) }

func newCatalog(keys uint64) *catalog {
	c := &catalog{values: map[string]uint64{}}
	for i := range keys {
		c.set(i)
	}
	return c
}

func (c *catalog) set(i uint64) (before, after uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values[string(key(i))] = i
	after = c.version.Add(1)
	return after - 1, after
}

func (c *catalog) remove(i uint64) (before, after uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.values, string(key(i)))
	after = c.version.Add(1)
	return after - 1, after
}

func (c *catalog) count(context.Context) (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return uint64(len(c.values)), nil
}

func (c *catalog) source(versioned bool) guard.Source[uint64] {
	source := guard.Source[uint64]{
		Get: func(_ context.Context, key []byte) (uint64, bool, error) {
			c.gets.Add(1)
			c.mu.Lock()
			defer c.mu.Unlock()
			value, found := c.values[string(key)]
			return value, found, nil
		},
		Keys: func(_ context.Context, add func([]byte)) error {
			c.mu.Lock()
			snapshot := maps.Clone(c.values)
			c.mu.Unlock()
			for key := range snapshot {
				add([]byte(key))
			}
			return nil
		},
		SoleWriter: !versioned,
	}
	if versioned {
		source.Version = func(context.Context) (uint64, error) { return c.version.Load(), nil }
	}
	return source
}

// manual options leave building to the test, and make a chance "maybe" too
// rare to hide a fault or to upset an exact count.
var manual = guard.Options{CheckInterval: -1, FalsePositiveRate: 1e-12}

func start(t testing.TB, source guard.Source[uint64], opts guard.Options) *guard.Guard[uint64] {
	t.Helper()
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	g, err := guard.New(source, opts)
	check(t, err)
	t.Cleanup(func() { check(t, g.Close()) })
	return g
}

func built(t testing.TB, source guard.Source[uint64], opts guard.Options) *guard.Guard[uint64] {
	t.Helper()
	g := start(t, source, opts)
	check(t, g.Rebuild(t.Context()))
	return g
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachMode(t *testing.T, test func(t *testing.T, versioned bool)) {
	t.Run("versioned", func(t *testing.T) { test(t, true) })
	t.Run("sole writer", func(t *testing.T) { test(t, false) })
}

// write makes one change to key i through the guard.
func write(t testing.TB, g *guard.Guard[uint64], i uint64, change func(uint64) (before, after uint64)) {
	t.Helper()
	err := g.Write(t.Context(), [][]byte{key(i)}, func(context.Context) (before, after uint64, err error) {
		before, after = change(i)
		return before, after, nil
	})
	if err != nil {
		t.Error(err)
	}
}

func checkFinds(t testing.TB, g *guard.Guard[uint64], i uint64) {
	t.Helper()
	if value, found, err := g.Get(t.Context(), key(i)); value != i || !found || err != nil {
		t.Errorf("key %d: got %d, %v, %v", i, value, found, err)
	}
}

// skips reports whether the lookup of an absent key stays away from the source.
func skips(t testing.TB, g *guard.Guard[uint64], c *catalog) bool {
	t.Helper()
	before := c.gets.Load()
	if _, found, err := g.Get(t.Context(), []byte("absent")); found || err != nil {
		t.Errorf("an absent key: found %v, error %v", found, err)
	}
	return c.gets.Load() == before
}
