package filters

import (
	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
)

// This file sizes Skipstone's filters to stand in for an engine's own.

// OurKinds are the kinds of filter that Skipstone can put in a table.
var OurKinds = []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon}

// SameRate returns the options that come nearest to another filter's rate.
func SameRate(kind bloomblock.Kind, rate float64) bloomblock.Options {
	const highest = 0.99
	lowest := filter.MinRate
	if kind == bloomblock.Blocked {
		lowest = filter.MinBlockedRate
	}
	return bloomblock.Options{Kind: kind, FalsePositiveRate: min(max(rate, lowest), highest)}
}

// SameMemory returns the options that make the most of another filter's size.
func SameMemory(kind bloomblock.Kind, sizeBytes uint64) bloomblock.Options {
	// Only an unknown kind fails, and it does so again wherever the options are used.
	smallest, _ := bloomblock.Estimate(1, bloomblock.Options{Kind: kind, BitsPerKey: filter.MinBitsPerKey})
	return bloomblock.Options{Kind: kind, BitsPerKey: filter.MaxBitsPerKey, MaxBytes: max(sizeBytes, smallest.Bytes)}
}
