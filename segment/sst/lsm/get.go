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
	sublevel   int
}

// Reach locates, in keys that the table's comparer has sorted, those that Get
// brings to the table if no table above has them.
func (p *Placement) Reach(keys [][]byte) (first, end int) {
	if p.Smallest == nil {
		return 0, 0
	}
	after := func(p *Placement, side int) int {
		return sort.Search(len(keys), func(i int) bool { return p.Compare(keys[i]) > side })
	}
	switch {
	case !p.FromGap:
		first = after(p, -1)
	case p.Previous != nil:
		first = after(p.Previous, 0)
	}
	if p.fromBeyond {
		return first, len(keys)
	}
	return first, max(first, after(p, 0))
}

// Families returns the Placements of each column family that has any.
func (d *Database) Families() (families [][]*Placement) {
	for rest := d.Placements; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Family == rest[0].Family {
			n++
		}
		families, rest = append(families, rest[:n]), rest[n:]
	}
	return families
}

func (d *Database) route() {
	for _, tables := range d.Families() {
		switch last := tables[len(tables)-1]; d.Engine {
		case Pebble:
			for _, p := range tables {
				p.Bypassed = p.Level == pebbleLastLevel
			}
			if d.PebbleV1 {
				routeGaps(tables)
			}
		case RocksDB:
			forHits := slices.Contains(d.OptimizedForHits, last.Family)
			unchecked := last.Level == 0 && len(tables) <= rocksUncheckedTables
			for _, p := range tables {
				p.Bypassed = forHits && (p == last || p.Level > 0 && p.Level == last.Level)
				p.FromGap, p.fromBeyond = unchecked, unchecked
			}
		}
	}
}

// routeGaps is for Pebble v1, which in each level, and each sublevel of L0, goes
// to the first table that ends at or after the key, wherever that table starts.
// It puts the tables in that order.
func routeGaps(tables []*Placement) {
	for i, p := range slices.Backward(tables) {
		if p.Level > 0 || p.Smallest == nil {
			continue
		}
		for _, older := range tables[i+1:] {
			if older.Level > 0 {
				break
			}
			if older.Smallest != nil && (p.Compare(older.Smallest) == 0 || older.Compare(p.Smallest) == 0) {
				p.sublevel = max(p.sublevel, older.sublevel+1)
			}
		}
	}
	byRun := func(a, b *Placement) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(b.sublevel, a.sublevel))
	}
	slices.SortFunc(tables, func(a, b *Placement) int { return cmp.Or(byRun(a, b), a.Comparer.Compare(a.Smallest, b.Smallest)) })
	for i, p := range tables {
		if p.FromGap = true; i > 0 && byRun(tables[i-1], p) == 0 && tables[i-1].Smallest != nil {
			p.Previous = tables[i-1]
		}
	}
}
