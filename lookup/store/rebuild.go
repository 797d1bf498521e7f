package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

// RebuildOptions say which filters to write. The zero value builds them again
// by the store's present settings.
type RebuildOptions struct {
	_ [0]func()

	// Filter changes the settings in the fields that are set. A kind, rate or size
	// makes a routed store use per-segment filters.
	Filter bloomblock.Options

	// Routing makes the store routed. It needs format 2, and takes no Filter.
	Routing bool

	// Budget sizes all the filters together, instead of Filter's rate or bits.
	// WastedReads holds wherever among the key ranges a miss falls. Later
	// segments get the same bits per key, or the same waste per key, so the budget
	// survives a compaction and grows with the store.
	//
	// In a routed store it sizes the routing filters, which keep their wasted reads
	// however the store grows. A MemoryBytes too small for any makes the store use
	// per-segment filters, or is an ErrInvalid with Routing.
	Budget bloomblock.Budget

	// DamagedOnly removes the faults that [Verify] calls Repairable, and leaves
	// the settings and all sound filters as they are. It takes no Budget.
	DamagedOnly bool

	// Progress, if set, is told how many of the segments' bytes have been read.
	// It starts again if more turn out to need reading.
	Progress func(done, total int64)
}

func (o RebuildOptions) hasBudget() bool {
	return o.Budget.MemoryBytes != 0 || o.Budget.WastedReads != 0
}

func (o RebuildOptions) hasFilter() bool {
	return manifest.Settings{}.WithFilter(o.Filter).HasFilterOptions()
}

func (o RebuildOptions) validate(current manifest.Settings, format int) error {
	switch f := o.Filter; {
	case o.Routing && format == 1:
		return fault.Invalid("a store in format 1 cannot be routed: upgrade it first")
	case o.Routing && (o.DamagedOnly || o.hasFilter()):
		return fault.Invalid("routing goes with a budget only, and not with a repair or with a kind, rate or size of filter")
	case f.Salt != 0 && f.Salt != current.Segment.Filter.Salt:
		return fault.Invalid("a store's salt cannot change")
	case o.hasBudget() && o.DamagedOnly:
		return fault.Invalid("a budget is for the whole store, so it cannot go with a repair of the damaged filters only")
	case o.hasBudget() && (f.FalsePositiveRate != 0 || f.BitsPerKey != 0 || f.MaxBytes != 0):
		return fault.Invalid("give a budget, or a rate or size for each filter, not both")
	case o.hasBudget():
		_, err := bloomblock.Plan(nil, f.Kind, o.Budget)
		return err
	}
	return current.WithFilter(o.Filter).OptionsFor(1).Validate()
}

// RebuildInfo describes a finished Rebuild.
type RebuildInfo struct {
	_ [0]func()

	// Generation is that of the commit, or zero if there was nothing to repair.
	Generation uint64
	// Filters counts the filters that were replaced, and Segments the segment
	// files that were written again because their own filter or footer was damaged.
	Filters, Segments int
	// Routed says whether the store now uses routing filters.
	Routed, RoutedBefore bool
	// FilterBytes and WastedReads are as in [Inspection], for the segments that
	// the Rebuild saw.
	FilterBytes, FilterBytesBefore uint64
	WastedReads, WastedReadsBefore float64
	// Faults are those that a DamagedOnly rebuild could not repair.
	Faults []Fault
}

// Rebuild replaces filters with new ones, made from the segments' keys, in one
// atomic commit. Lookups go on meanwhile, and give the same answers throughout.
// It uses every core, and holds the new filters and one segment's key hashes
// for each.
//
// Segment files stay as they are, so the filter inside one remains what it was
// written with. The exception is a segment whose records are sound but whose
// own filter or footer is damaged: a new one takes its place. If records are
// damaged, Rebuild changes nothing and fails with ErrDamaged, unless it is
// DamagedOnly.
//
// Segments that other writers commit meanwhile are taken in as well. Should
// more keep coming, the last of them keep the filters they came with; if that
// would exceed a memory budget, the error is ErrConflict.
func (s *Store) Rebuild(ctx context.Context, opts RebuildOptions) (RebuildInfo, error) {
	r := rebuilder{store: s, opts: opts, budget: opts.Budget, built: map[segment.ID]builtFilter{}}
	for restarts := 0; ; restarts++ {
		p, err := s.begin(ctx)
		if err != nil {
			return RebuildInfo{}, err
		}
		r.canRetry = restarts < maxRestarts-1
		info, err := r.attempt(ctx, p)
		if err != nil {
			err = p.Explain(ctx, err)
		}
		_ = p.discard(ctx)
		if !errors.Is(err, errConflicted) || !r.canRetry {
			return info, err
		}
	}
}

