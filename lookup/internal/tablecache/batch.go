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

// probe is one key's question to one segment. It is narrowed down to a page when
// the segment's index is loaded, and to a block when that page is. Either step may
// find the key out of range, which answers it as Absent.
type probe struct {
	key     []byte
	segment *segmentProbes
	page    *pageProbes
	block   int

	answered bool
	state    table.State
	value    []byte
	err      error // matters only if the search gets this far
}

// segmentProbes is all the questions that the batch may put to one segment.
type segmentProbes struct {
	table  *Table
	probes []*probe
	queued bool // its index is loaded, or is about to be
}

// pageProbes is the questions that fall in one page of a segment's index.
type pageProbes struct {
	top    *cachedTop // where to load the page from, unless the index has only one
	number int
	page   *cachedPage
	probes []*probe // in block order once the page is loaded
	queued bool     // the page is loaded, or is about to be
}

// blockProbes is the questions that one block answers.
type blockProbes struct {
	page   *cachedPage
	number int
	probes []*probe
}

// ReadBatch does the searches in rounds, with up to concurrency reads under
// way. A round reads only what some search needs next, so an older version of a
// key is never fetched for its own sake, and no block is read twice.
func ReadBatch(ctx context.Context, searches []Search, concurrency int) error {
	makeProbes(searches)
	unfinished := make([]*Search, len(searches))
	for i := range searches {
		unfinished[i] = &searches[i]
	}

	wanted := make([]*probe, 0, len(searches)) // what each unfinished search needs next
	for {
		round := unfinished
		unfinished = unfinished[:0]
		wanted = wanted[:0]
		for _, s := range round {
			finished, err := s.advance()
			if err != nil {
				return err
			}
			if !finished {
				unfinished = append(unfinished, s)
				wanted = append(wanted, &s.probes[s.Misses])
			}
		}
		if len(wanted) == 0 {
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

// makeProbes gives each search a probe for each of its tables, and groups them by table.
func makeProbes(searches []Search) {
	count := 0
	for i := range searches {
		count += len(searches[i].Tables)
	}
	unused := make([]probe, count)

	segments := map[*Table]*segmentProbes{}
	for i := range searches {
		s := &searches[i]
		s.probes = unused[:len(s.Tables)]
		unused = unused[len(s.Tables):]
		for j, t := range s.Tables {
			segment := segments[t]
			if segment == nil {
				segment = &segmentProbes{table: t}
				segments[t] = segment
			}
			s.probes[j] = probe{key: s.Key, segment: segment}
			segment.probes = append(segment.probes, &s.probes[j])
		}
	}
}

// advance moves past the probes that are answered. Unless the search is then
// finished, it waits for the probe numbered Misses.
func (s *Search) advance() (finished bool, err error) {
	for s.Misses < len(s.probes) {
		p := &s.probes[s.Misses]
		if !p.answered {
			return false, nil
		}
		s.State, s.Value = p.state, p.value
		if p.state != table.Absent || p.err != nil {
			return true, p.err
		}
		s.Misses++
	}
	return true, nil
}

// loadIndexes gives a page to every probe of the wanted probes' segments.
func loadIndexes(ctx context.Context, wanted []*probe, concurrency int) error {
	var missing []*segmentProbes
	for _, p := range wanted {
		if !p.segment.queued {
			p.segment.queued = true
			missing = append(missing, p.segment)
		}
	}
	return parallel.Each(ctx, len(missing), concurrency, func(i int) error { return missing[i].load(ctx) })
}

// load gets the segment's index, and groups the probes by page.
func (s *segmentProbes) load(ctx context.Context) error {
	index, err := s.table.loadIndex(ctx)
	if err != nil {
		return err
	}

	if !index.paged() {
		only := &pageProbes{page: index.whole, probes: s.probes, queued: true}
		for _, p := range s.probes {
			p.page = only
		}
		only.findBlocks()
		return nil
	}

	pages := map[int]*pageProbes{}
	for _, p := range s.probes {
		number, inRange := index.top.Find(p.key)
		if !inRange {
			p.answered = true
			continue
		}
		p.page = pages[number]
		if p.page == nil {
			p.page = &pageProbes{top: index.top, number: number}
			pages[number] = p.page
		}
		p.page.probes = append(p.page.probes, p)
	}
	return nil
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
	return parallel.Each(ctx, len(missing), concurrency, func(i int) error { return missing[i].load(ctx) })
}

func (g *pageProbes) load(ctx context.Context) error {
	page, err := g.top.loadPage(ctx, g.number)
	if err != nil {
		return err
	}
	g.page = page
	g.findBlocks()
	return nil
}

// findBlocks keeps the probes that some block may answer, in the order of their blocks.
func (g *pageProbes) findBlocks() {
	kept := g.probes[:0]
	for _, p := range g.probes {
		block, inRange := g.page.Find(p.key)
		if !inRange {
			p.answered = true
			continue
		}
		p.block = block
		kept = append(kept, p)
	}
	slices.SortFunc(kept, func(a, b *probe) int { return cmp.Compare(a.block, b.block) })
	g.probes = kept
}

// inBlock returns the page's probes that fall in a block.
func (g *pageProbes) inBlock(number int) blockProbes {
	first, _ := slices.BinarySearchFunc(g.probes, number, func(p *probe, block int) int { return cmp.Compare(p.block, block) })
	end := first
	for end < len(g.probes) && g.probes[end].block == number {
		end++
	}
	return blockProbes{page: g.page, number: number, probes: g.probes[first:end]}
}

// readBlocks reads the wanted probes' blocks. It answers every probe of those
// blocks, wanted yet or not, so that no later round reads one again.
func readBlocks(ctx context.Context, wanted []*probe, concurrency int) error {
	blocks := make([]blockProbes, 0, len(wanted))
	for _, p := range wanted {
		if p.answered {
			continue
		}
		block := p.page.inBlock(p.block)
		for _, neighbour := range block.probes {
			neighbour.answered = true // already, so that none queues the block again
		}
		blocks = append(blocks, block)
	}
	return parallel.Each(ctx, len(blocks), concurrency, func(i int) error { return blocks[i].answer(ctx) })
}

func (b *blockProbes) answer(ctx context.Context) error {
	block, err := b.page.loadBlock(ctx, b.number)
	if err != nil {
		return err
	}
	defer block.release()
	for _, p := range b.probes {
		p.value, p.state, p.err = b.page.search(block.Block, b.number, nil, p.key)
	}
	return nil
}
