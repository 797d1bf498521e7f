package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/pagecache"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

const (
	filtersOn  = "filters-on"
	filtersOff = "filters-off"
	filtersNew = "filters-new"

	// runLimit bounds each run, unless the number of lookups was chosen.
	runLimit  = 3 * time.Second
	askForAll = "Give the number of lookups (--lookups) to lift the time limit."
)

func (b *benchmark) run(ctx context.Context, storage store.Storage) (_ *Report, err error) {
	if b.subject, err = openSubject(ctx, storage, b.opts); err != nil {
		return nil, err
	}
	sampled := newStoreKeys(b.subject, b.progress, b.preparationDeadline)
	var source keySource = sampled
	if b.dataset != nil {
		source = generatedKeys{b.dataset.Records()}
	}
	lookups, err := b.plan(ctx, source)
	if err != nil {
		return nil, err
	}
	b.describe(lookups, sampled.existing)
	engines, err := b.engines(ctx)
	if err != nil {
		return nil, err
	}
	for _, engine := range engines {
		if err := b.measure(ctx, engine, lookups); err != nil {
			return nil, err
		}
	}
	b.conclude()
	if b.opts.Sweeps {
		sampled.deadline = func() deadline { return deadline(time.Now().Add(preparationLimit)) }
		if b.report.sweeps, err = b.sweep(ctx, source); err != nil {
			return nil, err
		}
	}
	report := b.report // not a pointer into b, which holds much more
	return &report, nil
}

func (b *benchmark) engines(ctx context.Context) ([]rig.Engine, error) {
	s := b.subject
	about := "Skipstone"
	if s.routingFilters > 0 {
		about += ", with routing filters"
	}
	engines := []rig.Engine{
		s.storeEngine(filtersOn, about, false),
		s.storeEngine(filtersOff, "the same store, pruned by key ranges alone", true),
	}
	if f := b.opts.Filter; f.Kind != 0 || isSized(f) {
		engine, err := b.trialEngine(ctx)
		if err != nil {
			return nil, err
		}
		engines = append(engines, engine)
	}
	baseline := rig.Baseline(b.opts.Baseline)
	if baseline.IsZero() {
		return engines, nil
	}
	dir, err := b.scratch("baseline")
	if err != nil {
		return nil, err
	}
	more, err := baseline.Build(ctx, dir, rig.Data{
		Segments:   len(s.segments),
		Records:    func(ctx context.Context, i int, visit rig.Visit) error { return s.records(ctx, s.segments[i], visit) },
		BitsPerKey: min(cmp.Or(int(math.Round(s.bitsPerKey())), workload.BitsPerKey), 64),
		CacheBytes: s.cacheBytes,
	}, b.progress)
	if s.storage.Dir() == "" {
		b.report.warnf("the baseline reads a local copy and the store does not, so compare their reads rather than their times")
	}
	for _, engine := range more {
		if engine.Caveat != "" {
			b.report.warnf("%s: %s", engine.Name, engine.Caveat)
		}
	}
	return append(engines, more...), err
}

// trialEngine is the store as it would be after a rebuild with Options.Filter.
func (b *benchmark) trialEngine(ctx context.Context) (rig.Engine, error) {
	s := b.subject
	opts := s.inherit(b.opts.Filter)
	if err := opts.Validate(); err != nil {
		return rig.Engine{}, err
	}
	segments := make([]lookup.Segment, len(s.segments))
	step := b.progress.Steps("building filters in memory", len(segments))
	err := parallel.OnCores(ctx, len(segments), func(i int) error {
		defer step()
		hashes, err := s.keyHashes(ctx, s.segments[i])
		if err == nil {
			segments[i], _, err = refilter(s.segments[i], hashes, opts)
		}
		return err
	})
	return s.segmentsEngine(filtersNew, describeFilter(opts)+", built in memory only", segments, false), err
}

func describeFilter(opts bloomblock.Options) string {
	kind := cmp.Or(opts.Kind, bloomblock.Bloom)
	if opts.BitsPerKey > 0 {
		return fmt.Sprintf("%v filters at %s bits per key", kind, render.Number(opts.BitsPerKey))
	}
	return fmt.Sprintf("%v filters at a rate of %s", kind, render.Percent(cmp.Or(opts.FalsePositiveRate, filter.DefaultRate)))
}

