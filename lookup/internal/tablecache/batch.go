package tablecache

import (
	"cmp"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
)

// Search is one key's exact reads in a batch.
type Search struct {
	Key    []byte
	Tables []*Table // to read in turn, until one has the key

	Misses int         // the tables that turned out to lack the key
	State  table.State // in the table after those; Absent if there is none
	Value  []byte

	probes []probe // one for each table
}

// probe is one key's question to one segment.
type probe struct {
	key      []byte
	segment  *segmentProbes
	page     *pageProbes // once the index is there
	block    int         // once the page is
	answered bool
	state    table.State
	value    []byte
	err      error // matters only if the search gets this far
}

// segmentProbes is all the questions that the batch may put to one segment.
type segmentProbes struct {
	table  *Table
	probes []*probe
	queued bool
}

// pageProbes is those of them that fall in one page of the index.
type pageProbes struct {
	top    *cachedTop // nil if the index is one page
	number int
	page   *cachedPage
	probes []*probe // in block order once the page is there
	queued bool
}

// blockRead is a block to read, and all the questions that it answers.
type blockRead struct {
	page   *cachedPage
	probes []*probe
}

// ReadBatch does the searches in rounds, with up to concurrency reads under
// way. A round reads only what some search needs next, so an older version of a
// key is never fetched for its own sake, and no block is read twice.
func ReadBatch(ctx context.Context, searches []Search, concurrency int) error {
	count := 0
	for i := range searches {
		count += len(searches[i].Tables)
	}
	probes, open := make([]probe, count), make([]*Search, len(searches))
	segments := map[*Table]*segmentProbes{}
	for i := range searches {
		s := &searches[i]
		open[i], s.probes, probes = s, probes[:len(s.Tables)], probes[len(s.Tables):]
		for j, t := range s.Tables {
			seg := segments[t]
			if seg == nil {
				seg = &segmentProbes{table: t}
				segments[t] = seg
			}
			s.probes[j] = probe{key: s.Key, segment: seg}
			seg.probes = append(seg.probes, &s.probes[j])
		}
	}
	wanted := make([]*probe, 0, len(open))
	for {
		wanted = wanted[:0]
		for _, s := range open {
			next, err := s.advance()
			if err != nil {
				return err
			}
			if next != nil {
				open[len(wanted)] = s
				wanted = append(wanted, next)
			}
		}
		if open = open[:len(wanted)]; len(open) == 0 {
			return nil
		}
		if err := loadIndexes(ctx, wanted, concurrency); err != nil {
			return err
		}
		if err := loadPages(ctx, wanted, concurrency); err != nil {
			return err
		}
		if err := readBlocks(ctx, wanted, concurrency); err != nil {
			return err
		}
	}
}

// advance moves past the probes that are answered, and returns the one that the
// search now waits for, if any.
func (s *Search) advance() (*probe, error) {
	for ; s.Misses < len(s.probes); s.Misses++ {
		p := &s.probes[s.Misses]
		if !p.answered {
			return p, nil
		}
		if s.State, s.Value = p.state, p.value; p.state != table.Absent || p.err != nil {
			return nil, p.err
		}
	}
	return nil, nil
}

// loadIndexes gives a page to every probe of the wanted probes' segments.
func loadIndexes(ctx context.Context, wanted []*probe, concurrency int) error {
	var missing []*segmentProbes
	for _, p := range wanted {
		if seg := p.segment; !seg.queued {
			seg.queued = true
			missing = append(missing, seg)
		}
	}
	return parallel.Each(ctx, len(missing), concurrency, func(i int) error {
		seg := missing[i]
		whole, top, err := seg.table.loadIndex(ctx)
		if whole != nil {
			only := &pageProbes{page: whole, probes: seg.probes, queued: true}
			for _, p := range seg.probes {
				p.page = only
			}
			only.findBlocks()
		} else if top != nil {
			seg.findPages(top)
		}
		return err
	})
}

func (seg *segmentProbes) findPages(top *cachedTop) {
	pages := map[int]*pageProbes{}
	for _, p := range seg.probes {
		number, inside := top.Find(p.key)
		if p.answered = !inside; p.answered {
			continue
		}
		if p.page = pages[number]; p.page == nil {
			p.page = &pageProbes{top: top, number: number}
			pages[number] = p.page
		}
		p.page.probes = append(p.page.probes, p)
	}
}

// loadPages gives a block to every probe of the wanted probes' pages.
func loadPages(ctx context.Context, wanted []*probe, concurrency int) error {
	var missing []*pageProbes
	for _, p := range wanted {
		if !p.answered && !p.page.queued {
			p.page.queued = true
			missing = append(missing, p.page)
		}
	}
	return parallel.Each(ctx, len(missing), concurrency, func(i int) (err error) {
		g := missing[i]
		if g.page, err = g.top.page(ctx, g.number); err == nil {
			g.findBlocks()
		}
		return err
	})
}

func (g *pageProbes) findBlocks() {
	g.probes = slices.DeleteFunc(g.probes, func(p *probe) bool {
		block, inside := g.page.Find(p.key)
		p.block, p.answered = block, !inside
		return p.answered
	})
	slices.SortFunc(g.probes, func(a, b *probe) int { return cmp.Compare(a.block, b.block) })
}

// readBlocks reads the wanted probes' blocks. It answers every probe of those
// blocks, wanted yet or not, so that no later round reads one again.
func readBlocks(ctx context.Context, wanted []*probe, concurrency int) error {
	reads := make([]blockRead, 0, len(wanted))
	for _, p := range wanted {
		g := p.page
		if p.answered {
			continue
		}
		first, _ := slices.BinarySearchFunc(g.probes, p.block, func(p *probe, block int) int { return cmp.Compare(p.block, block) })
		end := first
		for ; end < len(g.probes) && g.probes[end].block == p.block; end++ {
			g.probes[end].answered = true
		}
		reads = append(reads, blockRead{g.page, g.probes[first:end]})
	}
	return parallel.Each(ctx, len(reads), concurrency, func(i int) error {
		page, probes := reads[i].page, reads[i].probes
		block, err := page.block(ctx, probes[0].block)
		if err != nil {
			return err
		}
		defer block.release()
		for _, p := range probes {
			p.value, p.state, p.err = page.search(block.Block, p.block, nil, p.key)
		}
		return nil
	})
}
