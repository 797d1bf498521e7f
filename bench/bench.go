// Package bench measures what filters save: it runs the same lookups with
// filters on and off, and on another engine if asked, and reports their
// latency, reads, bytes and opens side by side. It is the library behind
// "skipstone bench".
//
// [Standard] measures a generated store, and [Store] one that exists. Either
// way every run starts from a newly opened store, with its filters loaded and
// an empty cache, and makes its lookups from one goroutine. Every
// answer is checked, and a wrong one is an error of the class store.ErrDamaged.
package bench

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

const (
	defaultSegments  = 128
	defaultLookups   = 10_000
	defaultMissRatio = 0.5

	maxSegments    = 1_000_000
	maxSegmentKeys = 10_000_000 // a batch sorts a segment in memory
	maxLookups     = 10_000_000 // their keys are held in memory
	maxLatency     = time.Minute
)

// Options configure a benchmark. Zero means the default.
type Options struct {
	_ [0]func()

	// Segments and SegmentKeys shape the store of [Standard]: by default 128
	// segments of 20,000 keys. [Store] refuses them.
	Segments, SegmentKeys int
	// Mixed, in place of SegmentKeys, commits each segment by itself, with 1,000
	// to 100,000 keys.
	Mixed bool
	// Filter adds a run, "filters-new", with such a filter for each segment, built
	// in memory. That reads all of the data once.
	Filter bloomblock.Options

	// CacheBytes is the cache of each run, by default 256 MiB.
	CacheBytes int64
	// FilterCacheBytes is as in [store.Options]. The reads of a run then include
	// those of filters.
	FilterCacheBytes int64

	// Lookups is how many lookups each run makes, up to 10 million. By default
	// it makes 10,000, or one for each of Keys, but stops after a few seconds.
	Lookups int
	// Keys are looked up in their order, and again from the start if Lookups
	// is more. By default, present keys are drawn evenly from the store, and
	// absent ones are made to look like them.
	Keys [][]byte
	// MissRatio is the share of lookups that are for absent keys: by default
	// half, or whatever it is in Keys. If it is set, the present and the absent
	// among Keys are mixed anew, and a sort that Keys lacks is made as above.
	MissRatio *float64

	// Cold drops the files from the operating system's page cache before each
	// run. If that cannot be confirmed, the report has a warning.
	Cold bool
	// Latency simulates slow storage, by a wait before each read of a lookup.
	Latency time.Duration

	// Baseline is another engine, to be measured on a copy of the data.
	Baseline Baseline
	// Sweeps also measures other numbers of segments, and other kinds and sizes
	// of filter, for the charts of [Report.WriteHTML]. It takes ten seconds or more.
	Sweeps bool

	// Progress hears of each stage of the work, from one goroutine at a time.
	Progress func(stage string, done, total int64)
	// Logger takes the store's own warnings. The default is [slog.Default].
	Logger *slog.Logger
}

// Baseline is another engine. Package cmd/skipstone/internal/pebblebench provides one.
type Baseline rig.Baseline

func (o Options) validate() error {
	for _, count := range []struct {
		what         string
		value, limit int
	}{{"segments", o.Segments, maxSegments}, {"keys per segment", o.SegmentKeys, maxSegmentKeys}, {"lookups", o.Lookups, maxLookups}} {
		if count.value < 0 || count.value > count.limit {
			return fault.Invalid("the number of %s is %d, and must be from 1 to %d", count.what, count.value, count.limit)
		}
	}
	if r := o.MissRatio; r != nil && (math.IsNaN(*r) || *r < 0 || *r > 1) {
		return fault.Invalid("the miss ratio is %v, and must be from 0 to 1", *r)
	}
	if o.Latency < 0 || o.Latency > maxLatency {
		return fault.Invalid("the latency is %v, and must be from 0 to %v", o.Latency, maxLatency)
	}
	if o.CacheBytes < 0 || o.FilterCacheBytes < 0 {
		return fault.Invalid("the caches are of %d and %d bytes, and neither may be negative", o.CacheBytes, o.FilterCacheBytes)
	}
	if o.Mixed && o.SegmentKeys != 0 {
		return fault.Invalid("mixed segments have sizes of their own, so they take no number of keys")
	}
	return o.Filter.Validate()
}

// Standard measures the standard workload: random 16-byte keys, so that every
// segment spans the whole key range, with JSON values of about 100 bytes. It
// writes the store to a temporary folder, which it removes however it ends.
func Standard(ctx context.Context, opts Options) (_ *Report, err error) {
	b, err := newBenchmark(opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	dataset := rig.Dataset{Segments: cmp.Or(opts.Segments, defaultSegments), SegmentKeys: cmp.Or(opts.SegmentKeys, workload.SegmentKeys)}
	if opts.Mixed {
		dataset = rig.Mixed(dataset.Segments)
	}
	b.dataset = &dataset
	dir, err := b.scratch("store")
	if err != nil {
		return nil, err
	}
	if err := b.dataset.Write(ctx, store.Dir(dir), b.progress); err != nil {
		return nil, err
	}
	return b.run(ctx, store.Dir(dir))
}

// Store measures an existing store, which it never changes. Commits that others
// make meanwhile are not seen.
func Store(ctx context.Context, storage store.Storage, opts Options) (_ *Report, err error) {
	if storage == nil {
		return nil, fault.Invalid("the storage is nil")
	}
	if opts.Segments != 0 || opts.SegmentKeys != 0 || opts.Mixed {
		return nil, fault.Invalid("the number and size of segments are for a generated store, not for one that exists")
	}
	b, err := newBenchmark(opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	return b.run(ctx, storage)
}

// benchmark is one call of Standard or Store.
type benchmark struct {
	opts     Options
	progress rig.Progress
	dataset  *rig.Dataset // nil for a store of the user's
	tempDir  string       // made when first needed
	subject  *subject
	report   Report
}

func newBenchmark(opts Options) (*benchmark, error) {
	opts.CacheBytes = cmp.Or(opts.CacheBytes, workload.CacheBytes)
	b := &benchmark{opts: opts, progress: opts.Progress}
	if b.progress == nil {
		b.progress = func(string, int64, int64) {}
	}
	return b, opts.validate()
}

// scratch makes a folder that close removes.
func (b *benchmark) scratch(name string) (dir string, err error) {
	if b.tempDir == "" {
		if b.tempDir, err = os.MkdirTemp("", "skipstone-bench-"); err != nil {
			return "", fault.IO("", fault.NoOffset, err)
		}
	}
	dir = filepath.Join(b.tempDir, name)
	return dir, fault.IO("", fault.NoOffset, os.Mkdir(dir, 0o777))
}

func (b *benchmark) close() error {
	var err error
	if b.subject != nil {
		err = b.subject.store.Close()
	}
	return errors.Join(err, fault.IO("", fault.NoOffset, os.RemoveAll(b.tempDir)))
}
