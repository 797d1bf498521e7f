package store

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/storage"
	"github.com/skipstone/skipstone/lookup/store/internal/compaction"
	"github.com/skipstone/skipstone/segment"
)

const (
	defaultSegmentKeys = 1_000_000
	defaultBatchBytes  = 128 << 20
	remoteOverlapReads = 8
)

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
	Segment segment.Options

	// SegmentKeys is the most records that a batch puts in one segment.
	// The default is one million.
	SegmentKeys int

	// BatchBytes bounds the memory in which each batch holds records: half of
	// it fills while the other half is written as a segment. The default is
	// 128 MiB. A batch also holds its segments' filters until it ends.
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
	// was called. Concurrent reads share their checks of the manifest.
	Strict bool

	// Logger receives warnings, such as of a damaged pack. The default is
	// [slog.Default].
	Logger *slog.Logger
}

func (o Options) validate() error {
	switch {
	case o.SegmentKeys < 0 || uint64(o.SegmentKeys) > math.MaxUint32:
		return fault.Invalid("a segment holds 1 to %d keys, not %d", uint32(math.MaxUint32), o.SegmentKeys)
	case o.BatchBytes < 0:
		return fault.Invalid("BatchBytes is negative: %d", o.BatchBytes)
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
	limits compaction.Limits

	optionsPersisted atomic.Bool

	// What lookups answer from.
	view       atomic.Pointer[view]
	opened     time.Time
	checked    atomic.Int64        // when the last good check began, since opened
	publishing *semaphore.Weighted // guards changes to view, checked and reader
}

// Open reads the manifest and the filters. It opens no segment unless a pack
// is damaged, and changes nothing. Without [Options.Create], a storage that
// holds no store is ErrNoStore.
func Open(ctx context.Context, storage Storage, opts Options) (*Store, error) {
	files, err := wrap(storage)
	if err = cmp.Or(err, opts.validate()); err != nil {
		return nil, err
	}
	opts.SegmentKeys = cmp.Or(opts.SegmentKeys, defaultSegmentKeys)
	opts.BatchBytes = cmp.Or(opts.BatchBytes, defaultBatchBytes)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	files.Logger = opts.Logger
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
	if err := s.load(ctx, files); err != nil {
		_ = s.reader.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) load(ctx context.Context, files *storage.Storage) (err error) {
	var create *manifest.Settings
	if s.opts.Create {
		create = new(manifest.Settings)
		create.Segment.Filter.Salt = cmp.Or(s.opts.Segment.Filter.Salt, manifest.RandomID())
	}
	if s.log, err = manifest.Open(ctx, files, s.opts.Logger, create); err != nil {
		return err
	}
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
func (s *Store) Stats() lookup.Stats { return s.reader.Stats() }

// Slice bit-slices the filters now. Otherwise that happens in the background,
// once enough lookups have come.
func (s *Store) Slice() { s.reader.Slice() }

// Close releases the Store's files and cache. From then on its snapshots,
// cursors and unfinished batches fail with ErrClosed. Closing twice is harmless.
func (s *Store) Close() error {
	s.log.Close()
	return s.reader.Close()
}
