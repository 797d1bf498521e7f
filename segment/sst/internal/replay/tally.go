package replay

import (
	"math"
	"slices"

	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// tally adds up the trials' answers. Its slices are by a key's position in the lookups.
type tally struct {
	*replay
	// found says that Get comes to an entry for the key, so that the lookup is no miss.
	found []bool
	// stored says that some file has an entry for the key or another version of it,
	// live or not. A filter in front passes those.
	stored []bool

	lookupCount, missCount uint64
}

func newTally(r *replay) *tally {
	t := &tally{replay: r, found: make([]bool, len(r.lookups.keys)), stored: make([]bool, len(r.lookups.keys))}
	t.walk(likeGet, func(v visit) {
		if v.hasEntry {
			t.found[v.key] = true
		}
	})
	for _, trial := range r.trials {
		for _, key := range trial.stored {
			t.stored[key] = true
		}
	}

	for key, times := range r.lookups.times {
		t.lookupCount += times
		if !t.found[key] {
			t.missCount += times
		}
	}
	return t
}

// A path is how far down the levels a lookup goes. A range deletion ends either.
type path int

const (
	likeGet  path = iota // to the first table that settles the key
	likeSeek             // through every level
)

// visit is one key coming to one table.
type visit struct {
	table, key int // their positions in the family and in the lookups
	bypassed   bool
	answer
}

// walk visits each table in the order of Get, with each key that comes to it.
func (t *tally) walk(how path, each func(visit)) {
	keys := t.lookups.keys
	ended := make([]bool, len(keys))
	for table, p := range t.family.Tables {
		trial := t.trials[p.File]
		first, end := p.Reach(keys)
		for key := first; key < end; key++ {
			if ended[key] {
				continue
			}
			a := trial.answers[key-trial.first]
			if (a.hasEntry || a.rangeDeleted) && !p.Holds(keys[key]) { // in a part of the file that is not live
				a = answer{refusedBy: a.refusedBy, pastIndex: a.pastIndex}
			}
			ended[key] = a.rangeDeleted || a.conclusive && how == likeGet
			each(visit{table: table, key: key, bypassed: p.Bypassed, answer: a})
		}
	}
}

// charge adds to c what a visit costs, if the filter refuses the key or else.
func (t *tally) charge(c *Cost, v visit, refused bool) {
	times := t.lookups.times[v.key]
	switch {
	case refused:
		c.FilterSkips += times
	case v.pastIndex:
	case t.found[v.key]:
		c.TableReads += times
	default:
		c.TableReads += times
		c.MissReads += times
	}
}

// skipped reports whether the variant's filter spares Get the table.
func (v visit) skipped(variant int) bool { return !v.bypassed && v.refused(variant) }

// ownsFile picks one of the virtual tables that share a file, so that its keys and filter count once.
func ownsFile(p *lsm.Placement) bool { return p == p.File.Placements[0] }

// newCosts returns a cost for each table, with only the variant's memory in it.
func (t *tally) newCosts(variant int) []Cost {
	costs := make([]Cost, len(t.family.Tables))
	for table, p := range t.family.Tables {
		if ownsFile(p) {
			costs[table].FilterBytes = t.trials[p.File].filterBytes[variant]
		}
	}
	return costs
}

// newRun adds up the costs of the tables.
func (t *tally) newRun(v variant, costs []Cost) Run {
	isOurs := v.kind != 0 || v.filters == Front
	run := Run{Name: v.name(), Filters: v.filters, Kind: v.kind, Adoptable: !isOurs || t.db.Adapter() != ""}
	for table, p := range t.family.Tables {
		if table == 0 || p.Level != t.family.Tables[table-1].Level {
			run.Levels = append(run.Levels, LevelCost{Level: p.Level})
		}
		run.Levels[len(run.Levels)-1].add(costs[table], t.missCount)
		run.add(costs[table], t.missCount)
	}
	return run
}

func (c *Cost) add(other Cost, misses uint64) {
	c.FilterBytes += other.FilterBytes
	c.FilterSkips += other.FilterSkips
	c.TableReads += other.TableReads
	c.MissReads += other.MissReads
	c.ReadsPerMiss = ratio(c.MissReads, misses)
}

func (t *tally) report() *Report {
	r := &Report{
		Location: t.db.Dir,
		Engine:   string(t.db.Engine),
		Family:   t.family.Name,
		Families: familyNames(t.db),
		Lookups:  t.lookupCount,
		Misses:   t.missCount,
		Levels:   t.levels(),
	}
	r.Unfiltered = t.unfiltered()
	r.Bypassed = t.bypassed()

	// A run that would change no filter says nothing.
	anyReplaceable := slices.ContainsFunc(t.eachTrial(), (*trial).replaceable)
	for position, v := range t.variants {
		replaces := v.filters == SameMemory || v.filters == SameRate
		if replaces && !anyReplaceable || v.filters == Added && r.Unfiltered == nil {
			continue
		}
		r.Runs = append(r.Runs, t.newRun(v, t.costsOfGet(position)))
	}
	if t.db.Engine == lsm.Pebble {
		r.Runs = append(r.Runs, t.l6Run(), t.frontRun())
	}
	return r
}

func (t *tally) levels() []Level {
	var levels []Level
	for table, p := range t.family.Tables {
		if table == 0 || p.Level != t.family.Tables[table-1].Level {
			levels = append(levels, Level{Level: p.Level})
		}
		level := &levels[len(levels)-1]
		level.Tables++
		if ownsFile(p) {
			level.Keys += t.trials[p.File].filterKeys
		}
	}
	return levels
}

// costsOfGet returns each table's cost under a variant.
func (t *tally) costsOfGet(variant int) []Cost {
	costs := t.newCosts(variant)
	t.walk(likeGet, func(v visit) { t.charge(&costs[v.table], v, v.skipped(variant)) })
	return costs
}

func (t *tally) l6Run() Run {
	costs := t.newCosts(todayVariant)
	t.walk(likeSeek, func(v visit) { t.charge(&costs[v.table], v, v.refused(todayVariant)) })
	return t.newRun(variant{filters: L6}, costs)
}

// frontRun works the filter out, since to build it would take memory for every
// key of the database. It passes each stored key, and frontRate of the others.
func (t *tally) frontRun() Run {
	storedCosts := t.newCosts(todayVariant)
	absentCosts := make([]Cost, len(storedCosts))
	t.walk(likeGet, func(v visit) {
		costs := absentCosts
		if t.stored[v.key] {
			costs = storedCosts
		}
		t.charge(&costs[v.table], v, v.skipped(todayVariant))
	})

	front := variant{filters: Front}
	run := t.newRun(front, storedCosts)
	unguarded := t.newRun(front, absentCosts)
	run.addShare(unguarded.Cost, frontRate)
	for i := range run.Levels {
		run.Levels[i].addShare(unguarded.Levels[i].Cost, frontRate)
	}

	run.FilterBytes += t.frontBytes()
	run.FilterSkips += share(t.absentLookups(), 1-frontRate)
	// The filter cannot vouch for tables in remote storage.
	run.Adoptable = run.Adoptable && !t.db.HasRemote()
	return run
}

// addShare adds a fraction of another cost's skips and reads.
func (c *Cost) addShare(other Cost, fraction float64) {
	c.FilterSkips += share(other.FilterSkips, fraction)
	c.TableReads += share(other.TableReads, fraction)
	c.MissReads += share(other.MissReads, fraction)
	c.ReadsPerMiss += fraction * other.ReadsPerMiss
}

func share(n uint64, fraction float64) uint64 { return uint64(math.Round(fraction * float64(n))) }

// absentLookups counts the lookups of keys that no file has.
func (t *tally) absentLookups() uint64 {
	var count uint64
	for key, times := range t.lookups.times {
		if !t.stored[key] {
			count += times
		}
	}
	return count
}

// frontBytes is an upper bound, which counts a key once for each table that has it.
func (t *tally) frontBytes() uint64 {
	var keys uint64
	for _, trial := range t.trials {
		keys += trial.filterKeys
	}
	return frontSpareBytes + keys*frontBitsPerKey/8
}

// unfiltered sums up the tables without a filter where Get would ask one. It is nil if there are none.
func (t *tally) unfiltered() *Unfiltered {
	var u Unfiltered
	var reads, otherReads uint64 // by misses
	for table, cost := range t.costsOfGet(todayVariant) {
		p := t.family.Tables[table]
		trial := t.trials[p.File]
		if p.Bypassed || trial.state != absent {
			otherReads += cost.MissReads
			continue
		}
		reads += cost.MissReads
		if ownsFile(p) {
			u.Tables++
			u.Keys += trial.filterKeys
			u.OwnBytes += trial.ownBloomBytes
		}
	}
	if u.Tables == 0 {
		return nil
	}
	u.OwnReadsPerMiss = ratio(otherReads, t.missCount) + addedRate*ratio(reads, t.missCount)
	return &u
}

// bypassed sums up the tables whose filters Get does not ask. It is nil if there are none.
func (t *tally) bypassed() *Bypassed {
	var b Bypassed
	for _, p := range t.family.Tables {
		if p.Bypassed && ownsFile(p) {
			b.Tables++
			b.FilterBytes += t.trials[p.File].filterBytes[todayVariant]
		}
	}
	if b.Tables == 0 {
		return nil
	}

	var ifAsked Cost
	t.walk(likeGet, func(v visit) { t.charge(&ifAsked, v, v.refused(todayVariant)) })
	b.ReadsPerMissIfAsked = ratio(ifAsked.MissReads, t.missCount)
	return &b
}
