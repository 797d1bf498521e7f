package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
)

const (
	minTierRuns     = 4 // of similar size, before a tiered compaction merges them
	compactAttempts = 3
)

// CompactOptions configure [Store.Compact]. The zero value merges everything.
type CompactOptions struct {
	_ [0]func()

	// Tiered merges only groups of four or more neighbours of similar size.
	// Called after each commit, it keeps both the number of overlapping
	// segments and the times that a record is rewritten logarithmic.
	Tiered bool

	// Progress, if set, is called now and then with the number of records
	// read. The total grows if the merge needs more than one pass.
	Progress func(done, total int64)
}

var errSettingsChanged = fmt.Errorf("%w: the store's settings changed during the compaction", ErrConflict)

// Compact merges segments, in one commit and under running readers and
// writers. It keeps the newest record of each key, drops the tombstones that no
// older segment's key range can hold, and cuts its output at about 128 MiB.
// With nothing to merge it commits nothing, and reports the newest generation.
//
// The old files stay until [Store.Clean] removes them. If another writer takes
// one of them out of the store first, Compact fails with ErrConflict.
func (s *Store) Compact(ctx context.Context, opts CompactOptions) (info CommitInfo, err error) {
	// Filters built under old settings would undo a Rebuild, so start again.
	for range compactAttempts {
		if info, err = s.compact(ctx, opts); !errors.Is(err, errSettingsChanged) {
			break
		}
	}
	return info, err
}

// compaction is a contiguous part of the manifest, and what replaces it.
type compaction struct {
	start, end int
	output     run
}

func (s *Store) compact(ctx context.Context, opts CompactOptions) (CommitInfo, error) {
	d, err := s.newDraft(ctx)
	if err != nil {
		return CommitInfo{}, err
	}
	segments := d.base.segments
	plan := s.planCompactions(segments, opts.Tiered, !d.settings.equal(d.base.settings))
	if len(plan) == 0 {
		return CommitInfo{Generation: d.base.generation}, nil
	}

	job := &mergeJob{draft: d, progress: opts.Progress}
	for _, c := range plan {
		keys, _ := run(segments[c.start:c.end]).totals()
		job.all += int64(keys)
	}
	for i, c := range plan {
		runs, err := job.narrow(ctx, longestRuns(segments[c.start:c.end]))
		if err == nil {
			plan[i].output, err = job.write(ctx, runs, outsideRanges(segments[:c.start]))
		}
		if err != nil {
			_ = d.discard(ctx)
			return CommitInfo{}, s.explainLostInput(ctx, err)
		}
	}
	job.report()

	return s.commit(ctx, d, func(next *manifest) error {
		for _, c := range plan {
			if err := next.replace(segments[c.start:c.end], c.output); err != nil {
				return err
			}
		}
		if !next.settings.equal(d.settings) {
			return errSettingsChanged
		}
		return nil
	})
}

// explainLostInput is explainMissing for a writer, to whom a segment that has
// left the store is a conflict.
func (s *Store) explainLostInput(ctx context.Context, err error) error {
	if err = s.explainMissing(ctx, err); errors.Is(err, ErrSnapshotExpired) {
		return fmt.Errorf("%w: a segment to be merged has left the store", ErrConflict)
	}
	return err
}

func (s *Store) planCompactions(segments []segmentEntry, tiered, newSettings bool) []compaction {
	// What one merge wrote counts as one unit, however it was cut.
	units := splitRuns(segments, func(e *segmentEntry) bool {
		return e.summary.Keys >= s.limits.segmentKeys || e.summary.SizeBytes >= s.limits.segmentBytes
	})
	if tiered {
		return planTiers(units, len(segments))
	}
	hasTombstones := slices.ContainsFunc(segments, func(e segmentEntry) bool { return e.summary.Tombstones > 0 })
	if len(units) > 1 || len(units) == 1 && (hasTombstones || newSettings) {
		return []compaction{{start: 0, end: len(segments)}}
	}
	return nil
}

// planTiers grows a group from each unit towards the older ones, for as long as
// the next is no larger than the group, or not much larger than its largest.
func planTiers(units []run, end int) (plan []compaction) {
	sizes := make([]int64, len(units))
	for i, unit := range units {
		_, sizes[i] = unit.totals()
	}
	for newest := len(units) - 1; newest >= 0; {
		oldest, start := newest, end-len(units[newest])
		sum, largest := sizes[newest], sizes[newest]
		for oldest > 0 && sizes[oldest-1] <= max(sum, largest+largest/2) {
			oldest--
			start -= len(units[oldest])
			sum, largest = sum+sizes[oldest], max(largest, sizes[oldest])
		}
		if newest-oldest+1 >= minTierRuns {
			plan = append(plan, compaction{start: start, end: end})
		}
		newest, end = oldest-1, start
	}
	return plan
}

// outsideRanges returns a test, for keys that ascend, of whether a key lies in
// none of the segments' ranges. Commits add nothing older than a segment, so
// the answer cannot change while a merge runs.
func outsideRanges(segments []segmentEntry) func(key []byte) bool {
	rest := slices.Clone(segments)
	slices.SortFunc(rest, func(a, b segmentEntry) int { return bytes.Compare(a.summary.Smallest, b.summary.Smallest) })
	return func(key []byte) bool {
		for len(rest) > 0 && bytes.Compare(rest[0].summary.Largest, key) < 0 {
			rest = rest[1:]
		}
		return len(rest) == 0 || bytes.Compare(key, rest[0].summary.Smallest) < 0
	}
}

// DropOldest takes the n oldest segments out of the store, or all of them if
// there are fewer. Their files stay until [Store.Clean] removes them.
//
// It counts in the generation that [Store.Segments] shows, so that a caller can
// choose n from that list. If any of those segments has been dropped or merged
// since, it fails with ErrConflict: Refresh, and choose again.
func (s *Store) DropOldest(ctx context.Context, n int) (CommitInfo, error) {
	if n < 0 {
		return CommitInfo{}, fault.Invalid("cannot drop %d segments", n)
	}
	seen := s.view.Load().manifest.segments
	n = min(n, len(seen))
	d, err := s.newDraft(ctx)
	if err != nil {
		return CommitInfo{}, err
	}
	if n == 0 {
		return CommitInfo{Generation: d.base.generation}, nil
	}
	return s.commit(ctx, d, func(next *manifest) error { return next.replace(seen[:n], nil) })
}
