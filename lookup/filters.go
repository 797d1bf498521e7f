package lookup

import (
	"errors"
	"slices"

	"github.com/skipstone/skipstone/internal/candidates/slab"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/segment"
)

// segmentFilter is one segment's filter. The zero value is a bypassed one,
// which says "maybe" to everything.
type segmentFilter struct {
	column    slab.Column    // a classic Bloom filter
	other     *filter.Filter // a kind that cannot be sliced
	rule      filter.PrefixRule
	sizeBytes int64
	occupancy float64
}

var errNoFilter = errors.New("no filter was given for it")

func openFilter(summary *segment.Summary) (segmentFilter, error) {
	if len(summary.Filter) == 0 {
		return segmentFilter{}, errNoFilter
	}
	f, err := table.OpenFilter(summary.Filter, summary.ID)
	if err != nil {
		return segmentFilter{}, err
	}
	opened := segmentFilter{rule: f.Rule, sizeBytes: int64(f.SizeBytes()), occupancy: f.Occupancy()}
	if f.Kind() == filter.Bloom {
		opened.column = slab.NewColumn(f.Filter)
	} else {
		opened.other = f.Filter
	}
	return opened, nil
}

func (f *segmentFilter) bypassed() bool { return f.column.IsZero() && f.other == nil }

func (f *segmentFilter) mayContain(hash uint64) bool {
	if !f.column.IsZero() {
		return f.column.MayContain(hash)
	}
	return f.other == nil || f.other.MayContainHash(hash)
}

// filterSet is the filters of a snapshot's segments, by position.
type filterSet struct {
	each  []segmentFilter
	slabs *slab.Set
	loose []int32 // positions that slabs does not answer for
	// fewSegments is the most that are quicker to probe one by one than by
	// probing the whole set.
	fewSegments  int
	wantsSlicing bool
}

func newFilterSet(each []segmentFilter, slicing bool) *filterSet {
	columns := columnsOf(each)
	set := &filterSet{each: each, slabs: slab.NewSet(columns), wantsSlicing: slicing && !slab.Arranged(columns)}
	for i, c := range columns {
		if c.IsZero() {
			set.loose = append(set.loose, int32(i))
		}
	}
	set.fewSegments = max(1, (set.slabs.RowsPerMiss()+len(set.loose))/slab.ColumnRows)
	return set
}

func columnsOf(filters []segmentFilter) []slab.Column {
	columns := make([]slab.Column, len(filters))
	for i := range filters {
		columns[i] = filters[i].column
	}
	return columns
}

// withMoves returns the same filters, some of them in new slabs.
func (set *filterSet) withMoves(moves map[slab.Column]slab.Column) *filterSet {
	each := slices.Clone(set.each)
	for i := range each {
		if to, moved := moves[each[i].column]; moved {
			each[i].column = to
		}
	}
	return newFilterSet(each, true)
}

// appendCandidates appends, newest first, the positions of the segments that
// cover the cell and whose filter says "maybe".
func (set *filterSet) appendCandidates(dst []int32, r *ranges, cell int, hash uint64) []int32 {
	start := len(dst)
	if r.count(cell) <= set.fewSegments {
		for positions := range r.covering(cell) {
			for _, at := range positions {
				if set.each[at].mayContain(hash) {
					dst = append(dst, at)
				}
			}
		}
	} else {
		dst = set.slabs.AppendMatches(dst, hash)
		kept := start
		for _, at := range dst[start:] {
			if r.covers(at, cell) {
				dst[kept] = at
				kept++
			}
		}
		dst = dst[:kept]
		for _, at := range set.loose {
			if r.covers(at, cell) && set.each[at].mayContain(hash) {
				dst = append(dst, at)
			}
		}
	}
	if found := dst[start:]; len(found) > 1 {
		slices.Sort(found)
		slices.Reverse(found)
	}
	return dst
}
