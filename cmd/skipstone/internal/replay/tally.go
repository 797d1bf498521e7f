package replay

import (
	"slices"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

// The engines' own Bloom filters pass about addedRate of absent keys at this size.
const ownBitsPerKey = 10

// walk visits, in the order of Get, each table with each key that comes to it.
func walk(tables []*lsm.Placement, trials map[*lsm.TableFile]*trial, keys [][]byte, visit func(table, key int, a answer)) {
	ended := make([]bool, len(keys))
	for table, p := range tables {
		t := trials[p.File]
		first, end := p.Reach(keys)
		for key := first; key < end; key++ {
			if ended[key] {
				continue
			}
			a := t.answers[key-t.first]
			if a&(stored|final) != 0 && p.Compare(keys[key]) != 0 { // in a part of the file that is not live
				a &^= stored | final
			}
			ended[key] = a&final != 0
			visit(table, key, a)
		}
	}
}

func tally(tables []*lsm.Placement, trials map[*lsm.TableFile]*trial, asked lookups) *Report {
	r := &Report{}
	found := make([]bool, len(asked.keys))
	walk(tables, trials, asked.keys, func(_, key int, a answer) { found[key] = found[key] || a&stored != 0 })
	for key, times := range asked.times {
		if r.Lookups += times; !found[key] {
			r.Misses += times
		}
	}

	costs := make([][len(variants)]Cost, len(tables))
	var unfilteredReads, avoidableReads uint64 // by misses
	walk(tables, trials, asked.keys, func(table, key int, a answer) {
		p, times, missTimes := tables[table], asked.times[key], uint64(0)
		readable := a&pastIndex == 0
		if !found[key] && readable {
			missTimes = times
		}
		if p.Bypassed {
			avoidableReads += missTimes * uint64(a>>todayRun&1)
			a = 0
		} else if trials[p.File].unfiltered {
			unfilteredReads += missTimes
		}
		for run := range variants {
			if c := &costs[table][run]; a>>run&1 != 0 {
				c.FilterSkips += times
			} else if readable {
				c.TableReads, c.MissReads = c.TableReads+times, c.MissReads+missTimes
			}
		}
	})

	for _, v := range variants {
		r.Runs = append(r.Runs, Run{Variant: v})
	}
	for table, p := range tables {
		r.addTable(p, trials[p.File], costs[table][:])
	}
	todayReads := r.Runs[todayRun].MissReads
	if u := r.Unfiltered; u != nil {
		u.OwnBytes = u.Keys * ownBitsPerKey / 8
		u.OwnReadsPerMiss = report.Ratio(todayReads-unfilteredReads, r.Misses) + addedRate*report.Ratio(unfilteredReads, r.Misses)
	}
	if b := r.Bypassed; b != nil {
		b.ReadsPerMissIfAsked = report.Ratio(todayReads-avoidableReads, r.Misses)
	}
	// A run that would change no filter says nothing.
	replaceable := slices.ContainsFunc(tables, func(p *lsm.Placement) bool { return trials[p.File].replaceable() })
	r.Runs = slices.DeleteFunc(r.Runs, func(run Run) bool {
		return run.Filters == Added && r.Unfiltered == nil || (run.Filters == SameMemory || run.Filters == SameRate) && !replaceable
	})
	return r
}

// addTable takes the tables by level, each with its cost in every run.
func (r *Report) addTable(p *lsm.Placement, t *trial, costs []Cost) {
	if len(r.Levels) == 0 || r.Levels[len(r.Levels)-1].Level != p.Level {
		r.Levels = append(r.Levels, Level{Level: p.Level})
		for run := range r.Runs {
			r.Runs[run].Levels = append(r.Runs[run].Levels, LevelCost{Level: p.Level})
		}
	}
	level := len(r.Levels) - 1
	r.Levels[level].Tables++
	for run, c := range costs {
		if ownsFile(p) {
			c.FilterBytes = t.filterBytes[run]
		}
		r.Runs[run].add(c, r.Misses)
		r.Runs[run].Levels[level].add(c, r.Misses)
	}
	if !ownsFile(p) {
		return
	}
	r.Levels[level].Keys += t.keys
	switch {
	case p.Bypassed:
		if r.Bypassed == nil {
			r.Bypassed = &Bypassed{}
		}
		r.Bypassed.Tables++
		r.Bypassed.FilterBytes += t.filterBytes[todayRun]
	case t.unfiltered:
		if r.Unfiltered == nil {
			r.Unfiltered = &Unfiltered{}
		}
		r.Unfiltered.Tables++
		r.Unfiltered.Keys += t.keys
	}
}

func (c *Cost) add(other Cost, misses uint64) {
	c.FilterBytes += other.FilterBytes
	c.FilterSkips += other.FilterSkips
	c.TableReads += other.TableReads
	c.MissReads += other.MissReads
	c.ReadsPerMiss = report.Ratio(c.MissReads, misses)
}
