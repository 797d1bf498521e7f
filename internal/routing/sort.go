package routing

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/skipstone/skipstone/internal/filter"
)

func byHash(a, b entry) int {
	return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.member, b.member))
}

func byMember(a, b entry) int {
	return cmp.Or(cmp.Compare(a.member, b.member), cmp.Compare(a.hash, b.hash))
}

const (
	// partEntries is about how many entries are sorted at once, within the cache.
	partEntries = 1024
	// maxPartBits keeps the places being written few enough for the TLB.
	maxPartBits = 10
	// crowdedCell is more entries than chance puts in one cell.
	crowdedCell = 16
)

// sortDistinct sorts entries byHash and drops repeats, using scratch of the same
// length. Hashes are uniform, so two counting passes over their top bits leave
// little for an insertion sort to do.
func sortDistinct(entries, scratch []entry) []entry {
	// The first pass splits the entries into parts, in scratch.
	partBits := min(uint(bits.Len(uint(len(entries)/partEntries))), maxPartBits)
	ends := make([]uint32, 1<<partBits)
	distribute(scratch, entries, ends, 0)

	// The second spreads each part over twice as many cells, back in entries.
	var cells []uint32
	from, distinct := 0, 0
	for _, end := range ends {
		part := scratch[from:end]
		sorted := entries[distinct:][:len(part)]
		cellCount := 2 * min(len(part), 32*partEntries)
		cells = append(cells[:0], make([]uint32, cellCount)...)
		largest := distribute(sorted, part, cells, partBits)
		if largest > crowdedCell {
			sortCrowded(sorted, cells)
		}
		distinct += insertDistinct(sorted)
		from = int(end)
	}
	return entries[:distinct]
}

// distribute copies src to dst, in the order of cells chosen by the bits below
// the top skip. It turns the zeros in ends into the cells' ends, and returns the
// size of the largest.
func distribute(dst, src []entry, ends []uint32, skip uint) (largest uint32) {
	cells := uint64(len(ends))
	scale := uint64(1) << skip
	for i := range src {
		ends[filter.Position(src[i].hash*scale, cells)]++
	}

	// Each cell's count becomes its start, which its entries then push to its end.
	var sum uint32
	for i, count := range ends {
		ends[i] = sum
		sum += count
		largest = max(largest, count)
	}
	for _, e := range src {
		next := &ends[filter.Position(e.hash*scale, cells)]
		i := *next
		dst[i] = e
		*next = i + 1
	}
	return largest
}

// sortCrowded sorts the cells in which insertion could take quadratic time.
func sortCrowded(entries []entry, ends []uint32) {
	var from uint32
	for _, end := range ends {
		if end-from > crowdedCell {
			slices.SortFunc(entries[from:end], byHash)
		}
		from = end
	}
}

// insertDistinct is an insertion sort that drops repeats, and counts the others.
func insertDistinct(entries []entry) int {
	repeats := false
	for i := 1; i < len(entries); i++ {
		e := entries[i]
		if entries[i-1].hash < e.hash {
			continue
		}
		j := i
		for ; j > 0; j-- {
			before := entries[j-1]
			if before.hash < e.hash || (before.hash == e.hash && before.member <= e.member) {
				repeats = repeats || before == e
				break
			}
			entries[j] = before
		}
		entries[j] = e
	}
	if repeats {
		return len(slices.Compact(entries))
	}
	return len(entries)
}
