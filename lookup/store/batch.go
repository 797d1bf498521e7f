package store

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/enum"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/store/internal/compaction"
	"github.com/skipstone/skipstone/lookup/store/internal/memtable"
	"github.com/skipstone/skipstone/segment"
)

// DuplicatePolicy says what a batch does with a key that is written to it more
// than once, by Set or Delete.
type DuplicatePolicy uint8

// The policies.
const (
	KeepLast  DuplicatePolicy = iota // the default
	KeepFirst                        // later writes are ignored
	Reject                           // the batch fails with a *DuplicateError, at Commit at the latest
)

var policyNames = enum.Names[DuplicatePolicy]{What: "duplicate policy", ByValue: []string{
	KeepLast: "keep_last", KeepFirst: "keep_first", Reject: "reject",
}}

// String returns "keep_last", "keep_first" or "reject".
func (p DuplicatePolicy) String() string { return policyNames.String(p) }

// MarshalText returns what String does, or an ErrInvalid for an unknown value.
func (p DuplicatePolicy) MarshalText() ([]byte, error) { return policyNames.Marshal(p) }

// UnmarshalText is the inverse of MarshalText.
func (p *DuplicatePolicy) UnmarshalText(text []byte) error { return policyNames.Unmarshal(p, text) }

// Batch gathers writes, in any order, for one atomic commit. Each time its
// memory or [Options.SegmentKeys] is reached, it sorts what it holds into a
// segment, in the background. Nobody sees those segments before Commit.
//
// A Batch serves one goroutine at a time, and must end in Commit or Abort.
// After a failure, every call returns that failure.
type Batch struct {
	store  *Store
	ctx    context.Context
	cancel context.CancelFunc
	policy DuplicatePolicy
	err    error // why the batch has ended

	countsReplaced   bool
	writes, shadowed uint64 // all, and those that lose to one in another of its segments

	filling *memtable.Table
	spilled chan error // the result of the running spill; nil if there is none

	// A running spill owns these.
	spare    *memtable.Table
	pending  *pendingCommit
	segments []*manifest.Segment
}

var errBatchEnded = fmt.Errorf("batch: %w", ErrClosed)

// NewBatch starts a batch. Cancelling ctx fails it.
func (s *Store) NewBatch(ctx context.Context) *Batch {
	b := &Batch{store: s, filling: new(memtable.Table)}
	b.ctx, b.cancel = context.WithCancel(ctx)
	return b
}

// OnDuplicate sets the policy, which holds across all the batch's segments.
// Calling it after the first write fails the batch.
func (b *Batch) OnDuplicate(policy DuplicatePolicy) {
	switch err := policyNames.Check(policy); {
	case b.err != nil:
	case err != nil:
		_ = b.fail(err)
	case b.spilled != nil || b.filling.Len() > 0:
		_ = b.fail(fault.Invalid("OnDuplicate must come before a batch's first write"))
	default:
		b.policy = policy
	}
}

// CountReplaced makes Commit fill in [CommitInfo.Replaced]. If the batch's segments
// overlap, that reads them once more.
func (b *Batch) CountReplaced() { b.countsReplaced = true }

// Set writes a key's value, and keeps neither argument. A key or value past
// the limits is refused with ErrInvalid, and the batch goes on without it.
func (b *Batch) Set(key, value []byte) error { return b.add(key, value, false) }

// Delete writes a tombstone, which hides the key's older values.
func (b *Batch) Delete(key []byte) error { return b.add(key, nil, true) }

func (b *Batch) add(key, value []byte, deleted bool) error {
	if err := b.check(); err != nil {
		return err
	}
	switch {
	case len(key) > segment.MaxKeyBytes:
		return fault.Invalid("a key of %d bytes is over the limit of %d", len(key), segment.MaxKeyBytes)
	case len(value) > segment.MaxValueBytes:
		return fault.Invalid("a value of %d bytes is over the limit of %d", len(value), segment.MaxValueBytes)
	}
	opts, n := &b.store.opts, b.filling.Len()
	if n == opts.SegmentKeys || n > 0 && b.filling.SizeBytes()+memtable.RecordBytes(key, value) > opts.BatchBytes/2 {
		if err := b.startSpill(); err != nil {
			return b.fail(err)
		}
	}
	b.filling.Add(key, value, deleted)
	b.writes++
	return nil
}

