package compaction

import (
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

// A merge's memory goes first to its inputs' indexes. The rest is shared out for
// their records, and a table.Group holds each to its share. Where the least share
// does not fit, the merge takes more than one pass.
const (
	minReadAheadBytes = 64 << 10
	maxReadAheadBytes = 4 << 20
)

// minShareBytes has room for a whole block of the store's size. With less, each
// block would be read many times over, which costs more than another pass.
func (j *Job) minShareBytes() int64 {
	return max(minReadAheadBytes+table.MinHeldBytes, 5*int64(j.Settings.Segment.BlockBytes))
}

// measure notes what reading each segment's index takes. It reads an index only
// if the bound from the summary is a large part of a run's memory.
func (j *Job) measure(ctx context.Context, segments []*manifest.Segment, runs int) error {
	trifleBytes := max(j.Limits.MemoryBytes/int64(runs), j.minShareBytes()) / 4
	sizes := make([]int64, len(segments))
	err := parallel.Each(ctx, len(segments), parallel.Requests, func(i int) error {
		s := segments[i]
		sizes[i] = s.Ref().MaxCursorBytes()
		if sizes[i] <= trifleBytes {
			return nil
		}
		index, err := table.ReadIndex(ctx, j.Pending.Log.File(s.Name), s.Ref())
		if err == nil {
			sizes[i] = index.CursorBytes()
		}
		return err
	})
	if j.indexBytes == nil {
		j.indexBytes = map[segment.ID]int64{}
	}
	for i, s := range segments {
		j.indexBytes[s.Summary.ID] = sizes[i]
	}
	return err
}

// leastBytes returns the least memory in which measured runs can be read together.
func (j *Job) leastBytes(runs ...run) (total int64) {
	for _, r := range runs {
		var largest int64
		for _, s := range r {
			largest = max(largest, j.indexBytes[s.Summary.ID])
		}
		total += largest + j.minShareBytes()
	}
	return total
}

// group shares out the memory among measured runs.
func (j *Job) group(runs []run) *table.Group {
	spareBytes := max(0, j.Limits.MemoryBytes-j.leastBytes(runs...))
	shareBytes := j.minShareBytes() + spareBytes/int64(len(runs))
	readAheadBytes := min(max(shareBytes/4, minReadAheadBytes), maxReadAheadBytes)
	return table.NewGroup(int(shareBytes), int(readAheadBytes))
}

// narrow merges neighbouring runs into scratch segments until the rest can be
// read together. The pending commit removes those segments when it ends.
func (j *Job) narrow(ctx context.Context, runs []run) ([]run, error) {
	if len(runs) < 2 {
		return runs, nil
	}
	if err := j.measure(ctx, slices.Concat(runs...), len(runs)); err != nil {
		return nil, err
	}
	limit := j.Limits.MemoryBytes
	for start := 0; len(runs) > 2 && j.leastBytes(runs...) > limit; start++ {
		if start > len(runs)-2 {
			start = 0
		}
		// Twice the excess leaves room for the result, and rewrites no more than need be.
		excessBytes := j.leastBytes(runs...) - limit
		end := start + j.howManyFit(runs[start:], min(limit, 2*excessBytes+limit/16))
		merged, err := j.write(ctx, runs[start:end], nil, nil)
		if err == nil {
			err = j.measure(ctx, merged, len(runs))
		}
		if err != nil {
			return nil, err
		}
		keys, _ := manifest.Totals(merged)
		j.total += int64(keys)
		runs = slices.Replace(runs, start, end, longestRuns(merged)...)
	}
	return runs, nil
}

// howManyFit returns how many of the first runs can be read in so much memory, but at least two.
func (j *Job) howManyFit(runs []run, memoryBytes int64) int {
	count := 2
	takenBytes := j.leastBytes(runs[:count]...)
	for count < len(runs) {
		takenBytes += j.leastBytes(runs[count])
		if takenBytes > memoryBytes {
			break
		}
		count++
	}
	return count
}
