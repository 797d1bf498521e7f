package routing

import (
	"container/list"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/parallel"
)

// Cache holds the directories and pages of filters that are read on demand,
// within one budget. A hit takes no lock. Directories are under a hundredth of a
// filter and each saves a read for many pages, so no page ever evicts one.
type Cache struct {
	budgetBytes int64

	mu                 sync.Mutex
	reservedBytes      int64
	pages, directories clock
	loads              map[*slot]*sharedLoad
}

// NewCache returns an empty cache. What does not fit is read for every probe.
func NewCache(budgetBytes int64) *Cache {
	return &Cache{budgetBytes: budgetBytes, loads: map[*slot]*sharedLoad{}}
}

// HeldBytes returns how much of the budget is in use.
func (c *Cache) HeldBytes() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reservedBytes + c.pages.bytes + c.directories.bytes
}

// Reserve takes part of the budget for memory that is held elsewhere, if it fits.
func (c *Cache) Reserve(bytes int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.budgetBytes - c.reservedBytes - bytes
	if room < 0 {
		return false
	}
	c.reservedBytes += bytes
	c.shrinkTo(room)
	return true
}

// Release gives back bytes that Reserve took from the budget.
func (c *Cache) Release(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reservedBytes -= bytes
}

// shrinkTo evicts until the cache holds at most that many bytes. A directory goes
// only after every page, so a page is cached only while its directory is.
func (c *Cache) shrinkTo(bytes int64) {
	c.pages.shrinkTo(bytes - c.directories.bytes)
	c.directories.shrinkTo(bytes)
}

// A slot holds a directory or a page while it is cached.
type slot = atomic.Pointer[item]

// An item is a page, or a directory with a slot for each of its pages.
type item struct {
	used atomic.Bool // since the clock last passed it
	page page

	refs  []pageRef
	slots []slot

	bytes   int64
	slot    *slot
	element *list.Element // nil unless cached; guarded by Cache.mu
}

// touch returns what a slot holds, if anything, and marks it as used.
func touch(s *slot) *item {
	it := s.Load()
	if it != nil && !it.used.Load() {
		it.used.Store(true)
	}
	return it
}

// A clock evicts the oldest item that has not been used since its last turn.
type clock struct {
	items list.List
	bytes int64
}

func (k *clock) add(it *item) {
	it.element = k.items.PushBack(it)
	k.bytes += it.bytes
	it.slot.Store(it)
}

func (k *clock) remove(it *item) {
	k.items.Remove(it.element)
	it.element = nil
	k.bytes -= it.bytes
	it.slot.Store(nil)
}

func (k *clock) shrinkTo(bytes int64) {
	// Probes go on marking items, so only one turn of the clock spares any.
	for spareable := k.items.Len(); k.bytes > max(bytes, 0); spareable-- {
		oldest := k.items.Front()
		it := oldest.Value.(*item)
		used := it.used.Swap(false)
		if used && spareable > 0 {
			k.items.MoveToBack(oldest)
		} else {
			k.remove(it)
		}
	}
}

// admitDirectory caches a directory if it fits the budget.
func (c *Cache) admitDirectory(owner *paged, directory *item) {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.budgetBytes - c.reservedBytes - directory.bytes
	if owner.dropped || room < 0 {
		return
	}
	c.shrinkTo(room)
	c.directories.add(directory)
}

// admitPage caches a page if its directory is cached, and it fits beside all the
// directories.
func (c *Cache) admitPage(owner *paged, directory, page *item) {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.budgetBytes - c.reservedBytes - c.directories.bytes - page.bytes
	if owner.dropped || directory.element == nil || room < 0 {
		return
	}
	c.pages.shrinkTo(room)
	c.pages.add(page)
}

// A sharedLoad hands an item to all who wait for it, even if it is not admitted.
type sharedLoad struct {
	parallel.Flight
	result  slot
	callers int // guarded by Cache.mu
}

// join returns the load of a slot's item, which the caller must leave.
func (c *Cache) join(s *slot) *sharedLoad {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.loads[s]
	if l == nil {
		l = &sharedLoad{}
		l.result.Store(s.Load())
		c.loads[s] = l
	}
	l.callers++
	return l
}

func (c *Cache) leave(s *slot, l *sharedLoad) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.callers--
	if l.callers == 0 {
		delete(c.loads, s)
	}
}
