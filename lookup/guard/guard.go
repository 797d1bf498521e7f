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
// also rebuilds to grow, and to shed deleted keys. [Guard.Save] and
// [Guard.Load] carry the filter from one run to the next.
package guard

import (
	"cmp"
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
	// ErrInvalid is a bad option, source or reported version, or a saved
	// filter that was made for another rate.
	ErrInvalid = fault.ErrInvalid
	// ErrClosed is a call after Close, or a build after Stop.
	ErrClosed = fault.ErrClosed
	// ErrDamaged is a saved filter that is not as it was written.
	ErrDamaged = fault.ErrDamaged
	// ErrNewerVersion is a saved filter in a format that this build does not know.
	ErrNewerVersion = fault.ErrNewerVersion
)

// Source is the authority that a guard stands in front of. Its functions are
// called concurrently. Set Get, Keys, and either Version or SoleWriter.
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
	// added through this guard's Write or Import. A key added in any other way
	// is hidden until the next rebuild.
	SoleWriter bool

	// Count, if set, returns about how many keys Keys would report. It should
	// be cheap, for it is called at every check. With it the guard sizes a
	// filter before the first scan, and sheds deleted keys as the count falls.
	// A wrong count costs time, and never a key.
	Count func(ctx context.Context) (uint64, error)

	// Stem, if set, returns the part of a key that the filter holds. Keys that
	// the source takes for equal must have the same stem, byte for byte.
	Stem func(key []byte) []byte
}

// Options configure a guard.
type Options struct {
	// FalsePositiveRate is the share of absent keys that may reach the source:
	// at least 1e-12 and below 1. Zero means 0.001.
	FalsePositiveRate float64
	// SpareKeys is the size of the smallest filter, and room that is added to
	// every filter that grows. More of it means fewer builds. It is allocated
	// at once, and is at most 2³²−1. Zero means 1,024.
	SpareKeys uint64
	// CheckInterval is how often the guard considers a background build. Zero
	// means a second. If it is negative, only Rebuild builds.
	CheckInterval time.Duration
	// Logger is told of builds, and warned of failed ones. Nil means slog.Default.
	Logger *slog.Logger
}

// Guard answers lookups as its source would. It is safe for concurrent use.
type Guard[V any] struct {
	source Source[V]
	sizing sizing
	logger *slog.Logger

	view   atomic.Pointer[view] // nil while no filter is trusted; replaced under mu
	closed atomic.Bool

	skips, positives, falsePositives, bypasses tally.Counter

	life     context.Context // ends at Stop
	end      context.CancelFunc
	watcher  sync.WaitGroup
	building chan struct{} // holds a token during a build or a load
	crowded  chan struct{} // tells the watcher not to wait for its next check

	imports sync.RWMutex // shared by imports, and held to begin a pass

	mu      sync.Mutex
	flights []*flight // the writes that have begun and not returned
	// unsettled are the hashes of failed writes to a source with no versions.
	unsettled map[uint64]struct{}
	pass      *pass // nil unless a scan is running
	history   history
	changed   chan struct{} // closed and replaced to wake WaitReady
}

// New returns a guard with no filter yet. The first build starts after one
// CheckInterval; call [Guard.Rebuild] or [Guard.Load] to have a filter now.
func New[V any](source Source[V], opts Options) (*Guard[V], error) {
	if source.Get == nil || source.Keys == nil {
		return nil, fault.Invalid("a guard's source needs both Get and Keys")
	}
	if source.SoleWriter == (source.Version != nil) {
		return nil, fault.Invalid("a guard's source needs either Version or SoleWriter, and not both")
	}
	if err := opts.Validate(); err != nil {
		return nil, err
	}

	g := &Guard[V]{
		source: source,
		sizing: sizing{
			rate:  cmp.Or(opts.FalsePositiveRate, filter.DefaultRate),
			spare: cmp.Or(opts.SpareKeys, defaultSpareKeys),
		},
		logger:    cmp.Or(opts.Logger, slog.Default()),
		building:  make(chan struct{}, 1),
		crowded:   make(chan struct{}, 1),
		unsettled: map[uint64]struct{}{},
		changed:   make(chan struct{}),
	}
	g.life, g.end = context.WithCancel(context.Background())
	if opts.CheckInterval >= 0 {
		g.watcher.Go(func() { g.watch(cmp.Or(opts.CheckInterval, time.Second)) })
	}
	return g, nil
}

// Validate returns [ErrInvalid] if [New] would refuse the options.
func (o Options) Validate() error {
	if o.SpareKeys > maxCapacity {
		return fault.Invalid("SpareKeys is %d, and a filter holds at most %d", o.SpareKeys, uint64(maxCapacity))
	}
	_, err := dynamic.NewBloom(dynamic.Options{Capacity: 1, FalsePositiveRate: o.FalsePositiveRate})
	return err
}

// Get returns what the source's Get would. It adds no allocation.
func (g *Guard[V]) Get(ctx context.Context, key []byte) (value V, found bool, err error) {
	current := g.view.Load()
	if current == nil {
		return g.bypass(ctx, key)
	}
	// The order matters. The filter is complete for this version before it is
	// probed, and the source is still at this version afterwards.
	version := current.chain.version.Load()
	if current.chain.seen.Load() > version {
		return g.bypass(ctx, key)
	}

	if current.mayContain(g.hash(key)) {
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
			g.noteMismatch(current.chain, version, actual)
			return g.bypass(ctx, key)
		}
	}
	g.skips.Add(1)
	return value, false, nil
}

func (g *Guard[V]) hash(key []byte) uint64 {
	if g.source.Stem != nil {
		key = g.source.Stem(key)
	}
	return filter.Hash(key)
}

func (g *Guard[V]) bypass(ctx context.Context, key []byte) (value V, found bool, err error) {
	if g.closed.Load() {
		return value, false, ErrClosed
	}
	g.bypasses.Add(1)
	return g.source.Get(ctx, key)
}

// WaitReady waits until the guard has a filter. Answers are right without one,
// so only a caller that needs them fast has to wait. If the last build failed
// and no other is running, it returns that build's error.
func (g *Guard[V]) WaitReady(ctx context.Context) error {
	for {
		g.mu.Lock()
		ready := g.view.Load() != nil
		history, changed := g.history, g.changed
		g.mu.Unlock()

		switch {
		case ready:
			return nil
		case g.life.Err() != nil:
			return ErrClosed
		case history.failure != nil && !history.building:
			return history.failure
		}
		select {
		case <-changed:
		case <-g.life.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Stop ends any build, waits for it, and allows no more. A filter that was
// trusted stays so: Get, Write and Save still work. A host calls it before it
// closes what Keys and Count read, and saves afterwards.
func (g *Guard[V]) Stop() {
	g.end()
	g.watcher.Wait()
	g.building <- struct{}{}
	<-g.building
}

// Close stops any build, waits for it, and drops the filter. Later calls return
// [ErrClosed]. It leaves the source open, and returns nil.
func (g *Guard[V]) Close() error {
	g.Stop()
	g.closed.Store(true)
	g.drop()
	return nil
}
