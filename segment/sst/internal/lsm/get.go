package lsm

import (
	"cmp"
	"slices"
	"sort"
)

// This file is the path of each engine's Get. All try L0's tables newest first,
// and then one table in each deeper level, until one has the key or a range
// deletion over it. They differ in what they do with a key that is outside a
// table's range, and in the filters that they pass over.

const pebbleLastLevel = 6

// RocksDB checks no key range while it has only this many tables, all in L0.
const rocksUncheckedTables = 3

// Route is how Get treats one table.
type Route struct {
	// Bypassed says that Get reads the table without asking its filter.
	Bypassed bool
	// FromGap says that keys before the table's range reach it too: those after
	// the range of Previous, or all of them if that is nil.
	FromGap  bool
	Previous *Placement

	fromBeyond bool // keys after the range reach it too
	sublevel   int  // in Pebble's L0, how many older tables are stacked under it
}

// Reach locates, in keys that the table's comparer has sorted, those that Get
// brings to the table if no table above has them.
func (p *Placement) Reach(keys [][]byte) (first, end int) {
	if !p.HasPoints() {
		return 0, 0
	}
	switch {
	case !p.FromGap:
		first = p.firstNotBefore(keys)
	case p.Previous != nil:
		first = p.Previous.firstAfter(keys)
	}
	if p.fromBeyond {
		return first, len(keys)
	}
	return first, max(first, p.firstAfter(keys))
}

func (p *Placement) firstNotBefore(keys [][]byte) int {
	return sort.Search(len(keys), func(i int) bool { return !p.isBefore(keys[i]) })
}

func (p *Placement) firstAfter(keys [][]byte) int {
	return sort.Search(len(keys), func(i int) bool { return p.isAfter(keys[i]) })
}

// route sets the Route of each of a family's tables.
func (d *Database) route(family Family) {
	switch d.Engine {
	case Pebble:
		for _, p := range family.Tables {
			p.Bypassed = p.Level == pebbleLastLevel
		}
		if d.IsPebbleV1() {
			routeGaps(family.Tables)
		}
	case RocksDB:
		routeRocksDB(family.Tables, slices.Contains(d.Options.OptimizedForHits, family.Name))
	}
}

func routeRocksDB(tables []*Placement, optimizedForHits bool) {
	last := tables[len(tables)-1]
	unchecked := last.Level == 0 && len(tables) <= rocksUncheckedTables
	for _, p := range tables {
		// In L0, only the oldest table counts as the last level.
		inLastLevel := p == last || p.Level > 0 && p.Level == last.Level
		p.Bypassed = optimizedForHits && inLastLevel
		p.FromGap = unchecked
		p.fromBeyond = unchecked
	}
}

// routeGaps is for Pebble v1. In each run of tables, which is a level or a
// sublevel of L0, it goes to the first table that ends at or after the key,
// wherever that table starts. The tables are put in that order.
func routeGaps(tables []*Placement) {
	assignSublevels(tables)
	slices.SortFunc(tables, func(a, b *Placement) int {
		return cmp.Or(compareRuns(a, b), a.Comparer.Compare(a.Smallest, b.Smallest))
	})
	for i, p := range tables {
		p.FromGap = true
		if i > 0 && compareRuns(tables[i-1], p) == 0 && tables[i-1].HasPoints() {
			p.Previous = tables[i-1]
		}
	}
}

// assignSublevels puts each table of L0 above every older one that it overlaps.
// The tables are by level, and newest first.
func assignSublevels(tables []*Placement) {
	for i, p := range slices.Backward(tables) {
		if p.Level > 0 || !p.HasPoints() {
			continue
		}
		for _, older := range tables[i+1:] {
			if older.Level > 0 {
				break
			}
			if older.HasPoints() && (p.Holds(older.Smallest) || older.Holds(p.Smallest)) {
				p.sublevel = max(p.sublevel, older.sublevel+1)
			}
		}
	}
}

// compareRuns orders tables by their runs, as Get tries those.
func compareRuns(a, b *Placement) int {
	return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(b.sublevel, a.sublevel))
}
