package index

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
)

// checkInterval is how many keys Add takes between two looks at whether to go on.
const checkInterval = 1 << 12

var errBatchEnded = fmt.Errorf("batch: %w", fault.ErrClosed)

// Batch gathers changes for one atomic commit. Several goroutines may add files
// to it at once. It must end in Commit or Abort, which wait for those.
type Batch struct {
	index   *Index
	ctx     context.Context
	cancel  context.CancelCauseFunc
	pending *manifest.Pending
	routes  *routed.Writer

	ending sync.RWMutex // held for reading by each change
	mu     sync.Mutex
	// changed has the last change to each name, which is nil for a removal.
	changed  map[string]*manifest.Segment
	added    []*manifest.Segment // in order, with those that a later change undid
	metadata *string
}

// NewBatch starts a batch. Cancelling ctx fails it.
func (x *Index) NewBatch(ctx context.Context) *Batch {
	// An old base does no harm, since nothing is stored before the commit.
	b := &Batch{index: x, pending: x.log.BeginFrom(x.log.Head()), changed: map[string]*manifest.Segment{}}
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

// Add covers a file, in place of any of that name. keys must call add for each of
// the file's keys, in any order and from one goroutine at a time. A part is the
// host's own number for where the key is: a row group, a block, an offset. Keys
// that come part by part are fastest. add keeps no key.
//
// If keys or add fails, none of that file is added, and the batch goes on without
// it. A negative part and an empty Version are refused.
func (b *Batch) Add(f File, keys func(add func(part int64, key []byte) error) error) error {
	b.ending.RLock()
	defer b.ending.RUnlock()
	switch err := b.check(); {
	case err != nil:
		return err
	case f.Version == "":
		return fault.Invalid("%q has no version, so a change to it could not be noticed", f.Name)
	case keys == nil:
		return fault.Invalid("%q has no function for its keys", f.Name)
	}
	source := b.routes.NewSource(filter.PrefixRule{})
	var failed error // is final, so that a host which ignores it cannot leave a key out
	count := 0
	err := keys(func(part int64, key []byte) error {
		if count++; failed == nil && part < 0 {
			failed = fault.Invalid("%q has a negative part: %d", f.Name, part)
		} else if failed == nil && count%checkInterval == 0 {
			failed = b.check()
		}
		if failed == nil {
			source.SetPart(part)
			source.Add(key)
		}
		return failed
	})
	err, failed = cmp.Or(err, failed), fault.Invalid("a key of %q came after its function had returned", f.Name)
	if err != nil {
		return err
	}
	s := &manifest.Segment{Name: f.Name}
	_, _ = rand.Read(s.Summary.ID[:]) // never fails
	s.Foreign = &manifest.Foreign{Version: f.Version, Parts: source.Finish(s.Summary.ID)}
	if err := b.check(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changed[f.Name], b.added = s, append(b.added, s)
	return nil
}

// Remove forgets a file, if the index has one of that name.
func (b *Batch) Remove(name string) error {
	return b.change(func() { b.changed[name] = nil })
}

// SetMetadata stores a few bytes of the host's own with the commit, in place of any earlier.
func (b *Batch) SetMetadata(data []byte) error {
	return b.change(func() { b.metadata = new(string(data)) })
}

func (b *Batch) change(apply func()) error {
	b.ending.RLock()
	defer b.ending.RUnlock()
	err := b.check()
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		apply()
	}
	return err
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
	defer b.end()
	if err := b.check(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.ctx, cancel)()
	added := slices.DeleteFunc(b.added, func(s *manifest.Segment) bool { return b.changed[s.Name] != s })
	_, err := b.pending.Commit(ctx, func(base *manifest.Manifest) (manifest.Edit, error) {
		e := b.edit(base, added)
		err := b.routes.Place(ctx, base, &e)
		return e, err
	})
	if err == nil {
		b.end() // loading the filter can use the memory of the hashes
		b.index.publishCommit(ctx)
	}
	return err
}

func (b *Batch) edit(base *manifest.Manifest, added []*manifest.Segment) manifest.Edit {
	settings := base.Settings
	settings.WastedReads = cmp.Or(b.index.opts.WastedReads, settings.WastedReads)
	settings.Metadata = *cmp.Or(b.metadata, &settings.Metadata)
	e := manifest.Edit{Settings: &settings}
	for at, s := range base.Segments.All() {
		if _, changed := b.changed[s.Name]; changed {
			e.Splices = append(e.Splices, manifest.Splice{Start: at, End: at + 1})
		}
	}
	e.Splices = append(e.Splices, base.Append(added))
	return e
}

// Abort ends the batch and discards its changes. It does nothing to a batch that
// has ended already, so it can be deferred.
func (b *Batch) Abort() error {
	b.cancel(errBatchEnded)
	b.ending.Lock()
	defer b.ending.Unlock()
	b.end()
	return nil
}

func (b *Batch) end() {
	b.cancel(errBatchEnded)
	b.routes.Close()
	b.changed, b.added = nil, nil
}
