package tablecache

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/skipstone/skipstone/internal/table"
)

// admitOneIn is the share of blocks that a full cache takes in. A hot block
// gets in within a few reads, while reads spread over far more data than fits
// mostly skip an allocation and an eviction that would gain nothing.
const admitOneIn = 16

// cachedIndex is a segment's index, with a slot for each of its data blocks,
// so that finding a cached block takes neither a hash table nor a lock.
type cachedIndex struct {
	*table.Index
	slots []blockSlot
	table *Table
	recent
}

func newCachedIndex(t *Table, index *table.Index) *cachedIndex {
	return &cachedIndex{Index: index, slots: make([]blockSlot, index.Blocks()), table: t}
}

func (x *cachedIndex) memoryBytes() int64 {
	return int64(x.MemoryBytes()) + int64(len(x.slots))*int64(unsafe.Sizeof(blockSlot{}))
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
// Blocks are evicted first, so none outlives its index.
type blockCache struct {
	capacityBytes int64
	keepsBlocks   bool
	usedBytes     atomic.Int64 // written under mu

	mu      sync.Mutex
	indexes clock[*cachedIndex]
	blocks  clock[cachedBlock]
	closed  bool
}

func newBlockCache(capacityBytes int64) *blockCache {
	if capacityBytes < 0 {
		return &blockCache{capacityBytes: defaultCacheBytes}
	}
	return &blockCache{capacityBytes: capacityBytes, keepsBlocks: true}
}

func (c *blockCache) addIndex(x *cachedIndex) {
	size := x.memoryBytes()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || size > c.capacityBytes {
		return
	}
	for !c.evictBlocksFor(size) {
		old, _ := c.indexes.evict(func(*cachedIndex) bool { return true })
		c.forgetIndex(old)
	}
	c.usedBytes.Add(size)
	c.indexes.add(x)
	x.table.index.Store(x)
}

// offerBlock may keep a copy of a block that was just read.
func (c *blockCache) offerBlock(x *cachedIndex, number int, block table.Block) {
	size := int64(len(block))
	if !c.keepsBlocks || size == 0 || size > c.capacityBytes/8 {
		return
	}
	if c.usedBytes.Load()+2*size > c.capacityBytes && rand.Uint32()%admitOneIn != 0 {
		return
	}
	kept := slices.Clone(block)
	entry := cachedBlock{&x.slots[number], x.table, int64(cap(kept)) + int64(unsafe.Sizeof(cachedBlock{}))}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Storage that changes under a right checksum must not resize a slot.
	resized := entry.size.Load() != 0 && int64(entry.size.Load()) != size
	if x.table.index.Load() != x || entry.data.Load() != nil || resized || !c.evictBlocksFor(entry.memoryBytes) {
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

func (c *blockCache) forgetBlock(b cachedBlock) {
	b.data.Store(nil)
	c.usedBytes.Add(-b.memoryBytes)
}

func (c *blockCache) forgetIndex(x *cachedIndex) {
	x.table.index.Store(nil)
	c.usedBytes.Add(-x.memoryBytes())
}

func (c *blockCache) drop(unwanted func(*Table) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocks.items = slices.DeleteFunc(c.blocks.items, func(b cachedBlock) bool {
		gone := unwanted(b.table)
		if gone {
			c.forgetBlock(b)
		}
		return gone
	})
	c.indexes.items = slices.DeleteFunc(c.indexes.items, func(x *cachedIndex) bool {
		gone := unwanted(x.table)
		if gone {
			c.forgetIndex(x)
		}
		return gone
	})
}

func (c *blockCache) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.drop(func(*Table) bool { return true })
}
