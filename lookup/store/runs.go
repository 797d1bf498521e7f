package store

import (
	"bytes"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/merge"
	"github.com/skipstone/skipstone/internal/table"
)

const (
	minReadAheadBytes = 64 << 10
	maxReadAheadBytes = 4 << 20
)

// mergeLimits bound the memory of a merge and the size of what it writes.
type mergeLimits struct {
	memoryBytes  int64 // for the inputs' indexes and read-ahead
	segmentBytes int64
	segmentKeys  uint64
}

var defaultMergeLimits = mergeLimits{memoryBytes: 128 << 20, segmentBytes: 128 << 20, segmentKeys: 4 << 20}

// run is segments whose key ranges ascend without overlap, so that they can be
// read one after another as if they were one.
type run []segmentEntry

// splitRuns cuts segments into runs. One continues a run only if joins accepts
// the segment before it.
func splitRuns(segments []segmentEntry, joins func(previous *segmentEntry) bool) (runs []run) {
	start := 0
	for i := range segments {
		e := &segments[i]
		if i+1 == len(segments) || !joins(e) || bytes.Compare(e.summary.Largest, segments[i+1].summary.Smallest) >= 0 {
			runs = append(runs, segments[start:i+1:i+1])
			start = i + 1
		}
	}
	return runs
}

func longestRuns(segments []segmentEntry) []run {
	return splitRuns(segments, func(*segmentEntry) bool { return true })
}

func (r run) totals() (keys uint64, sizeBytes int64) {
	for i := range r {
		keys += r[i].summary.Keys
		sizeBytes += r[i].summary.SizeBytes
	}
	return keys, sizeBytes
}

// memoryBytes estimates what reading the run takes. An index grows as it is decoded.
func (r run) memoryBytes() (most int64) {
	for i := range r {
		most = max(most, 3*r[i].summary.IndexBytes)
	}
	return most + minReadAheadBytes
}

// runSource reads a run. It holds no descriptor between reads.
type runSource struct {
	*table.Cursor // nil between segments
	job           *mergeJob
	ctx           context.Context
	rest          run
	readAhead     int
	err           error
}

func (s *runSource) Next() bool {
	if s.Cursor != nil {
		s.err = s.job.leave(s.Key())
	}
	for s.err == nil {
		if s.Cursor != nil {
			if s.Cursor.Next() {
				return true
			}
			s.Cursor, s.err = nil, s.Cursor.Err()
			continue
		}
		if len(s.rest) == 0 {
			break
		}
		s.err = s.open(&s.rest[0])
		s.rest = s.rest[1:]
	}
	return false
}

func (s *runSource) open(e *segmentEntry) error {
	file := transientFile{s.job.draft.store.storage, e.name}
	ref := table.Ref{Name: e.name, ID: e.summary.ID, DataBytes: e.summary.DataBytes, IndexBytes: e.summary.IndexBytes}
	index, err := table.ReadIndex(s.ctx, file, ref)
	if err != nil {
		return err
	}
	s.Cursor = table.NewCursor(s.ctx, file, index)
	s.SetReadAhead(s.readAhead)
	return nil
}

func (s *runSource) Err() error { return s.err }

// mergeJob merges any number of runs in bounded memory.
type mergeJob struct {
	draft    *draft
	unique   bool                  // a key in two runs is an error
	progress func(done, all int64) // in records read; may be nil

	done, all int64
	left      []byte // the last key that any input moved on from
	leftAny   bool
}

const progressInterval = 1 << 14

// leave notes that an input is moving on from key. The merge moves its inputs
// in key order, so a key that two of them hold is left twice in a row.
func (j *mergeJob) leave(key []byte) error {
	if j.done++; j.done%progressInterval == 0 {
		j.report()
	}
	if !j.unique {
		return nil
	}
	if j.leftAny && bytes.Equal(key, j.left) {
		return &DuplicateError{Key: j.left}
	}
	j.left, j.leftAny = append(j.left[:0], key...), true
	return nil
}

