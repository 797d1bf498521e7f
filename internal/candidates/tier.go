package candidates

import (
	"slices"

	"github.com/skipstone/skipstone/internal/candidates/slab"
	"github.com/skipstone/skipstone/internal/filter"
)

// tier is neighbouring files, and what is built over them. It knows them by index, so
// sets can share it at different positions.
type tier struct {
	files  []File
	ranges *ranges
	routed int // how many of the files are

	slabs *slab.Set // answers for the Bloom filters
	alone []int32   // the files whose filter is missing, or their own and not a Bloom filter
	rules []ruleFiles

	// few is the most files that are quicker to probe one by one than by
	// probing the whole tier.
	few int
}

// ruleFiles is a prefix rule that some filter of a tier was built under.
type ruleFiles struct {
	rule filter.PrefixRule
	// indexes has the files under the rule that are not among the tier's alone.
	indexes []int32
}

func newTier(files []File, r *ranges) *tier {
	t := &tier{files: files, ranges: r, slabs: slab.NewSet(appendColumns(nil, files))}
	for i := range files {
		f := &files[i].Filter
		under := t.filesUnder(f.rule)
		switch f.sort {
		case routed:
			t.routed++
			under.indexes = append(under.indexes, int32(i))
		case ownBloom:
			under.indexes = append(under.indexes, int32(i))
		default:
			t.alone = append(t.alone, int32(i))
		}
	}
	if !t.allRouted() {
		r.tree() // now, so that no miss allocates it
	}
	t.few = max(1, (t.slabs.RowsPerMiss()+len(t.alone))/slab.ColumnRows)
	return t
}

// filesUnder returns the tier's entry for a rule, and adds one if there is none.
func (t *tier) filesUnder(rule filter.PrefixRule) *ruleFiles {
	for i := range t.rules {
		if t.rules[i].rule == rule {
			return &t.rules[i]
		}
	}
	t.rules = append(t.rules, ruleFiles{rule: rule})
	return &t.rules[len(t.rules)-1]
}

func (t *tier) allRouted() bool { return t.routed == len(t.files) }

// appendColumns appends a column for each file, which is zero unless it has a Bloom filter.
func appendColumns(dst []slab.Column, files []File) []slab.Column {
	dst = slices.Grow(dst, len(files))
	for i := range files {
		dst = append(dst, files[i].Filter.column)
	}
	return dst
}

// placedTier is a tier in a set.
type placedTier struct {
	*tier
	first int32 // the position of the file with index 0
}

func (t placedTier) end() int32 { return t.first + int32(len(t.files)) }

// search offers the tier's candidates, but for the routed ones. It returns how many
// of the tier's files cover key.
func (t placedTier) search(found *newest, key []byte, hash uint64) (covering int) {
	interval := t.ranges.bounds.interval(key)
	covering = t.ranges.count(interval)
	if t.allRouted() {
		return covering
	}

	if covering <= t.few {
		for indexes := range t.ranges.covering(interval) {
			t.probeEach(found, indexes, interval, hash)
		}
		return covering
	}

	t.slabs.Match(hash, func(index int32) {
		if found.wants(t.first+index) && t.ranges.covers(index, interval) {
			found.add(t.first + index)
		}
	})
	t.probeEach(found, t.alone, interval, hash)
	return covering
}

// probeEach takes indexes that ascend. It goes from the newest that has not been
// searched, and stops at one too old to be wanted.
func (t placedTier) probeEach(found *newest, indexes []int32, interval int, hash uint64) {
	if found.below < t.end() {
		unsearched, _ := slices.BinarySearch(indexes, found.below-t.first)
		indexes = indexes[:unsearched]
	}
	for _, index := range slices.Backward(indexes) {
		if !found.wants(t.first + index) {
			return
		}
		if t.ranges.covers(index, interval) && t.files[index].Filter.admits(hash) {
			found.add(t.first + index)
		}
	}
}
