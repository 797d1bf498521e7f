package tablecache

import "time"

// sweepInterval is how long a retired table must lie unused before it lets
// go of its file, which may have been deleted and still take up space.
const sweepInterval = time.Second

// Retired reports whether the table has left the current set of segments.
func (t *Table) Retired() bool { return t.retired.Load() }

// Retire lets go of what is held for tables that have left the current set. An
// older snapshot may still read them, and they are then cached while it does.
func (c *Cache) Retire(tables []*Table) {
	held := make(map[*Table]struct{}, len(tables))
	for _, t := range tables {
		t.retired.Store(true)
		if t.hasIndex() || t.handle.Load() != nil {
			held[t] = struct{}{}
		}
	}
	c.drop(held)
}

// drop lets go of the tables' files, indexes and blocks.
func (c *Cache) drop(tables map[*Table]struct{}) {
	if len(tables) == 0 {
		return
	}
	unwanted := func(t *Table) bool {
		_, listed := tables[t]
		return listed
	}
	c.memory.drop(unwanted)
	_ = c.files.drop(unwanted) // nothing was written, so a failure to close loses nothing
}

// lingerIfRetired must follow each addition of a table's file or index to the
// cache. If Retire has already passed, only a sweep can drop them.
func (t *Table) lingerIfRetired() {
	if !t.Retired() {
		return
	}
	c := t.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.lingering[t] = struct{}{}
	if c.sweeper == nil {
		c.sweeper = time.AfterFunc(sweepInterval, c.sweep)
	}
}

// sweep drops the retired tables that have not been used since the last sweep.
func (c *Cache) sweep() {
	idle := map[*Table]struct{}{}

	c.mu.Lock()
	for t := range c.lingering {
		if used := t.takeMark(); !used {
			idle[t] = struct{}{}
			delete(c.lingering, t)
		}
	}
	c.sweeper = nil
	if len(c.lingering) > 0 {
		c.sweeper = time.AfterFunc(sweepInterval, c.sweep)
	}
	c.mu.Unlock()

	c.drop(idle)
}

func (c *Cache) stopSweeping() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	clear(c.lingering)
	if c.sweeper != nil {
		c.sweeper.Stop()
	}
}
