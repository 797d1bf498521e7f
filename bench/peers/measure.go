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

// trial has the keys that every contender gets.
type trial struct {
	present, absent [][]byte
	absentKey       keyFunc
	rateProbes      int
}

// measure has the contenders take turns at building, hits and misses.
func measure(all []contender, keyCount int, c config) ([]result, error) {
	absentKey := resized(workload.AbsentKey, c.keyBytes)
	t := trial{
		present:    workload.Keys(keyCount, resized(workload.Key, c.keyBytes)),
		absent:     workload.Keys(timedProbes, absentKey),
		absentKey:  absentKey,
		rateProbes: c.rateProbes,
	}
	var results []result
	var sides []duel.Side
	for _, entry := range all {
		r, entrySides, err := t.enter(entry)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.name, err)
		}
		results = append(results, r)
		sides = append(sides, entrySides...)
	}

	times := duel.Time(duel.Rounds(c.rounds), sides...)
	for i := range results {
		results[i].buildNs = slices.Min(times[3*i])
		results[i].hitNs = slices.Min(times[3*i+1])
		results[i].missNs = slices.Min(times[3*i+2])
	}
	return results, nil
}

// enter builds and checks a contender's filter. It returns the figures that are
// not times, and three sides to time: building, hits and misses.
func (t trial) enter(entry contender) (result, []duel.Side, error) {
	keyCount := len(t.present)
	var f built
	var buildErr error
	build := duel.Side{Ops: keyCount, Before: runtime.GC, Do: func(int) { f, buildErr = entry.build(t.present) }}
	_, buildBytes := build.Allocations(keyCount)
	if buildErr != nil {
		return result{}, nil, buildErr
	}

	p, err := f.open()
	if err != nil {
		return result{}, nil, err
	}
	if passes := countPasses(p, t.present); passes != keyCount {
		return result{}, nil, fmt.Errorf("%d false negatives", keyCount-passes)
	}
	r := result{
		name:             entry.name,
		bitsPerKey:       8 * float64(f.sizeBytes) / float64(keyCount),
		rate:             t.rate(p),
		buildBytesPerKey: buildBytes,
	}

	hits := duel.Side{Ops: keyCount, Do: func(int) { countPasses(p, t.present) }}
	hits.Before = func() { hits.Do(keyCount) } // the other contenders have had the processor's cache
	misses := duel.Side{Ops: len(t.absent), Do: func(int) { countPasses(p, t.absent) }}
	return r, []duel.Side{build, hits, misses}, nil
}

// rate measures the share of absent keys that pass.
func (t trial) rate(p probe) float64 {
	var key []byte
	passes := 0
	for i := range uint64(t.rateProbes) {
		key = t.absentKey(key[:0], i)
		if p(key) {
			passes++
		}
	}
	return float64(passes) / float64(t.rateProbes)
}
