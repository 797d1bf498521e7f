// Package tablecache holds what lookups keep of segments between reads: open
// files under a cap, and indexes and data blocks under a budget. Each is loaded
// on demand, once however many callers ask.
package tablecache

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/tally"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/segment"
)

const (
	defaultCacheBytes = 64 << 20
	defaultOpenFiles  = 16384
	// sweepInterval is how long a retired table must lie unused before it lets
	// go of its file, which may have been deleted and still take up space.
	sweepInterval = time.Second
)

// OpenFunc is lookup.OpenFunc.
type OpenFunc = func(ctx context.Context, name string) (segment.File, error)

// Cache is safe for concurrent use.
type Cache struct {
	files  *filePool
	blocks *blockCache
	logger *slog.Logger
	warned atomic.Bool

	opens, reads, bytesRead, hits tally.Counter

	mu        sync.Mutex
	lingering map[*Table]struct{} // retired tables that older snapshots have used again
	sweeper   *time.Timer         // runs while there are any
}

// New takes its limits as lookup.Options does.
func New(open OpenFunc, cacheBytes int64, maxOpenFiles int, logger *slog.Logger) *Cache {
	c := &Cache{blocks: newBlockCache(cmp.Or(cacheBytes, defaultCacheBytes)), logger: logger, lingering: map[*Table]struct{}{}}
	half := max(1, vfs.DescriptorLimit()/2)
	if c.files = newFilePool(open, min(cmp.Or(maxOpenFiles, defaultOpenFiles), half)); maxOpenFiles == 0 {
		c.files.share = processAllowance.join(c.files, half)
	}
	return c
}

// RefOf returns what opens the segment that a summary describes.
func RefOf(name string, s *segment.Summary) table.Ref {
	return table.Ref{Name: name, ID: s.ID, DataBytes: s.DataBytes, IndexBytes: s.IndexBytes}
}

// Table is one segment in the cache. Every snapshot that has the segment shares it.
type Table struct {
	whole  atomic.Pointer[cachedPage] // an index of one page
	top    atomic.Pointer[cachedTop]  // or that of more
	handle atomic.Pointer[handle]
	cache  *Cache
	recent
	retired, readBefore atomic.Bool
	ref                 table.Ref
	opening, loading    parallel.Flight
}

// NewTable opens nothing yet.
func (c *Cache) NewTable(ref table.Ref) *Table { return &Table{cache: c, ref: ref} }

// Ref returns what the table was made with.
func (t *Table) Ref() table.Ref { return t.ref }

// Retired reports whether Retire was called for the table.
func (t *Table) Retired() bool { return t.retired.Load() }

// Retire lets go of what is held for tables that have left the current set. An
// older snapshot may still read them, and they are then cached while it does.
func (c *Cache) Retire(tables []*Table) {
	gone := make(map[*Table]struct{}, len(tables))
	for _, t := range tables {
		t.retired.Store(true)
		if t.hasIndex() || t.handle.Load() != nil {
			gone[t] = struct{}{}
		}
	}
	c.drop(gone)
}

func (c *Cache) drop(tables map[*Table]struct{}) {
	if len(tables) > 0 {
		unwanted := func(t *Table) bool { _, listed := tables[t]; return listed }
		c.blocks.drop(unwanted)
		_ = c.files.drop(unwanted) // nothing was written, so a failure to close loses nothing
	}
}

// loaded must follow each addition of a table's file or index to the cache.
func (t *Table) loaded() {
	if !t.retired.Load() {
		return
	}
	c := t.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lingering == nil {
		return
	}
	if c.lingering[t] = struct{}{}; c.sweeper == nil {
		c.sweeper = time.AfterFunc(sweepInterval, c.sweep)
	}
}

// sweep drops the retired tables that have not been used since the last sweep.
func (c *Cache) sweep() {
	idle := map[*Table]struct{}{}
	c.mu.Lock()
	for t := range c.lingering {
		if !t.takeMark() {
			idle[t] = struct{}{}
			delete(c.lingering, t)
		}
	}
	if c.sweeper = nil; len(c.lingering) > 0 {
		c.sweeper = time.AfterFunc(sweepInterval, c.sweep)
	}
	c.mu.Unlock()
	c.drop(idle)
}

// Stats has the fields of lookup.Stats that concern reads.
type Stats struct {
	Opens, Reads, BytesRead, Hits uint64
	OpenFiles                     int
	CacheBytes                    int64
}

// Stats may be called at any time.
func (c *Cache) Stats() Stats {
	return Stats{c.opens.Load(), c.reads.Load(), c.bytesRead.Load(), c.hits.Load(), c.files.openFiles(), c.blocks.usedBytes.Load()}
}

// Close closes the open files, each once the reads under way in it have ended.
func (c *Cache) Close() error {
	c.mu.Lock()
	if c.lingering = nil; c.sweeper != nil {
		c.sweeper.Stop()
	}
	c.mu.Unlock()
	c.blocks.close()
	return c.files.close()
}
