// Package live answers gets and scans over a set of segments that edits replace while
// lookups go on. A lookup.Reader and a store each hold one [Engine].
//
// Its holder decides which segments there are, and what filters them. The engine finds
// a key's candidates (package candidates), reads them newest first (package tablecache),
// and counts what that took.
package live

import (
	"cmp"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/lookup/internal/immutable"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
)

const defaultConcurrency = 32

// Config says how many reads an Engine has under way. Zero means the default.
type Config struct {
	// Concurrency caps the reads of one MultiGet. The default is 32.
	Concurrency int
	// OverlapReads is how many of one key's candidates are read at once. The default is 1.
	OverlapReads int
	// PagesOnDemand says that probing a routing filter may wait for storage.
	PagesOnDemand bool
}

// Engine holds the current Snapshot, and what all snapshots share. It is safe for concurrent use.
type Engine struct {
	config  Config
	tables  *tablecache.Cache
	current atomic.Pointer[Snapshot]
	closed  atomic.Bool
	editing sync.Mutex // orders changes to the current snapshot; no lookup takes it
	counts  counters
}

// New returns an Engine with no segments. It reads through tables, and closes that at Close.
func New(tables *tablecache.Cache, config Config) *Engine {
	config.Concurrency = cmp.Or(config.Concurrency, defaultConcurrency)
	config.OverlapReads = cmp.Or(config.OverlapReads, 1)
	e := &Engine{config: config, tables: tables}
	e.current.Store(e.newSnapshot(immutable.List[*tablecache.Table]{}, new(candidates.Set)))
	return e
}

// Snapshot returns the current segments.
func (e *Engine) Snapshot() *Snapshot { return e.current.Load() }

// Close closes the open segments, each once the reads under way in it have ended.
// Lookups and edits then fail with ErrClosed. Closing again does nothing.
func (e *Engine) Close() error {
	e.editing.Lock()
	wasClosed := e.closed.Swap(true)
	e.editing.Unlock()
	if wasClosed {
		return nil
	}
	return e.tables.Close()
}

// WarnBypassed tells a logger of a segment that has no usable filter.
func WarnBypassed(logger *slog.Logger, segment string, cause error) {
	logger.Warn("filter bypassed: lookups in its key range will read the segment", "segment", segment, "cause", cause)
}
