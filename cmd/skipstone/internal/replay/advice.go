package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

var ownBloomSetting = map[lsm.Engine]string{
	lsm.Pebble:  "set each level's FilterPolicy to bloom.FilterPolicy(%d)",
	lsm.RocksDB: "set the table option filter_policy=bloomfilter:%d",
	lsm.LevelDB: "set filter_policy to NewBloomFilterPolicy(%d)",
}

// advise says what the engine can adopt and how, and what the replay left out.
func (r *Report) advise(db *lsm.Database, tables []*lsm.Placement, trials map[*lsm.TableFile]*trial) {
	r.Advice, r.Warnings = []string{}, []string{}
	for i := range r.Runs {
		run := &r.Runs[i]
		run.Name, run.Adoptable = run.name(), run.Kind == 0 || db.Engine == lsm.Pebble
	}
	if r.Runs[len(r.Runs)-1].Kind != 0 {
		r.adviseOnKinds(db, slices.ContainsFunc(tables, func(p *lsm.Placement) bool { return trials[p.File].filterKind == "rocksdb-ribbon" }))
	}
	if u := r.Unfiltered; u != nil {
		r.say("No filter: %s. %s's own Bloom filter would add %s, and leave about %s reads per miss: %s.",
			render.Counted(u.Tables, "table"), db.Engine, render.Bytes(u.OwnBytes), r.perMiss(Cost{ReadsPerMiss: u.OwnReadsPerMiss}), fmt.Sprintf(ownBloomSetting[db.Engine], ownBitsPerKey))
	}
	if r.Bypassed != nil {
		r.adviseOnBypassed(db)
	}
	if names := familyNames(db); len(names) > 1 {
		r.say("--family chooses among the column families: %s.", strings.Join(names, ", "))
	}

	if logs := db.LogOmissions(); len(logs) > 0 {
		r.say("Not replayed: %s: %s.", logs[0].File, logs[0].Reason)
	}
	var unreadable, unusable []error
	for _, file := range filesOf(tables) {
		if t := trials[file]; t.unreadable != nil {
			unreadable = append(unreadable, t.unreadable)
		} else if t.unusable != nil {
			unusable = append(unusable, t.unusable)
		}
	}
	r.warn("Could not read %s, taken to have no filter and no key.", "table", unreadable)
	r.warn("Could not probe %s, taken to pass every key.", "filter", unusable)
}

func (r *Report) say(format string, args ...any) {
	r.Advice = append(r.Advice, fmt.Sprintf(format, args...))
}

func (r *Report) warn(format, noun string, causes []error) {
	if len(causes) > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf(format+" The first cause is %v.", render.Counted(len(causes), noun), causes[0]))
	}
}

func adapterOf(db *lsm.Database) string {
	if db.PebbleV1 {
		return "pebblev1"
	}
	return "pebblev2"
}

func (r *Report) adviseOnKinds(db *lsm.Database, hasRibbon bool) {
	const later = "A table gets new filters when it is next compacted."
	switch {
	case db.Engine == lsm.Pebble:
		r.say("Pebble can adopt any of these kinds: call %s.Install before pebble.Open. %s", adapterOf(db), later)
	case db.Engine == lsm.LevelDB:
		r.say("LevelDB cannot load these kinds, which are in Go. It can change the bits per key of its own Bloom filter. %s", later)
	case hasRibbon:
		r.say("RocksDB cannot load these kinds, which are in Go, and already uses a ribbon filter of its own.")
	default:
		r.say("RocksDB cannot load these kinds, which are in Go. Its own ribbon filter comes near the ribbon rows: "+
			"set the table option filter_policy=ribbonfilter:BITS:-1, for the rate of a Bloom filter with BITS per key. %s", later)
	}
}

func (r *Report) adviseOnBypassed(db *lsm.Database) {
	switch b := r.Bypassed; {
	case db.Engine == lsm.RocksDB:
		r.say("Under optimize_filters_for_hits, Get asks no filter in the last level, so no filter would spare its reads.")
	case b.FilterBytes == 0:
		r.say("Pebble's Get asks no filter in L6, so no filter would spare its reads. Only SeekPrefixGE with UseL6Filters does.")
	default:
		r.say("Pebble's Get asks no filter in L6, where they take %s: %s.LeaveUnfiltered(opts, 6) would save that. "+
			"SeekPrefixGE with UseL6Filters does ask them, for about %s reads per miss.",
			render.Bytes(b.FilterBytes), adapterOf(db), r.perMiss(Cost{ReadsPerMiss: b.ReadsPerMissIfAsked}))
	}
}
