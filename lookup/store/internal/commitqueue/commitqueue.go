// Package commitqueue lets batches that are committed at the same time share one commit.
//
// One group of batches has the turn. Those that arrive meanwhile wait, and become the
// next group, in the order of their arrival. A batch that finds the turn free starts
// at once. The turn is no lock: a group that takes much longer than usual, as one does
// that merges large filters or whose request hangs, loses it and goes on beside the next.
package commitqueue

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/skipstone/skipstone/lookup/store/internal/memtable"
)

// A group keeps the turn for three times the usual time of a commit, within these bounds.
const (
	minTurn = 10 * time.Millisecond
	maxTurn = 2 * time.Second
)

// Commit describes a commit that took effect.
type Commit struct {
	Generation uint64
	SizeBytes  int64 // of its segment
}

// Options configure a Queue.
type Options struct {
	// Commit makes sorted records durable as one segment. If it fails with the
	// error of its context, it has changed nothing.
	Commit func(ctx context.Context, records *memtable.Table) (Commit, error)

	// A group has at most so many records and bytes, unless it is one batch.
	MaxRecords int
	MaxBytes   int64
}

// Queue is the batches that wait to be committed. It is safe for concurrent use.
type Queue struct {
	opts Options

	mu        sync.Mutex
	waiting   []*batch // in order of arrival
	turnTaken bool
	usual     time.Duration // a moving average of the time that a group takes
}

type batch struct {
	ctx     context.Context
	records *memtable.Table
	done    chan outcome // has room for the one outcome
}

type outcome struct {
	commit Commit
	err    error
}

// New returns an empty Queue. It has no goroutine while it is empty.
func New(opts Options) *Queue { return &Queue{opts: opts, usual: minTurn} }

// Commit commits a batch's sorted records, and returns its share of the commit's
// size. Where batches of one group have the same key, the last to arrive wins. It
// uses records until it returns.
func (q *Queue) Commit(ctx context.Context, records *memtable.Table) (Commit, error) {
	b := &batch{ctx: ctx, records: records, done: make(chan outcome, 1)}
	q.join(b)
	select {
	case result := <-b.done:
		return result.commit, result.err
	case <-ctx.Done():
	}
	if q.withdraw(b) {
		return Commit{}, ctx.Err()
	}
	result := <-b.done // its group has seen the cancellation too, and stops if it still can
	return result.commit, result.err
}

func (q *Queue) join(b *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, b)
	if !q.turnTaken {
		q.startNextGroup()
	}
}

// withdraw reports false for a batch that is in a group already.
func (q *Queue) withdraw(b *batch) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(q.waiting, b)
	if at >= 0 {
		q.waiting = slices.Delete(q.waiting, at, at+1)
	}
	return at >= 0
}

// startNextGroup gives the turn to the batches that have waited longest, or frees
// it. The caller holds q.mu.
func (q *Queue) startNextGroup() {
	q.turnTaken = len(q.waiting) > 0
	if !q.turnTaken {
		return
	}
	var size, records int
	var sizeBytes int64
	for _, b := range q.waiting {
		records += b.records.Len()
		sizeBytes += b.records.SizeBytes()
		if size > 0 && (records > q.opts.MaxRecords || sizeBytes > q.opts.MaxBytes) {
			break
		}
		size++
	}
	group := slices.Clone(q.waiting[:size])
	q.waiting = slices.Delete(q.waiting, 0, size)
	go q.takeTurn(group, min(max(3*q.usual, minTurn), maxTurn))
}

// takeTurn commits a group, and passes the turn on when that ends or the time is up.
func (q *Queue) takeTurn(group []*batch, turn time.Duration) {
	began := time.Now()
	passTurn := func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.usual += (time.Since(began) - q.usual) / 4
		q.startNextGroup()
	}
	timeUp := time.AfterFunc(turn, passTurn)
	q.commitGroup(group)
	if timeUp.Stop() {
		passTurn()
	}
}

// commitGroup gives each batch its outcome. One that is cancelled stops the commit,
// and the others then start again without it.
func (q *Queue) commitGroup(group []*batch) {
	for {
		group = dismissCancelled(group)
		if len(group) == 0 {
			return
		}
		commit, stopped, err := q.try(group)
		if !stopped {
			report(group, commit, err)
			return
		}
	}
}

// dismissCancelled fails the batches whose contexts have ended, and returns the rest.
func dismissCancelled(group []*batch) []*batch {
	var rest []*batch
	for _, b := range group {
		if err := b.ctx.Err(); err != nil {
			b.done <- outcome{err: err}
		} else {
			rest = append(rest, b)
		}
	}
	return rest
}

// try commits a group, unless a batch's cancellation stops it in time.
func (q *Queue) try(group []*batch) (commit Commit, stopped bool, err error) {
	// The storage sees the first batch's values, such as its trace.
	ctx, cancel := context.WithCancel(context.WithoutCancel(group[0].ctx))
	defer cancel()
	for _, b := range group {
		defer context.AfterFunc(b.ctx, cancel)()
	}
	tables := make([]*memtable.Table, len(group))
	for i, b := range group {
		tables[i] = b.records
	}
	commit, err = q.opts.Commit(ctx, memtable.Merge(tables))
	return commit, ctx.Err() != nil && errors.Is(err, ctx.Err()), err
}

// report tells a group what became of its commit.
func report(group []*batch, commit Commit, err error) {
	var leftBytes int64 // of records, in the batches that are still to be told
	for _, b := range group {
		leftBytes += b.records.SizeBytes()
	}
	for _, b := range group {
		share := Commit{Generation: commit.Generation}
		if ownBytes := b.records.SizeBytes(); ownBytes > 0 {
			share.SizeBytes = int64(float64(commit.SizeBytes) * (float64(ownBytes) / float64(leftBytes)))
			commit.SizeBytes -= share.SizeBytes
			leftBytes -= ownBytes
		}
		b.done <- outcome{share, err}
	}
}