func (j *mergeJob) report() {
	if j.progress != nil {
		j.progress(min(j.done, j.all), j.all)
	}
}

func (j *mergeJob) cursor(ctx context.Context, runs []run) *merge.Cursor {
	j.leftAny = false
	readAhead := min(max(j.draft.store.limits.memoryBytes/4/int64(len(runs)), minReadAheadBytes), maxReadAheadBytes)
	inputs := make([]merge.Input, len(runs))
	for i, r := range runs {
		source := &runSource{job: j, ctx: ctx, rest: r, readAhead: int(readAhead)}
		inputs[i] = merge.Input{Source: source, Smallest: r[0].summary.Smallest}
	}
	return merge.New(inputs)
}

// narrow merges neighbouring runs into scratch segments until the rest can be
// read together. The draft removes those segments when it ends.
func (j *mergeJob) narrow(ctx context.Context, runs []run) ([]run, error) {
	limit := j.draft.store.limits.memoryBytes
	excess := -limit
	for _, r := range runs {
		excess += r.memoryBytes()
	}
	for start := 0; excess > 0 && len(runs) > 2; start++ {
		if start > len(runs)-2 {
			start = 0
		}
		end, taken := start, int64(0)
		for end < len(runs) && (end < start+2 || taken+runs[end].memoryBytes() <= limit) {
			taken += runs[end].memoryBytes()
			end++
		}
		merged, err := j.write(ctx, runs[start:end], nil)
		if err != nil {
			return nil, err
		}
		for i := range merged {
			merged[i].summary.Filter = nil
			j.all += int64(merged[i].summary.Keys)
		}
		excess += merged.memoryBytes() - taken
		runs = slices.Replace(runs, start, end, longestRuns(merged)...)
	}
	return runs, nil
}

// write merges runs into one, leaving out the tombstones that drop accepts.
func (j *mergeJob) write(ctx context.Context, runs []run, drop func(key []byte) bool) (out run, err error) {
	limits := j.draft.store.limits
	inputKeys, inputBytes := slices.Concat(runs...).totals()
	// A budget needs a segment's key count before the merge has found it.
	fullKeys := min(limits.segmentKeys, uint64(float64(inputKeys)*float64(limits.segmentBytes)/float64(inputBytes)))
	doneBefore := j.done

	var w *segmentWriter
	var keys uint64
	finish := func() error {
		entry, err := w.finish(ctx)
		out, w, keys = append(out, entry), nil, 0
		return err
	}
	defer func() {
		if w != nil {
			w.abort()
		}
	}()

	cursor := j.cursor(ctx, runs)
	for cursor.Next() {
		deleted := cursor.Deleted()
		if deleted && drop != nil && drop(cursor.Key()) {
			continue
		}
		if w == nil {
			expected := min(fullKeys, inputKeys-uint64(j.done-doneBefore))
			if w, err = j.draft.newSegment(ctx, j.draft.settings.optionsFor(expected)); err != nil {
				return nil, err
			}
		}
		if err := w.add(cursor.Key(), cursor.Value(), deleted); err != nil {
			return nil, err
		}
		if keys++; keys >= limits.segmentKeys || w.out.sizeBytes >= limits.segmentBytes {
			if err := finish(); err != nil {
				return nil, err
			}
		}
	}
	if err = cursor.Err(); err == nil && w != nil {
		err = finish()
	}
	return out, err
}

// rejectDuplicates fails if two of the segments hold the same key. It reads
// nothing if their ranges ascend.
func (d *draft) rejectDuplicates(ctx context.Context, segments []segmentEntry) error {
	job := &mergeJob{draft: d, unique: true}
	runs, err := job.narrow(ctx, longestRuns(segments))
	if err != nil || len(runs) < 2 {
		return err
	}
	cursor := job.cursor(ctx, runs)
	for more := true; more; {
		more = cursor.Next()
	}
	return cursor.Err()
}
