package store

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/internal/cleanup"
	"github.com/skipstone/skipstone/lookup/internal/live"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
	"github.com/skipstone/skipstone/lookup/store/internal/commitqueue"
	"github.com/skipstone/skipstone/lookup/store/internal/compaction"
)

// CurrentFormat is the format version that every commit writes. A store in an
// earlier one opens as it is, and its first commit migrates it.
const CurrentFormat = manifest.NewestFormat

// Store is an open store. It is safe for concurrent use, and any number of
// Stores, in any number of processes, may read and write one Storage.
type Store struct {
	opts    Options
	log     *manifest.Log // runs ahead of view, which changes only when the caller asks for that
	engine  *live.Engine
	routes  *routed.Filters
	cleaner *cleanup.Cleaner
	limits  compaction.Limits

	life context.Context // ends at Close
	end  context.CancelFunc

	// What commits share.
	commits          *commitqueue.Queue
	optionsPersisted atomic.Bool
	unrouted         unroutedClaims

	// What lookups answer from.
	view       atomic.Pointer[view]
	opened     time.Time
	checked    atomic.Int64        // when the last good check began, since opened
	publishing *semaphore.Weighted // guards changes to view, checked and engine
}

// Open reads the manifest and the filters, and changes nothing. It opens no segment
// but those that no sound routing filter answers for. Without [Options.Create], a
// storage that holds no store is ErrNoStore.
func Open(ctx context.Context, in Storage, opts Options) (*Store, error) {
	files, err := stored.New(in)
	if err != nil {
		return nil, err
	}
	if err := opts.validate(); err != nil {
		return nil, err
	}
	s := &Store{
		opts:       opts.withDefaults(files.Remote),
		limits:     compaction.DefaultLimits,
		publishing: semaphore.NewWeighted(1),
		opened:     time.Now(),
	}
	if s.log, err = s.openLog(ctx, files); err != nil {
		return nil, err
	}
	s.engine = s.newEngine()
	s.routes = routed.New(s.log, opts.FilterCacheBytes)
	s.cleaner = cleanup.New(s.log)
	s.commits = s.newCommitQueue()
	s.life, s.end = context.WithCancel(context.Background())
	if err := s.load(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) newEngine() *live.Engine {
	tables := tablecache.New(s.log.OpenFile, s.opts.CacheBytes, s.opts.MaxOpenFiles, s.log.Logger)
	return live.New(tables, live.Config{
		Concurrency:   s.opts.Concurrency,
		OverlapReads:  s.opts.OverlapReads,
		PagesOnDemand: s.opts.FilterCacheBytes > 0,
	})
}

func (s *Store) openLog(ctx context.Context, files *stored.Files) (*manifest.Log, error) {
	opts := manifest.Options{Role: manifest.StoreRole, Logger: s.opts.Logger}
	if s.opts.Create {
		opts.Create = new(manifest.Settings)
		opts.Create.Segment.Filter.Salt = cmp.Or(s.opts.Segment.Filter.Salt, newSalt())
	}
	return manifest.Open(ctx, files, opts)
}

// newSalt draws the salt of a new store. Tests that count false positives fix it.
var newSalt = manifest.RandomID

// load shows lookups the generation that Open found.
func (s *Store) load(ctx context.Context) error {
	m := s.log.Head()
	if _, err := s.settingsFor(m); err != nil {
		return err
	}
	s.view.Store(&view{manifest: new(manifest.Manifest), snapshot: s.engine.Snapshot()})
	return s.publishUnlessCancelled(ctx, m)
}

// Generation returns the number of commits that lookups now reflect. It is
// zero for a store that has yet to be created.
func (s *Store) Generation() uint64 { return s.view.Load().manifest.Generation }

// FormatVersion returns the format of the generation that lookups now reflect.
func (s *Store) FormatVersion() int { return s.view.Load().manifest.Format }

// Segments describes the segments that lookups now search, oldest first, without
// their filters.
func (s *Store) Segments() []lookup.Segment { return listSegments(s.view.Load().manifest) }

// listSegments describes the segments to a caller, who may change what it gets.
func listSegments(m *manifest.Manifest) []lookup.Segment {
	segments := make([]lookup.Segment, m.Entries.Len())
	for i, s := range m.Segments() {
		summary := s.Summary
		summary.Smallest = slices.Clone(summary.Smallest)
		summary.Largest = slices.Clone(summary.Largest)
		segments[i] = lookup.Segment{Name: s.Name, Summary: summary}
	}
	return segments
}

// Stats returns the counts of lookups since Open.
func (s *Store) Stats() lookup.Stats {
	stats := s.engine.Stats()
	routing := s.routes.Stats(s.view.Load().routers)
	stats.FilterReads = routing.Reads
	stats.FilterBytesRead = routing.ReadBytes
	stats.FilterBytes += routing.FilterBytes
	stats.FilterMemoryBytes += routing.MemoryBytes
	return stats
}

// Close releases the Store's files and cache. From then on its snapshots,
// cursors and unfinished batches fail with ErrClosed. Closing twice is harmless.
func (s *Store) Close() error {
	s.log.Close()
	s.end()
	s.routes.Close()
	return s.engine.Close()
}
