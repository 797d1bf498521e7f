package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/workload"
)

// timedProbes is too many for a branch predictor or a cache to learn.
const timedProbes = 1 << 18

// result is one contender's figures. Times are the best of all rounds.
type result struct {
	name                   string
	bitsPerKey, rate       float64
	buildBytesPerKey       float64 // all that a build allocates, freed or not
	buildNs, missNs, hitNs float64
}

// keyFunc appends key number i.
type keyFunc func(dst []byte, i uint64) []byte

// resized cuts the standard keys short, or lengthens them by a prefix that they all share.
func resized(key keyFunc, keyBytes int) keyFunc {
	if keyBytes < workload.KeyBytes {
		return func(dst []byte, i uint64) []byte { return key(dst, i)[:len(dst)+keyBytes] }
	}
	prefix := strings.Repeat("/", keyBytes-workload.KeyBytes)
	return func(dst []byte, i uint64) []byte { return key(append(dst, prefix...), i) }
}

//go:noinline
func countPasses(p probe, keys [][]byte) (passes int) {
	for _, key := range keys {
		if p(key) {
			passes++
		}
	}
	return passes
}

// measure has the contenders take turns at building, hits and misses.
func measure(all []contender, keyCount int, c config) ([]result, error) {
	absentKey := resized(workload.AbsentKey, c.keyBytes)
	keys, absent := workload.Keys(keyCount, resized(workload.Key, c.keyBytes)), workload.Keys(timedProbes, absentKey)
	results := make([]result, len(all))
	var sides []duel.Side
	for i, entry := range all {
		var f built
		var p probe
		var err error
		build := duel.Side{Ops: keyCount, Before: runtime.GC, Do: func(int) { f, err = entry.build(keys) }}
		_, buildBytes := build.Allocations(keyCount)
		if err == nil {
			p, err = f.open()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.name, err)
		}
		if passes := countPasses(p, keys); passes != keyCount {
			return nil, fmt.Errorf("%s: %d false negatives", entry.name, keyCount-passes)
		}
		results[i] = result{
			name: entry.name, bitsPerKey: 8 * float64(f.sizeBytes) / float64(keyCount),
			rate: measureRate(p, absentKey, c.rateProbes), buildBytesPerKey: buildBytes,
		}
		hits := duel.Side{Ops: keyCount, Do: func(int) { countPasses(p, keys) }}
		hits.Before = func() { hits.Do(keyCount) } // the other contenders have had the processor's cache
		sides = append(sides, build, hits, duel.Side{Ops: len(absent), Do: func(int) { countPasses(p, absent) }})
	}
	times := duel.Time(duel.Rounds(c.rounds), sides...)
	for i := range results {
		r := &results[i]
		r.buildNs, r.hitNs, r.missNs = slices.Min(times[3*i]), slices.Min(times[3*i+1]), slices.Min(times[3*i+2])
	}
	return results, nil
}

func measureRate(p probe, absentKey keyFunc, probes int) float64 {
	var key []byte
	passes := 0
	for i := range probes {
		if key = absentKey(key[:0], uint64(i)); p(key) {
			passes++
		}
	}
	return float64(passes) / float64(probes)
}
