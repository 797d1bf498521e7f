package index

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/segment"
)

var errBatchEnded = fmt.Errorf("batch: %w", fault.ErrClosed)

// Batch gathers changes for one atomic commit. Several goroutines may add files
// to it at once. It must end in Commit or Abort, which wait for those.
type Batch struct {
	index   *Index
	base    *generation // that the host could see when the batch began
	ctx     context.Context
	cancel  context.CancelCauseFunc
	pending *manifest.Pending
	routes  *routed.Writer

	ending sync.RWMutex // held for reading by each change
	mu     sync.Mutex
	// changed has the last change to each name, which is nil for a removal.
	changed  map[string]*fileChange
	added    []*fileChange // in order, with those that a later change undid
	metadata *string
}

// NewBatch starts a batch. Cancelling ctx fails it.
func (x *Index) NewBatch(ctx context.Context) *Batch {
	b := &Batch{index: x, base: x.current.Load(), pending: x.log.BeginFrom(x.log.Head()), changed: map[string]*fileChange{}}
	b.ctx, b.cancel = context.WithCancelCause(ctx)
	b.routes = x.filters.NewWriter(b.pending, x.opts.BatchBytes)
	return b
}

// check returns why the batch cannot go on, if so.
func (b *Batch) check() error {
	switch {
	case b.index.log.Closed():
		return errClosed
	case b.ctx.Err() != nil:
		return context.Cause(b.ctx)
	}
	return b.routes.Err()
}

// Remove forgets a file, if the index has one of that name.
func (b *Batch) Remove(name string) error {
	return b.change(func() { b.changed[name] = nil })
}

// SetMetadata stores a few bytes of the host's own with the commit, in place of any earlier.
func (b *Batch) SetMetadata(data []byte) error {
	return b.change(func() { b.metadata = new(string(data)) })
}

// ShortenHashes keeps 40 bits of each key's hash in place of 64, in this commit's filter and
// in any that it is merged into. That saves three bytes a key, which is about two fifths.
// A lookup then wastes one more read for each 2^40 keys in the index.
func (b *Batch) ShortenHashes() error { return b.change(b.routes.ShortenHashes) }

func (b *Batch) change(apply func()) error {
	b.ending.RLock()
	defer b.ending.RUnlock()
	if err := b.check(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	apply()
	return nil
}

// Commit makes all the batch's changes durable and visible to new views at once,
// and ends the batch. Where another commit has changed the same name, the later wins.
// An empty batch commits too, which creates the index if need be.
//
// After [store.ErrCommitUnknown] the changes may or may not be in the index. After
// any other error they are not.
func (b *Batch) Commit(ctx context.Context) error {
	b.ending.Lock()
	defer b.ending.Unlock()
	defer func() { _ = b.end() }()
	if err := b.check(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.ctx, cancel)()

	_, err := b.pending.Commit(ctx, manifest.Change{
		Prepare: func(ctx context.Context, base *manifest.Manifest) error {
			return b.routes.Write(ctx, base, new(b.edit(base)))
		},
		Edit: func(base *manifest.Manifest) (manifest.Edit, error) {
			e := b.edit(base)
			err := b.routes.Place(base, &e)
			return e, err
		},
	})
	if err != nil {
		return err
	}
	_ = b.end() // loading the filter can use the memory of the hashes
	b.index.publishCommit(ctx)
	return nil
}

// edit takes the changed and the reused files out of base, and appends the new ones.
func (b *Batch) edit(base *manifest.Manifest) manifest.Edit {
	settings := base.Settings
	settings.WastedReads = cmp.Or(b.index.opts.WastedReads, settings.WastedReads)
	if b.metadata != nil {
		settings.Metadata = *b.metadata
	}

	reusable := b.reusableIn(base)
	taken := map[string]bool{} // the names of the files that are reused
	var appended []manifest.Entry
	for _, change := range b.added {
		if b.changed[change.file.Name] != change {
			continue
		}
		reused, intact := reusable.entries(change)
		if !intact || len(reused) > 0 && taken[reused[0].Name] {
			continue // and so the file is uncovered
		}
		if len(reused) > 0 {
			taken[reused[0].Name] = true
		}
		appended = append(appended, change.entries(reused)...)
	}

	e := manifest.Edit{Settings: &settings}
	for at, entry := range base.HostFiles() {
		if _, changed := b.changed[entry.Name]; changed || taken[entry.Name] {
			e.Splices = append(e.Splices, manifest.Splice{Start: at, End: at + 1})
		}
	}
	e.Splices = append(e.Splices, base.Append(appended))
	return e
}

// reusableEntries are the entries that a batch means to reuse, and that no other
// commit has changed since it began, but for their routes.
type reusableEntries map[segment.ID]*manifest.HostFile

func (b *Batch) reusableIn(base *manifest.Manifest) reusableEntries {
	reusable := reusableEntries{}
	for _, change := range b.added {
		for _, id := range change.reusedIDs {
			reusable[id] = nil
		}
	}
	if len(reusable) == 0 {
		return nil
	}
	for _, entry := range base.HostFiles() {
		if _, wanted := reusable[entry.EntryID]; wanted && b.base.has(entry) {
			reusable[entry.EntryID] = entry
		}
	}
	return reusable
}

// entries returns those that a change reuses, or false if any is not to be had.
func (r reusableEntries) entries(change *fileChange) ([]*manifest.HostFile, bool) {
	var entries []*manifest.HostFile
	for _, id := range change.reusedIDs {
		if r[id] == nil {
			return nil, false
		}
		entries = append(entries, r[id])
	}
	return entries, true
}

// Abort ends the batch and discards its changes. It does nothing to a batch that
// has ended already, so it can be deferred.
func (b *Batch) Abort() error {
	b.cancel(errBatchEnded)
	b.ending.Lock()
	defer b.ending.Unlock()
	return b.end()
}

func (b *Batch) end() error {
	b.cancel(errBatchEnded)
	b.routes.Close()
	b.changed, b.added = nil, nil
	return b.pending.Discard(b.ctx)
}