// measure adds an engine's run to the report. Where the lookups are mixed, it
// also runs each sort alone: a mixture's percentiles and opens say little about
// either.
func (b *benchmark) measure(ctx context.Context, engine rig.Engine, lookups []rig.Lookup) error {
	limit := runLimit
	if b.opts.Lookups > 0 {
		limit = 0
	}
	run, err := b.measurePart(ctx, engine, engine.Name, lookups, limit)
	if err != nil {
		return err
	}
	if absent, present := split(lookups); len(absent) > 0 && len(present) > 0 {
		if run.Absent, err = b.measurePart(ctx, engine, engine.Name+", absent keys", absent, limit*2/3); err != nil {
			return err
		}
		if run.Present, err = b.measurePart(ctx, engine, engine.Name+", present keys", present, limit*2/3); err != nil {
			return err
		}
	}
	b.report.Runs = append(b.report.Runs, *run)
	return nil
}

func (b *benchmark) measurePart(ctx context.Context, engine rig.Engine, stage string, lookups []rig.Lookup, limit time.Duration) (*Run, error) {
	b.progress(stage, 0, int64(len(lookups)))
	conditions := b.conditions(limit)
	conditions.Progress = func(done, total int64) { b.progress(stage, done, total) }
	result, err := rig.Measure(ctx, engine, lookups, conditions)
	if err != nil {
		return nil, err
	}
	if result.NotCold != nil && b.report.setup.Cold {
		b.report.setup.Cold = false
		b.report.warnf("the runs are not cold: could not drop the files from the page cache: %v", result.NotCold)
	}
	return newRun(engine, result, len(lookups)), nil
}

func (b *benchmark) conditions(limit time.Duration) rig.Conditions {
	return rig.Conditions{Limit: limit, Latency: b.opts.Latency, Cold: b.opts.Cold}
}

// describe records what is about to be measured.
func (b *benchmark) describe(lookups []rig.Lookup, existing int) {
	s := b.subject
	absent, _ := split(lookups)
	b.report.setup = setup{
		Segments: len(s.segments), Keys: s.keys, SizeBytes: s.sizeBytes,
		FilterKinds: s.kinds, FilterBytes: s.filterBytes, BitsPerKey: s.bitsPerKey(),
		Lookups: len(lookups), AbsentLookups: len(absent), AbsentKeysFound: existing,
		CacheBytes: s.cacheBytes, Cold: b.opts.Cold, SimulatedLatency: b.opts.Latency,
		givenKeys: len(b.opts.Keys) > 0, mixed: b.opts.Mixed,
	}
	b.report.setup.RoutingFilters, b.report.setup.FilterCacheBytes = s.routingFilters, s.filterCacheBytes
	if b.dataset == nil {
		b.report.setup.Store = s.storage.String()
	}
	if existing > 0 {
		b.report.notef("%s of the keys generated as absent turned out to exist. They are left out.", render.Comma(existing))
	}
	if s.unfiltered > 0 {
		b.report.warnf("%s of %s segments have no usable filter; 'skipstone verify' says why", render.Comma(s.unfiltered), render.Comma(len(s.segments)))
	}
	if dir := s.storage.Dir(); dir != "" && !b.opts.Cold {
		if resident, total, err := pagecache.Resident(dir); err == nil && resident < total*9/10 {
			b.report.warnf("only %d%% of the store is in the page cache, including what filters-on will read, which flatters it; --cold is fair to both", 100*resident/total)
		}
	}
}

// conclude adds what a reader must know in order to trust the figures.
func (b *benchmark) conclude() {
	on := b.report.Runs[0]
	if on.filters.Skips+on.filters.Positives == 0 {
		cause := "every key lies outside every segment's key range"
		if on.filters.Searched > 0 {
			cause = "the segments that the keys reach have none"
		}
		b.report.warnf("no filter was probed, so these figures say nothing about filters: %s", cause)
	}
	if step := rig.ClockStep(); step > time.Microsecond/2 && step > on.P50/10 {
		b.report.notef("This machine's clock moves in steps of %v, which makes the percentiles coarse.", step)
	}
}
