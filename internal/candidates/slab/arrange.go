package slab

import (
	"cmp"
	"context"
	"slices"
)

const (
	// minJoin is how many lone filters of one shape are worth a slab.
	minJoin = 4
	// growth lets a new slab absorb one up to this many times as wide. Widths
	// then fall geometrically, so a shape has few slabs, and a filter is copied
	// a logarithmic number of times as segments arrive one by one.
	growth = 4
	// A slab is rebuilt when more than one column in deadShare is dead.
	deadShare = 8
	// maxSlabBytes bounds the memory held twice while one slab is built.
	maxSlabBytes = 256 << 20
)

// Arrange builds the slabs that the live columns call for, and stops early if
// ctx ends. Zero columns are ignored.
//
// It hands the slabs to moved as maps from old columns to new, in a few
// instalments: each lets the caller free old copies, but costs it a pass over
// all of its columns.
func Arrange(ctx context.Context, live []Column, moved func(map[Column]Column)) {
	joins, instalment := plan(live), len(live)/3
	moves, builtBytes := map[Column]Column{}, 0
	for i, columns := range joins {
		s := join(ctx, columns)
		if s == nil {
			return
		}
		for index, old := range columns {
			moves[old] = Column{s, index}
		}
		joins[i] = nil // lets go of the old copies
		if builtBytes += len(s.rows); len(moves) > instalment || builtBytes >= maxSlabBytes/2 || i == len(joins)-1 {
			moved(moves)
			moves, builtBytes = map[Column]Column{}, 0
		}
	}
}

// plan returns the columns of each slab to build.
func plan(live []Column) (joins [][]Column) {
	var shapes []shape
	slabsOf := map[shape][]*slab{}
	columnsOf := map[*slab][]Column{}
	for _, c := range live {
		if c.IsZero() {
			continue
		}
		if columnsOf[c.slab] == nil {
			if slabsOf[c.slab.shape] == nil {
				shapes = append(shapes, c.slab.shape)
			}
			slabsOf[c.slab.shape] = append(slabsOf[c.slab.shape], c.slab)
		}
		columnsOf[c.slab] = append(columnsOf[c.slab], c)
	}
	for _, sh := range shapes {
		limit := int(min(maxWidth, maxSlabBytes*8/sh.bits)) &^ 7
		if limit == 0 {
			continue
		}
		columns := choose(slabsOf[sh], columnsOf, limit)
		for len(columns) > 0 {
			width := nextWidth(len(columns), limit)
			joins = append(joins, slices.Clone(columns[:width]))
			columns = columns[width:]
		}
	}
	return joins
}

// choose picks the columns of one shape that should move.
func choose(slabs []*slab, columnsOf map[*slab][]Column, limit int) (chosen []Column) {
	var lone []Column
	var healthy []*slab
	for _, s := range slabs {
		switch live := columnsOf[s]; {
		case s.width == 1:
			lone = append(lone, live...)
		case (s.width-len(live))*deadShare > s.width:
			chosen = append(chosen, live...)
		case s.width < limit:
			healthy = append(healthy, s)
		}
	}
	if len(chosen) == 0 && len(lone) < minJoin {
		return nil
	}
	chosen = append(chosen, lone...)
	slices.SortStableFunc(healthy, func(a, b *slab) int { return cmp.Compare(a.width, b.width) })
	for _, s := range healthy {
		if s.width > growth*len(chosen) {
			break
		}
		chosen = append(chosen, columnsOf[s]...)
	}
	return chosen
}

// nextWidth takes as many of n columns as fit, short of padding the rows by
// more than a sixteenth.
func nextWidth(n, limit int) int {
	width := min(n, limit)
	if (strideFor(width)-width)*16 > width {
		return width &^ 7
	}
	return width
}
