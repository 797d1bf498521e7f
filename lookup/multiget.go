package lookup

import (
	"cmp"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
)

const (
	// maxBatchProbes bounds a MultiGet's working memory. A call with more
	// candidates than this, over all of its keys, runs as several batches.
	maxBatchProbes = 1 << 18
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
// keys' filter probes, reads a block once for all the keys that need it, and
// has up to [Options.Concurrency] reads under way. If any key's answer needs a
// read that fails, the whole call fails.
func (s *Snapshot) MultiGet(ctx context.Context, keys [][]byte) ([]Result, error) {
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	results := make([]Result, len(keys))
	var t lookupCounts
	for done := 0; done < len(keys); {
		b := batch{snapshot: s, keys: keys[done:]}
		taken := b.filter(&t)
		if err := b.settle(ctx); err != nil {
			return nil, err
		}
		for _, l := range b.lookups {
			t.add(s, search{b.filters, l.cell, b.candidates[l.first:l.end]}, l.verdict)
			if l.state == table.Present {
				results[done+l.key] = Result{Value: b.probes[l.first+l.misses].value, Found: true}
			}
		}
		done += taken
	}
	s.reader.stats.add(&t)
	return results, nil
}

// batch reads in rounds. Each round reads only what some key needs next, so an
// older version of a key is never fetched for its own sake.
type batch struct {
	snapshot   *Snapshot
	keys       [][]byte
	filters    *filterSet
	lookups    []batchLookup // for the keys that have candidates
	candidates []int32       // those of every lookup, end to end
	probes     []probe       // one for each of candidates
	segments   map[int32]*segmentProbes
}

type batchLookup struct {
	key, cell  int
	first, end int // its part of candidates
	verdict
}

// probe is one key's question to one segment.
type probe struct {
	key     []byte
	block   int
	settled bool
	state   table.State
	value   []byte
	err     error // matters only if the lookup gets this far
}

// segmentProbes is all the questions that the batch may put to one segment.
type segmentProbes struct {
	source *source
	index  *cachedIndex
	probes []*probe // in block order once the index is there
	queued bool
}

// blockRead is a block to read, and all the questions that it answers.
type blockRead struct {
	index  *cachedIndex
	probes []*probe
}

// filter finds the candidates of as many keys as fit, and returns how many.
func (b *batch) filter(t *lookupCounts) int {
	s := b.snapshot
	b.filters = s.loadFilters(len(b.keys))
	var hashes [prefetchDistance]uint64
	for i := -prefetchDistance; i < len(b.keys); i++ {
		ahead := &hashes[(i+prefetchDistance)%prefetchDistance]
		hash := *ahead
		if i+prefetchDistance < len(b.keys) {
			*ahead = filter.Hash(b.keys[i+prefetchDistance])
			if s.ranges.deepest > b.filters.fewSegments {
				b.filters.slabs.Prefetch(*ahead)
			}
		}
		if i < 0 {
			continue
		}
		first, cell := len(b.candidates), s.ranges.bounds.cell(b.keys[i])
		b.candidates = b.filters.appendCandidates(b.candidates, &s.ranges, cell, hash)
		if len(b.candidates) == first {
			t.add(s, search{cell: cell}, verdict{})
			continue
		}
		b.lookups = append(b.lookups, batchLookup{key: i, cell: cell, first: first, end: len(b.candidates)})
		if len(b.candidates) >= maxBatchProbes {
			return i + 1
		}
	}
	return len(b.keys)
}

func (b *batch) settle(ctx context.Context) error {
	open := b.makeProbes()
	for {
		var wanted []int
		for _, l := range open {
			if err := b.advance(l); err != nil {
				return err
			}
			if next := l.first + l.misses; l.state == table.Absent && next < l.end {
				open[len(wanted)] = l
				wanted = append(wanted, next)
			}
		}
		if open = open[:len(wanted)]; len(open) == 0 {
			return ctx.Err()
		}
		if err := b.loadIndexes(ctx, wanted); err != nil {
			return err
		}
		if err := b.readBlocks(ctx, wanted); err != nil {
			return err
		}
	}
}

func (b *batch) makeProbes() []*batchLookup {
	b.probes = make([]probe, len(b.candidates))
	b.segments = make(map[int32]*segmentProbes, min(len(b.candidates), len(b.snapshot.sources)))
	open := make([]*batchLookup, len(b.lookups))
	for i := range b.lookups {
		l := &b.lookups[i]
		open[i] = l
		for p := l.first; p < l.end; p++ {
			b.probes[p].key = b.keys[l.key]
			seg := b.segments[b.candidates[p]]
			if seg == nil {
				seg = &segmentProbes{source: b.snapshot.sources[b.candidates[p]]}
				b.segments[b.candidates[p]] = seg
			}
			seg.probes = append(seg.probes, &b.probes[p])
		}
	}
	return open
}

// advance moves a lookup past the probes that are settled.
func (b *batch) advance(l *batchLookup) error {
	for ; l.first+l.misses < l.end; l.misses++ {
		p := &b.probes[l.first+l.misses]
		if l.state = p.state; !p.settled || p.state != table.Absent || p.err != nil {
			return p.err
		}
	}
	return nil
}

// loadIndexes gives a block to every probe of the wanted probes' segments.
func (b *batch) loadIndexes(ctx context.Context, wanted []int) error {
	var missing []*segmentProbes
	for _, p := range wanted {
		if seg := b.segments[b.candidates[p]]; !seg.queued {
			seg.queued = true
			missing = append(missing, seg)
		}
	}
	r := b.snapshot.reader
	return forEach(len(missing), r.options.Concurrency, func(i int) (err error) {
		seg := missing[i]
		if seg.index, err = r.index(ctx, seg.source); err != nil {
			return err
		}
		seg.probes = slices.DeleteFunc(seg.probes, func(p *probe) bool {
			block, inside := seg.index.Find(p.key)
			p.block, p.settled = block, !inside
			return p.settled
		})
		slices.SortFunc(seg.probes, func(a, b *probe) int { return cmp.Compare(a.block, b.block) })
		return nil
	})
}

// readBlocks reads the wanted probes' blocks. It settles every probe of those
// blocks, wanted yet or not, so that no later round reads one again.
func (b *batch) readBlocks(ctx context.Context, wanted []int) error {
	reads := make([]blockRead, 0, len(wanted))
	for _, i := range wanted {
		p, seg := &b.probes[i], b.segments[b.candidates[i]]
		if p.settled {
			continue
		}
		first, _ := slices.BinarySearchFunc(seg.probes, p.block, func(p *probe, block int) int { return cmp.Compare(p.block, block) })
		end := first
		for ; end < len(seg.probes) && seg.probes[end].block == p.block; end++ {
			seg.probes[end].settled = true
		}
		reads = append(reads, blockRead{seg.index, seg.probes[first:end]})
	}
	r := b.snapshot.reader
	return forEach(len(reads), r.options.Concurrency, func(i int) error {
		x, probes := reads[i].index, reads[i].probes
		block, err := r.block(ctx, x, probes[0].block)
		if err != nil {
			return err
		}
		defer block.release()
		for _, p := range probes {
			p.value, p.state, p.err = x.search(block.Block, p.block, nil, p.key)
		}
		return nil
	})
}