// rebuilder is what the attempts of one Rebuild share.
type rebuilder struct {
	store *Store
	opts  RebuildOptions
	// budget is the one to plan for. It falls below the caller's when filters
	// turn out weaker than planned, or to leave room for other writers.
	budget     bloomblock.Budget
	built      map[segment.ID]builtFilter
	canRetry   bool // another attempt may follow
	conflicted bool // an earlier one lost to new segments
}

func (r *rebuilder) attempt(ctx context.Context, p *pendingCommit) (RebuildInfo, error) {
	if p.Base.Generation == 0 {
		return RebuildInfo{}, fmt.Errorf("%s: %w", p.Log.Storage.Name, ErrNoStore)
	}
	if err := r.opts.validate(p.settings, p.Base.Format); err != nil {
		return RebuildInfo{}, err
	}
	in, err := r.store.inspect(ctx, p.Base, survey.Experiment{})
	if err != nil {
		return RebuildInfo{}, err
	}
	apply := r.replaceAll
	if r.opts.DamagedOnly {
		apply = r.repair
	}
	info, err := apply(ctx, p, in)
	if err != nil {
		return RebuildInfo{}, err
	}
	info.FilterBytesBefore, info.WastedReadsBefore, info.RoutedBefore = in.FilterBytes, in.WastedReads, in.settings.Routed
	if m := r.store.log.Head(); m.Settings.Routed {
		// Routing filters are sized as they are written, so only they can say.
		info.Routed, info.FilterBytes, info.WastedReads = true, in.FilterBytes, in.WastedReads
		if after, err := r.store.inspect(ctx, m, survey.Experiment{}); err == nil {
			info.FilterBytes, info.WastedReads = after.FilterBytes, after.WastedReads
		}
		return info, nil
	}
	for i := range in.Segments {
		described := &in.Segments[i]
		filter := described.Filter
		if b, ok := r.built[described.Summary.ID]; ok {
			filter = b.info
		}
		info.FilterBytes += filter.Bytes
		info.WastedReads += described.MissShare * filter.Rate
	}
	return info, nil
}

func (r *rebuilder) replaceAll(ctx context.Context, p *pendingCommit, in *Inspection) (RebuildInfo, error) {
	if plan, err := in.Plan(r.opts); err != nil {
		return RebuildInfo{}, err
	} else if plan.Routing {
		return r.route(ctx, p, in)
	}
	p.packOnly = true
	plan, jobs, err := r.buildAll(ctx, p, in)
	if err != nil {
		return RebuildInfo{}, err
	}
	return r.commit(ctx, p, jobs, func(base *manifest.Manifest, e *manifest.Edit) error {
		e.Settings.Segment.Filter, e.Settings.RatePerKey = plan.settings.Segment.Filter, plan.settings.RatePerKey
		e.Settings.Routed, e.Settings.WastedReads = false, 0
		return r.admitConcurrent(base)
	})
}

// buildAll builds every segment's filter, and again if the real ones would
// waste more reads than the budget allows.
func (r *rebuilder) buildAll(ctx context.Context, p *pendingCommit, in *Inspection) (*Plan, []rebuildJob, error) {
	for {
		opts := r.opts
		opts.Budget = r.budget
		plan, err := in.planPerSegment(opts)
		if err != nil {
			return nil, nil, err
		}
		jobs := make([]rebuildJob, len(in.Segments))
		for i := range jobs {
			jobs[i] = rebuildJob{p.Base.Segments.At(i), plan.options[i], in.Segments[i].PrefixRule}
		}
		if err := r.build(ctx, jobs, nil); err != nil {
			return nil, nil, err
		}
		limit := r.opts.Budget.WastedReads
		peak := survey.Peak(in.ranges(), func(i int) float64 { return r.built[jobs[i].entry.Summary.ID].info.Rate })
		if limit == 0 || peak <= limit {
			return plan, jobs, nil
		}
		r.budget.WastedReads *= max(0.9*limit/peak, 0.25)
	}
}

// admitConcurrent decides whether to commit although other writers have added
// segments that did not get a new filter.
func (r *rebuilder) admitConcurrent(base *manifest.Manifest) error {
	var allBytes, lateBytes uint64
	for _, s := range base.Segments.All() {
		if b, built := r.built[s.Summary.ID]; built {
			allBytes += b.info.Bytes
		} else {
			lateBytes += filterBlockBytes(s)
		}
	}
	allBytes += lateBytes
	limit := r.opts.Budget.MemoryBytes
	switch {
	case lateBytes == 0:
		return nil
	case limit != 0 && allBytes > limit:
		// Taking them in means planning afresh. If that conflicts too, the
		// writer is steady, and the next plan leaves room for it.
		if r.conflicted {
			r.budget.MemoryBytes = min(r.budget.MemoryBytes, limit-min(2*lateBytes, limit/2))
		}
	case !r.canRetry || r.budget.MemoryBytes < limit:
		return nil
	}
	r.conflicted = true
	return errConflicted
}
