package main

import (
	"strings"
	"testing"
)

func TestEveryContenderAndPairingIsPrinted(t *testing.T) {
	var out strings.Builder
	c := config{keyCounts: counts{2000}, ribbonKeyCounts: counts{1000}, keyBytes: 20, rounds: 1, rateProbes: 1000, largeKeys: 5000}
	if err := run(&out, c); err != nil {
		t.Fatal(err)
	}
	rows := []string{"| 1000 | 1.", "| bloom |", "| blocked |", "| ribbon |"}
	for _, entry := range contenders() {
		rows = append(rows, "| "+entry.name+" |")
	}
	for _, p := range pairings() {
		rows = append(rows, "| "+p.ours+" | "+p.peer+" |")
	}
	for _, row := range rows {
		if !strings.Contains(out.String(), "\n"+row) {
			t.Errorf("no row begins %q", row)
		}
	}
}

// Rates are counts, not times, so they can be asserted.
func TestBlockedHasTheLowerRate(t *testing.T) {
	for _, bits := range bitsPerKey {
		var all []contender
		for _, entry := range contenders() {
			if entry.name == atBits(ourBlocked, bits) {
				all = append(all, entry, parquetFilter(bits), pebbleFilter(bits))
			}
		}
		results, err := measure(all, 100_000, config{keyBytes: 16, rounds: 1, rateProbes: 1 << 22})
		if err != nil {
			t.Fatal(err)
		}
		for _, peer := range results[1:] {
			if results[0].rate >= peer.rate {
				t.Errorf("%s: %g, against our %g", peer.name, peer.rate, results[0].rate)
			}
		}
	}
}
