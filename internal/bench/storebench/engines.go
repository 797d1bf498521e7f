package storebench

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

// The names of Skipstone's runs.
const (
	filtersOn  = "filters-on"
	filtersOff = "filters-off"
	filtersNew = "filters-new"
)

// discard is the runs' logger. The subject has already logged the store's warnings.
var discard = slog.New(slog.DiscardHandler)

// engines returns filters-on, filters-off, and whatever else the options ask for.
func (b *benchmark) engines(ctx context.Context) ([]rig.Engine, error) {
	about := "Skipstone"
	if b.subject.routingFilters > 0 {
		about += ", with routing filters"
	}
	engines := []rig.Engine{
		b.subject.storeEngine(filtersOn, about),
		b.subject.storeEngine(filtersOff, "the same store, pruned by key ranges alone"),
	}

	if b.opts.Filter.Kind != 0 || isSized(b.opts.Filter) {
		engine, err := b.newFiltersEngine(ctx)
		if err != nil {
			return nil, err
		}
		engines = append(engines, engine)
	}

	if b.opts.Baseline != nil {
		baselines, err := b.baselineEngines(ctx)
		if err != nil {
			return nil, err
		}
		engines = append(engines, baselines...)
	}
	return engines, nil
}

// newFiltersEngine reads the store's segments behind the filters of Options.Filter.
func (b *benchmark) newFiltersEngine(ctx context.Context) (rig.Engine, error) {
	s := b.subject
	opts := withDefaults(b.opts.Filter, s.filterSetting)
	if err := opts.Validate(); err != nil {
		return rig.Engine{}, err
	}

	segments := make([]lookup.Segment, len(s.segments))
	step := b.opts.Progress.Steps("building filters in memory", len(segments))
	err := parallel.OnCores(ctx, len(segments), func(i int) error {
		defer step()
		hashes, err := s.keyHashes(ctx, s.segments[i])
		if err != nil {
			return err
		}
		segments[i], _, err = refilter(s.segments[i], hashes, opts)
		return err
	})
	if err != nil {
		return rig.Engine{}, err
	}
	return s.readerEngine(filtersNew, describeFilter(opts)+", built in memory only", segments), nil
}

// baselineEngines copies the store's records into Options.Baseline.
func (b *benchmark) baselineEngines(ctx context.Context) ([]rig.Engine, error) {
	const maxBitsPerKey = 64 // in a tiny store, the filters' headers would make it far more
	s := b.subject
	bitsPerKey := cmp.Or(int(math.Round(s.bitsPerKey())), workload.BitsPerKey)
	data := rig.Data{
		Segments:   len(s.segments),
		Records:    func(ctx context.Context, i int, visit rig.Visit) error { return s.records(ctx, s.segments[i], visit) },
		BitsPerKey: min(bitsPerKey, maxBitsPerKey),
		CacheBytes: s.cacheBytes,
	}
	dir, err := b.scratch("baseline")
	if err != nil {
		return nil, err
	}
	engines, err := b.opts.Baseline(ctx, dir, data, b.opts.Progress)
	if err != nil {
		return nil, err
	}

	if s.storage.Dir() == "" {
		b.report.warnf("the baseline reads a local copy and the store does not, so compare their reads rather than their times")
	}
	for _, engine := range engines {
		if engine.Caveat != "" {
			b.report.warnf("%s: %s", engine.Name, engine.Caveat)
		}
	}
	return engines, nil
}

// storeEngine opens the store as a user does. The run named filters-off uses no filters.
func (s *subject) storeEngine(name, about string) rig.Engine {
	opts := store.Options{
		CacheBytes:       s.cacheBytes,
		FilterCacheBytes: s.filterCacheBytes,
		DisableFilters:   name == filtersOff,
		Logger:           discard,
	}
	return s.engine(name, about, func(ctx context.Context, storage *rig.Frozen) (reader, error) {
		return store.Open(ctx, storage, opts)
	})
}

// readerEngine reads some of the store's segments through a lookup.Reader, behind the
// filters that their summaries carry. The run named filters-off uses no filters.
func (s *subject) readerEngine(name, about string, segments []lookup.Segment) rig.Engine {
	opts := lookup.Options{CacheBytes: s.cacheBytes, DisableFilters: name == filtersOff, Logger: discard}
	if s.storage.Remote() {
		opts.OverlapReads = parallel.Requests // as a store does by default
	}
	return s.engine(name, about, func(_ context.Context, storage *rig.Frozen) (reader, error) {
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

// engine opens a reader for each session, on storage that reports to the session's meter.
func (s *subject) engine(name, about string, open func(context.Context, *rig.Frozen) (reader, error)) rig.Engine {
	return rig.Engine{
		Name:     name,
		About:    about,
		Dir:      s.storage.Dir(),
		Requests: s.storage.Requests(),
		Open: func(ctx context.Context, meter *rig.Meter) (rig.Session, error) {
			r, err := open(ctx, s.storage.Metered(meter))
			if err != nil {
				return nil, err
			}
			return session{r}, nil
		},
	}
}

// reader is what a store and a lookup.Reader have in common.
type reader interface {
	AppendGet(ctx context.Context, dst, key []byte) ([]byte, bool, error)
	Stats() lookup.Stats
	Close() error
}

// session makes a reader a rig.Session.
type session struct{ reader }

func (s session) Filters() rig.Filters {
	stats := s.Stats()
	return rig.Filters{
		SizeBytes:      stats.FilterBytes,
		Counted:        true,
		Searched:       stats.FilterPositives + stats.FiltersBypassed,
		Skips:          stats.FilterSkips,
		Positives:      stats.FilterPositives,
		FalsePositives: stats.FalsePositives,
	}
}
