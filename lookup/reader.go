package lookup

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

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
type Reader struct {
	opts    Options
	engine  *live.Engine
	slicer  *slicer
	current atomic.Pointer[Snapshot]

	updating sync.Mutex // orders calls of Update; no lookup takes it
	held     map[segment.ID]heldFilter
}

// New returns a Reader with no segments.
func New(open OpenFunc, opts Options) (*Reader, error) {
	if open == nil {
		return nil, fault.Invalid("the function that opens segments is nil")
	}
	if err := opts.validate(); err != nil {
		return nil, err
	}
	opts.Logger = cmp.Or(opts.Logger, slog.Default())

	tables := tablecache.New(open, opts.CacheBytes, opts.MaxOpenFiles, opts.Logger)
	engine := live.New(tables, live.Config{Concurrency: opts.Concurrency, OverlapReads: opts.OverlapReads})
	r := &Reader{opts: opts, engine: engine, slicer: newSlicer(engine)}
	r.current.Store(&Snapshot{segments: engine.Snapshot(), slicer: r.slicer})
	return r, nil
}

// Snapshot returns the current set of segments. It costs nothing.
func (r *Reader) Snapshot() *Snapshot { return r.current.Load() }

// Slice bit-slices the current filters now, and returns when that is done.
// Otherwise it happens in the background once enough lookups have come.
func (r *Reader) Slice() { r.slicer.run() }

// Get is [Snapshot.Get] on the current set. It does not fail for a file that
// the host deleted after an Update had removed it.
func (r *Reader) Get(ctx context.Context, key []byte) (value []byte, found bool, err error) {
	return r.AppendGet(ctx, nil, key)
}

// AppendGet is [Snapshot.AppendGet] on the current set. It does not fail for a file
// that the host deleted after an Update had removed it.
func (r *Reader) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	for {
		s := r.Snapshot()
		value, found, err = s.AppendGet(ctx, dst, key)
		if !s.shouldRetry(err) {
			return value, found, err
		}
	}
}

// MultiGet is [Snapshot.MultiGet] on the current set. It does not fail for a file
// that the host deleted after an Update had removed it.
func (r *Reader) MultiGet(ctx context.Context, keys [][]byte) ([]Result, error) {
	for {
		s := r.Snapshot()
		results, err := s.MultiGet(ctx, keys)
		if !s.shouldRetry(err) {
			return results, err
		}
	}
}

// Explain is [Snapshot.Explain] on the current set. It does not fail for a file
// that the host deleted after an Update had removed it.
func (r *Reader) Explain(ctx context.Context, key []byte) (Explanation, error) {
	for {
		s := r.Snapshot()
		explanation, err := s.Explain(ctx, key)
		if !s.shouldRetry(err) {
			return explanation, err
		}
	}
}

// Stats returns the Reader's counts and its present state. It may be called at any
// time, and lookups under way may be partly counted.
func (r *Reader) Stats() Stats { return r.engine.Stats() }

// Close closes the open segments, each once the reads under way in it have
// ended. Later calls on the Reader and its snapshots fail with [ErrClosed],
// but for Stats and Close.
func (r *Reader) Close() error {
	r.slicer.stop()
	return r.engine.Close()
}
