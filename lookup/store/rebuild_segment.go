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
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/store/internal/compaction"
	"github.com/skipstone/skipstone/segment"
)

// rebuildJob asks for one segment's filter.
type rebuildJob struct {
	entry   *manifest.Segment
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

// build does, on every core, the jobs that no earlier attempt has done. If routes
// is not nil, the keys go there instead.
func (r *rebuilder) build(ctx context.Context, jobs []rebuildJob, routes *routed.Writer) error {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(job rebuildJob) bool {
		b, done := r.built[job.entry.Summary.ID]
		return done && b.envelope != nil && sameFilter(b.job.options, job.options) && b.job.rule == job.rule
	})
	sizes, err := listSizes(ctx, r.store.log.Storage)
	if err != nil {
		return err
	}
	var total int64
	for _, job := range jobs {
		delete(r.built, job.entry.Summary.ID)
		total += job.entry.Summary.SizeBytes
	}
	progress := parallel.NewProgress(r.opts.Progress, total)
	results := make([]builtFilter, len(jobs))
	err = parallel.OnCores(ctx, len(jobs), func(i int) (err error) {
		results[i], err = jobs[i].run(ctx, r.store.log, sizes, routes)
		progress.Add(jobs[i].entry.Summary.SizeBytes)
		return err
	})
	for _, b := range results {
		if b.job.entry != nil {
			r.built[b.job.entry.Summary.ID] = b
		}
	}
	return err
}

func sameFilter(a, b bloomblock.Options) bool {
	return manifest.Settings{Segment: segment.Options{Filter: a}}.Equal(manifest.Settings{Segment: segment.Options{Filter: b}})
}

// run checks the segment and builds its filter in one pass. It returns a filter
// only if every key went into it.
func (job rebuildJob) run(ctx context.Context, log *manifest.Log, sizes map[string]int64, routes *routed.Writer) (builtFilter, error) {
	builder, err := table.NewFilterBuilder(job.options, filter.PrefixRule(job.rule))
	if err != nil {
		return builtFilter{}, err
	}
	var keys *routed.Source
	visit := builder.Add
	if routes != nil {
		keys = routes.NewSource(filter.PrefixRule(job.rule))
		visit = keys.Add
	}
	c, err := checkSegment(ctx, log.Storage, job.entry, sizes, segment.VerifyOptions{Visit: visit})
	if err != nil {
		return builtFilter{}, err
	}
	if !c.dataSound {
		var faults []Fault
		var errs []error
		for _, f := range c.faults[:min(len(c.faults), 3)] {
			faults, errs = append(faults, Fault{File: f.File, Err: f.Err}), append(errs, f.Err)
		}
		if err := checkStillLive(ctx, log, faults); err != nil {
			return builtFilter{}, err
		}
		return builtFilter{}, fmt.Errorf("a filter needs every key of its segment, so none was changed: %w", errors.Join(errs...))
	}
	if keys != nil {
		keys.Finish(job.entry.Summary.ID)
		return builtFilter{job: job, rewrite: c.fileDamaged()}, routes.Err()
	}
	envelope, err := builder.Finish(job.entry.Summary.ID)
	if err != nil {
		return builtFilter{}, err
	}
	built, err := table.OpenFilter(envelope, job.entry.Summary.ID)
	if err != nil {
		return builtFilter{}, err
	}
	return builtFilter{job, envelope, built.Info(), c.fileDamaged()}, nil
}

// rewrite copies the segment's records into a new one.
func (job rebuildJob) rewrite(ctx context.Context, p *pendingCommit) (*manifest.Segment, error) {
	opts := p.settings.Segment
	opts.Filter, opts.PrefixRule = job.options, job.rule
	w, err := compaction.NewWriter(ctx, p.Pending, opts, p.filters())
	if err != nil {
		return nil, err
	}
	return w.Finish(ctx, eachRecord(ctx, p.Log, job.entry, w.Add))
}

// commit writes the segments that finished jobs call for, and commits those and
// the new filters, with what finish adds, for the segments that are still live.
func (r *rebuilder) commit(ctx context.Context, p *pendingCommit, jobs []rebuildJob, finish func(*manifest.Manifest, *manifest.Edit) error) (RebuildInfo, error) {
	rewritten := map[segment.ID]*manifest.Segment{}
	for _, job := range jobs {
		id := job.entry.Summary.ID
		if b := r.built[id]; !b.rewrite {
			if b.envelope != nil {
				p.packs.Fresh[id] = b.envelope
			}
			continue
		}
		var err error
		if rewritten[id], err = job.rewrite(ctx, p); errors.Is(err, ErrSnapshotExpired) {
			return RebuildInfo{}, errConflicted
		} else if err != nil {
			return RebuildInfo{}, err
		}
	}
	var filters int
	info, err := r.store.commit(ctx, p, func(base *manifest.Manifest, e *manifest.Edit) error {
		filters = 0
		for at, s := range base.Segments.All() {
			if replacement := rewritten[s.Summary.ID]; replacement != nil {
				e.Splices = append(e.Splices, manifest.Splice{Start: at, End: at + 1, Insert: []*manifest.Segment{replacement}})
			} else if p.packs.Fresh[s.Summary.ID] == nil && !p.routes.Has(s.Summary.ID) {
				continue
			}
			filters++
		}
		return finish(base, e)
	})
	if err != nil {
		return RebuildInfo{}, err
	}
	return RebuildInfo{Generation: info.Generation, Filters: filters, Segments: info.Segments}, nil
}
