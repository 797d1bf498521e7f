package lookup

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// OpenFunc opens the segment that [Segment.Name] names. It may be called
// concurrently, and again for a segment that was closed to make room. The file
// must outlive ctx, which belongs to the lookup that first needed it.
type OpenFunc func(ctx context.Context, name string) (segment.File, error)

// Reader answers lookups over a set of segments that may change under them.
// It is safe for concurrent use.
type Reader struct {
	options Options
	current atomic.Pointer[Snapshot]
	closed  atomic.Bool
	files   *filePool
	cache   *cache
	stats   *counters

	// updating orders changes to the current snapshot. No lookup takes it.
	updating sync.Mutex
	slicer   slicer
}

// New returns a Reader with no segments.
func New(open OpenFunc, opts Options) (*Reader, error) {
	if open == nil {
		return nil, fault.Invalid("the function that opens segments is nil")
	}
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	r := &Reader{options: opts, cache: newCache(opts.CacheBytes), stats: new(counters)}
	r.files = newFilePool(open, opts.MaxOpenFiles, r.stats)
	r.slicer.ctx, r.slicer.cancel = context.WithCancel(context.Background())
	r.current.Store(r.newSnapshot(nil, nil))
	return r, nil
}

// Snapshot returns the current set of segments. It costs nothing.
func (r *Reader) Snapshot() *Snapshot { return r.current.Load() }

// Get is [Snapshot.Get] on the current set. It does not fail for a file that
// the host deleted after an Update had removed it.
func (r *Reader) Get(ctx context.Context, key []byte) (value []byte, found bool, err error) {
	return r.AppendGet(ctx, nil, key)
}

// AppendGet is [Snapshot.AppendGet] on the current set, in the manner of Get.
func (r *Reader) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	for {
		s := r.Snapshot()
		if value, found, err = s.AppendGet(ctx, dst, key); !s.overtaken(err) {
			return value, found, err
		}
	}
}

// MultiGet is [Snapshot.MultiGet] on the current set, in the manner of Get.
func (r *Reader) MultiGet(ctx context.Context, keys [][]byte) ([]Result, error) {
	for {
		s := r.Snapshot()
		if results, err := s.MultiGet(ctx, keys); !s.overtaken(err) {
			return results, err
		}
	}
}

// Explain is [Snapshot.Explain] on the current set, in the manner of Get.
func (r *Reader) Explain(ctx context.Context, key []byte) (Explanation, error) {
	for {
		s := r.Snapshot()
		if explanation, err := s.Explain(ctx, key); !s.overtaken(err) {
			return explanation, err
		}
	}
}

// Close closes the open segments, each once the reads under way in it have
// ended. Later calls on the Reader and its snapshots fail with [ErrClosed],
// but for Stats and Close.
func (r *Reader) Close() error {
	r.updating.Lock()
	wasClosed := r.closed.Swap(true)
	r.updating.Unlock()
	if wasClosed {
		return nil
	}
	r.slicer.stop()
	r.cache.close()
	return r.files.close()
}
