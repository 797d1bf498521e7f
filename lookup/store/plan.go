package store

import (
	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

const (
	maxBitsPerKey = filter.MaxBitsPerKey
	// wasteMargin allows for real filters, whose rates scatter around the plan.
	wasteMargin = 0.97
)

// Plan is the filters that a Rebuild would write.
type Plan struct {
	_ [0]func()

	// Routing says that they would be routing filters. Filters then has each
	// segment's share of those, and Kind is only that of new segments' own blocks.
	Routing bool
	Kind    bloomblock.Kind
	// Filters has an entry for each of the Inspection's segments.
	Filters []bloomblock.Sizing
	// FilterBytes and WastedReads are as in [Inspection]. The bytes are an
	// upper bound.
	FilterBytes uint64
	WastedReads float64

	options  []bloomblock.Options
	settings manifest.Settings // to persist
}

// Plan works out what a Rebuild with these options would make of the inspected
// generation. It reads nothing. A budget that cannot be met is an ErrInvalid.
func (in *Inspection) Plan(opts RebuildOptions) (*Plan, error) {
	if opts.DamagedOnly {
		return nil, fault.Invalid("a repair has no plan: Verify lists what it would do")
	}
	if err := opts.validate(in.settings, in.FormatVersion); err != nil {
		return nil, err
	}
	if opts.Routing || in.settings.Routed && !opts.hasFilter() {
		if p, err := in.planRouting(opts); p != nil || err != nil {
			return p, err
		}
	}
	return in.planPerSegment(opts)
}

var errNoKeys = fault.Invalid("the store has no keys to share a budget among: give a rate instead")

func (in *Inspection) planPerSegment(opts RebuildOptions) (*Plan, error) {
	p := &Plan{settings: in.settings.WithFilter(opts.Filter)}
	p.Kind = max(p.settings.Segment.Filter.Kind, bloomblock.Bloom)
	entries := make([]uint64, len(in.Segments))
	var keys, allEntries uint64
	for i := range in.Segments {
		entries[i] = in.Segments[i].entries()
		keys, allEntries = keys+in.Segments[i].Summary.Keys, allEntries+entries[i]
	}

	var err error
	switch budget := opts.Budget; {
	case budget.MemoryBytes != 0:
		p.options, err = bloomblock.Plan(entries, p.Kind, budget)
	case budget.WastedReads != 0:
		p.options, err = planWaste(in.ranges(), entries, p.Kind, wasteMargin*budget.WastedReads)
		if err != nil {
			err = fault.Invalid("%v filters cannot take this store down to %.3g wasted reads per miss: allow more, or compact it", p.Kind, budget.WastedReads)
		}
	default:
		err = p.settings.OptionsFor(1).Validate()
		for i := range in.Segments {
			p.options = append(p.options, p.settings.OptionsFor(in.Segments[i].Summary.Keys).Filter)
		}
	}
	if err != nil {
		return nil, err
	}
	p.Filters = make([]bloomblock.Sizing, len(entries))
	for i := range entries {
		p.options[i].Salt = p.settings.Segment.Filter.Salt
		if p.Filters[i], err = bloomblock.Estimate(entries[i], p.options[i]); err != nil {
			return nil, err
		}
		p.FilterBytes += p.Filters[i].Bytes
		p.WastedReads += in.Segments[i].MissShare * p.Filters[i].Rate
	}
	if opts.hasBudget() {
		if keys == 0 {
			return nil, errNoKeys
		}
		p.persist(opts.Budget, keys, allEntries)
	}
	return p, nil
}

// entries is how many hashes the segment's filter must hold.
func (d *SegmentInspection) entries() uint64 {
	most := mostEntries(d.Summary.Keys, d.PrefixRule)
	if d.Filter.Kind == 0 {
		return most
	}
	return min(max(d.Filter.Keys, d.Summary.Keys), most)
}

// mostEntries allows for each key to bring a prefix of its own.
func mostEntries(keys uint64, rule segment.PrefixRule) uint64 {
	if rule == (segment.PrefixRule{}) || rule == segment.NoPrefix() {
		return keys
	}
	return 2 * keys
}

// planWaste finds the smallest filters with which no miss, wherever it falls,
// expects to waste more than target reads.
//
// bloomblock.Plan bounds the sum of all the rates, but a miss meets only the
// segments whose ranges hold it. So the bound is first eased by as much as the
// ranges spread out, and then tightened until the busiest place obeys target.
// A bound of target itself is always tight enough.
func planWaste(ranges []survey.Range, entries []uint64, kind bloomblock.Kind, target float64) ([]bloomblock.Options, error) {
	var total float64
	for _, n := range entries {
		total += float64(n)
	}
	busiest := survey.Peak(ranges, func(i int) float64 { return float64(entries[i]) })
	sum := target
	if busiest > 0 {
		sum = min(target*total/busiest, target*float64(len(entries)))
	}
	for {
		options, err := bloomblock.Plan(entries, kind, bloomblock.Budget{WastedReads: max(sum, target)})
		if err != nil || sum <= target {
			return options, err
		}
		peak := survey.Peak(ranges, func(i int) float64 { return options[i].FalsePositiveRate })
		if peak <= target {
			return options, nil
		}
		sum *= 0.9 * target / peak
	}
}

// persist turns a budget into settings for later segments, such that the store
// would still meet it if it were compacted into one.
func (p *Plan) persist(budget bloomblock.Budget, keys, entries uint64) {
	later := &p.settings.Segment.Filter
	later.FalsePositiveRate, later.BitsPerKey, p.settings.RatePerKey = 0, 0, 0
	if budget.WastedReads != 0 {
		p.settings.RatePerKey = wasteMargin * budget.WastedReads / float64(keys)
		return
	}
	later.BitsPerKey = min(max(8*float64(p.FilterBytes)/float64(entries), filter.MinBitsPerKey), maxBitsPerKey)
	for later.BitsPerKey > filter.MinBitsPerKey {
		if whole, err := bloomblock.Estimate(entries, *later); err != nil || whole.Bytes <= budget.MemoryBytes {
			break
		}
		later.BitsPerKey = max(0.99*later.BitsPerKey, filter.MinBitsPerKey)
	}
}
