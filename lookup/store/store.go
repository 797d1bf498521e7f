package store

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/internal/live"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/lookup/store/internal/compaction"
	"github.com/skipstone/skipstone/lookup/store/internal/pack"
	"github.com/skipstone/skipstone/segment"
)

const (
	defaultSegmentKeys = 1_000_000
	defaultBatchBytes  = 128 << 20
	remoteOverlapReads = 8
)

// rivalWait is the time from a first load's last file to its commit, with room to spare.
var rivalWait = 2 * time.Second

// Options configure a Store. The zero value opens an existing store with its
// own settings.
type Options struct {
	_ [0]func()

	// Create allows opening a storage that has no store yet. Nothing is
	// written before the first commit. Segments that are there already draw a
	// warning, and stay out of the new store; see [Store.Clean].
	Create bool

	// Segment says how new segments are written. Fields left zero inherit the
	// store's settings; the others become its settings at this Store's first
	// commit. A store's salt is drawn when it is created, unless one is given
	// here, and another is refused.
	//
	// A new store is routed: a few routing filters answer for all its segments,
	// and waste at most 0.002 reads per miss. If it is created with a filter kind,
	// rate or size, it uses each segment's own filter instead.
	Segment segment.Options

	// FormatVersion is that of a new store: 2, the default, or 1 for a fleet that
	// still has readers of that format only. A store in format 1 is never routed.
	// An existing store keeps its format until [Store.Upgrade].
	FormatVersion int

	// FilterCacheBytes, if set, makes a routed store read its filters' pages as
	// lookups need them, and keep at most so many bytes. Otherwise Open loads them
	// all, and a miss does no I/O. Per-segment filters are always loaded.
	FilterCacheBytes int64

	// SegmentKeys is the most records that a batch puts in one segment.
	// The default is one million.
	SegmentKeys int

	// BatchBytes bounds the memory in which each batch holds records: half of
	// it fills while the other half is written as a segment. The default is
	// 128 MiB. A batch also holds its segments' filters until it ends, and
	// half as much again of key hashes, beyond which those go to a temporary file.
	BatchBytes int64

	// These are as in [lookup.Options], except that OverlapReads is 8 by
	// default on a remote Storage.
	CacheBytes     int64
	MaxOpenFiles   int
	Concurrency    int
	OverlapReads   int
	DisableFilters bool // also loads none, which suits a Store that only writes
	DisableSlicing bool

	// MaxStaleness, if set, makes a read check the manifest first unless a
	// check began within that time.
	MaxStaleness time.Duration

	// Strict makes every read see each commit that finished before the read
	// was called. Concurrent reads share their checks of the manifest. With either
	// option, reads fail with ErrConflict once the store has been replaced or
	// restored, until [Store.Refresh] accepts that.
	Strict bool

	// Logger receives warnings, such as of a damaged filter. The default is
	// [slog.Default].
	Logger *slog.Logger
}

func (o Options) validate() error {
	switch {
	case o.SegmentKeys < 0 || uint64(o.SegmentKeys) > math.MaxUint32:
		return fault.Invalid("a segment holds 1 to %d keys, not %d", uint32(math.MaxUint32), o.SegmentKeys)
	case o.BatchBytes < 0:
		return fault.Invalid("BatchBytes is negative: %d", o.BatchBytes)
	case o.FilterCacheBytes < 0:
		return fault.Invalid("FilterCacheBytes is negative: %d", o.FilterCacheBytes)
	case o.FormatVersion < 0 || o.FormatVersion > manifest.NewestFormat:
		return fault.Invalid("the format version is 1 or %d, not %d", manifest.NewestFormat, o.FormatVersion)
	case o.MaxStaleness < 0:
		return fault.Invalid("MaxStaleness is negative: %v", o.MaxStaleness)
	}
	return o.Segment.Validate()
}

// Store is an open store. It is safe for concurrent use, and any number of
// Stores, in any number of processes, may read and write one Storage.
type Store struct {
	opts   Options
	log    *manifest.Log // runs ahead of view, which changes only when the caller asks for that
	reader *lookup.Reader
	routes *routed.Filters
	limits compaction.Limits

	life       context.Context // ends at Close
	end        context.CancelFunc
	unroutable sync.Map // the IDs of segments whose keys could not be read for a routing filter

	optionsPersisted atomic.Bool

	// What lookups answer from.
	view       atomic.Pointer[view]
	opened     time.Time
	checked    atomic.Int64        // when the last good check began, since opened
	publishing *semaphore.Weighted // guards changes to view, checked and reader
}

