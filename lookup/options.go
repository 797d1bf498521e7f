package lookup

import (
	"cmp"
	"log/slog"

	"github.com/skipstone/skipstone/internal/fault"
)

// Options configure a [Reader]. Zero means the default.
type Options struct {
	// CacheBytes bounds the indexes and data blocks kept in memory; indexes
	// come first. The default is 64 MiB. A negative value keeps no data blocks,
	// and indexes up to the default. Filters are not part of the cache.
	CacheBytes int64
	// MaxOpenFiles caps the segments that are open at once. The default is
	// 16,384. Either way it is held to half of the process's descriptor limit,
	// and all the readers that leave it zero share that half.
	MaxOpenFiles int
	// Concurrency caps the reads that one MultiGet has under way. The default is 32.
	Concurrency int
	// OverlapReads is how many of one key's candidate segments are read at
	// once. The default of 1 wastes no read; more hides the latency of false
	// positives on remote storage.
	OverlapReads int
	// DisableFilters reads every segment whose key range holds the key, to
	// show what the filters save.
	DisableFilters bool
	// Logger is warned of each filter that is bypassed, and of a cache that is
	// far too small. The default is [slog.Default].
	Logger *slog.Logger
}

func (o Options) validate() error {
	return cmp.Or(
		checkNotNegative("MaxOpenFiles", o.MaxOpenFiles),
		checkNotNegative("Concurrency", o.Concurrency),
		checkNotNegative("OverlapReads", o.OverlapReads),
	)
}

func checkNotNegative(option string, value int) error {
	if value < 0 {
		return fault.Invalid("%s is %d, and must not be negative", option, value)
	}
	return nil
}
