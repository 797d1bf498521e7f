// Package tablecache holds what lookups keep of segments between reads: open
// files under a cap, and indexes and data blocks under a budget. Each is loaded
// on demand, once however many callers ask.
//
// A reader finds all of them by atomic pointers from a [Table], without a lock:
//
//	Table → handle (the open file)
//	Table → cachedTop → cachedPage → blockSlot, for a paged index
//	Table → cachedPage → blockSlot, for an index of one page
package tablecache

import (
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
)

// OpenFunc opens the segment of the given name.
type OpenFunc = func(ctx context.Context, name string) (segment.File, error)

// Cache keeps the files, indexes and blocks of many tables. It is safe for concurrent use.
type Cache struct {
	files  *filePool
	memory *memoryCache
	logger *slog.Logger
	warned atomic.Bool // that the cache is too small

	opens, reads, bytesRead, hits tally.Counter

	mu        sync.Mutex
	lingering map[*Table]struct{} // retired tables that older snapshots have used again
	sweeper   *time.Timer         // runs while there are any
	closed    bool
}

// New returns an empty cache, with its limits as users give them in lookup.Options.
// Zero means the default, and a negative cacheBytes keeps indexes but no data blocks.
// The open files are held to half of the process's limit, and all the caches with
// the default cap share that half.
func New(open OpenFunc, cacheBytes int64, maxOpenFiles int, logger *slog.Logger) *Cache {
	memory := &memoryCache{capacityBytes: defaultCacheBytes, keepsBlocks: cacheBytes >= 0}
	if cacheBytes > 0 {
		memory.capacityBytes = cacheBytes
	}

	half := max(1, vfs.DescriptorLimit()/2)
	var files *filePool
	if maxOpenFiles == 0 {
		files = newFilePool(open, min(defaultOpenFiles, half), processAllowance, half)
	} else {
		files = newFilePool(open, min(maxOpenFiles, half), newAllowance(), half)
	}
	return &Cache{files: files, memory: memory, logger: logger, lingering: map[*Table]struct{}{}}
}

// Table is one segment in the cache. Every snapshot that has the segment shares it.
type Table struct {
	whole  atomic.Pointer[cachedPage] // its index, if that is cached and has one page
	top    atomic.Pointer[cachedTop]  // its index's top level, if that is cached and paged
	handle atomic.Pointer[handle]     // its file, if that is open
	cache  *Cache
	recent

	retired    atomic.Bool
	topWasRead atomic.Bool // so that another read means that it was evicted
	ref        table.Ref

	opening parallel.Flight // of the file
	loading parallel.Flight // of the index
}

// NewTable returns the table of a segment, and opens nothing yet.
func (c *Cache) NewTable(ref table.Ref) *Table { return &Table{cache: c, ref: ref} }

// Ref returns the name and ID of the table's segment, and where its index is.
func (t *Table) Ref() table.Ref { return t.ref }

// Stats says what a cache has done, and what it holds.
type Stats struct {
	Opens      uint64 // of files
	Reads      uint64 // of indexes, pages and blocks
	BytesRead  uint64
	Hits       uint64 // blocks that were found in the cache
	OpenFiles  int
	CacheBytes int64
}

// Stats returns the counts so far. It may be called at any time, after Close too.
func (c *Cache) Stats() Stats {
	return Stats{
		Opens:      c.opens.Load(),
		Reads:      c.reads.Load(),
		BytesRead:  c.bytesRead.Load(),
		Hits:       c.hits.Load(),
		OpenFiles:  c.files.openFiles(),
		CacheBytes: c.memory.usedBytes.Load(),
	}
}

// Close empties the cache and closes the open files, each once the reads under
// way in it have ended.
func (c *Cache) Close() error {
	c.stopSweeping()
	c.memory.close()
	return c.files.close()
}
