package store

import (
	"cmp"
	"context"
	"math"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/segment"
)

// planRouting plans one routing filter for all the segments. It returns nil if
// none fits the memory budget.
func (in *Inspection) planRouting(opts RebuildOptions) (*Plan, error) {
	if waste := opts.Budget.WastedReads; waste != 0 && waste < routed.LeastWastedReads {
		return nil, fault.Invalid("routing filters cannot waste fewer than %g reads per miss", routed.LeastWastedReads)
	}
	segments, entries := in.manifest.AllSegments(), int64(0)
	if len(segments) == 0 && opts.Budget.MemoryBytes != 0 {
		return nil, errNoKeys
	}
	for i := range in.Segments {
		entries += int64(in.Segments[i].entries())
	}
	_, groups := routed.Arrange(segments)
	p := &Plan{Routing: true, Kind: max(in.settings.Segment.Filter.Kind, bloomblock.Bloom), settings: in.settings}
	if p.settings.Routed = true; !resize(&p.settings, opts.Budget, entries, len(groups)) {
		if opts.Routing {
			_, least := routing.Predict(entries, len(groups), 1)
			return nil, fault.Invalid("routing filters for this store take at least %d bytes: allow more, or compact it", least)
		}
		return nil, nil
	}
	rate, sizeBytes := routing.Predict(entries, len(groups), routed.SoleRate(routed.WastedReads(p.settings)))
	if len(segments) > 0 {
		p.FilterBytes, p.WastedReads = withSlack(sizeBytes), rate
	}
	for i := range in.Segments {
		share := float64(in.Segments[i].entries()) / float64(entries)
		part := uint64(share * float64(sizeBytes))
		p.Filters = append(p.Filters, bloomblock.Sizing{Bits: 8 * part, Bytes: part, Hashes: 1, Rate: share * rate})
	}
	return p, nil
}

// withSlack makes a predicted size an upper bound: pages are padded by chance.
func withSlack(sizeBytes int64) uint64 { return uint64(sizeBytes + sizeBytes/512 + 16) }

// resize sets the wasted reads that a budget asks or allows, and reports whether
// it can be met.
func resize(settings *manifest.Settings, budget bloomblock.Budget, entries int64, numbers int) bool {
	if budget.MemoryBytes == 0 {
		if budget.WastedReads != 0 {
			settings.WastedReads = budget.WastedReads
		}
		return true
	}
	const most, step = 1.0, 1.05
	for waste := routed.LeastWastedReads; waste < most*step; waste *= step {
		settings.WastedReads = math.Min(waste, most)
		if _, sizeBytes := routing.Predict(entries, numbers, routed.SoleRate(settings.WastedReads)); withSlack(sizeBytes) <= budget.MemoryBytes {
			return true
		}
	}
	return false
}

// route puts every segment's keys in one new routing filter. That takes in what
// other writers commit meanwhile, since a merge can choose any precision.
func (r *rebuilder) route(ctx context.Context, p *pendingCommit, in *Inspection) (RebuildInfo, error) {
	p.settings.Routed = true
	clear(r.built) // the keys of an earlier attempt went with it
	jobs, entries := make([]rebuildJob, len(in.Segments)), map[segment.ID]int64{}
	for i, seg := range p.Base.Segments.All() {
		jobs[i] = rebuildJob{seg, p.settings.OptionsFor(seg.Summary.Keys).Filter, in.Segments[i].PrefixRule}
		entries[seg.Summary.ID] = int64(in.Segments[i].entries())
	}
	if err := r.build(ctx, jobs, p.routes); err != nil {
		return RebuildInfo{}, err
	}
	return r.commit(ctx, p, jobs, func(base *manifest.Manifest, e *manifest.Edit) error {
		segments, all := base.AllSegments(), int64(0)
		for _, seg := range segments {
			all += cmp.Or(entries[seg.Summary.ID], int64(mostEntries(seg.Summary.Keys, p.settings.Segment.PrefixRule)))
		}
		_, groups := routed.Arrange(segments)
		if e.Settings.Routed = true; !resize(e.Settings, r.opts.Budget, all, len(groups)) {
			return errConflicted
		}
		return nil
	})
}
