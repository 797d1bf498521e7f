package guard_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/skipstone/skipstone/lookup/guard"
)

// products stands for a catalog that is slow to ask, and has a revision.
type products struct {
	mu       sync.RWMutex // makes a change and its revision one step
	prices   map[string]uint64
	revision uint64
}

func (p *products) put(name []byte, price uint64) (before, after uint64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prices[string(name)] = price
	p.revision++
	return p.revision - 1, p.revision, nil
}

func (p *products) version(context.Context) (uint64, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.revision, nil
}

func (p *products) get(_ context.Context, name []byte) (price uint64, found bool, err error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	price, found = p.prices[string(name)]
	return price, found, nil
}

func (p *products) keys(_ context.Context, add func([]byte)) error {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for name := range p.prices {
		add([]byte(name))
	}
	return nil
}

// A catalog changes under its cached filter, both through the guard and behind
// its back. Every answer is right.
func Example() {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	catalog := &products{prices: map[string]uint64{}}

	g, err := guard.New(guard.Source[uint64]{Get: catalog.get, Keys: catalog.keys, Version: catalog.version}, guard.Options{})
	must(err)
	must(g.Rebuild(ctx))
	show := func(name string) {
		price, found, err := g.Get(ctx, []byte(name))
		must(err)
		stats := g.Stats()
		fmt.Printf("%s: %d %v (skipped %d, bypassed %d)\n", name, price, found, stats.FilterSkips, stats.FiltersBypassed)
	}

	// A write through the guard keeps the filter current.
	kettle := []byte("kettle")
	must(g.Write(ctx, [][]byte{kettle}, func(context.Context) (before, after uint64, err error) {
		return catalog.put(kettle, 30)
	}))
	show("kettle")
	show("toaster")

	// Any other write puts the source ahead, and lookups go through.
	_, _, err = catalog.put([]byte("toaster"), 45)
	must(err)
	show("toaster")

	// The guard would rebuild by itself within two seconds.
	must(g.Rebuild(ctx))
	show("blender")

	must(g.Close())
	// Output:
	// kettle: 30 true (skipped 0, bypassed 0)
	// toaster: 0 false (skipped 1, bypassed 0)
	// toaster: 45 true (skipped 1, bypassed 1)
	// blender: 0 false (skipped 2, bypassed 1)
}
