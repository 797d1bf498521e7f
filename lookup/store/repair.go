package store

import (
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/store/internal/compaction"
	"github.com/skipstone/skipstone/segment"
)

// repair removes the faults that Verify calls Repairable, by the same audit. It takes
// segments out of damaged routing filters, and the commit routes them again as it does
// any that are unrouted. One whose keys cannot all be read stays so.
func (p *pendingCommit) repair(ctx context.Context, report func(done, total int64)) (RebuildInfo, error) {
	a, err := auditStore(ctx, p.Log, p.Base, report)
	if err != nil {
		return RebuildInfo{}, err
	}
	faults := a.faults()
	lasting := slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool { return f.Repairable })
	if len(lasting) == len(faults) {
		return RebuildInfo{Faults: faults}, nil
	}

	p.store.unrouted.forgetDamage()
	var damagedFiles []*manifest.Segment
	misrouted := map[segment.ID]bool{}
	for i, seg := range p.Base.Segments() {
		check := a.segments[i]
		switch {
		case check.dataSound && check.fileDamaged():
			damagedFiles = append(damagedFiles, seg)
		case errors.Is(check.routeErr, ErrDamaged):
			misrouted[seg.ID()] = true
		}
		if !check.dataSound {
			p.store.unrouted.setDamaged(seg.ID())
		}
	}
	replacements, err := p.rewrite(ctx, damagedFiles)
	if err != nil {
		return RebuildInfo{}, err
	}

	info, err := p.commit(ctx, func(base *manifest.Manifest, e *manifest.Edit) error {
		e.Splices = replacements.splices(base) // which move no position
		for at, entry := range base.Entries.All() {
			if misrouted[entry.ID()] {
				e.Reroutes = append(e.Reroutes, manifest.Reroute{Position: at})
			}
		}
		return nil
	})
	if err != nil {
		return RebuildInfo{}, err
	}
	return RebuildInfo{Generation: info.Generation, Filters: len(misrouted) + info.Segments, Segments: info.Segments, Faults: lasting}, nil
}

// rewrite copies the records of each segment into a new one.
func (p *pendingCommit) rewrite(ctx context.Context, segments []*manifest.Segment) (replacements, error) {
	rewritten := replacements{}
	if len(segments) > 0 {
		var err error
		if p.fileTimes, err = p.Log.FileTimes(ctx); err != nil {
			return nil, err
		}
	}
	for _, seg := range segments {
		opts := p.settings.Segment
		opts.PrefixRule = p.prefixRuleOf(ctx, seg)
		w, err := compaction.NewWriter(ctx, p.Pending, opts, p.routes)
		if err != nil {
			return nil, err
		}
		replacement, err := w.Finish(ctx, eachRecord(ctx, p.Log, seg, w.Add))
		if errors.Is(err, ErrSnapshotExpired) {
			continue // it has left the store
		}
		if err != nil {
			return nil, err
		}
		rewritten[seg.ID()] = replacement
	}
	return rewritten, nil
}
