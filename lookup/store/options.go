package store

import (
	"cmp"
	"log/slog"
	"math"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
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
	// Create allows opening a storage that has no store yet. Nothing is written
	// before the first commit. A storage with the segments of a store that has lost
	// its manifest is refused, with ErrDamaged.
	Create bool

	// Segment says how new segments are written. Fields left zero inherit the
	// store's settings; the others become its settings at this Store's first
	// commit. A store's salt is drawn when it is created, unless one is given
	// here, and another is refused.
	//
	// Its Filter is the block inside each segment, which lookups use only where no
	// routing filter answers. [Store.Rebuild] sizes the routing filters.
	Segment segment.Options

	// FilterCacheBytes, if set, makes lookups read the routing filters' pages as they
	// need them, and keep at most so many bytes. Otherwise Open loads them all, and a
	// miss does no I/O. The own filters of unrouted segments are always loaded.
	FilterCacheBytes int64

	// SegmentKeys is the most records that a batch puts in one segment.
	// The default is one million.
	SegmentKeys int

	// BatchBytes bounds the memory in which each batch holds records: half of
	// it fills while the other half is written as a segment. The default is
	// 128 MiB. A batch also holds half as much again of key hashes, beyond which
	// those go to a temporary file.
	BatchBytes int64

	// CacheBytes bounds the indexes and data blocks kept in memory. The default is
	// 64 MiB. A negative value keeps no data blocks.
	CacheBytes int64

	// MaxOpenFiles caps the segments that are open at once. By default all the stores
	// and readers of a process share half of its descriptor limit.
	MaxOpenFiles int

	// Concurrency caps the reads that one MultiGet has under way. The default is 32.
	Concurrency int

	// OverlapReads is how many of one key's candidate segments are read at once.
	// The default is 1, which wastes no read, or 8 on a remote Storage.
	OverlapReads int

	// DisableFilters loads no filter, and reads every segment whose key range holds
	// the key. It suits a Store that only writes, and shows what the filters save.
	DisableFilters bool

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
	case o.MaxOpenFiles < 0:
		return fault.Invalid("MaxOpenFiles is negative: %d", o.MaxOpenFiles)
	case o.Concurrency < 0:
		return fault.Invalid("Concurrency is negative: %d", o.Concurrency)
	case o.OverlapReads < 0:
		return fault.Invalid("OverlapReads is negative: %d", o.OverlapReads)
	case o.MaxStaleness < 0:
		return fault.Invalid("MaxStaleness is negative: %v", o.MaxStaleness)
	}
	return o.Segment.Validate()
}

func (o Options) withDefaults(remote bool) Options {
	o.SegmentKeys = cmp.Or(o.SegmentKeys, defaultSegmentKeys)
	o.BatchBytes = cmp.Or(o.BatchBytes, defaultBatchBytes)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if remote {
		o.OverlapReads = cmp.Or(o.OverlapReads, remoteOverlapReads)
	}
	return o
}
