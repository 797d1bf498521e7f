package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/segment"
)

// rebuildJob asks for one segment's filter.
type rebuildJob struct {
	entry   *segmentEntry
	options bloomblock.Options
	rule    segment.PrefixRule
}

// builtFilter is a finished job.
type builtFilter struct {
	job      rebuildJob
	envelope []byte
	info     bloomblock.Info
	// rewrite means that the segment's own file is damaged beside its records.
	rewrite bool
}

// build does, on every core, the jobs that no earlier attempt has done.
func (r *rebuilder) build(ctx context.Context, jobs []rebuildJob) error {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(job rebuildJob) bool {
		b, done := r.built[job.entry.summary.ID]
		return done && sameFilter(b.job.options, job.options) && b.job.rule == job.rule
	})
	sizes, err := listSizes(ctx, r.store.storage)
	if err != nil {
		return err
	}
	var total int64
	for _, job := range jobs {
		delete(r.built, job.entry.summary.ID)
		total += job.entry.summary.SizeBytes
	}
	progress := newMeter(r.opts.Progress, total)
	results := make([]builtFilter, len(jobs))
	err = parallel.OnCores(ctx, len(jobs), func(i int) (err error) {
		results[i], err = jobs[i].run(ctx, r.store.storage, sizes)
		progress.add(jobs[i].entry.summary.SizeBytes)
		return err
	})
	for _, b := range results {
		if b.envelope != nil {
			r.built[b.job.entry.summary.ID] = b
		}
	}
	return err
}

func sameFilter(a, b bloomblock.Options) bool {
	return settings{segment: segment.Options{Filter: a}}.equal(settings{segment: segment.Options{Filter: b}})
}

// run checks the segment and builds its filter in one pass. It returns a filter
// only if every key went into it.
func (job rebuildJob) run(ctx context.Context, storage Storage, sizes map[string]int64) (builtFilter, error) {
	builder, err := table.NewFilterBuilder(job.options, filter.PrefixRule(job.rule))
	if err != nil {
		return builtFilter{}, err
	}
	c, err := checkSegment(ctx, storage, job.entry, sizes, segment.VerifyOptions{Visit: builder.Add})
	if err != nil {
		return builtFilter{}, err
	}
	if !c.dataSound {
		var faults []Fault
		var errs []error
		for _, f := range c.faults[:min(len(c.faults), 3)] {
			faults, errs = append(faults, Fault{File: f.File, Err: f.Err}), append(errs, f.Err)
		}
		if err := checkStillLive(ctx, storage, faults); err != nil {
			return builtFilter{}, err
		}
		return builtFilter{}, fmt.Errorf("a filter needs every key of its segment, so none was changed: %w", errors.Join(errs...))
	}
	envelope, err := builder.Finish(job.entry.summary.ID)
	if err != nil {
		return builtFilter{}, err
	}
	built, err := table.OpenFilter(envelope, job.entry.summary.ID)
	return builtFilter{job, envelope, built.Info(), c.fileDamaged()}, err
}

// rewrite copies the segment's records into a new one.
func (job rebuildJob) rewrite(ctx context.Context, d *draft) (segmentEntry, error) {
	cursor, f, err := openCursor(ctx, d.store.storage, job.entry)
	if err != nil {
		return segmentEntry{}, err
	}
	defer func() { _ = f.Close() }()
	cursor.SetReadAhead(1 << 20)
	opts := d.settings.segment
	opts.Filter, opts.PrefixRule = job.options, job.rule
	w, err := d.newSegment(ctx, opts)
	if err != nil {
		return segmentEntry{}, err
	}
	if err := segment.Merge(ctx, w.Writer, []segment.Source{cursor}, segment.MergeOptions{}); err != nil {
		w.abort()
		return segmentEntry{}, err
	}
	return w.finish(ctx)
}

// rebuildChanges is what a commit does to the segments that are still live.
type rebuildChanges struct {
	filters  map[segment.ID][]byte
	segments map[segment.ID]segmentEntry
}

// gather collects finished jobs, and writes the segments that they call for.
func (r *rebuilder) gather(ctx context.Context, d *draft, jobs []rebuildJob) (rebuildChanges, error) {
	changes := rebuildChanges{map[segment.ID][]byte{}, map[segment.ID]segmentEntry{}}
	for _, job := range jobs {
		id := job.entry.summary.ID
		if b := r.built[id]; !b.rewrite {
			changes.filters[id] = b.envelope
			continue
		}
		rewritten, err := job.rewrite(ctx, d)
		if err = r.store.explainMissing(ctx, err); errors.Is(err, ErrSnapshotExpired) {
			err = errOvertaken
		}
		if err != nil {
			return changes, err
		}
		changes.segments[id] = rewritten
	}
	return changes, nil
}

// commit applies the changes and then finish, to whatever manifest is newest.
func (c rebuildChanges) commit(ctx context.Context, d *draft, finish func(next *manifest) error) (RebuildInfo, error) {
	var filters int
	info, err := d.store.commit(ctx, d, func(next *manifest) error {
		filters = 0
		for i := range next.segments {
			e := &next.segments[i]
			if rewritten, ok := c.segments[e.summary.ID]; ok {
				*e = rewritten
			} else if e.summary.Filter = c.filters[e.summary.ID]; e.summary.Filter == nil {
				continue
			}
			filters++
		}
		return finish(next)
	})
	if err != nil {
		return RebuildInfo{}, err
	}
	return RebuildInfo{Generation: info.Generation, Filters: filters, Segments: info.Segments}, nil
}
