package pebblev2_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/lookup/guard"
)

// products is a catalog in a Pebble database, with a revision.
type products struct {
	db       *pebble.DB
	mu       sync.RWMutex // makes a change and its revision one step
	revision uint64
}

func (p *products) put(name []byte, price uint64) (before, after uint64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.revision++ // even if Set fails, for it may have taken effect
	return p.revision - 1, p.revision, p.db.Set(name, binary.AppendUvarint(nil, price), pebble.Sync)
}

func (p *products) version(context.Context) (uint64, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.revision, nil
}

func (p *products) get(_ context.Context, name []byte) (price uint64, found bool, err error) {
	value, closer, err := p.db.Get(name)
	if errors.Is(err, pebble.ErrNotFound) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	price, _ = binary.Uvarint(value)
	return price, true, closer.Close()
}

func (p *products) keys(ctx context.Context, add func([]byte)) error {
	iter, err := p.db.NewIter(nil)
	if err != nil {
		return err
	}
	for iter.First(); iter.Valid() && ctx.Err() == nil; iter.Next() {
		add(iter.Key())
	}
	return errors.Join(ctx.Err(), iter.Close())
}

// A catalog changes under its cached filter, both through the guard and behind
// its back. Every answer is right.
func Example_guard() {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	db, err := pebble.Open("catalog", &pebble.Options{FS: vfs.NewMem()})
	must(err)
	catalog := &products{db: db}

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

	must(errors.Join(g.Close(), db.Close()))
	// Output:
	// kettle: 30 true (skipped 0, bypassed 0)
	// toaster: 0 false (skipped 1, bypassed 0)
	// toaster: 45 true (skipped 1, bypassed 1)
	// blender: 0 false (skipped 2, bypassed 1)
}
