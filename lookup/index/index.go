// Package index says which of the host's own files may hold a key. The files can
// be of any format, and the index never touches them.
//
// [Open] an index in a [store.Storage] of its own, and give it each file's keys in
// a [Batch]. To look keys up, make a [View] of the files that the host has now. A
// file that the index lacks, or has at another version, is a candidate for every
// key. So the index may lag behind the host, or be lost, and still hides nothing.
//
// Commits are atomic and durable, from any number of processes, as a store's are.
// Errors are of the classes in package store.
package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/tally"
	"github.com/skipstone/skipstone/lookup/internal/cleanup"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/lookup/storage"
	"github.com/skipstone/skipstone/lookup/store"
)

// Options configure an Index. The zero value opens an existing one and loads its filters.
type Options struct {
	// Create allows opening a storage that has no index yet. Nothing is written
	// before the first commit.
	Create bool

	// WastedReads is the most candidates that a lookup expects for an absent key,
	// from 1e-9 to 1. It is stored at the next commit. Zero keeps what is stored,
	// which is 0.002 at first.
	WastedReads float64

	// FilterCacheBytes, if set, makes lookups read the filters' pages as they need
	// them, and keep at most so many bytes. Otherwise Open loads them all, and
	// lookups do no I/O.
	FilterCacheBytes int64

	// BatchBytes bounds the memory in which each batch holds key hashes. Beyond it,
	// they take 12 bytes each in a temporary file. The default is 128 MiB.
	BatchBytes int64

	// Logger receives warnings, such as of a damaged filter. The default is [slog.Default].
	Logger *slog.Logger
}

func (o Options) validate() error {
	switch {
	case o.WastedReads != 0 && !(o.WastedReads >= routed.LeastWastedReads && o.WastedReads <= 1):
		return fault.Invalid("wasted reads per miss must be from %g to 1, not %g", routed.LeastWastedReads, o.WastedReads)
	case o.FilterCacheBytes < 0:
		return fault.Invalid("FilterCacheBytes is negative: %d", o.FilterCacheBytes)
	case o.BatchBytes < 0:
		return fault.Invalid("BatchBytes is negative: %d", o.BatchBytes)
	}
	return nil
}

// File is one of the host's files. Its Version must change whenever its keys may have.
type File struct{ Name, Version string }

// Index is an open index. It is safe for concurrent use.
type Index struct {
	opts    Options
	log     *manifest.Log
	filters *routed.Filters

	lookups, candidates, uncovered tally.Counter

	publishing sync.Mutex
	current    atomic.Pointer[generation]
}

var errClosed = fmt.Errorf("index: %w", fault.ErrClosed)

// noIndex is store.ErrNoStore in other words.
type noIndex string

func (e noIndex) Error() string { return string(e) + ": no index there" }
func (noIndex) Unwrap() error   { return store.ErrNoStore }

// Open reads the manifest, and the filters unless they are read on demand. Without
// [Options.Create], a storage that holds no index is [store.ErrNoStore]. One that
// holds a store is that and [store.ErrInvalid].
func Open(ctx context.Context, in storage.Storage, opts Options) (*Index, error) {
	files, err := stored.New(in)
	if err != nil {
		return nil, err
	}
	if err := opts.validate(); err != nil {
		return nil, err
	}
	open := manifest.Options{Role: manifest.IndexRole, Logger: cmp.Or(opts.Logger, slog.Default())}
	if opts.Create {
		open.Create = new(manifest.Settings)
		open.Create.Segment.Filter.Salt = newSalt()
	}
	log, err := manifest.Open(ctx, files, open)
	if errors.Is(err, store.ErrNoStore) && !errors.Is(err, store.ErrInvalid) {
		return nil, noIndex(files.Name)
	}
	if err != nil {
		return nil, err
	}
	x := &Index{opts: opts, log: log, filters: routed.New(log, opts.FilterCacheBytes)}
	x.publish(ctx)
	if ctx.Err() != nil {
		_ = x.Close()
		return nil, ctx.Err()
	}
	return x, nil
}

// newSalt draws the salt of a new index. Tests that count false positives fix it.
var newSalt = manifest.RandomID

// publish makes the newest generation that has been seen the current one.
func (x *Index) publish(ctx context.Context) {
	x.publishing.Lock()
	defer x.publishing.Unlock()
	m := x.log.Head()
	x.current.Store(newGeneration(m, x.filters.Open(ctx, m)))
	x.filters.Keep(m)
}

// publishCommit is publish for a commit, which is durable whatever becomes of ctx.
func (x *Index) publishCommit(ctx context.Context) {
	ctx, cancel := manifest.Detach(ctx)
	defer cancel()
	x.publish(ctx)
}

// Refresh takes in what others have committed, for the views that are made after it.
func (x *Index) Refresh(ctx context.Context) error {
	if x.log.Closed() {
		return errClosed
	}
	if _, err := x.log.Latest(ctx); err != nil {
		return err
	}
	x.publish(ctx)
	return ctx.Err()
}

// Files returns those that the index covers, in the order in which they were added.
func (x *Index) Files() []File {
	m := x.current.Load().manifest
	return filesOf(m.Entries.Slice(0, m.Entries.Len()))
}

// Metadata returns what [Batch.SetMetadata] last stored.
func (x *Index) Metadata() []byte { return []byte(x.current.Load().manifest.Settings.Metadata) }

// Clean removes the files that have left the index, and those that dead writers never
// committed. Commits remove replaced filters by themselves, so it is needed only to
// free the last of that space, or after a writer was killed.
func (x *Index) Clean(ctx context.Context, opts store.CleanOptions) (store.CleanInfo, error) {
	if x.log.Closed() {
		return store.CleanInfo{}, errClosed
	}
	info, committed, err := cleanup.New(x.log).Clean(ctx, cleanup.PolicyFor(opts.Grace))
	if committed != nil {
		x.publishCommit(ctx)
	}
	return info, err
}

// Close frees the cache. From then on views and unfinished batches fail with
// [store.ErrClosed]. Closing twice is harmless.
func (x *Index) Close() error {
	x.log.Close()
	x.filters.Close()
	return nil
}