func (b *Batch) check() error {
	switch {
	case b.err != nil:
		return b.err
	case b.store.log.Closed():
		return b.fail(manifest.ErrClosed)
	case b.ctx.Err() != nil:
		return b.fail(b.ctx.Err())
	}
	return nil
}

func (b *Batch) startSpill() error {
	if err := b.awaitSpill(); err != nil {
		return err
	}
	if b.spare == nil {
		b.spare = new(memtable.Table)
	}
	b.filling, b.spare = b.spare, b.filling
	spilled := make(chan error, 1)
	b.spilled = spilled
	go func() { spilled <- b.spill(b.ctx, b.spare) }()
	return nil
}

func (b *Batch) awaitSpill() error {
	if b.spilled == nil {
		return nil
	}
	err := <-b.spilled
	b.spilled = nil
	return err
}

// spill writes what records holds, if anything, as a segment, and empties it.
func (b *Batch) spill(ctx context.Context, records *memtable.Table) (err error) {
	defer records.Reset()
	if key, found := records.Sort(b.policy == KeepFirst); found && b.policy == Reject {
		return &DuplicateError{Key: key}
	}
	if b.pending == nil {
		if b.pending, err = b.store.begin(ctx); err != nil {
			return err
		}
	}
	if records.Len() == 0 {
		return nil
	}
	w, err := compaction.NewWriter(ctx, b.pending.Pending, b.pending.settings.Segment, b.pending.routes)
	if err != nil {
		return b.pending.Explain(ctx, err)
	}
	written, err := w.Finish(ctx, records.Each(ctx, w.Add))
	if err == nil {
		b.segments = append(b.segments, written)
	}
	return b.pending.Explain(ctx, err)
}

// Commit makes all the batch's writes durable and visible at once, newer than
// every earlier commit, and ends the batch. An empty batch commits too, which
// creates the store if need be.
//
// After ErrCommitUnknown the batch may or may not be in the store. After any
// other error it is not, and its files have been removed. A commit that is
// cancelled too late to be stopped succeeds.
func (b *Batch) Commit(ctx context.Context) (CommitInfo, error) {
	if err := b.check(); err != nil {
		return CommitInfo{}, err
	}
	defer context.AfterFunc(ctx, b.cancel)() // reaches a running spill
	if err := b.finishSegments(ctx); err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return CommitInfo{}, b.fail(err)
	}
	info, err := b.pending.commit(ctx, func(base *manifest.Manifest, e *manifest.Edit) error {
		e.Splices = []manifest.Splice{base.Append(manifest.AsEntries(b.segments))}
		return nil
	})
	if err != nil {
		return CommitInfo{}, b.fail(err)
	}
	if b.countsReplaced {
		info.Replaced = b.writes - info.Keys + b.shadowed
	}
	return info, b.end(errBatchEnded)
}

func (b *Batch) finishSegments(ctx context.Context) error {
	if err := b.awaitSpill(); err != nil {
		return err
	}
	if err := b.spill(ctx, b.filling); err != nil {
		return err
	}
	b.filling, b.spare = nil, nil // the commit can use their memory
	if b.policy == Reject || b.countsReplaced {
		job := compaction.Job{Pending: b.pending.Pending, Settings: b.pending.settings, Limits: b.store.limits}
		if err := job.EachDuplicate(ctx, b.segments, b.noteDuplicate); err != nil {
			return b.pending.Explain(ctx, err)
		}
	}
	if b.policy == KeepFirst {
		slices.Reverse(b.segments) // order is precedence
	}
	return nil
}

func (b *Batch) noteDuplicate(key []byte) error {
	if b.policy == Reject {
		return &DuplicateError{Key: bytes.Clone(key)}
	}
	b.shadowed++
	return nil
}

// Abort ends the batch and removes its files. It does nothing to a batch that
// has ended already, so it can be deferred.
func (b *Batch) Abort() error {
	if b.err != nil {
		return nil
	}
	return b.end(errBatchEnded)
}

func (b *Batch) fail(err error) error {
	_ = b.end(err)
	return err
}

func (b *Batch) end(reason error) (err error) {
	b.err = reason
	b.cancel()
	_ = b.awaitSpill()
	if b.pending != nil {
		err = b.pending.discard(b.ctx)
	}
	b.filling, b.spare, b.pending, b.segments = nil, nil, nil, nil
	return err
}
