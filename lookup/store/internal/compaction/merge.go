package compaction

import (
	"bytes"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/merge"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/segment"
)

const progressInterval = 1 << 14

// Limits bound the memory of a merge and the size of what it writes.
type Limits struct {
	MemoryBytes  int64 // for the inputs' indexes, blocks and read-ahead
	SegmentBytes int64
	SegmentKeys  uint64
}

// DefaultLimits are those of every store.
var DefaultLimits = Limits{MemoryBytes: 128 << 20, SegmentBytes: 128 << 20, SegmentKeys: 4 << 20}

// run is segments whose key ranges ascend without overlap, so that a merge is
// within only one of them at a time.
type run []*manifest.Segment

// splitRuns cuts segments into runs. One continues a run only if joins accepts
// the segment before it.
func splitRuns(segments []*manifest.Segment, joins func(previous *manifest.Segment) bool) (runs []run) {
	start := 0
	for i, s := range segments {
		continues := i+1 < len(segments) && joins(s) && bytes.Compare(s.Summary.Largest, segments[i+1].Summary.Smallest) < 0
		if !continues {
			runs = append(runs, segments[start:i+1:i+1])
			start = i + 1
		}
	}
	return runs
}

func longestRuns(segments []*manifest.Segment) []run {
	return splitRuns(segments, func(*manifest.Segment) bool { return true })
}

// Job is the merges of one commit.
type Job struct {
	Pending  *manifest.Pending
	Settings manifest.Settings
	Limits   Limits
	Progress func(done, total int64) // in records read; may be nil

	onDuplicate func(key []byte) error
	done, total int64
	indexBytes  map[segment.ID]int64 // what a cursor holds of each input's index
}

// Merge returns the segments that each group becomes.
func (j *Job) Merge(
	ctx context.Context, segments []*manifest.Segment, groups []Group, routes *routed.Writer,
) ([][]*manifest.Segment, error) {
	for _, g := range groups {
		keys, _ := manifest.Totals(segments[g.Start:g.End])
		j.total += int64(keys)
	}
	outputs := make([][]*manifest.Segment, len(groups))
	for i, g := range groups {
		runs, err := j.narrow(ctx, longestRuns(segments[g.Start:g.End]))
		if err == nil {
			outputs[i], err = j.write(ctx, runs, outsideRanges(segments[:g.Start]), routes)
		}
		if err != nil {
			return nil, err
		}
	}
	j.report()
	return outputs, nil
}

// EachDuplicate visits a key once for each segment, after the first, that holds
// it. It stops at visit's error, and reads nothing if the segments' ranges ascend.
func (j *Job) EachDuplicate(ctx context.Context, segments []*manifest.Segment, visit func(key []byte) error) error {
	j.onDuplicate = visit
	runs, err := j.narrow(ctx, longestRuns(segments))
	if err != nil || len(runs) < 2 {
		return err
	}
	cursor := j.cursor(ctx, runs)
	for cursor.Next() {
		j.count()
	}
	return cursor.Err()
}

func (j *Job) count() {
	j.done++
	if j.done%progressInterval == 0 {
		j.report()
	}
}

func (j *Job) report() {
	if j.Progress != nil {
		j.Progress(min(j.done, j.total), j.total)
	}
}

// cursor holds no descriptor between reads.
func (j *Job) cursor(ctx context.Context, runs []run) *merge.Cursor {
	group := j.group(runs)
	var inputs []merge.Input
	for i, s := range slices.Concat(runs...) {
		source := table.NewLazyCursor(func() (*table.Cursor, error) {
			cursor, err := table.OpenCursor(ctx, j.Pending.Log.File(s.Name), s.Ref())
			if err == nil {
				group.Add(cursor)
			}
			return cursor, err
		})
		inputs = append(inputs, merge.Input{Source: source, Smallest: s.Summary.Smallest, Rank: i})
	}
	// Admitting the segments a few at a time keeps the tree of a long run shallow.
	slices.SortFunc(inputs, func(a, b merge.Input) int { return bytes.Compare(a.Smallest, b.Smallest) })
	cursor := merge.NewLazy(func() ([]merge.Input, []byte, bool) {
		if len(inputs) <= len(runs) {
			return inputs, nil, true
		}
		some := slices.Clip(inputs[:len(runs)])
		inputs = inputs[len(runs):]
		return some, inputs[0].Smallest, false
	})
	cursor.OnShadowed = func(key []byte) error {
		j.count()
		if j.onDuplicate != nil {
			return j.onDuplicate(key)
		}
		return nil
	}
	return cursor
}

// write merges runs into one, leaving out the tombstones that drop accepts. drop may be nil.
func (j *Job) write(ctx context.Context, runs []run, drop func(key []byte) bool, routes *routed.Writer) (run, error) {
	records := survivors{Cursor: j.cursor(ctx, runs), job: j, drop: drop}
	var merged run
	for records.Next() {
		w, err := NewWriter(ctx, j.Pending, j.Settings.Segment, routes)
		if err != nil {
			return nil, err
		}
		s, err := w.Finish(ctx, j.fill(w, records))
		if err != nil {
			return nil, err
		}
		merged = append(merged, s)
	}
	return merged, records.Err()
}

// fill adds records, from the present one on, until they end or the segment is full.
func (j *Job) fill(w *Writer, records survivors) error {
	for keys := uint64(1); ; keys++ {
		if err := w.Add(records.Key(), records.Value(), records.Deleted()); err != nil {
			return err
		}
		if keys >= j.Limits.SegmentKeys || w.EstimatedBytes() >= j.Limits.SegmentBytes {
			return nil
		}
		if !records.Next() {
			return records.Err()
		}
	}
}

// survivors are the records of a merge, less the tombstones that it drops.
type survivors struct {
	*merge.Cursor
	job  *Job
	drop func(key []byte) bool
}

func (s survivors) Next() bool {
	for s.Cursor.Next() {
		s.job.count()
		dropped := s.Deleted() && s.drop != nil && s.drop(s.Key())
		if !dropped {
			return true
		}
	}
	return false
}
