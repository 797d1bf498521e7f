package main

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"time"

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

// prefixed lengthens the standard keys by a prefix that they all share.
func prefixed(key keyFunc, keyBytes int) keyFunc {
	prefix := strings.Repeat("/", keyBytes-workload.KeyBytes)
	return func(dst []byte, i uint64) []byte { return key(append(dst, prefix...), i) }
}

func makeKeys(n int, key keyFunc) [][]byte {
	keys, text := make([][]byte, n), make([]byte, 0, n*len(key(nil, 0)))
	for i := range keys {
		start := len(text)
		text = key(text, uint64(i))
		keys[i] = text[start:]
	}
	return keys
}

func nsEach(n int, work func()) float64 {
	start := time.Now()
	work()
	return float64(time.Since(start).Nanoseconds()) / float64(n)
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

func allocatedBytes() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

// measure takes the contenders by turns within each round, so that a slow spell
// of the machine falls on all of them.
func measure(all []contender, keyCount int, c config) ([]result, error) {
	absentKey := prefixed(workload.AbsentKey, c.keyBytes)
	keys, absent := makeKeys(keyCount, prefixed(workload.Key, c.keyBytes)), makeKeys(timedProbes, absentKey)
	results := make([]result, len(all))
	for i, entry := range all {
		results[i] = result{name: entry.name, buildNs: math.Inf(1), missNs: math.Inf(1), hitNs: math.Inf(1)}
	}
	for round := range c.rounds {
		for i, entry := range all {
			p, err := results[i].timeRound(entry, keys, absent)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", entry.name, err)
			}
			if round == 0 {
				results[i].rate = measureRate(p, absentKey, c.rateProbes)
			}
		}
	}
	return results, nil
}

func (r *result) timeRound(entry contender, keys, absent [][]byte) (probe, error) {
	var f built
	var err error
	runtime.GC()
	before := allocatedBytes()
	r.buildNs = min(r.buildNs, nsEach(len(keys), func() { f, err = entry.build(keys) }))
	if err != nil {
		return nil, err
	}
	r.buildBytesPerKey = float64(allocatedBytes()-before) / float64(len(keys))
	r.bitsPerKey = 8 * float64(f.sizeBytes) / float64(len(keys))
	p, err := f.open()
	if err != nil {
		return nil, err
	}
	var passes int
	r.hitNs = min(r.hitNs, nsEach(len(keys), func() { passes = countPasses(p, keys) }))
	if passes != len(keys) {
		return nil, fmt.Errorf("%d false negatives", len(keys)-passes)
	}
	r.missNs = min(r.missNs, nsEach(len(absent), func() { countPasses(p, absent) }))
	return p, nil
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
