package bloomblock_test

import (
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/workload"
)

// The tightest caps leave a ribbon its cuts and few or no columns, so that a
// probe's places lie at the very end of the block.
func TestEveryProbeOfARibbonUnderATightCap(t *testing.T) {
	all := makeKeys(workload.Key, 1300)
	for n := 1; n < len(all); n += 59 {
		for maxBytes := uint64(44); maxBytes < 100; maxBytes += 3 {
			keys := all[:n]
			block := build(bloomblock.Options{Kind: bloomblock.Ribbon, MaxBytes: maxBytes}, keys)
			answers := openHolding(t, block, keys).MayContainBatch(keys, nil)
			hidden := func(key []byte) bool { return !filter.ProbeBlock(block, filter.Hash(key)) }
			if uint64(len(block)) > maxBytes || slices.Contains(answers, false) || slices.ContainsFunc(keys, hidden) {
				t.Fatalf("%d keys under a cap of %d bytes: the block has %d, or hides a key", n, maxBytes, len(block))
			}
		}
	}
}
