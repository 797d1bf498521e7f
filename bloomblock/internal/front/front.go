package front

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/lookup/guard"
)

// Front is the filter of one database. An adapter calls [New], opens Pebble with
// the hooks of hooks.go in place, and then calls [Front.Start] or [Front.Abandon].
type Front struct {
	db       Database
	coverage coverage
	opts     guard.Options

	engine Engine
	guard  *guard.Guard[value]

	// unscannable is why no scan can find every key, or nil.
	unscannable error

	opening opening
	files   fileCache
	saves   saves
	events  events

	stop       context.CancelFunc
	background sync.WaitGroup
	closed     atomic.Bool

	_ [64]byte // keeps the writers' fields off the lookups' cache lines
	// written is true once a memtable may hold a key that was in no table at opening.
	written atomic.Bool
	// committedKeys counts the covered sets and merges that have been committed.
	committedKeys atomic.Uint64
}

// value is what Pebble's Get returns for a key that it finds.
type value struct {
	bytes  []byte
	closer io.Closer
}

// New checks the options, and touches nothing. An error is guard.ErrInvalid.
func New(db Database, opts Options) (*Front, error) {
	guardOptions, err := opts.guardOptions()
	if err != nil {
		return nil, err
	}
	covered, err := newCoverage(db.Comparer, opts)
	if err != nil {
		return nil, err
	}
	f := &Front{db: db, coverage: covered, opts: guardOptions}
	f.events.failed = make(chan error, 1)
	f.files.byNumber = map[uint64]properties{}
	return f, nil
}

// Abandon frees what Pebble took before it failed to open.
func (f *Front) Abandon() error { return f.releaseLocks() }

// Start takes over a database that has just been opened, and has the filter
// loaded or built in the background. After an error it has closed the database.
func (f *Front) Start(engine Engine) error {
	f.engine = engine
	if f.db.ReadOnly {
		f.unscannable = f.checkLogs()
	} else if engine.Activity().Memtables > 1 {
		f.written.Store(true) // part of the log has not been flushed yet
	}

	source := guard.Source[value]{Get: f.get, Keys: f.keys, Count: f.count, SoleWriter: true}
	if f.coverage.split != nil {
		source.Stem = f.coverage.stem
	}
	var err error
	f.guard, err = guard.New(source, f.opts)
	if err != nil {
		return errors.Join(err, engine.Close(), f.releaseLocks())
	}

	ctx, stop := context.WithCancel(context.Background())
	f.stop = stop

	// Listed now, because compactions start at once, and would replace tables
	// that the saved filter knows. An error comes up again in the first scan.
	var empty bool
	if !f.written.Load() {
		if l, err := f.list(); err == nil {
			empty = len(l.tables) == 0
			f.opening.hold(l)
		}
	}
	if empty {
		f.build(ctx) // there is nothing to wait for
	}
	f.background.Go(func() {
		if !empty {
			f.restore(ctx)
		}
		f.opening.discard()
		if !f.db.ReadOnly {
			f.keepSaving(ctx)
		}
	})
	return nil
}

// build builds the first filter from the tables. The guard logs a failure, and tries again.
func (f *Front) build(ctx context.Context) { _ = f.guard.BuildIfNone(ctx) }

// Rebuild builds the filter from the tables now, as growth would.
func (f *Front) Rebuild(ctx context.Context) error { return f.guard.Rebuild(ctx) }

// Get is Pebble's Get, behind the filter.
func (f *Front) Get(key []byte) ([]byte, io.Closer, error) {
	if !f.coverage.covers(key) {
		return f.engine.Get(key)
	}
	v, found, err := f.guard.Get(context.Background(), key)
	if err != nil {
		return nil, nil, f.inPebblesTerms(err)
	}
	if !found {
		return nil, nil, f.db.ErrNotFound
	}
	return v.bytes, v.closer, nil
}

// get is the guard's real lookup.
func (f *Front) get(_ context.Context, key []byte) (value, bool, error) {
	bytes, closer, err := f.engine.Get(key)
	if err == nil {
		return value{bytes: bytes, closer: closer}, true, nil
	}
	if errors.Is(err, f.db.ErrNotFound) {
		return value{}, false, nil
	}
	return value{}, false, err
}

// Has reports whether Get would find a key.
func (f *Front) Has(key []byte) (bool, error) {
	_, closer, err := f.Get(key)
	if err == nil {
		return true, closer.Close()
	}
	if errors.Is(err, f.db.ErrNotFound) {
		return false, nil
	}
	return false, err
}

// inPebblesTerms turns the guard's ErrClosed into Pebble's.
func (f *Front) inPebblesTerms(err error) error {
	if errors.Is(err, guard.ErrClosed) {
		return f.db.ErrClosed
	}
	return err
}

// WaitReady waits until the filter may say "no", or returns why it could not be built.
func (f *Front) WaitReady(ctx context.Context) error { return f.inPebblesTerms(f.guard.WaitReady(ctx)) }

// Stats returns the filter's counts and state.
func (f *Front) Stats() guard.Stats { return f.guard.Stats() }

// Close stops the background work, closes Pebble, and saves the filter if it is
// trusted. A failure to save is logged, for it costs only time at the next opening.
func (f *Front) Close() error {
	if f.closed.Swap(true) {
		return f.db.ErrClosed
	}
	// The guard first: a build that its caller cancels drops the filter.
	f.guard.Stop()
	f.stop()
	f.background.Wait()

	var err error
	if f.db.ReadOnly || !f.guard.Stats().Current {
		err = f.engine.Close()
	} else {
		err = f.closeAndSave()
	}
	return errors.Join(err, f.guard.Close(), f.releaseLocks())
}
