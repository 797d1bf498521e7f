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
	instalmentColumns := len(live) / 3
	joins := plan(live)
	moves := map[Column]Column{}
	builtBytes := 0
	for i, columns := range joins {
		s, err := join(ctx, columns)
		if err != nil {
			return
		}
		for index, old := range columns {
			moves[old] = Column{slab: s, index: index}
		}
		joins[i] = nil // lets go of the old copies
		builtBytes += len(s.rows)

		instalmentIsFull := len(moves) > instalmentColumns || builtBytes >= maxSlabBytes/2
		if instalmentIsFull || i == len(joins)-1 {
			moved(moves)
			moves = map[Column]Column{}
			builtBytes = 0
		}
	}
}

// plan returns the columns of each slab to build.
func plan(live []Column) [][]Column {
	// Shapes and slabs keep the order in which they come, so that plans repeat.
	var shapes []shape
	slabsOf := map[shape][]*slab{}
	columnsOf := map[*slab][]Column{}
	for _, c := range live {
		if c.IsZero() {
			continue
		}
		s := c.slab
		if slabsOf[s.shape] == nil {
			shapes = append(shapes, s.shape)
		}
		if columnsOf[s] == nil {
			slabsOf[s.shape] = append(slabsOf[s.shape], s)
		}
		columnsOf[s] = append(columnsOf[s], c)
	}

	var joins [][]Column
	for _, sh := range shapes {
		widest := int(min(maxWidth, maxSlabBytes*8/sh.bits)) &^ 7
		if widest == 0 { // these filters are too large to join
			continue
		}
		columns := choose(slabsOf[sh], columnsOf, widest)
		for len(columns) > 0 {
			width := nextWidth(len(columns), widest)
			joins = append(joins, slices.Clone(columns[:width]))
			columns = columns[width:]
		}
	}
	return joins
}

// choose picks the columns of one shape that should move: those of slabs with too
// many dead, the lone filters, and those of the slabs that these can absorb.
func choose(slabs []*slab, columnsOf map[*slab][]Column, widest int) []Column {
	var chosen, lone []Column
	var absorbable []*slab
	for _, s := range slabs {
		live := columnsOf[s]
		dead := s.width - len(live)
		switch {
		case s.width == 1:
			lone = append(lone, live...)
		case dead*deadShare > s.width:
			chosen = append(chosen, live...)
		case s.width < widest:
			absorbable = append(absorbable, s)
		}
	}
	if len(chosen) == 0 && len(lone) < minJoin {
		return nil
	}

	chosen = append(chosen, lone...)
	slices.SortStableFunc(absorbable, func(a, b *slab) int { return cmp.Compare(a.width, b.width) })
	for _, s := range absorbable {
		if s.width > growth*len(chosen) {
			break
		}
		chosen = append(chosen, columnsOf[s]...)
	}
	return chosen
}

// nextWidth takes as many of n columns as fit, short of padding the rows by
// more than a sixteenth.
func nextWidth(n, widest int) int {
	width := min(n, widest)
	padding := strideFor(width) - width
	if padding*16 > width {
		return width &^ 7
	}
	return width
}
