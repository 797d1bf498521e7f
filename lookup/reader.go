package lookup

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/live"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
	"github.com/skipstone/skipstone/segment"
)

// OpenFunc opens the segment that [Segment.Name] names. It may be called
// concurrently, and again for a segment that was closed to make room. The file
// must outlive ctx, which belongs to the lookup that first needed it.
type OpenFunc func(ctx context.Context, name string) (segment.File, error)

// Reader answers lookups over a set of segments that may change under them.
// It is safe for concurrent use.
type Reader live.Reader

func (r *Reader) live() *live.Reader { return (*live.Reader)(r) }

// New returns a Reader with no segments.
func New(open OpenFunc, opts Options) (*Reader, error) {
	if open == nil {
		return nil, fault.Invalid("the function that opens segments is nil")
	}
	if err := opts.validate(); err != nil {
		return nil, err
	}
	logger := cmp.Or(opts.Logger, slog.Default())
	return (*Reader)(live.New(&live.Shared{
		Concurrency: cmp.Or(opts.Concurrency, defaultConcurrency), OverlapReads: cmp.Or(opts.OverlapReads, 1),
		DisableFilters: opts.DisableFilters, DisableSlicing: opts.DisableSlicing, Logger: logger,
		Tables: tablecache.New(open, opts.CacheBytes, opts.MaxOpenFiles, logger),
	})), nil
}

// Snapshot returns the current set of segments. It costs nothing.
func (r *Reader) Snapshot() *Snapshot { return (*Snapshot)(r.live().Snapshot()) }

// Slice bit-slices the current filters now, and returns when that is done.
// Otherwise it happens in the background once enough lookups have come.
func (r *Reader) Slice() { r.live().Slice() }

// Get is [Snapshot.Get] on the current set. It does not fail for a file that
// the host deleted after an Update had removed it.
func (r *Reader) Get(ctx context.Context, key []byte) (value []byte, found bool, err error) {
	return r.AppendGet(ctx, nil, key)
}

// AppendGet is [Snapshot.AppendGet] on the current set, in the manner of Get.
func (r *Reader) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	for {
		s := r.Snapshot()
		if value, found, err = s.AppendGet(ctx, dst, key); !s.canRetry(err) {
			return value, found, err
		}
	}
}

// MultiGet is [Snapshot.MultiGet] on the current set, in the manner of Get.
func (r *Reader) MultiGet(ctx context.Context, keys [][]byte) ([]Result, error) {
	for {
		s := r.Snapshot()
		if results, err := s.MultiGet(ctx, keys); !s.canRetry(err) {
			return results, err
		}
	}
}

// Explain is [Snapshot.Explain] on the current set, in the manner of Get.
func (r *Reader) Explain(ctx context.Context, key []byte) (Explanation, error) {
	for {
		s := r.Snapshot()
		if explanation, err := s.Explain(ctx, key); !s.canRetry(err) {
			return explanation, err
		}
	}
}

// Close closes the open segments, each once the reads under way in it have
// ended. Later calls on the Reader and its snapshots fail with [ErrClosed],
// but for Stats and Close.
func (r *Reader) Close() error { return r.live().Close() }

// canRetry reports whether a failure may be due to a segment that has since
// left the set, so that a newer snapshot is worth a try.
func (s *Snapshot) canRetry(err error) bool {
	if err != nil && (errors.Is(err, ErrIO) || errors.Is(err, ErrDamaged)) {
		for _, segment := range s.live().Segments().All() {
			if segment.Retired() {
				return true
			}
		}
	}
	return false
}
