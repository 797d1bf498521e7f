package lookup

import (
	"context"
	"runtime"
	"slices"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
)

const (
	// These bound a MultiGet's working memory even if every filter says
	// "maybe": the candidates that are listed at once, and those read for at once.
	maxWaveCandidates  = 1 << 24
	maxBatchCandidates = 1 << 18
	// chunkKeys is a core's share of the filter stage at a time.
	chunkKeys = 64
	// prefetchDistance is how many keys ahead filter rows are requested.
	prefetchDistance = 2
)

// Result is the answer for one key of a MultiGet.
type Result struct {
	_ [0]func()

	Value []byte // the caller owns it
	Found bool
}

// MultiGet returns what Get would for each key, in order. It overlaps the
// keys' filter probes, on several cores if they are many, reads a block once
// for all the keys that need it, and has up to [Options.Concurrency] reads
// under way. If any key's answer needs a read that fails, the whole call fails.
func (s *Snapshot) MultiGet(ctx context.Context, keys [][]byte) ([]Result, error) {
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	results := make([]Result, len(keys))
	waveKeys := max(1, maxWaveCandidates/max(1, s.ranges.deepest))
	for first := 0; first < len(keys); first += waveKeys {
		lookups := s.filterKeys(keys[first:min(len(keys), first+waveKeys)], results[first:])
		for len(lookups) > 0 {
			b := newBatch(s, lookups)
			if err := b.settle(ctx); err != nil {
				return nil, err
			}
			b.deliver()
			lookups = lookups[len(b.lookups):]
		}
	}
	return results, nil
}

// batchLookup is a key of a MultiGet that has candidates.
type batchLookup struct {
	key    []byte
	result *Result
	search
	verdict
	probes []probe // one for each candidate
}

// filterKeys runs the filter stage on every core, because one core can keep
// only so many cache misses under way. It counts the keys that it rules out,
// and returns the others.
func (s *Snapshot) filterKeys(keys [][]byte, results []Result) []batchLookup {
	filters := s.loadFilters(len(keys))
	chunks := make([][]batchLookup, (len(keys)+chunkKeys-1)/chunkKeys)
	workers := min(runtime.GOMAXPROCS(0), s.reader.options.Concurrency)
	_ = parallel.Each(context.Background(), len(chunks), workers, func(i int) error {
		first := i * chunkKeys
		chunks[i] = s.filterChunk(filters, keys[first:min(len(keys), first+chunkKeys)], results[first:])
		return nil
	})
	return slices.Concat(chunks...)
}

func (s *Snapshot) filterChunk(filters *filterSet, keys [][]byte, results []Result) (lookups []batchLookup) {
	var hashes [chunkKeys]uint64
	for i, key := range keys {
		hashes[i] = filter.Hash(key)
	}
	prefetched := len(keys)
	if s.ranges.deepest > filters.fewSegments {
		prefetched = 0
	}
	var candidates []int32
	inRange := 0
	for i, key := range keys {
		for ; prefetched < min(len(keys), i+1+prefetchDistance); prefetched++ {
			filters.slabs.Prefetch(hashes[prefetched])
		}
		first, cell := len(candidates), s.ranges.bounds.cell(key)
		if candidates = filters.appendCandidates(candidates, &s.ranges, cell, hashes[i]); len(candidates) == first {
			inRange += s.ranges.count(cell)
			continue
		}
		lookups = append(lookups, batchLookup{key: key, result: &results[i], search: search{filters, cell, candidates[first:]}})
	}
	s.reader.stats.addRuledOut(len(keys)-len(lookups), len(s.sources), inRange)
	return lookups
}

// deliver hands over the results of a settled batch, and counts its lookups.
func (b *batch) deliver() {
	var counts lookupCounts
	for i := range b.lookups {
		l := &b.lookups[i]
		counts.add(b.snapshot, l.search, l.verdict)
		if l.state == table.Present {
			*l.result = Result{Value: l.probes[l.misses].value, Found: true}
		}
	}
	b.snapshot.reader.stats.add(&counts)
}
