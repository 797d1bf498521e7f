package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/segment"
)

// RebuildOptions say which filters to write. The zero value gives every
// segment a filter by the store's present settings.
type RebuildOptions struct {
	_ [0]func()

	// Filter changes the settings in the fields that are set.
	Filter bloomblock.Options

	// Budget sizes all the filters together, instead of Filter's rate or bits.
	// WastedReads holds wherever among the key ranges a miss falls. Later
	// segments get the same bits a key, or the same waste a key, so the budget
	// survives a compaction and grows with the store.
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

func (o RebuildOptions) validate(current settings) error {
	switch f := o.Filter; {
	case f.Salt != 0 && f.Salt != current.segment.Filter.Salt:
		return fault.Invalid("a store's salt cannot change")
	case o.hasBudget() && o.DamagedOnly:
		return fault.Invalid("a budget is for the whole store, so it cannot go with a repair of the damaged filters only")
	case o.hasBudget() && (f.FalsePositiveRate != 0 || f.BitsPerKey != 0 || f.MaxBytes != 0):
		return fault.Invalid("give a budget, or a rate or size for each filter, not both")
	case o.hasBudget():
		_, err := bloomblock.Plan(nil, f.Kind, o.Budget)
		return err
	}
	return current.withFilter(o.Filter).optionsFor(1).Validate()
}

// RebuildInfo describes a finished Rebuild.
type RebuildInfo struct {
	_ [0]func()

	// Generation is that of the commit, or zero if there was nothing to repair.
	Generation uint64
	// Filters counts the filters that were replaced, and Segments the segment
	// files that were written again because their own filter or footer was damaged.
	Filters, Segments int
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
	r := rebuilder{store: s, opts: opts, aim: opts.Budget, built: map[segment.ID]builtFilter{}}
	for restarts := 0; ; restarts++ {
		d, err := s.newDraft(ctx)
		if err != nil {
			return RebuildInfo{}, err
		}
		r.patient = restarts < maxRestarts-1
		info, err := r.attempt(ctx, d)
		if err != nil {
			_ = d.discard(ctx)
		}
		if !errors.Is(err, errOvertaken) || !r.patient {
			return info, err
		}
	}
}

// rebuilder is what the attempts of one Rebuild share.
type rebuilder struct {
	store *Store
	opts  RebuildOptions
	// aim is the budget to plan for. It falls below the caller's when filters
	// turn out weaker than planned, or to leave room for other writers.
	aim       bloomblock.Budget
	built     map[segment.ID]builtFilter
	patient   bool // another attempt may follow
	overtaken bool // an earlier one lost to new segments
}

func (r *rebuilder) attempt(ctx context.Context, d *draft) (RebuildInfo, error) {
	if d.base.generation == 0 {
		return RebuildInfo{}, fmt.Errorf("%s: %w", storageName(r.store.storage), ErrNoStore)
	}
	if err := r.opts.validate(d.settings); err != nil {
		return RebuildInfo{}, err
	}
	in, err := r.store.inspect(ctx, d.base, func(int, *bloomblock.Filter) {})
	if err != nil {
		return RebuildInfo{}, err
	}
	apply := r.replaceAll
	if r.opts.DamagedOnly {
		apply = r.repair
	}
	info, err := apply(ctx, d, in)
	if err != nil {
		return RebuildInfo{}, err
	}
	info.FilterBytesBefore, info.WastedReadsBefore = in.FilterBytes, in.WastedReads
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

func (r *rebuilder) replaceAll(ctx context.Context, d *draft, in *Inspection) (RebuildInfo, error) {
	plan, jobs, err := r.buildAll(ctx, d, in)
	if err != nil {
		return RebuildInfo{}, err
	}
	changes, err := r.gather(ctx, d, jobs)
	if err != nil {
		return RebuildInfo{}, err
	}
	return changes.commit(ctx, d, func(next *manifest) error {
		next.settings.segment.Filter, next.settings.ratePerKey = plan.settings.segment.Filter, plan.settings.ratePerKey
		return r.admitLatecomers(next)
	})
}

// buildAll builds every segment's filter, and again if the real ones would
// waste more reads than the budget allows.
func (r *rebuilder) buildAll(ctx context.Context, d *draft, in *Inspection) (*Plan, []rebuildJob, error) {
	for {
		opts := r.opts
		opts.Budget = r.aim
		plan, err := in.Plan(opts)
		if err != nil {
			return nil, nil, err
		}
		jobs := make([]rebuildJob, len(in.Segments))
		for i := range jobs {
			jobs[i] = rebuildJob{&d.base.segments[i], plan.options[i], in.Segments[i].PrefixRule}
		}
		if err := r.build(ctx, jobs); err != nil {
			return nil, nil, err
		}
		limit := r.opts.Budget.WastedReads
		peak := survey.Peak(in.ranges(), func(i int) float64 { return r.built[jobs[i].entry.summary.ID].info.Rate })
		if limit == 0 || peak <= limit {
			return plan, jobs, nil
		}
		r.aim.WastedReads *= max(0.9*limit/peak, 0.25)
	}
}

// admitLatecomers decides whether next may be committed although some of its
// segments came too late to get a new filter.
func (r *rebuilder) admitLatecomers(next *manifest) error {
	var allBytes, lateBytes uint64
	for i := range next.segments {
		if e := &next.segments[i]; e.summary.Filter == nil {
			lateBytes += e.filterBlockBytes()
		} else {
			allBytes += uint64(len(e.summary.Filter) - table.EnvelopeBytes)
		}
	}
	allBytes += lateBytes
	limit := r.opts.Budget.MemoryBytes
	switch {
	case lateBytes == 0:
		return nil
	case limit != 0 && allBytes > limit:
		// Taking them in means planning afresh. If that is overtaken too, the
		// writer is steady, and the next plan leaves room for it.
		if r.overtaken {
			r.aim.MemoryBytes = min(r.aim.MemoryBytes, limit-min(2*lateBytes, limit/2))
		}
	case !r.patient || r.aim.MemoryBytes < limit:
		return nil
	}
	r.overtaken = true
	return errOvertaken
}
