package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/store/internal/compaction"
)

// CompactOptions configure [Store.Compact]. The zero value merges everything.
type CompactOptions struct {
	// Tiered merges only groups of four or more neighbours of similar size.
	// Called after each commit, it keeps both the number of overlapping
	// segments and the times that a record is rewritten logarithmic.
	Tiered bool

	// Progress, if set, is called now and then with the number of records
	// read. The total grows if the merge needs more than one pass.
	Progress func(done, total int64)
}

// Compact merges segments, in one commit and under running readers and
// writers. It keeps the newest record of each key, drops the tombstones that no
// older segment's key range can hold, and cuts its output at about 128 MiB.
// With nothing to merge it commits nothing, and reports the newest generation.
//
// The old files stay until [Store.Clean] removes them. If another writer takes
// one of them out of the store first, Compact fails with ErrConflict. It
// fails with ErrDamaged, before it merges, where Clean would.
func (s *Store) Compact(ctx context.Context, opts CompactOptions) (CommitInfo, error) {
	return s.compact(ctx, opts, 0)
}

// compact merges only segments of the same period of time, if that is not zero.
func (s *Store) compact(ctx context.Context, opts CompactOptions, period time.Duration) (CommitInfo, error) {
	p, err := s.begin(ctx)
	if err != nil {
		return CommitInfo{}, err
	}
	defer func() { _ = p.discard(ctx) }()
	segments := p.Base.Segments()
	var groups []compaction.Group
	if opts.Tiered {
		groups = s.limits.PlanPeriods(segments, period)
	} else {
		groups = s.limits.PlanFull(segments, !p.settings.Equal(p.Base.Settings))
	}
	if len(groups) == 0 {
		return CommitInfo{Generation: p.Base.Generation}, nil
	}
	if p.fileTimes, err = s.cleaner.CheckIntact(ctx, p.Base); err != nil {
		return CommitInfo{}, err
	}

	job := compaction.Job{Pending: p.Pending, Settings: p.settings, Limits: s.limits, Progress: opts.Progress}
	outputs, err := job.Merge(ctx, segments, groups, p.routes)
	if err != nil {
		err = p.Explain(ctx, err)
		if errors.Is(err, ErrSnapshotExpired) {
			err = fmt.Errorf("%w: a segment to be merged has left the store", ErrConflict)
		}
		return CommitInfo{}, err
	}
	return p.commit(ctx, func(base *manifest.Manifest, e *manifest.Edit) error {
		for i, g := range groups {
			splice, err := base.Replace(segments[g.Start:g.End], g.Start, outputs[i])
			if err != nil {
				return err
			}
			e.Splices = append(e.Splices, splice)
		}
		return nil
	})
}
