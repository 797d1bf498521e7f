package storebench

import (
	"context"
	"time"

	"github.com/skipstone/skipstone/internal/bench/pagecache"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
)

// Unless the user chose the number of lookups, these bound each search for keys,
// each run, and each run of one sort of key.
const (
	searchLimit = 2 * time.Second
	runLimit    = 3 * time.Second
	sortLimit   = 2 * time.Second
)

const askForAll = "Give the number of lookups (--lookups) to lift the time limit."

// timeLimit returns usual, or zero for no limit if the user chose the number of lookups.
func (b *benchmark) timeLimit(usual time.Duration) time.Duration {
	if b.opts.Lookups > 0 {
		return 0
	}
	return usual
}

func (b *benchmark) run(ctx context.Context, storage store.Storage) (_ *Report, err error) {
	b.subject, err = openSubject(ctx, storage, b.opts)
	if err != nil {
		return nil, err
	}

	sampled := b.newStoreKeys()
	var source keySource = sampled
	if b.dataset != nil {
		source = generatedKeys{records: b.dataset.Records()}
	}
	lookups, err := b.plan(ctx, source)
	if err != nil {
		return nil, err
	}
	b.describeSetup(lookups, sampled.existing)
	b.warnOfStore()

	engines, err := b.engines(ctx)
	if err != nil {
		return nil, err
	}
	for _, engine := range engines {
		run, err := b.measure(ctx, engine, lookups)
		if err != nil {
			return nil, err
		}
		b.report.Runs = append(b.report.Runs, *run)
	}
	b.warnOfResults()

	if b.opts.Sweeps {
		sampled.limit = searchLimit // the sweeps choose their own number of lookups
		if err := b.sweep(ctx, source); err != nil {
			return nil, err
		}
	}
	return b.report, nil
}

// measure times an engine. Where the lookups are mixed, it also times each sort
// alone: a mixture's percentiles and opens say little about either.
func (b *benchmark) measure(ctx context.Context, engine rig.Engine, lookups []rig.Lookup) (*Run, error) {
	run, err := b.measureStage(ctx, engine, engine.Name, lookups, b.timeLimit(runLimit))
	if err != nil {
		return nil, err
	}
	absent, present := split(lookups)
	if len(absent) == 0 || len(present) == 0 {
		return run, nil
	}

	run.Absent, err = b.measureStage(ctx, engine, engine.Name+", absent keys", absent, b.timeLimit(sortLimit))
	if err != nil {
		return nil, err
	}
	run.Present, err = b.measureStage(ctx, engine, engine.Name+", present keys", present, b.timeLimit(sortLimit))
	if err != nil {
		return nil, err
	}
	return run, nil
}

func (b *benchmark) measureStage(
	ctx context.Context, engine rig.Engine, stage string, lookups []rig.Lookup, limit time.Duration,
) (*Run, error) {
	b.opts.Progress(stage, 0, int64(len(lookups)))
	conditions := b.conditions(limit)
	conditions.Progress = func(done, total int64) { b.opts.Progress(stage, done, total) }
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

// describeSetup records what is about to be measured. existing counts the keys that
// were made to be absent, and were not.
func (b *benchmark) describeSetup(lookups []rig.Lookup, existing int) {
	s := b.subject
	absent, _ := split(lookups)
	b.report.setup = setup{
		Segments:         len(s.segments),
		Keys:             s.keys,
		SizeBytes:        s.sizeBytes,
		FilterKinds:      s.filterKinds,
		RoutingFilters:   s.routingFilters,
		FilterBytes:      s.filterBytes,
		BitsPerKey:       s.bitsPerKey(),
		Lookups:          len(lookups),
		AbsentLookups:    len(absent),
		AbsentKeysFound:  existing,
		CacheBytes:       s.cacheBytes,
		Cold:             b.opts.Cold,
		SimulatedLatency: b.opts.Latency,
		givenKeys:        len(b.opts.Keys) > 0,
		mixed:            b.opts.Mixed,
	}
	if s.routingFilters > 0 {
		b.report.setup.FilterCacheBytes = s.filterCacheBytes
	}
	if b.dataset == nil {
		b.report.setup.Store = s.storage.String()
	}
	if existing > 0 {
		b.report.notef("%s of the keys generated as absent turned out to exist. They are left out.", render.Comma(existing))
	}
}

// warnOfStore says what in the store's state will bend the figures.
func (b *benchmark) warnOfStore() {
	s := b.subject
	if s.filterCacheBytes > 0 && s.routingFilters == 0 {
		b.report.warnf("the filter cache has no effect: the store has no routing filters yet; 'skipstone upgrade' builds them")
	}
	if s.unfilteredSegments > 0 {
		b.report.warnf("%s of %s segments have no usable filter; 'skipstone verify' says why",
			render.Comma(s.unfilteredSegments), render.Comma(len(s.segments)))
	}

	dir := s.storage.Dir()
	if dir == "" || b.opts.Cold {
		return
	}
	resident, total, err := pagecache.Resident(dir)
	if err == nil && resident < total*9/10 {
		b.report.warnf("only %d%% of the store is in the page cache, including what filters-on will read, "+
			"which flatters it; --cold is fair to both", 100*resident/total)
	}
}

// warnOfResults says what a reader must know in order to trust the runs.
func (b *benchmark) warnOfResults() {
	on := b.report.Runs[0]
	if on.filters.Skips+on.filters.Positives == 0 {
		cause := "every key lies outside every segment's key range"
		if on.filters.Searched > 0 {
			cause = "the segments that the keys reach have none"
		}
		b.report.warnf("no filter was probed, so these figures say nothing about filters: %s", cause)
	}

	step := rig.ClockStep()
	if step > time.Microsecond/2 && step > on.P50/10 {
		b.report.notef("This machine's clock moves in steps of %v, which makes the percentiles coarse.", step)
	}
}
