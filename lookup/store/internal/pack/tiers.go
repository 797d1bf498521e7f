package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

// fanIn packs of one tier merge into one of the next. Tiers go by the
// number of filters, not by bytes, so S segments of like size lie in at most
// 5·log₆S packs and each filter is written at most 1+log₆S times.
const fanIn = 6

// maxImbalance is how many times the rest of a merge a pack may weigh and
// still join it. Otherwise a large filter would be copied without end, as
// compaction takes away its neighbours and its pack falls back a tier. The
// packs left out grow geometrically, so they are few.
const maxImbalance = 4

// packsToMerge returns the packs that should merge into a new one, which starts
// with the filters in fresh: those in evacuate, those that are mostly dead, and
// those that the new pack would make a full tier of.
func packsToMerge(packs []manifest.FilterFile, fresh map[segment.ID][]byte, evacuate []manifest.File) (chosen []manifest.FilterFile) {
	filters, sizeBytes := len(fresh), int64(0)
	for _, envelope := range fresh {
		sizeBytes += int64(len(envelope))
	}
	choose := func(p manifest.FilterFile) {
		chosen, filters, sizeBytes = append(chosen, p), filters+p.Live, sizeBytes+p.LiveBytes
	}
	tiers := make([][]manifest.FilterFile, tierOf(math.MaxInt32)+1)
	for _, p := range packs {
		if p.Routing != nil {
			continue
		}
		if slices.Contains(evacuate, p.File) || p.LiveBytes < p.SizeBytes/2 {
			choose(p)
		} else {
			tiers[tierOf(p.Live)] = append(tiers[tierOf(p.Live)], p)
		}
	}
	for tier, packs := range tiers {
		packs = withoutOutsized(packs, sizeBytes)
		count := len(packs)
		if filters > 0 && tierOf(filters) == tier {
			count++
		}
		if count >= fanIn {
			for _, p := range packs {
				choose(p)
			}
		}
	}
	return chosen
}

// withoutOutsized returns the packs that are worth merging with each other and
// with so many more bytes.
func withoutOutsized(packs []manifest.FilterFile, sizeBytes int64) []manifest.FilterFile {
	slices.SortFunc(packs, func(a, b manifest.FilterFile) int { return cmp.Compare(a.LiveBytes, b.LiveBytes) })
	worth := 0
	for i, p := range packs {
		if p.LiveBytes/maxImbalance <= sizeBytes {
			worth = i + 1
		}
		sizeBytes += p.LiveBytes
	}
	return packs[:worth]
}

func tierOf(filters int) (tier int) {
	for ; filters >= fanIn; filters /= fanIn {
		tier++
	}
	return tier
}
