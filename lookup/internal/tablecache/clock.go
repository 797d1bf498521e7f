package tablecache

import "sync/atomic"

// recent is the mark that a use leaves for a clock, without a lock.
type recent struct{ used atomic.Bool }

func (r *recent) touch() {
	// Looking first keeps a hot item's cache line shared between cores.
	if !r.used.Load() {
		r.used.Store(true)
	}
}

// takeMark clears the mark, and reports whether there was one.
func (r *recent) takeMark() bool { return r.used.Swap(false) }

// clock approximates least-recently-used eviction: a hand sweeps the items,
// and spares each once if it was used since the last sweep.
type clock[T interface{ takeMark() bool }] struct {
	items []T
	hand  int
}

func (c *clock[T]) add(item T) {
	c.items = append(c.items, item)
	// Put it just behind the hand, where it has a whole sweep to be used.
	if last := len(c.items) - 1; c.hand < last {
		c.items[last], c.items[c.hand] = c.items[c.hand], item
		c.hand++
	}
}

// evict removes an item that claim accepts. The second sweep ignores marks, so
// it fails only if claim refuses them all.
func (c *clock[T]) evict(claim func(T) bool) (evicted T, found bool) {
	n := len(c.items)
	for step := range 2 * n {
		if c.hand >= n {
			c.hand = 0
		}
		item := c.items[c.hand]
		used := item.takeMark()
		if used && step < n {
			c.hand++
			continue
		}
		if claim(item) {
			c.items[c.hand] = c.items[n-1]
			clear(c.items[n-1:])
			c.items = c.items[:n-1]
			return item, true
		}
		c.hand++
	}
	return evicted, false
}

// evictAny removes an item, unless there is none.
func (c *clock[T]) evictAny() (evicted T, found bool) {
	return c.evict(func(T) bool { return true })
}

// remove takes out the unwanted items, and passes each to removed.
func (c *clock[T]) remove(unwanted func(T) bool, removed func(T)) {
	kept := c.items[:0]
	for _, item := range c.items {
		if unwanted(item) {
			removed(item)
		} else {
			kept = append(kept, item)
		}
	}
	clear(c.items[len(kept):])
	c.items = kept
}
