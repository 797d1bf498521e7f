package filter

import (
	"iter"
	"math/bits"
	"slices"
)

const (
	// partWords is about how many words are sorted at once, within the cache.
	partWords = 2048
	// crowdedCell is more words than chance puts in one cell.
	crowdedCell = 24
)

// sortDistinct returns the n words of runs in a new slice, ascending and
// without repeats. Hashes are uniform, so their top bits all but sort them:
// one pass splits them into parts, and another spreads each part over cells.
func sortDistinct(runs iter.Seq[[]uint64], n int) []uint64 {
	partBits := uint(bits.Len(uint(n / partWords)))
	next := make([]int, 1<<partBits) // each part's size, then where its next word goes, and so at last its end
	for run := range runs {
		countParts(next, run)
	}
	sum, largest := 0, 0
	for part, count := range next {
		next[part] = sum
		sum += count
		largest = max(largest, count)
	}
	words := make([]uint64, n)
	for run := range runs {
		scatter(words, next, run)
	}

	scratch := make([]uint64, min(largest, 2*partWords))
	cells := make([]uint16, 2*len(scratch))
	from := 0
	for _, end := range next {
		part := words[from:end]
		sorted := false
		if len(part) <= len(scratch) {
			sorted = sortPart(part, partBits, scratch, cells)
		}
		if !sorted {
			slices.Sort(part)
		}
		from = end
	}
	return slices.Compact(words)
}

// countParts and scatter are kept out of their callers' loops, which the
// compiler turns into closures whose variables live in memory.
//
//go:noinline
func countParts(counts []int, run []uint64) {
	for _, x := range run {
		counts[Position(x, uint64(len(counts)))]++
	}
}

// scatter copies each word of a run to the next free place of its part.
//
//go:noinline
func scatter(words []uint64, next []int, run []uint64) {
	for _, x := range run {
		at := &next[Position(x, uint64(len(next)))]
		i := *at
		words[i] = x
		*at = i + 1
	}
}

// sortPart sorts words that share their top partBits. It gives up if they
// crowd a cell, where its insertion sort could take quadratic time.
func sortPart(part []uint64, partBits uint, scratch []uint64, cells []uint16) bool {
	scratch, cells = scratch[:len(part)], cells[:2*len(part)]
	cellOf := func(x uint64) uint64 { return Position(x<<(partBits&63), uint64(len(cells))) }
	clear(cells)
	for _, x := range part {
		cells[cellOf(x)]++
	}
	var sum uint16
	for i, count := range cells {
		if count > crowdedCell {
			return false
		}
		cells[i] = sum
		sum += count
	}

	for _, x := range part {
		at := &cells[cellOf(x)]
		i := *at
		scratch[i] = x
		*at = i + 1
	}

	// Only the words within a cell can still be out of order.
	for i, x := range scratch {
		for ; i > 0 && part[i-1] > x; i-- {
			part[i] = part[i-1]
		}
		part[i] = x
	}
	return true
}
