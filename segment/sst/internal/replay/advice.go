package replay

import (
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// ownBloomSetting says how an engine gets its own Bloom filter at ownBitsPerKey.
func ownBloomSetting(engine lsm.Engine) string {
	switch engine {
	case lsm.Pebble:
		return fmt.Sprintf("each level's FilterPolicy to bloom.FilterPolicy(%d)", ownBitsPerKey)
	case lsm.RocksDB:
		return fmt.Sprintf("the table option filter_policy=bloomfilter:%d", ownBitsPerKey)
	default:
		return fmt.Sprintf("filter_policy to NewBloomFilterPolicy(%d)", ownBitsPerKey)
	}
}

// advise says what the engine can adopt and how, and what the replay left out.
func (r *replay) advise(report *Report) {
	report.Advice = []string{}
	say := func(format string, args ...any) { report.Advice = append(report.Advice, fmt.Sprintf(format, args...)) }

	if slices.ContainsFunc(report.Runs, func(run Run) bool { return run.Kind != 0 }) {
		say("%s", r.adviceOnKinds())
	}
	if front := report.Run(Front, 0); front != nil && front.Adoptable {
		say("%s keeps the filter in front. Its row is worked out, for a rate of %g%% and its most memory: %s and %d bits per key.",
			r.frontCall(), 100*frontRate, render.Bytes(frontSpareBytes), frontBitsPerKey)
		if r.db.HasFrontFilter() {
			say("The folder holds such a filter. The other rows are without it.")
		}
	}
	if u := report.Unfiltered; u != nil {
		say("No filter: %s. %s's own Bloom filter would add %s, and leave about %s reads per miss: set %s.",
			render.Counted(u.Tables, "table"), r.db.Engine, render.Bytes(u.OwnBytes), render.Number(u.OwnReadsPerMiss),
			ownBloomSetting(r.db.Engine))
	}
	if report.Bypassed != nil {
		say("%s", r.adviceOnBypassed(report.Bypassed))
	}
	if slices.ContainsFunc(r.eachTrial(), func(t *trial) bool { return t.onlyPrefixes }) {
		say("The filters hold only prefixes, so they pass every absent key that shares its prefix with a stored one.")
	}
	if logs := r.db.LogOmissions(); len(logs) > 0 {
		say("Not replayed: %s: %s.", logs[0].File, logs[0].Reason)
	}
	r.warn(report)
}

// frontCall names the call that puts a filter in front of the database.
func (r *replay) frontCall() string {
	if r.family.Comparer.Name != lsm.Bytewise {
		return r.db.Adapter() + ".Open under TrustComparer"
	}
	return r.db.Adapter() + ".Open"
}

func (r *replay) adviceOnKinds() string {
	const later = " A table gets new filters when it is next compacted."
	switch {
	case r.db.Adapter() != "":
		return "Pebble can adopt any of these kinds: call " + r.db.Adapter() + ".Install before pebble.Open." + later
	case r.db.Engine == lsm.Pebble:
		return "This Pebble is newer than the adapters, so it cannot load these kinds."
	case r.db.Engine == lsm.LevelDB:
		return "LevelDB cannot load these kinds, whose sizes are those of one filter for each table, where it has one for each block. " +
			"It can change the bits per key of its own Bloom filter." + later
	case slices.ContainsFunc(r.eachTrial(), func(t *trial) bool { return t.isRibbon }):
		return "RocksDB cannot load these kinds, which are in Go, and already uses a ribbon filter of its own."
	default:
		return "RocksDB cannot load these kinds, which are in Go. Its own ribbon filter comes near the ribbon rows: " +
			"set the table option filter_policy=ribbonfilter:BITS:-1, for the rate of a Bloom filter with BITS per key." + later
	}
}

func (r *replay) adviceOnBypassed(b *Bypassed) string {
	switch {
	case r.db.Engine == lsm.RocksDB:
		return "Under optimize_filters_for_hits, Get asks no filter in the last level, so no filter would spare its reads."
	case b.FilterBytes == 0:
		return "Pebble's Get asks no filter in L6, so no table filter would spare its reads. Only SeekPrefixGE with UseL6Filters asks one."
	}

	text := "Pebble's Get asks no filter in L6, where they take " + render.Bytes(b.FilterBytes)
	if adapter := r.db.Adapter(); adapter != "" {
		text += ": " + adapter + ".LeaveUnfiltered(opts, 6) would save that"
	}
	text += ". SeekPrefixGE with UseL6Filters does ask them"
	if r.db.IsPebbleV1() {
		text += ", under a comparer that has a Split"
	}
	return text + "."
}

// warn lists what makes the figures less than true.
func (r *replay) warn(report *Report) {
	report.Warnings = []string{}
	add := func(format string, args ...any) {
		report.Warnings = append(report.Warnings, fmt.Sprintf(format, args...))
	}

	unreadable, problems := r.failures()
	if len(unreadable) > 0 {
		add("Could not read %s, taken to have no filter and no key. The first cause is %v.",
			render.Counted(len(unreadable), "table"), unreadable[0])
	}
	if len(problems) > 0 {
		add("Could not probe %s, taken to pass every key. The first cause is %v.", render.Counted(len(problems), "filter"), problems[0])
	}

	nearlyAllMiss := report.Lookups-report.Misses <= report.Lookups/100
	if report.Generated || !nearlyAllMiss {
		return
	}
	if difference, looksHex := r.compareShapes(); difference != "" {
		report.KeysLookHex = looksHex
		add("The keys look unlike the stored ones: %s.", difference)
	}
}

// failures returns why files could not be read, and why filters could not be probed.
func (r *replay) failures() (unreadable, problems []error) {
	for _, t := range r.eachTrial() {
		switch {
		case t.unreadable != nil:
			unreadable = append(unreadable, t.unreadable)
		case t.state == unusable:
			problems = append(problems, t.problem)
		}
	}
	return unreadable, problems
}
