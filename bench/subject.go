package bench

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// subject is the store under test.
type subject struct {
	storage *rig.Frozen
	// store serves the preparations. Each run opens its own.
	store    *store.Store
	segments []lookup.Segment // oldest first

	cacheBytes, filterCacheBytes int64 // of each run

	keys                   uint64 // tombstones and older versions included
	sizeBytes, filterBytes int64
	unfiltered             int
	routingFilters         int
	kinds                  []bloomblock.Kind
	filter                 bloomblock.Options // the store's setting
}

var discard = slog.New(slog.DiscardHandler)

func openSubject(ctx context.Context, storage store.Storage, opts Options) (*subject, error) {
	s := &subject{storage: rig.Freeze(storage), cacheBytes: opts.CacheBytes, filterCacheBytes: opts.FilterCacheBytes}
	var err error
	if s.store, err = store.Open(ctx, s.storage, store.Options{FilterCacheBytes: opts.FilterCacheBytes, Logger: opts.Logger}); err != nil {
		return nil, err
	}
	if err := s.survey(ctx); err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	return s, nil
}

func (s *subject) survey(ctx context.Context) error {
	inspection, err := s.store.Inspect(ctx, store.InspectOptions{})
	if err != nil {
		return err
	}
	s.segments, s.filter, s.filterBytes = s.store.Segments(), inspection.Settings.Filter, int64(inspection.FilterBytes)
	s.routingFilters = s.store.Stats().RoutingFilters
	s.filter.MaxBytes = 0 // it suits only a segment of the mean size
	for _, seg := range inspection.Segments {
		s.keys += seg.Summary.Keys
		s.sizeBytes += seg.Summary.SizeBytes
		if kind := seg.Filter.Kind; kind == 0 && !seg.Routed {
			s.unfiltered++
		} else if kind != 0 && !slices.Contains(s.kinds, kind) {
			s.kinds = append(s.kinds, kind)
		}
	}
	if s.keys == 0 {
		return fault.Invalid("%s is empty, so there is nothing to measure", s.storage)
	}
	return nil
}

func (s *subject) bitsPerKey() float64 { return 8 * float64(s.filterBytes) / float64(s.keys) }

// inherit fills what filter leaves unset from the store's settings, as a
// rebuild would.
func (s *subject) inherit(filter bloomblock.Options) bloomblock.Options {
	filter.Kind, filter.Salt = cmp.Or(filter.Kind, s.filter.Kind), cmp.Or(filter.Salt, s.filter.Salt)
	if !isSized(filter) {
		filter.FalsePositiveRate, filter.BitsPerKey = s.filter.FalsePositiveRate, s.filter.BitsPerKey
	}
	return filter
}

func isSized(filter bloomblock.Options) bool {
	return filter.FalsePositiveRate != 0 || filter.BitsPerKey != 0
}

// reader is what a store and a lookup.Reader have in common.
type reader interface {
	AppendGet(ctx context.Context, dst, key []byte) ([]byte, bool, error)
	Stats() lookup.Stats
	Close() error
}

type session struct{ reader }

func (s session) Filters() rig.Filters {
	stats := s.Stats()
	return rig.Filters{
		SizeBytes: stats.FilterBytes, Counted: true, Searched: stats.FilterPositives + stats.FiltersBypassed,
		Skips: stats.FilterSkips, Positives: stats.FilterPositives, FalsePositives: stats.FalsePositives,
	}
}

func (s *subject) engine(name, about string, open func(context.Context, *rig.Frozen) (reader, error)) rig.Engine {
	return rig.Engine{
		Name: name, About: about, Dir: s.storage.Dir(), Requests: s.storage.Requests(),
		Open: func(ctx context.Context, meter *rig.Meter) (rig.Session, error) {
			r, err := open(ctx, s.storage.Metered(meter))
			if err != nil {
				return nil, err
			}
			return session{r}, nil
		},
	}
}

// storeEngine is the store as a user opens it.
func (s *subject) storeEngine(name, about string, disableFilters bool) rig.Engine {
	return s.engine(name, about, func(ctx context.Context, storage *rig.Frozen) (reader, error) {
		return store.Open(ctx, storage, store.Options{CacheBytes: s.cacheBytes, FilterCacheBytes: s.filterCacheBytes, DisableFilters: disableFilters, Logger: discard})
	})
}

// segmentsEngine reads some of the store's segments, with the filters that
// their summaries carry.
func (s *subject) segmentsEngine(name, about string, segments []lookup.Segment, disableFilters bool) rig.Engine {
	return s.engine(name, about, func(_ context.Context, storage *rig.Frozen) (reader, error) {
		opts := lookup.Options{CacheBytes: s.cacheBytes, DisableFilters: disableFilters, Logger: discard}
		if storage.Remote() {
			opts.OverlapReads = parallel.Requests // as a store's default is
		}
		r, err := lookup.New(storage.Open, opts)
		if err != nil {
			return nil, err
		}
		if err := r.Update(segments); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		r.Slice() // now, or it would compete with the lookups
		return r, nil
	})
}

// withFile opens a segment for the length of a call.
func (s *subject) withFile(ctx context.Context, seg lookup.Segment, use func(segment.File) error) error {
	f, err := s.storage.Open(ctx, seg.Name)
	if err != nil {
		return fault.IO(seg.Name, fault.NoOffset, err)
	}
	defer func() { _ = f.Close() }()
	return use(f)
}

func refOf(seg lookup.Segment) table.Ref {
	return table.Ref{Name: seg.Name, ID: seg.Summary.ID, DataBytes: seg.Summary.DataBytes, IndexBytes: seg.Summary.IndexBytes}
}

// records visits all of a segment's records.
func (s *subject) records(ctx context.Context, seg lookup.Segment, visit rig.Visit) error {
	return s.withFile(ctx, seg, func(f segment.File) error {
		cursor, err := table.OpenCursor(ctx, f, refOf(seg))
		if err != nil {
			return err
		}
		cursor.SetReadAhead(1 << 20)
		for cursor.Next() {
			if err := visit(cursor.Key(), cursor.Value(), cursor.Deleted()); err != nil {
				return err
			}
		}
		return cursor.Err()
	})
}

// keyHashes returns what a segment's filter is built from, prefixes apart.
func (s *subject) keyHashes(ctx context.Context, seg lookup.Segment) (hashes []uint64, err error) {
	err = s.records(ctx, seg, func(key, _ []byte, _ bool) error {
		hashes = append(hashes, bloomblock.Hash(key))
		return nil
	})
	return hashes, err
}

// refilter returns seg with a new filter, and that filter's predicted rate.
func refilter(seg lookup.Segment, hashes []uint64, opts bloomblock.Options) (_ lookup.Segment, rate float64, _ error) {
	builder, err := bloomblock.NewBuilder(opts)
	if err != nil {
		return seg, 0, err
	}
	for _, hash := range hashes {
		builder.AddHash(hash)
	}
	block, err := builder.Finish(nil)
	if err != nil {
		return seg, 0, err
	}
	seg.Summary.Filter = table.SealFilter(nil, seg.Summary.ID, filter.PrefixRule{}, block)
	built, err := table.OpenFilter(seg.Summary.Filter, seg.Summary.ID)
	return seg, built.Info().Rate, err
}
