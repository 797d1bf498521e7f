package store

import (
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
)

// repair removes the faults that Verify calls Repairable, by the same audit.
func (r *rebuilder) repair(ctx context.Context, d *draft, in *Inspection) (RebuildInfo, error) {
	storage := r.store.storage
	a, err := auditStore(ctx, storage, d.base, r.opts.Progress)
	if err != nil {
		return RebuildInfo{}, err
	}
	faults := a.faults()
	if !slices.ContainsFunc(faults, func(f Fault) bool { return f.Repairable }) && !a.anyCopyRepairable() {
		return RebuildInfo{Faults: faults}, nil
	}

	var jobs []rebuildJob
	var salvaged []*segmentEntry
	for i, c := range a.segments {
		switch e := &d.base.segments[i]; {
		case c.dataSound && (c.copyDamaged() || c.fileDamaged()):
			jobs = append(jobs, rebuildJob{e, r.repairOptions(d.settings, e), in.Segments[i].PrefixRule})
		case c.copyDamaged() && c.hasSourceForCopy():
			salvaged = append(salvaged, e)
		}
	}
	if err := r.build(ctx, jobs); err != nil {
		return RebuildInfo{}, err
	}
	changes, err := r.gather(ctx, d, jobs)
	if err != nil {
		return RebuildInfo{}, err
	}
	// With some keys unreadable, the segment's own filter is the only complete one.
	for _, e := range salvaged {
		if changes.filters[e.summary.ID], err = readOwnFilter(ctx, storage, e); err != nil {
			return RebuildInfo{}, err
		}
	}
	info, err := changes.commit(ctx, d, func(next *manifest) error {
		for i, packErr := range a.packErrs {
			if errors.Is(packErr, ErrDamaged) {
				next.rewritePack(d.base.packs[i].file)
			}
		}
		return nil
	})
	if err == nil {
		info.Faults = slices.DeleteFunc(faults, func(f Fault) bool { return f.Repairable })
	}
	return info, err
}

// anyCopyRepairable also sees the filters that can be saved from a pack which
// as a whole cannot.
func (a *audit) anyCopyRepairable() bool {
	return slices.ContainsFunc(a.segments, func(c segmentCheck) bool { return c.copyDamaged() && c.hasSourceForCopy() })
}

// repairOptions follow the settings. Where those are a size, perhaps from a
// memory budget, the new filter is also no larger than the one it replaces.
func (r *rebuilder) repairOptions(current settings, e *segmentEntry) bloomblock.Options {
	opts := current.withFilter(r.opts.Filter).optionsFor(e.summary.Keys).Filter
	capped := opts
	capped.MaxBytes = e.filterBlockBytes()
	if opts.BitsPerKey != 0 && sameFilter(opts, current.segment.Filter) && capped.Validate() == nil {
		return capped
	}
	return opts
}
