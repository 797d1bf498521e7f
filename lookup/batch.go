package lookup

import (
	"cmp"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
)

// batch does the exact reads of many lookups, in rounds. Each round reads only
// what some lookup needs next, so an older version of a key is never fetched
// for its own sake.
type batch struct {
	snapshot *Snapshot
	lookups  []batchLookup
}

// probe is one key's question to one segment.
type probe struct {
	key     []byte
	segment *segmentProbes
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

// newBatch takes as many of the lookups as fit.
func newBatch(s *Snapshot, lookups []batchLookup) batch {
	taken, candidates := 0, 0
	for ; taken < len(lookups) && candidates < maxBatchCandidates; taken++ {
		candidates += len(lookups[taken].candidates)
	}
	// A copy, so that the probes go when the batch does.
	b := batch{s, slices.Clone(lookups[:taken])}
	probes := make([]probe, candidates)
	segments := make(map[int32]*segmentProbes, min(candidates, len(s.sources)))
	for i := range b.lookups {
		l := &b.lookups[i]
		l.probes, probes = probes[:len(l.candidates)], probes[len(l.candidates):]
		for j, at := range l.candidates {
			seg := segments[at]
			if seg == nil {
				seg = &segmentProbes{source: s.sources[at]}
				segments[at] = seg
			}
			l.probes[j] = probe{key: l.key, segment: seg}
			seg.probes = append(seg.probes, &l.probes[j])
		}
	}
	return b
}

func (b *batch) settle(ctx context.Context) error {
	open := make([]*batchLookup, len(b.lookups))
	for i := range open {
		open[i] = &b.lookups[i]
	}
	wanted := make([]*probe, 0, len(open))
	for {
		wanted = wanted[:0]
		for _, l := range open {
			next, err := l.advance()
			if err != nil {
				return err
			}
			if next != nil {
				open[len(wanted)] = l
				wanted = append(wanted, next)
			}
		}
		if open = open[:len(wanted)]; len(open) == 0 {
			return nil
		}
		if err := b.loadIndexes(ctx, wanted); err != nil {
			return err
		}
		if err := b.readBlocks(ctx, wanted); err != nil {
			return err
		}
	}
}

// advance moves past the probes that are settled, and returns the one that the
// lookup now waits for, if any.
func (l *batchLookup) advance() (*probe, error) {
	for ; l.misses < len(l.probes); l.misses++ {
		p := &l.probes[l.misses]
		if !p.settled {
			return p, nil
		}
		if l.state = p.state; p.state != table.Absent || p.err != nil {
			return nil, p.err
		}
	}
	return nil, nil
}

// loadIndexes gives a block to every probe of the wanted probes' segments.
func (b *batch) loadIndexes(ctx context.Context, wanted []*probe) error {
	var missing []*segmentProbes
	for _, p := range wanted {
		if seg := p.segment; !seg.queued {
			seg.queued = true
			missing = append(missing, seg)
		}
	}
	r := b.snapshot.reader
	return parallel.Each(ctx, len(missing), r.options.Concurrency, func(i int) (err error) {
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
func (b *batch) readBlocks(ctx context.Context, wanted []*probe) error {
	reads := make([]blockRead, 0, len(wanted))
	for _, p := range wanted {
		seg := p.segment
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
	return parallel.Each(ctx, len(reads), r.options.Concurrency, func(i int) error {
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