// Open reads the manifest and the filters. It opens no segment unless a filter
// file is damaged, and changes nothing. Without [Options.Create], a storage that
// holds no store is ErrNoStore.
func Open(ctx context.Context, in Storage, opts Options) (*Store, error) {
	files, err := stored.New(in)
	if err = cmp.Or(err, opts.validate()); err != nil {
		return nil, err
	}
	opts.SegmentKeys = cmp.Or(opts.SegmentKeys, defaultSegmentKeys)
	opts.BatchBytes = cmp.Or(opts.BatchBytes, defaultBatchBytes)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	if files.Remote {
		opts.OverlapReads = cmp.Or(opts.OverlapReads, remoteOverlapReads)
	}
	s := &Store{opts: opts, limits: compaction.DefaultLimits, publishing: semaphore.NewWeighted(1), opened: time.Now()}
	open := func(ctx context.Context, name string) (segment.File, error) { return s.log.OpenFile(ctx, name) }
	s.reader, err = lookup.New(open, lookup.Options{
		CacheBytes: opts.CacheBytes, MaxOpenFiles: opts.MaxOpenFiles, Concurrency: opts.Concurrency, OverlapReads: opts.OverlapReads,
		DisableFilters: opts.DisableFilters, DisableSlicing: opts.DisableSlicing, Logger: opts.Logger,
	})
	if err != nil {
		return nil, err
	}
	(*live.Reader)(s.reader).Shared().OnDemand = opts.FilterCacheBytes > 0
	s.life, s.end = context.WithCancel(context.Background())
	if err := s.load(ctx, files); err != nil {
		if s.end(); s.routes != nil {
			s.routes.Close()
		}
		_ = s.reader.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) load(ctx context.Context, files *stored.Files) (err error) {
	open := manifest.Options{Logger: s.opts.Logger, Format: s.opts.FormatVersion, RivalWait: rivalWait}
	if s.opts.Create {
		open.Create = &manifest.Settings{Routed: s.opts.FormatVersion != 1 && !(manifest.Settings{Segment: s.opts.Segment}).HasFilterOptions()}
		open.Create.Segment.Filter.Salt = cmp.Or(s.opts.Segment.Filter.Salt, manifest.RandomID())
	}
	if s.log, err = manifest.Open(ctx, files, open); err != nil {
		return err
	}
	s.routes = routed.New(s.log, s.opts.FilterCacheBytes, func(ctx context.Context, seg *manifest.Segment) (table.Filter, error) {
		return pack.OpenOwn(ctx, files, seg)
	})
	m := s.log.Head()
	settings, err := s.settingsFor(m)
	if err = cmp.Or(err, checkSettings(settings, m)); err != nil {
		return err
	}
	s.view.Store(&view{manifest: new(manifest.Manifest), snapshot: s.reader.Snapshot()})
	return s.publish(ctx, m, nil, ctx.Err)
}

// Generation returns the number of commits that lookups now reflect. It is
// zero for a store that has yet to be created.
func (s *Store) Generation() uint64 { return s.view.Load().manifest.Generation }

// FormatVersion returns that of the same generation.
func (s *Store) FormatVersion() int { return s.view.Load().manifest.Format }

// Routed reports whether, as of that generation, the store uses routing filters.
func (s *Store) Routed() bool { return s.view.Load().manifest.Settings.Routed }

// Segments describes the segments of that generation, oldest first, without
// their filters.
func (s *Store) Segments() []lookup.Segment { return listSegments(s.view.Load().manifest) }

// listSegments describes the segments to a caller, who may change what it gets.
func listSegments(m *manifest.Manifest) []lookup.Segment {
	segments := make([]lookup.Segment, m.Segments.Len())
	for i, s := range m.Segments.All() {
		segments[i] = lookup.Segment{Name: s.Name, Summary: s.Summary}
		segments[i].Summary.Smallest, segments[i].Summary.Largest = slices.Clone(s.Summary.Smallest), slices.Clone(s.Summary.Largest)
	}
	return segments
}

// Stats returns the counts of lookups since Open.
func (s *Store) Stats() lookup.Stats {
	stats, routing := s.reader.Stats(), s.routes.Stats(s.view.Load().routers)
	stats.FilterReads, stats.FilterBytesRead = routing.Reads, routing.ReadBytes
	stats.FilterBytes += routing.FilterBytes
	stats.FilterMemoryBytes += routing.MemoryBytes
	return stats
}

// Slice bit-slices per-segment filters now. Otherwise that happens in the background,
// once enough lookups have come.
func (s *Store) Slice() { s.reader.Slice() }

// Close releases the Store's files and cache. From then on its snapshots,
// cursors and unfinished batches fail with ErrClosed. Closing twice is harmless.
func (s *Store) Close() error {
	s.log.Close()
	s.end()
	s.routes.Close()
	return s.reader.Close()
}
