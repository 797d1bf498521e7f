package routed

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// DefaultWastedReads is the most that all the routing filters waste per miss.
const DefaultWastedReads = 0.002

// LeastWastedReads is the smallest budget. Below it, 64-bit hashes would collide too often.
const LeastWastedReads = 1e-9

const (
	// A new filter takes rateShare of what its hashes are due, and of what the
	// others have left. So there is always some for the filters that follow.
	rateShare = 0.6
	// rateCeiling leaves room for the scatter of real keys around the mean.
	rateCeiling = 0.92
)

// WastedReads returns the budget that the settings give.
func WastedReads(s manifest.Settings) float64 { return cmp.Or(s.WastedReads, DefaultWastedReads) }

// SoleRate returns the rate of a filter that has all of a store's hashes.
func SoleRate(wastedReads float64) float64 { return rateFor(wastedReads, 1, nil) }

// rateFor returns the rate of a new filter of so many hashes, beside the others.
func rateFor(wastedReads float64, hashes int64, others []manifest.Filter) float64 {
	allHashes := hashes + liveHashes(others)
	due := wastedReads * float64(hashes) / float64(max(allHashes, 1))
	left := rateCeiling*wastedReads - Waste(others)
	// Where the others have overspent, more precision here would gain nothing.
	return rateShare * max(min(due, left), due/1024, 1e-15)
}

func liveHashes(filters []manifest.Filter) int64 {
	var hashes int64
	for _, f := range filters {
		hashes += f.LiveHashes
	}
	return hashes
}

// Waste returns the most reads that a miss expects to waste on some routing filters.
func Waste(filters []manifest.Filter) float64 {
	var reads float64
	for _, f := range filters {
		if f.Shape != nil {
			reads += f.Shape.Rate() * float64(f.LiveHashes) / float64(max(f.Shape.Entries(), 1))
		}
	}
	return reads
}

// mostFilters grows by one for each fourfold of commits, which keeps the times
// that a hash is rewritten near a dozen.
func mostFilters(generation uint64) int { return min(4+max(bits.Len64(generation)-10, 0)/2, 8) }

func mostlyDead(f manifest.Filter) bool { return 2*f.LiveHashes < f.Shape.Entries() }

// merge is the filters that a new one takes in.
type merge struct {
	filters []manifest.Filter
	clock   int64 // the least that the new filter's can be
}

// chooseMerge picks the filters that a new one of so many hashes should take in,
// so that at most a given number are left.
//
// Each filter costs every miss a probe, and merging it costs its hashes once. So
// three kinds are merged:
//
//   - one that is mostly dead;
//   - one that is no larger than the merge is already, which at most doubles its cost;
//   - when there are still too many, the one that is due first, with all the smaller ones.
//
// A filter is due at its clock plus its size, and the clock then moves to that point.
// So a large filter is merged only once the merges that it has forced on smaller ones
// have cost about as much as its own will.
func chooseMerge(filters []manifest.Filter, hashes int64, most int) merge {
	var chosen merge
	take := func(filters ...manifest.Filter) {
		for _, f := range filters {
			chosen.filters = append(chosen.filters, f)
			hashes += f.LiveHashes
		}
	}
	var left []manifest.Filter
	for _, f := range filters {
		if mostlyDead(f) {
			take(f)
		} else {
			left = append(left, f)
		}
	}

	slices.SortStableFunc(left, func(a, b manifest.Filter) int { return cmp.Compare(b.LiveHashes, a.LiveHashes) })
	for len(left) > 0 {
		from := len(left) - 1 // the smallest
		if left[from].LiveHashes > hashes {
			if len(left) < most || hashes == 0 {
				break
			}
			from = firstDue(left)
			chosen.clock = max(chosen.clock, dueAt(left[from]))
		}
		take(left[from:]...)
		left = left[:from]
	}
	return chosen
}

func dueAt(f manifest.Filter) int64 { return f.Clock + f.LiveHashes }

// firstDue prefers the last filter in a tie, and otherwise the earliest.
func firstDue(filters []manifest.Filter) int {
	first := len(filters) - 1
	for i, f := range filters {
		if dueAt(f) < dueAt(filters[first]) {
			first = i
		}
	}
	return first
}
