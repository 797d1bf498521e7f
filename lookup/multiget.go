package lookup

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
	// chunkKeys is a core's share of the filter stage at a time.
	chunkKeys = candidates.BatchKeys
	// prefetchDistance is how many keys ahead filter rows are requested.
	prefetchDistance = 2
)

// Result is the answer for one key of a MultiGet.
type Result struct {
	Value []byte // the caller owns it
	Found bool
}

// MultiGet returns what Get would for each key, in order. It overlaps the
// keys' filter probes, on several cores if they are many, reads a block once
// for all the keys that need it, and has up to [Options.Concurrency] reads
// under way. If any key's answer needs a read that fails, the whole call fails.
func (s *Snapshot) MultiGet(ctx context.Context, keys [][]byte) ([]Result, error) {
	if err := s.live().Usable(ctx); err != nil {
		return nil, err
	}
	results := make([]Result, len(keys))
	for first := 0; first < len(keys); first += maxBatchKeys {
		pending := s.filterKeys(ctx, keys[first:min(len(keys), first+maxBatchKeys)], results[first:])
		for len(pending) > 0 {
			var err error
			if pending, err = s.readRound(ctx, pending); err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}

// pendingKey is a key of a MultiGet that has candidates left to read.
type pendingKey struct {
	search
	key    []byte
	result *Result
	cursor candidates.Cursor
	found  []int32 // the next of them
}

// filterKeys runs the filter stage on every core, because one core can keep
// only so many cache misses under way. It counts the keys that it rules out,
// and returns the others.
func (s *Snapshot) filterKeys(ctx context.Context, keys [][]byte, results []Result) []pendingKey {
	set, shared := s.live().Set(len(keys)), s.live().Shared()
	size, workers := chunkKeys, min(runtime.GOMAXPROCS(0), shared.Concurrency)
	if shared.OnDemand { // then the waits are for storage
		size, workers = min(size, 1+(len(keys)-1)/shared.Concurrency), shared.Concurrency
	}
	chunks := make([][]pendingKey, (len(keys)+size-1)/size)
	_ = parallel.Each(context.Background(), len(chunks), workers, func(i int) error {
		first := i * size
		chunks[i] = s.filterChunk(ctx, set, keys[first:min(len(keys), first+size)], results[first:])
		return nil
	})
	return slices.Concat(chunks...)
}

func (s *Snapshot) filterChunk(ctx context.Context, set *candidates.Set, keys [][]byte, results []Result) (pending []pendingKey) {
	var hashes [chunkKeys]uint64
	for i, key := range keys {
		hashes[i] = filter.Hash(key)
	}
	masks := set.Routes().ProbeBatch(hashes[:len(keys)])
	var room [maxBatchCandidates / maxBatchKeys]int32
	covering, prefetched, onlyRouted := 0, 0, !set.Sliceable()
	for i, key := range keys {
		if onlyRouted && masks[i] == 0 {
			covering += set.Covering(key, 0)
			continue
		}
		for ; prefetched < min(len(keys), i+1+prefetchDistance); prefetched++ {
			set.Prefetch(hashes[prefetched])
		}
		cursor := set.FindProbed(key, hashes[i], masks[i])
		if found := cursor.Next(ctx, room[:0]); len(found) == 0 {
			covering += cursor.Covering()
		} else {
			pending = append(pending, pendingKey{search{set: set}, key, &results[i], *cursor, slices.Clone(found)})
		}
	}
	countRuledOut(s.live().Shared(), len(keys)-len(pending), set.Len(), covering)
	return pending
}

// readRound reads the keys' next candidates. It returns the keys that are still
// undecided, with the candidates after those.
func (s *Snapshot) readRound(ctx context.Context, pending []pendingKey) ([]pendingKey, error) {
	searches, tables := make([]tablecache.Search, len(pending)), make([]*tablecache.Table, 0, len(pending))
	for i := range pending {
		tables = s.appendTables(tables, pending[i].found)
		searches[i] = tablecache.Search{Key: pending[i].key, Tables: tables[len(tables)-len(pending[i].found):]}
	}
	if err := tablecache.ReadBatch(ctx, searches, s.live().Shared().Concurrency); err != nil {
		return nil, err
	}
	var counts lookupCounts
	undecided := pending[:0]
	for i := range pending {
		p, read := &pending[i], &searches[i]
		if p.note(p.found, read.Misses, read.State); read.State == table.Absent && !p.cursor.Done() {
			p.found = p.cursor.Next(ctx, make([]int32, 0, min(4*len(p.found), mostCandidates, maxBatchCandidates/len(pending))))
			undecided = append(undecided, *p)
			continue
		}
		*p.result = Result{Value: read.Value, Found: read.State == table.Present}
		counts.add(&p.search, p.key)
	}
	counts.flush(s.live().Shared())
	return undecided, nil
}
