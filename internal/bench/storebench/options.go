package storebench

import (
	"log/slog"
	"math"
	"time"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/fault"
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

// Selection chooses the lookups that every run makes. Zero means the default.
type Selection struct {
	// Lookups is how many lookups each run makes, up to 10 million. By default
	// it makes 10,000, or one for each of Keys, but stops after a few seconds.
	Lookups int
	// Keys are looked up in their order, and again from the start if Lookups
	// is more. By default, present keys are drawn evenly from the store, and
	// absent ones are made to look like them.
	Keys [][]byte
	// MissRatio is the share of lookups that are for absent keys: by default
	// half, or whatever it is in Keys. If it is set, the present and the absent
	// among Keys are mixed anew, and a sort that Keys lacks is made as by default.
	MissRatio *float64
}

// Options configure a benchmark. Zero means the default.
type Options struct {
	Selection

	// Segments and SegmentKeys shape the store of [Standard]: by default 128
	// segments of 20,000 keys. [Store] refuses them.
	Segments, SegmentKeys int
	// Mixed, in place of SegmentKeys, commits each segment by itself, with 1,000
	// to 100,000 keys.
	Mixed bool

	// CacheBytes is each run's cache of indexes and blocks, by default 256 MiB.
	CacheBytes int64
	// FilterCacheBytes has routing filters read on demand, within that much
	// memory. The reads of a run then include those of filters.
	FilterCacheBytes int64
	// Cold drops the files from the operating system's page cache before each
	// run. If that cannot be confirmed, the report has a warning.
	Cold bool
	// Latency simulates slow storage, by a wait before each read of a lookup.
	Latency time.Duration

	// Filter adds a run, "filters-new", with such a filter for each segment, built
	// in memory. That reads all of the data once.
	Filter bloomblock.Options
	// Baseline adds the runs of another engine, on a copy of the data.
	Baseline rig.Baseline
	// Sweeps also measures other numbers of segments, and other kinds and sizes
	// of filter, for the charts of [Report.WriteHTML]. It takes ten seconds or more.
	Sweeps bool

	// Progress hears of each stage of the work.
	Progress rig.Progress
	// Logger takes the store's own warnings. The default is [slog.Default].
	Logger *slog.Logger
}

func (o Options) validate() error {
	counts := []struct {
		what         string
		value, limit int
	}{
		{"segments", o.Segments, maxSegments},
		{"keys per segment", o.SegmentKeys, maxSegmentKeys},
		{"lookups", o.Lookups, maxLookups},
	}
	for _, count := range counts {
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
