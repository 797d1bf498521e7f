package store

import (
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/store/internal/pack"
)

// repair removes the faults that Verify calls Repairable, by the same audit.
func (r *rebuilder) repair(ctx context.Context, p *pendingCommit, in *Inspection) (RebuildInfo, error) {
	a, err := auditStore(ctx, p.Log, p.Base, r.opts.Progress)
	if err != nil {
		return RebuildInfo{}, err
	}
	faults := a.faults()
	if !slices.ContainsFunc(faults, func(f Fault) bool { return f.Repairable }) && !a.anyCopyRepairable() {
		return RebuildInfo{Faults: faults}, nil
	}

	// Only a pack can take the filter of a segment whose keys cannot all be read.
	p.packOnly = true
	var jobs []rebuildJob
	var salvaged []*manifest.Segment
	for i, c := range a.segments {
		switch e := p.Base.Segments.At(i); {
		case c.dataSound && (c.copyDamaged() || c.fileDamaged()):
			jobs = append(jobs, rebuildJob{e, r.repairOptions(p.settings, e), in.Segments[i].PrefixRule})
		case c.copyDamaged() && c.hasSourceForCopy():
			salvaged = append(salvaged, e)
		}
	}
	if err := r.build(ctx, jobs, nil); err != nil {
		return RebuildInfo{}, err
	}
	// With some keys unreadable, the segment's own filter is the only complete one.
	for _, e := range salvaged {
		if p.packs.Fresh[e.Summary.ID], err = pack.ReadOwn(ctx, p.Log.Storage, e); err != nil {
			return RebuildInfo{}, err
		}
	}
	for i, packErr := range a.fileErrs {
		if errors.Is(packErr, ErrDamaged) {
			p.packs.Evacuate = append(p.packs.Evacuate, p.Base.Filters[i].File)
		}
	}
	info, err := r.commit(ctx, p, jobs, func(*manifest.Manifest, *manifest.Edit) error { return nil })
	if err != nil {
		return RebuildInfo{}, err
	}
	info.Faults = slices.DeleteFunc(faults, func(f Fault) bool { return f.Repairable })
	if p.settings.Routed && len(jobs) > 0 {
		info.Generation = r.routeRepaired(ctx, info.Generation)
	}
	return info, nil
}

// routeRepaired makes an empty commit, which like any other routes the segments
// that are in packs. The store is sound without it.
func (r *rebuilder) routeRepaired(ctx context.Context, repaired uint64) (generation uint64) {
	info, err := r.store.NewBatch(ctx).Commit(ctx)
	if err != nil {
		r.store.log.Logger.WarnContext(ctx, "leaving the repaired filters for a later commit to route", "error", err)
		return repaired
	}
	return info.Generation
}

// anyCopyRepairable also sees the filters that can be saved from a pack which
// as a whole cannot.
func (a *audit) anyCopyRepairable() bool {
	return slices.ContainsFunc(a.segments, func(c segmentCheck) bool { return c.copyDamaged() && c.hasSourceForCopy() })
}

// repairOptions follow the settings. Where those are a size, perhaps from a
// memory budget, the new filter is also no larger than the one it replaces.
func (r *rebuilder) repairOptions(current manifest.Settings, e *manifest.Segment) bloomblock.Options {
	opts := current.WithFilter(r.opts.Filter).OptionsFor(e.Summary.Keys).Filter
	capped := opts
	capped.MaxBytes = filterBlockBytes(e)
	if !e.Routed() && opts.BitsPerKey != 0 && sameFilter(opts, current.Segment.Filter) && capped.Validate() == nil {
		return capped
	}
	return opts
}
