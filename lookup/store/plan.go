package store

import (
	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/segment"
)

// Plan is the routing filter that a Rebuild would write.
type Plan struct {
	// FilterBytes is the most that lookups would hold of it.
	FilterBytes uint64
	// WastedReads is the number of segments that a miss would be expected to read.
	WastedReads float64
}

// Plan works out what a Rebuild with these options would make of the inspected
// generation. It reads nothing. A budget that cannot be met is an ErrInvalid, which
// states the least that can.
func (in *Inspection) Plan(opts RebuildOptions) (*Plan, error) {
	if opts.DamagedOnly {
		return nil, fault.Invalid("a repair has no plan: Verify lists what it would do")
	}
	if err := opts.validate(); err != nil {
		return nil, err
	}
	if len(in.Segments) == 0 {
		if opts.Budget.MemoryBytes != 0 {
			return nil, fault.Invalid("the store has no keys to share memory among: give wasted reads instead")
		}
		return new(Plan), nil
	}
	size := in.sizeOf(in.manifest)
	wastedReads, err := size.wastedReadsWithin(opts.Budget, routed.WastedReads(in.manifest.Settings))
	if err != nil {
		return nil, err
	}
	return new(size.plan(wastedReads)), nil
}

// storeSize is what decides the size of one routing filter for a whole store.
type storeSize struct {
	hashes int64
	groups int
}

// sizeOf measures the inspected generation, or a later one.
func (in *Inspection) sizeOf(m *manifest.Manifest) storeSize {
	inspected := make(map[segment.ID]uint64, len(in.Segments))
	for i := range in.Segments {
		inspected[in.Segments[i].Summary.ID] = in.Segments[i].hashes()
	}
	segments := m.Segments()
	size := storeSize{groups: routed.Groups(segments)}
	for _, seg := range segments {
		hashes, known := inspected[seg.ID()]
		if !known {
			hashes = mostHashes(seg.Summary.Keys, m.Settings.Segment.PrefixRule)
		}
		size.hashes += int64(hashes)
	}
	return size
}

// hashes returns how many hashes a filter holds for the segment.
func (d *SegmentInspection) hashes() uint64 {
	most := mostHashes(d.Summary.Keys, d.PrefixRule)
	if d.Filter.Kind == 0 {
		return most
	}
	return min(max(d.Filter.Keys, d.Summary.Keys), most)
}

// mostHashes allows for each key to bring a prefix of its own.
func mostHashes(keys uint64, rule segment.PrefixRule) uint64 {
	if rule == (segment.PrefixRule{}) || rule == segment.NoPrefix() {
		return keys
	}
	return 2 * keys
}

func (s storeSize) plan(wastedReads float64) Plan {
	rate, sizeBytes := routing.Predict(s.hashes, s.groups, routed.SoleRate(wastedReads))
	slackBytes := sizeBytes/512 + 16 // pages are padded by chance
	return Plan{FilterBytes: uint64(sizeBytes + slackBytes), WastedReads: rate}
}

// wastedReadsWithin returns the wasted reads that a budget asks for, or the fewest
// that its memory allows. An empty budget keeps the present ones.
func (s storeSize) wastedReadsWithin(budget bloomblock.Budget, present float64) (float64, error) {
	switch {
	case budget.WastedReads != 0:
		return budget.WastedReads, nil
	case budget.MemoryBytes == 0:
		return present, nil
	}
	const most, step = 1.0, 1.05
	for tried := routed.LeastWastedReads; tried < most*step; tried *= step {
		if wastedReads := min(tried, most); s.plan(wastedReads).FilterBytes <= budget.MemoryBytes {
			return wastedReads, nil
		}
	}
	return 0, fault.Invalid("routing filters for this store take at least %d bytes: allow more, or compact it", s.plan(most).FilterBytes)
}
