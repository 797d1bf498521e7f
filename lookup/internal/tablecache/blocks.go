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
	whole *table.Index                // if this is its only page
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

func (s *blockSlot) load() table.Block {
	data := s.data.Load()
	if data == nil {
		return nil
	}
	s.touch()
	return unsafe.Slice(data, s.size.Load())
}

type cachedBlock struct {
	*blockSlot
	table       *Table
	memoryBytes int64
}

// blockCache bounds the indexes and blocks in memory. Readers find them through
// their table, and an evicted one lives on until its last reader is done.
// Blocks are evicted first, then pages and then top levels. So nothing outlives
// what leads to it, and what costs most to read again stays longest.
type blockCache struct {
	capacityBytes int64
	keepsBlocks   bool
	usedBytes     atomic.Int64 // written under mu

	mu     sync.Mutex
	tops   clock[*cachedTop]
	pages  clock[*cachedPage]
	blocks clock[cachedBlock]
	closed bool
}

func newBlockCache(capacityBytes int64) *blockCache {
	if capacityBytes < 0 {
		return &blockCache{capacityBytes: defaultCacheBytes}
	}
	return &blockCache{capacityBytes: capacityBytes, keepsBlocks: true}
}

// freeBytes returns how much fits without an eviction.
func (c *blockCache) freeBytes() int64 { return c.capacityBytes - c.usedBytes.Load() }

func (c *blockCache) addTop(x *cachedTop) {
	size := x.memoryBytes()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || size > c.capacityBytes {
		return
	}
	for !c.evictPagesFor(size) {
		old, _ := c.tops.evict(func(*cachedTop) bool { return true })
		c.forgetTop(old)
	}
	c.usedBytes.Add(size)
	c.tops.add(x)
	x.table.top.Store(x)
}

// addPage takes a page of top, or with a nil top an index of one page.
func (c *blockCache) addPage(p *cachedPage, top *cachedTop) {
	size := p.memoryBytes()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || size > c.capacityBytes || p.table.top.Load() != top || p.home.Load() != nil {
		return
	}
	for !c.evictPagesFor(size) {
		if top != nil {
			return
		}
		old, _ := c.tops.evict(func(*cachedTop) bool { return true })
		c.forgetTop(old)
	}
	c.usedBytes.Add(size)
	c.pages.add(p)
	p.home.Store(p)
}

// offerBlock may keep a copy of a block that was just read.
func (c *blockCache) offerBlock(p *cachedPage, number int, block table.Block) {
	size := int64(len(block))
	if !c.keepsBlocks || size == 0 || size > c.capacityBytes/8 {
		return
	}
	if c.usedBytes.Load()+2*size > c.capacityBytes && rand.Uint32()%admitOneIn != 0 {
		return
	}
	kept := slices.Clone(block)
	entry := cachedBlock{&p.slots[number], p.table, int64(cap(kept)) + int64(unsafe.Sizeof(cachedBlock{}))}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Storage that changes under a right checksum must not resize a slot.
	resized := entry.size.Load() != 0 && int64(entry.size.Load()) != size
	if p.home.Load() != p || entry.data.Load() != nil || resized || !c.evictBlocksFor(entry.memoryBytes) {
		return
	}
	c.usedBytes.Add(entry.memoryBytes)
	c.blocks.add(entry)
	entry.size.Store(uint32(size))
	entry.data.Store(&kept[0])
}

// evictBlocksFor reports whether it made room for size more bytes.
func (c *blockCache) evictBlocksFor(size int64) bool {
	for c.usedBytes.Load()+size > c.capacityBytes {
		old, found := c.blocks.evict(func(cachedBlock) bool { return true })
		if !found {
			return false
		}
		c.forgetBlock(old)
	}
	return true
}

// evictPagesFor is evictBlocksFor that goes on to pages.
func (c *blockCache) evictPagesFor(size int64) bool {
	for !c.evictBlocksFor(size) {
		old, found := c.pages.evict(func(*cachedPage) bool { return true })
		if !found {
			return false
		}
		c.forgetPage(old)
	}
	return true
}

func (c *blockCache) forgetBlock(b cachedBlock) {
	b.data.Store(nil)
	c.usedBytes.Add(-b.memoryBytes)
}

func (c *blockCache) forgetPage(p *cachedPage) {
	p.home.Store(nil)
	c.usedBytes.Add(-p.memoryBytes())
}

func (c *blockCache) forgetTop(x *cachedTop) {
	x.table.top.Store(nil)
	c.usedBytes.Add(-x.memoryBytes())
}

func (c *blockCache) drop(unwanted func(*Table) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocks.remove(func(b cachedBlock) bool { return unwanted(b.table) }, c.forgetBlock)
	c.pages.remove(func(p *cachedPage) bool { return unwanted(p.table) }, c.forgetPage)
	c.tops.remove(func(x *cachedTop) bool { return unwanted(x.table) }, c.forgetTop)
}

func (c *blockCache) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.drop(func(*Table) bool { return true })
}
