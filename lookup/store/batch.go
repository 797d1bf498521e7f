package store

import (
	"context"
	"fmt"

	"github.com/skipstone/skipstone/internal/enum"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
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

	countsReplaced bool
	writes         uint64
	shadowed       uint64 // the writes that lose to one in another of its segments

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
	if b.err != nil {
		return
	}
	err := policyNames.Check(policy)
	if err == nil && b.writes > 0 {
		err = fault.Invalid("OnDuplicate must come before a batch's first write")
	}
	if err != nil {
		_ = b.fail(err)
		return
	}
	b.policy = policy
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
	if !b.hasRoomFor(key, value) {
		if err := b.startSpill(); err != nil {
			return b.fail(err)
		}
	}
	b.filling.Add(key, value, deleted)
	b.writes++
	return nil
}

// hasRoomFor reports whether a record fits in the segment that is being filled. The first always does.
func (b *Batch) hasRoomFor(key, value []byte) bool {
	opts := &b.store.opts
	records := b.filling.Len()
	sizeBytes := b.filling.SizeBytes() + memtable.RecordBytes(key, value)
	return records == 0 || records < opts.SegmentKeys && sizeBytes <= opts.BatchBytes/2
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
func (b *Batch) spill(ctx context.Context, records *memtable.Table) error {
	defer records.Reset()
	err := b.sort(records)
	if err == nil && b.pending == nil {
		b.pending, err = b.store.begin(ctx)
	}
	if err != nil {
		return err
	}
	b.segments, err = b.pending.appendSegment(ctx, b.segments, records)
	return err
}

// sort orders some of the batch's records, and applies its policy to their duplicates.
func (b *Batch) sort(records *memtable.Table) error {
	duplicate, found := records.Sort(b.policy == KeepFirst)
	if found && b.policy == Reject {
		return &DuplicateError{Key: duplicate}
	}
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
