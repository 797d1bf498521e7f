package live

import (
	"context"
	"runtime"
	"slices"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
)

const (
	// These bound a MultiGet's working memory even if every filter says
	// "maybe": the keys that it works on at once, and their candidates.
	maxBatchKeys       = 1 << 16
	maxBatchCandidates = 1 << 18
	// chunkKeys is a worker's share of the filter stage at a time.
	chunkKeys = candidates.BatchKeys
	// prefetchDistance is how many keys ahead the rows of slabs are requested.
	prefetchDistance = 2
)

// Result is the answer for one key of a MultiGet.
type Result struct {
	Value []byte // the caller owns it
	Found bool
}

// MultiGet returns the newest value of each key, in order. It overlaps the keys' filter
// probes, and reads a block once for all the keys that need it. If any key's answer
// needs a read that fails, the whole call fails.
func (s *Snapshot) MultiGet(ctx context.Context, keys [][]byte) ([]Result, error) {
	if err := s.checkUsable(ctx); err != nil {
		return nil, err
	}
	results := make([]Result, len(keys))
	for first := 0; first < len(keys); first += maxBatchKeys {
		end := min(len(keys), first+maxBatchKeys)
		pending := s.filterKeys(ctx, keys[first:end], results[first:end])
		for len(pending) > 0 {
			var err error
			pending, err = s.readRound(ctx, pending)
			if err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}

// pendingKey is a key of a MultiGet that has candidates left to read.
type pendingKey struct {
	search
	key       []byte
	result    *Result
	positions []int32           // of its next candidates
	cursor    candidates.Cursor // for those after them
}

// filterKeys runs the filter stage on every core, because one core can keep
// only so many cache misses under way. It counts the keys that it rules out,
// and returns the others.
func (s *Snapshot) filterKeys(ctx context.Context, keys [][]byte, results []Result) []pendingKey {
	config := &s.engine.config
	size := chunkKeys
	workers := min(runtime.GOMAXPROCS(0), config.Concurrency)
	if config.PagesOnDemand { // the waits are for storage, so even a few keys are shared out
		workers = config.Concurrency
		size = min(size, 1+(len(keys)-1)/workers)
	}

	set := s.set.Load()
	chunks := make([][]pendingKey, (len(keys)+size-1)/size)
	// No chunk may be left out, since its keys would look absent. The reads report a cancellation.
	_ = parallel.Each(context.Background(), len(chunks), workers, func(i int) error {
		first := i * size
		end := min(len(keys), first+size)
		chunks[i] = s.filterChunk(ctx, set, keys[first:end], results[first:end])
		return nil
	})
	return slices.Concat(chunks...)
}

// filterChunk is filterKeys for up to chunkKeys keys.
func (s *Snapshot) filterChunk(ctx context.Context, set *candidates.Set, keys [][]byte, results []Result) (pending []pendingKey) {
	var hashes [chunkKeys]uint64
	for i, key := range keys {
		hashes[i] = filter.Hash(key)
	}
	masks := set.Routes().ProbeBatch(hashes[:len(keys)])
	allRouted := set.AllRouted()

	var room [maxBatchCandidates / maxBatchKeys]int32
	covering := 0 // summed over the keys that are ruled out
	prefetched := 0
	for i, key := range keys {
		if allRouted && masks[i] == 0 {
			covering += set.Covering(key, 0)
			continue
		}
		for ; prefetched < min(len(keys), i+1+prefetchDistance); prefetched++ {
			set.Prefetch(hashes[prefetched])
		}

		cursor := set.FindProbed(key, hashes[i], masks[i])
		positions := cursor.Next(ctx, candidates.MayRead, room[:0])
		if len(positions) == 0 {
			covering += cursor.Covering()
			continue
		}
		pending = append(pending, pendingKey{
			search:    search{set: set},
			key:       key,
			result:    &results[i],
			positions: slices.Clone(positions),
			cursor:    *cursor,
		})
	}
	s.engine.counts.addRuledOut(len(keys)-len(pending), set.Len(), covering)
	return pending
}

// readRound reads the keys' next candidates. It returns the keys that are still
// undecided, with the candidates after those.
func (s *Snapshot) readRound(ctx context.Context, pending []pendingKey) ([]pendingKey, error) {
	reads := make([]tablecache.Search, len(pending))
	tables := make([]*tablecache.Table, 0, len(pending))
	for i := range pending {
		start := len(tables)
		tables = s.appendTables(tables, pending[i].positions)
		reads[i] = tablecache.Search{Key: pending[i].key, Tables: tables[start:]}
	}
	if err := tablecache.ReadBatch(ctx, reads, s.engine.config.Concurrency); err != nil {
		return nil, err
	}

	var finished tallies
	mostRoom := min(mostCandidates, maxBatchCandidates/len(pending))
	undecided := pending[:0]
	for i := range pending {
		p, read := &pending[i], &reads[i]
		p.note(p.positions, read.Misses, read.State)
		if read.State == table.Absent && !p.cursor.Done() {
			room := make([]int32, 0, min(candidateGrowth*len(p.positions), mostRoom))
			p.positions = p.cursor.Next(ctx, candidates.MayRead, room)
			undecided = append(undecided, *p)
			continue
		}
		*p.result = Result{Value: read.Value, Found: read.State == table.Present}
		finished.add(&p.search, p.key)
	}
	s.engine.counts.add(&finished)
	return undecided, nil
}
