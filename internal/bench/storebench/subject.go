package storebench

import (
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// subject is the store under test.
type subject struct {
	storage *rig.Frozen
	// store serves the preparations. Each run opens its own, with the caches below.
	store                        *store.Store
	cacheBytes, filterCacheBytes int64

	segments  []lookup.Segment // oldest first
	keys      uint64           // tombstones and older versions included
	sizeBytes int64

	filterBytes        int64 // of the filters that lookups use
	routingFilters     int
	unfilteredSegments int
	filterKinds        []bloomblock.Kind  // of the segments' own filters
	filterSetting      bloomblock.Options // for a new segment's own filter
}

func openSubject(ctx context.Context, storage store.Storage, opts Options) (*subject, error) {
	frozen := rig.Freeze(storage)
	opened, err := store.Open(ctx, frozen, store.Options{FilterCacheBytes: opts.FilterCacheBytes, Logger: opts.Logger})
	if err != nil {
		return nil, err
	}
	s := &subject{storage: frozen, store: opened, cacheBytes: opts.CacheBytes, filterCacheBytes: opts.FilterCacheBytes}
	if err := s.inspect(ctx); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return s, nil
}

// inspect fills in the facts about the store's segments and filters.
func (s *subject) inspect(ctx context.Context) error {
	inspection, err := s.store.Inspect(ctx, store.InspectOptions{})
	if err != nil {
		return err
	}
	s.segments = s.store.Segments()
	s.routingFilters = s.store.Stats().RoutingFilters
	s.filterBytes = int64(inspection.FilterBytes)
	s.filterSetting = inspection.Settings.Filter
	s.filterSetting.MaxBytes = 0 // it suits only a segment of the mean size

	for _, seg := range inspection.Segments {
		s.keys += seg.Summary.Keys
		s.sizeBytes += seg.Summary.SizeBytes

		hasOwnFilter := seg.Filter.Kind != 0
		if !hasOwnFilter && !seg.Routed {
			s.unfilteredSegments++
		}
		if hasOwnFilter && !slices.Contains(s.filterKinds, seg.Filter.Kind) {
			s.filterKinds = append(s.filterKinds, seg.Filter.Kind)
		}
	}
	if s.keys == 0 {
		return fault.Invalid("%s is empty, so there is nothing to measure", s.storage)
	}
	return nil
}

func (s *subject) bitsPerKey() float64 { return 8 * float64(s.filterBytes) / float64(s.keys) }

// answer looks keys up, to learn what every run must return.
func (s *subject) answer(ctx context.Context, keys [][]byte) ([]rig.Lookup, error) {
	results, err := s.store.MultiGet(ctx, keys)
	if err != nil {
		return nil, err
	}
	lookups := make([]rig.Lookup, len(results))
	for i, result := range results {
		lookups[i] = rig.NewLookup(keys[i], result.Value, result.Found)
	}
	return lookups, nil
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
