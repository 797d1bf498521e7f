package guard_test

import (
	"errors"
	"testing"

	"github.com/skipstone/skipstone/lookup/guard"
)

// After a restore, the guard's own writes can bring the version back to the
// filter's before any lookup has seen it lower.
func TestAWriteThatShowsAFallenVersionDropsTheFilter(t *testing.T) {
	c := newCatalog(10)
	c.remove(3)
	g := built(t, c.source(true), manual)

	c.values[string(key(3))] = 3
	c.version.Store(10)
	write(t, g, 20, c.set)
	checkFinds(t, g, 3)
	check(t, g.Rebuild(t.Context()))
	if !skips(t, g, c) {
		t.Error("the next build did not restore the filter")
	}
}

func TestANilWriteIsRefused(t *testing.T) {
	g := built(t, newCatalog(1).source(true), manual)
	if err := g.Write(t.Context(), nil, nil); !errors.Is(err, guard.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
