package pebble_test

import (
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/sync/errgroup"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

// BenchmarkManyWriters has one goroutine, and then 64, make durable commits of one
// standard record each. Both engines have their default options.
func BenchmarkManyWriters(b *testing.B) {
	s := duel.OpenStore(b, store.Dir(b.TempDir()), store.Options{Create: true})
	ours := func(key, value []byte) error {
		batch := s.NewBatch(b.Context())
		if err := batch.Set(key, value); err != nil {
			return err
		}
		_, err := batch.Commit(b.Context())
		return err
	}
	db, err := pebble.Open(b.TempDir(), &pebble.Options{Logger: logger})
	duel.Must(b, err)
	defer func() { duel.Must(b, db.Close()) }()
	theirs := func(key, value []byte) error { return db.Set(key, value, pebble.Sync) }

	sides := []duel.Side{
		writers(b, "skipstone-64", 64, ours),
		writers(b, "skipstone-1", 1, ours),
		writers(b, "pebble-64", 64, theirs),
		writers(b, "pebble-1", 1, theirs),
	}
	for i, times := range duel.Run(b, sides...) {
		b.ReportMetric(1e9/times.Median(), sides[i].Name+"-commits/s")
	}
}

// writers returns a side in whose turn each of some goroutines commits 40 records, one by one.
func writers(b *testing.B, name string, goroutines int, commit func(key, value []byte) error) duel.Side {
	const commits = 40
	var next atomic.Uint64
	return duel.Side{Name: name, Ops: goroutines * commits, Do: func(n int) {
		each := uint64(n / goroutines)
		var group errgroup.Group
		for range goroutines {
			group.Go(func() error { return workload.Each(next.Add(each)+uint64(goroutines)<<32, each, commit) })
		}
		duel.Must(b, group.Wait())
	}}
}
