package tablecache

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
)

// admitOneIn is the share of blocks that a full cache takes in. A hot block
// gets in within a few reads, while reads spread over far more data than fits
// mostly skip an allocation and an eviction that would gain nothing.
const admitOneIn = 16

// cachedPage is a page of an index, with a slot for each of its data blocks,
// so that finding a cached block takes neither a hash table nor a lock.
type cachedPage struct {
	table.Page
	slots []blockSlot
	table *Table
	recent
	home  *atomic.Pointer[cachedPage] // where readers find it
	index *table.Index                // for cursors, if this is its only page
}

func newCachedPage(t *Table, page *table.Page, home *atomic.Pointer[cachedPage]) *cachedPage {
	return &cachedPage{Page: *page, slots: make([]blockSlot, page.Blocks()), table: t, home: home}
}

func (p *cachedPage) memoryBytes() int64 {
	return int64(p.MemoryBytes()) + int64(unsafe.Sizeof(*p)) + int64(len(p.slots))*int64(unsafe.Sizeof(blockSlot{}))
}

// cachedTop is the top level of a paged index, with a slot for each of its pages.
type cachedTop struct {
	*table.Index
	pages []pageSlot
	table *Table
	recent
}

// pageSlot is where readers find a page, if it is cached.
type pageSlot struct {
	page    atomic.Pointer[cachedPage]
	loading parallel.Flight
}

func (x *cachedTop) memoryBytes() int64 {
	return int64(x.MemoryBytes()) + int64(len(x.pages))*int64(unsafe.Sizeof(pageSlot{}))
}

// blockSlot points straight at a block's bytes, which saves a cache miss over
// pointing at a slice. The size is stored first, and never changes once set.
type blockSlot struct {
	data atomic.Pointer[byte]
	size atomic.Uint32
	recent
}

// load returns nil if the block is not cached.
func (s *blockSlot) load() table.Block {
	data := s.data.Load()
	if data == nil {
		return nil
	}
	s.touch()
	return unsafe.Slice(data, s.size.Load())
}

// cachedBlock is a slot that holds a block, as the clock sees it.
type cachedBlock struct {
	*blockSlot
	table       *Table
	memoryBytes int64
}

// memoryCache bounds the indexes and blocks in memory. Readers find them through
// their table, and an evicted one lives on until its last reader is done.
// Blocks are evicted first, then pages and then top levels. So nothing outlives
// what leads to it, and what costs most to read again stays longest.
type memoryCache struct {
	capacityBytes int64
	keepsBlocks   bool
	usedBytes     atomic.Int64 // written under mu

	mu     sync.Mutex
	tops   clock[*cachedTop]
	pages  clock[*cachedPage]
	blocks clock[cachedBlock]
	closed bool
}

// freeBytes returns how much fits without an eviction.
func (c *memoryCache) freeBytes() int64 { return c.capacityBytes - c.usedBytes.Load() }

// addTop caches the top level of a paged index, at the cost of anything else.
func (c *memoryCache) addTop(x *cachedTop) {
	size := x.memoryBytes()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.couldHold(size) {
		return
	}
	c.evictAnythingFor(size)
	c.usedBytes.Add(size)
	c.tops.add(x)
	x.table.top.Store(x)
}

// addWhole caches an index of one page, at the cost of anything else.
func (c *memoryCache) addWhole(p *cachedPage) {
	size := p.memoryBytes()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.couldHold(size) || p.table.hasIndex() {
		return
	}
	c.evictAnythingFor(size)
	c.holdPage(p, size)
}

// addPage caches a page if its top level is still cached, at the cost of blocks
// and other pages.
func (c *memoryCache) addPage(p *cachedPage, top *cachedTop) {
	size := p.memoryBytes()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.couldHold(size) || p.table.top.Load() != top || p.home.Load() != nil {
		return
	}
	if c.evictPagesFor(size) {
		c.holdPage(p, size)
	}
}

// couldHold reports whether size bytes would fit once all else was evicted.
func (c *memoryCache) couldHold(size int64) bool { return !c.closed && size <= c.capacityBytes }

func (c *memoryCache) holdPage(p *cachedPage, size int64) {
	c.usedBytes.Add(size)
	c.pages.add(p)
	p.home.Store(p)
}

// admits decides, without the lock, whether a block is worth copying into the cache.
func (c *memoryCache) admits(size int64) bool {
	if !c.keepsBlocks || size == 0 || size > c.capacityBytes/8 {
		return false
	}
	full := c.freeBytes() < 2*size
	return !full || rand.Uint32()%admitOneIn == 0
}

// offerBlock may keep a copy of a block that was just read, at the cost of other blocks.
func (c *memoryCache) offerBlock(p *cachedPage, number int, block table.Block) {
	if !c.admits(int64(len(block))) {
		return
	}
	kept := slices.Clone(block)
	slot := &p.slots[number]
	entry := cachedBlock{
		blockSlot:   slot,
		table:       p.table,
		memoryBytes: int64(cap(kept)) + int64(unsafe.Sizeof(cachedBlock{})),
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if p.home.Load() != p || slot.data.Load() != nil {
		return // the page has been evicted, or another reader came first
	}
	if size := slot.size.Load(); size != 0 && int(size) != len(kept) {
		return // storage that changes under a right checksum must not resize a slot
	}
	if !c.evictBlocksFor(entry.memoryBytes) {
		return
	}
	c.usedBytes.Add(entry.memoryBytes)
	c.blocks.add(entry)
	slot.size.Store(uint32(len(kept)))
	slot.data.Store(&kept[0])
}

// evictBlocksFor evicts blocks until size more bytes fit, and reports whether they do.
func (c *memoryCache) evictBlocksFor(size int64) bool {
	for c.freeBytes() < size {
		old, found := c.blocks.evictAny()
		if !found {
			return false
		}
		c.forgetBlock(old)
	}
	return true
}

// evictPagesFor evicts blocks and then pages until size more bytes fit, and reports
// whether they do.
func (c *memoryCache) evictPagesFor(size int64) bool {
	c.evictBlocksFor(size)
	for c.freeBytes() < size {
		old, found := c.pages.evictAny()
		if !found {
			return false
		}
		c.forgetPage(old)
	}
	return true
}

// evictAnythingFor evicts blocks, then pages and then top levels until size more
// bytes fit. They must be within the capacity.
func (c *memoryCache) evictAnythingFor(size int64) {
	c.evictPagesFor(size)
	for c.freeBytes() < size {
		old, _ := c.tops.evictAny()
		c.forgetTop(old)
	}
}

func (c *memoryCache) forgetBlock(b cachedBlock) {
	b.data.Store(nil)
	c.usedBytes.Add(-b.memoryBytes)
}

func (c *memoryCache) forgetPage(p *cachedPage) {
	p.home.Store(nil)
	c.usedBytes.Add(-p.memoryBytes())
}

func (c *memoryCache) forgetTop(x *cachedTop) {
	x.table.top.Store(nil)
	c.usedBytes.Add(-x.memoryBytes())
}

// drop evicts all that belongs to the unwanted tables.
func (c *memoryCache) drop(unwanted func(*Table) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocks.remove(func(b cachedBlock) bool { return unwanted(b.table) }, c.forgetBlock)
	c.pages.remove(func(p *cachedPage) bool { return unwanted(p.table) }, c.forgetPage)
	c.tops.remove(func(x *cachedTop) bool { return unwanted(x.table) }, c.forgetTop)
}

func (c *memoryCache) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.drop(func(*Table) bool { return true })
}
