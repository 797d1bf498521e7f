package main

import (
	"fmt"
	"io"
	"math"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/workload"
)

func printResults(w io.Writer, keyCount, keyBytes int, results []result) {
	fmt.Fprintf(w, "### One filter of %d keys of %d bytes\n\n", keyCount, keyBytes)
	fmt.Fprintln(w, "| Filter | bits per key | measured rate | × bound | build ns per key | build bytes per key | miss ns | hit ns |")
	fmt.Fprintln(w, "|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, r := range results {
		overBound := "-"
		if r.rate > 0 {
			overBound = fmt.Sprintf("%.2f", r.bitsPerKey/-math.Log2(r.rate))
		}
		fmt.Fprintf(w, "| %s | %.2f | %.3g%% | %s | %.1f | %.1f | %.1f | %.1f |\n",
			r.name, r.bitsPerKey, 100*r.rate, overBound, r.buildNs, r.buildBytesPerKey, r.missNs, r.hitNs)
	}
	fmt.Fprintln(w)
}

// pairing sets one of our filters against a peer.
type pairing struct{ ours, peer string }

func pairings() []pairing {
	var all []pairing
	for _, p := range []pairing{{ourBloom, bitsAndBlooms}, {ourBlocked, parquetName}, {ourBlocked, pebbleName}} {
		for _, bits := range bitsPerKey {
			all = append(all, pairing{atBits(p.ours, bits), atBits(p.peer, bits)})
		}
	}
	return append(all,
		pairing{ribbonLikePebble, atBits(pebbleName, 10)}, pairing{ribbonLikeFuse16, atBits(pebbleName, 10)},
		pairing{ribbonLikeFuse8, fuse8}, pairing{ribbonLikeFuse16, fuse16})
}

// printRatios leaves out the pairings of which one side was not measured.
func printRatios(w io.Writer, results []result) {
	byName := make(map[string]result, len(results))
	for _, r := range results {
		byName[r.name] = r
	}
	fmt.Fprint(w, "The peer's figure over ours: above 1, Skipstone is ahead.\n\n")
	fmt.Fprintln(w, "| Ours | Peer | size | rate | build | miss | hit |")
	fmt.Fprintln(w, "|---|---|--:|--:|--:|--:|--:|")
	for _, p := range pairings() {
		ours, haveOurs := byName[p.ours]
		peer, havePeer := byName[p.peer]
		if haveOurs && havePeer {
			fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s | %s |\n", p.ours, p.peer,
				ratio(peer.bitsPerKey, ours.bitsPerKey), ratio(peer.rate, ours.rate),
				ratio(peer.buildNs, ours.buildNs), ratio(peer.missNs, ours.missNs), ratio(peer.hitNs, ours.hitNs))
		}
	}
	fmt.Fprintln(w)
}

func ratio(a, b float64) string {
	if b == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f×", a/b)
}

func printRibbonSizes(w io.Writer, keyCounts []int) error {
	fmt.Fprint(w, "### Ribbon's whole block over log2(1/rate) bits per key\n\n")
	fmt.Fprintln(w, "| Keys | 1% | 0.1% | 1e-4 | 1e-5 | 1e-6 |")
	fmt.Fprintln(w, "|--:|--:|--:|--:|--:|--:|")
	for _, n := range keyCounts {
		keys := workload.Keys(n, workload.Key)
		fmt.Fprintf(w, "| %d |", n)
		for _, rate := range []float64{1e-2, 1e-3, 1e-4, 1e-5, 1e-6} {
			block, err := buildBlock(keys, bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: rate})
			if err != nil {
				return err
			}
			fmt.Fprintf(w, " %.3f× |", 8*float64(len(block))/float64(n)/-math.Log2(rate))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w)
	return nil
}
