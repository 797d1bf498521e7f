package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/workload"
)

const (
	largeBitsPerKey = 16
	batchKeys       = 1000
)

// printBatches sets batched probes against single ones on a large filter.
func printBatches(w io.Writer, c config) error {
	fmt.Fprintf(w, "### Batches of %d absent keys, one filter of %d keys at %d bits\n\n", batchKeys, c.largeKeys, largeBitsPerKey)
	fmt.Fprintln(w, "| Kind | MB | single ns | batched ns | ratio |")
	fmt.Fprintln(w, "|---|--:|--:|--:|--:|")
	// So many that one pass leaves nothing useful in the cache for the next.
	absent := workload.Keys(min(c.largeKeys, 1<<21), workload.AbsentKey)
	for _, kind := range []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon} {
		f, err := largeFilter(kind, c.largeKeys)
		if err != nil {
			return err
		}
		single := make([]bool, len(absent))
		singly := duel.Side{Ops: len(absent), Do: func(int) {
			for i, key := range absent {
				single[i] = f.MayContain(key)
			}
		}}
		batched := make([]bool, 0, len(absent))
		inBatches := duel.Side{Ops: len(absent), Do: func(int) {
			batched = batched[:0]
			for keys := range slices.Chunk(absent, batchKeys) {
				batched = f.MayContainBatch(keys, batched)
			}
		}}

		times := duel.Time(duel.Rounds(c.rounds), singly, inBatches)
		if !slices.Equal(single, batched) {
			return fmt.Errorf("%v: batched and single probes disagree", kind)
		}
		singleNs := slices.Min(times[0])
		batchedNs := slices.Min(times[1])
		fmt.Fprintf(w, "| %v | %.0f | %.1f | %.1f | %s |\n",
			kind, float64(f.Info().Bytes)/1e6, singleNs, batchedNs, ratio(singleNs, batchedNs))
	}
	return nil
}

func largeFilter(kind bloomblock.Kind, keyCount int) (*bloomblock.Filter, error) {
	b, err := bloomblock.NewBuilder(bloomblock.Options{Kind: kind, BitsPerKey: largeBitsPerKey})
	if err != nil {
		return nil, err
	}
	var key []byte
	for i := range keyCount {
		key = workload.Key(key[:0], uint64(i))
		b.Add(key)
	}
	block, err := b.Finish(nil)
	if err != nil {
		return nil, err
	}
	return bloomblock.Open(block)
}
