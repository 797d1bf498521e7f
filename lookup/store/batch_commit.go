package store

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/store/internal/commitqueue"
	"github.com/skipstone/skipstone/lookup/store/internal/compaction"
	"github.com/skipstone/skipstone/lookup/store/internal/memtable"
)

// maxSharedBatchBytes is the largest batch that shares a commit. A larger one takes
// longer to write than to sync, and is better written beside the others.
const maxSharedBatchBytes = 4 << 20

// Commit makes all the batch's writes durable and visible at once, newer than
// every earlier commit, and ends the batch. An empty batch commits too, which
// creates the store if need be.
//
// Small batches that are committed to one Store at the same time share a segment and
// a generation. Among those, the one whose Commit was called last is the newest. A
// batch that is cancelled or rejected does not fail the others.
//
// After ErrCommitUnknown the batch may or may not be in the store. After any
// other error it is not, and its files have been removed. A commit that is
// cancelled too late to be stopped succeeds.
func (b *Batch) Commit(ctx context.Context) (CommitInfo, error) {
	if err := b.check(); err != nil {
		return CommitInfo{}, err
	}
	commit := b.commitAlone
	if b.spilled == nil && b.filling.SizeBytes() <= maxSharedBatchBytes {
		commit = b.commitShared
	}
	info, err := commit(ctx)
	if err != nil {
		return CommitInfo{}, b.fail(err)
	}
	if b.countsReplaced {
		info.Replaced = b.writes - info.Keys + b.shadowed
	}
	return info, b.end(errBatchEnded)
}

// commitShared commits a batch that is all in memory, with any others that are ready.
func (b *Batch) commitShared(ctx context.Context) (CommitInfo, error) {
	if err := b.sort(b.filling); err != nil {
		return CommitInfo{}, err
	}
	shared, err := b.store.commits.Commit(ctx, b.filling)
	if err != nil {
		return CommitInfo{}, err
	}
	keys := b.filling.Len()
	return CommitInfo{Generation: shared.Generation, Segments: min(keys, 1), Keys: uint64(keys), SizeBytes: shared.SizeBytes}, nil
}

func (s *Store) newCommitQueue() *commitqueue.Queue {
	commit := func(ctx context.Context, records *memtable.Table) (commitqueue.Commit, error) {
		info, err := s.commitRecords(ctx, records)
		return commitqueue.Commit{Generation: info.Generation, SizeBytes: info.SizeBytes}, blameContext(ctx, err)
	}
	return commitqueue.New(commitqueue.Options{Commit: commit, MaxRecords: s.opts.SegmentKeys, MaxBytes: s.opts.BatchBytes / 2})
}

// blameContext returns the error of a context that has ended, in place of a failure
// that this may have caused. An unknown outcome stays that.
func blameContext(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && !errors.Is(err, ErrCommitUnknown) {
		return ctx.Err()
	}
	return err
}

// commitRecords commits sorted records as one segment.
func (s *Store) commitRecords(ctx context.Context, records *memtable.Table) (CommitInfo, error) {
	p, err := s.begin(ctx)
	if err != nil {
		return CommitInfo{}, err
	}
	defer func() { _ = p.discard(ctx) }()
	segments, err := p.appendSegment(ctx, nil, records)
	if err != nil {
		return CommitInfo{}, err
	}
	return p.commit(ctx, appending(segments))
}

// appendSegment writes sorted records, if there are any, as one more of the commit's segments.
func (p *pendingCommit) appendSegment(
	ctx context.Context, segments []*manifest.Segment, records *memtable.Table,
) ([]*manifest.Segment, error) {
	if records.Len() == 0 {
		return segments, nil
	}
	w, err := compaction.NewWriter(ctx, p.Pending, p.settings.Segment, p.routes)
	if err != nil {
		return segments, p.Explain(ctx, err)
	}
	written, err := w.Finish(ctx, records.Each(ctx, w.Add))
	if err != nil {
		return segments, p.Explain(ctx, err)
	}
	return append(segments, written), nil
}

// appending is the plan of a commit that makes some segments the newest.
func appending(segments []*manifest.Segment) editPlan {
	return func(base *manifest.Manifest, e *manifest.Edit) error {
		e.Splices = []manifest.Splice{base.Append(manifest.AsEntries(segments))}
		return nil
	}
}

// commitAlone commits a large batch, in segments of its own.
func (b *Batch) commitAlone(ctx context.Context) (CommitInfo, error) {
	defer context.AfterFunc(ctx, b.cancel)() // reaches a running spill
	if err := b.finishSegments(ctx); err != nil {
		return CommitInfo{}, blameContext(ctx, err)
	}
	return b.pending.commit(ctx, appending(b.segments))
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
