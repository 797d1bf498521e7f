// Package guard puts a filter in front of an authoritative lookup, such as a
// database, a remote catalog or an object store, so that most lookups of
// absent keys never reach it.
//
// The filter's "no" is trusted only while the filter is known to hold every
// key of the source's current version. At any other time lookups go through to
// the source, and are counted as bypasses: before the first build, after a
// failed one, and while the source is ahead. Every "maybe" goes through too.
// So [Guard.Get] answers exactly as the source would.
//
// Writes made with [Guard.Write] keep the filter current. After any other
// change the source is ahead, and the guard rebuilds in the background. It
// also rebuilds when the filter is nearly full, and when the source rejects
// too many of its positives, as it does once many keys have been deleted.
package guard

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/tally"
)

// Errors of the guard itself. Those of the source are passed on.
var (
	// ErrInvalid is a bad option, source or reported version.
	ErrInvalid = fault.ErrInvalid
	// ErrClosed is a call after Close.
	ErrClosed = fault.ErrClosed
)

// Source is the authority that a guard stands in front of. Its functions are
// called concurrently. Set either Version or SoleWriter.
type Source[V any] struct {
	// Get is the real lookup.
	Get func(ctx context.Context, key []byte) (value V, found bool, err error)

	// Keys calls add, from one goroutine at a time, with every key that the
	// source holds from the start of the call to its end. It may report others
	// too, so it needs no snapshot; but it must return an error if it stops
	// early. The key's bytes may be reused once add returns.
	Keys func(ctx context.Context, add func(key []byte)) error

	// Version returns a number that rises with every change that adds a key,
	// in one atomic step with that change, and never falls: a revision, or a
	// counter updated in the same transaction. It is called before each "no"
	// is trusted, so it should cost far less than Get. If it answers from a
	// cache, a "no" is as stale as that cache.
	Version func(ctx context.Context) (uint64, error)

	// SoleWriter promises, for a source with no versions, that every key is
	// added through this guard's Write. A key added in any other way is hidden
	// until the next rebuild.
	SoleWriter bool
}

// Options configure a guard.
type Options struct {
	// FalsePositiveRate is the share of absent keys that may reach the source:
	// at least 1e-12 and below 1. Zero means 0.001.
	FalsePositiveRate float64
	// CheckInterval is how often the guard considers a background build. Zero
	// means a second. If it is negative, only Rebuild builds.
	CheckInterval time.Duration
	// Logger is told of builds, and warned of failed ones. Nil means slog.Default.
	Logger *slog.Logger
}

// Guard answers lookups as its source would. It is safe for concurrent use.
type Guard[V any] struct {
	source Source[V]
	rate   float64
	logger *slog.Logger

	current atomic.Pointer[generation] // nil while there is no filter

	skips, positives, falsePositives, bypasses tally.Counter
	builds, failedBuilds                       atomic.Uint64

	life     context.Context // ends at Close
	end      context.CancelFunc
	watcher  sync.WaitGroup
	building chan struct{} // holds a token during a build
	crowded  chan struct{} // tells the watcher not to wait for its next check

	mu sync.Mutex
	// writes are those in flight. Their keys are always in the current filter,
	// and in the journal.
	writes map[*flight]struct{}
	// unsettled are the keys of failed writes to a source with no versions.
	unsettled hashSet
	journal   *journal // nil unless a build is running
}

// New returns a guard with no filter yet. The first build starts after one
// CheckInterval; call [Guard.Rebuild] to have it now.
func New[V any](source Source[V], opts Options) (*Guard[V], error) {
	if source.Get == nil || source.Keys == nil {
		return nil, fault.Invalid("a guard's source needs both Get and Keys")
	}
	if source.SoleWriter == (source.Version != nil) {
		return nil, fault.Invalid("a guard's source needs either Version or SoleWriter, and not both")
	}
	if opts.FalsePositiveRate == 0 {
		opts.FalsePositiveRate = filter.DefaultRate
	}
	if _, err := dynamic.NewBloom(dynamic.Options{Capacity: 1, FalsePositiveRate: opts.FalsePositiveRate}); err != nil {
		return nil, err
	}
	if opts.CheckInterval == 0 {
		opts.CheckInterval = time.Second
	}
	if opts.Logger == nil {
		opts.Logger = slog.Default()
	}
	g := &Guard[V]{
		source:    source,
		rate:      opts.FalsePositiveRate,
		logger:    opts.Logger,
		building:  make(chan struct{}, 1),
		crowded:   make(chan struct{}, 1),
		writes:    map[*flight]struct{}{},
		unsettled: hashSet{},
	}
	g.life, g.end = context.WithCancel(context.Background())
	if opts.CheckInterval > 0 {
		g.watcher.Go(func() { g.watch(opts.CheckInterval) })
	}
	return g, nil
}

// Get returns what the source's Get would. It adds no allocation.
func (g *Guard[V]) Get(ctx context.Context, key []byte) (value V, found bool, err error) {
	gen := g.current.Load()
	if gen == nil {
		return g.bypass(ctx, key)
	}
	// The order matters. The filter is complete for this version before it is
	// probed, and the source is still at this version afterwards.
	version := gen.version.Load()
	if gen.seen.Load() > version {
		return g.bypass(ctx, key)
	}
	if gen.filter.MayContain(key) {
		g.positives.Add(1)
		value, found, err = g.source.Get(ctx, key)
		if err == nil && !found {
			g.falsePositives.Add(1)
		}
		return value, found, err
	}
	if g.source.Version != nil {
		actual, err := g.source.Version(ctx)
		if err != nil {
			return g.bypass(ctx, key)
		}
		if actual != version {
			g.noteMismatch(gen, version, actual)
			return g.bypass(ctx, key)
		}
	}
	g.skips.Add(1)
	return value, false, nil
}

func (g *Guard[V]) bypass(ctx context.Context, key []byte) (value V, found bool, err error) {
	if g.life.Err() != nil {
		return value, false, ErrClosed
	}
	g.bypasses.Add(1)
	return g.source.Get(ctx, key)
}

func (g *Guard[V]) noteMismatch(gen *generation, version, actual uint64) {
	if actual > version {
		gen.see(actual)
		return
	}
	// The source may have been restored from a backup, and will use its
	// version numbers again for other contents.
	if g.current.CompareAndSwap(gen, nil) {
		g.logger.Warn("guard dropped its filter: the source's version fell", "from", version, "to", actual)
	}
}

// Close stops any build and waits for it. Later calls of Get, Write and
// Rebuild return [ErrClosed]. It leaves the source open, and returns nil.
func (g *Guard[V]) Close() error {
	g.end()
	g.watcher.Wait()
	g.building <- struct{}{}
	g.current.Store(nil)
	<-g.building
	return nil
}
