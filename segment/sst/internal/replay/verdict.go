package replay

import (
	"cmp"
	"fmt"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// A change pays if it spares this share of the lookups, of their table reads or
// of the filters' memory, and in memory at least worthwhileBytes.
const (
	worthwhileShare = 0.1
	worthwhileBytes = 1 << 20
)

// verdict names the one change that is most worth making, among those that the
// engine can adopt. Sparing lookups comes before sparing reads, and that before memory.
func (t *tally) verdict(report *Report) string {
	unreadable, problems := t.failures()
	switch {
	case len(unreadable)+len(problems) > 0:
		return fmt.Sprintf("There is no verdict, since %s could not be read or probed.", render.Counted(len(unreadable)+len(problems), "table"))
	case report.KeysLookHex:
		return "There is no verdict, since the keys seem to be in hexadecimal, and the stored ones are not."
	}

	return cmp.Or(t.verdictOnFront(report), t.verdictOnReads(report), t.verdictOnMemory(report), verdictOnNothing(report))
}

// theseKeys says what a gain was found on.
func theseKeys(report *Report) string {
	if report.Generated {
		return "these absent keys"
	}
	return "these keys"
}

// perLookup words a number of table reads.
func perLookup(reads float64, report *Report) string {
	return render.Number(reads / float64(max(report.Lookups, 1)))
}

// verdictOnFront returns "" unless a filter in front would pay. It spares a miss
// the walk through memtables and levels, which costs more than all table filters do.
func (t *tally) verdictOnFront(report *Report) string {
	front := report.Run(Front, 0)
	spared := (1 - frontRate) * ratio(t.absentLookups(), report.Lookups)
	if front == nil || !front.Adoptable || spared < worthwhileShare {
		return ""
	}

	if t.db.HasFrontFilter() {
		return fmt.Sprintf("Go on opening the database with %s: on %s, its filter answers about %.1f%% of lookups without a Get.",
			t.frontCall(), theseKeys(report), 100*spared)
	}

	today := report.Run(Today, 0)
	hitReads := front.TableReads - front.MissReads
	frontReads := float64(hitReads) + front.ReadsPerMiss*float64(report.Misses)
	return fmt.Sprintf("Open the database with %s: on %s, its filter of at most %s would answer %.1f%% of lookups without a Get, "+
		"and table reads per lookup would go from %s to %s.",
		t.frontCall(), theseKeys(report), render.Bytes(t.frontBytes()), 100*spared,
		perLookup(float64(today.TableReads), report), perLookup(frontReads, report))
}

// remedy is a setting that gives some tables the engine's own Bloom filter of whole keys.
type remedy struct {
	setting     string
	sparedReads float64
	addedBytes  uint64
}

// settingFor returns the setting that would give a table a working filter, or ""
// if it has one or nothing would.
func (t *tally) settingFor(p *lsm.Placement) string {
	trial := t.trials[p.File]
	switch {
	case trial.state == needless, p.Bypassed && t.db.Engine == lsm.Pebble:
		return ""
	case p.Bypassed:
		return fmt.Sprintf("optimize_filters_for_hits=false, with filter_policy=bloomfilter:%d", ownBitsPerKey)
	case trial.onlyPrefixes:
		return "the table option whole_key_filtering=true"
	case trial.state == absent, trial.rate > 2*addedRate:
		return ownBloomSetting(t.db.Engine)
	default:
		return ""
	}
}

// bestRemedy returns the remedy that spares the most reads, or zero.
func (t *tally) bestRemedy() remedy {
	// For each table: the reads that find nothing today, and that would without a filter.
	wasted := make([]Cost, len(t.family.Tables))
	unfiltered := make([]Cost, len(t.family.Tables))
	t.walk(likeGet, func(v visit) {
		if !v.hasEntry {
			t.charge(&wasted[v.table], v, v.skipped(todayVariant))
			t.charge(&unfiltered[v.table], v, false)
		}
	})

	var best remedy
	bySetting := map[string]remedy{}
	for table, p := range t.family.Tables {
		setting := t.settingFor(p)
		if setting == "" {
			continue
		}
		r := bySetting[setting]
		r.setting = setting
		r.sparedReads += max(float64(wasted[table].TableReads)-addedRate*float64(unfiltered[table].TableReads), 0)
		if ownsFile(p) {
			r.addedBytes += t.trials[p.File].bytesForWholeKeys()
		}
		bySetting[setting] = r
		if r.sparedReads >= best.sparedReads {
			best = r
		}
	}
	return best
}

// bytesForWholeKeys returns the memory that the engine's own Bloom filter of whole keys would add.
func (t *trial) bytesForWholeKeys() uint64 {
	if t.onlyPrefixes { // which stay in the filter
		return t.ownBloomBytes
	}
	return t.ownBloomBytes - min(t.filterBytes[todayVariant], t.ownBloomBytes)
}

// verdictOnReads returns "" unless the engine's own filter would spare enough reads.
func (t *tally) verdictOnReads(report *Report) string {
	best := t.bestRemedy()
	todayReads := float64(report.Run(Today, 0).TableReads)
	if best.sparedReads == 0 || best.sparedReads < worthwhileShare*todayReads {
		return ""
	}
	return fmt.Sprintf("Set %s: on %s, table reads per lookup would go from %s to about %s, for %s more memory.",
		best.setting, theseKeys(report), perLookup(todayReads, report), perLookup(todayReads-best.sparedReads, report),
		render.Bytes(best.addedBytes))
}

// verdictOnMemory returns "" unless the same reads could be had in much less memory.
func (t *tally) verdictOnMemory(report *Report) string {
	todayBytes := report.Run(Today, 0).FilterBytes
	change, leastBytes := "", todayBytes
	consider := func(candidate string, sizeBytes uint64) {
		if sizeBytes < leastBytes {
			change = candidate
			leastBytes = sizeBytes
		}
	}

	if ribbon := report.Run(SameRate, bloomblock.Ribbon); ribbon != nil && ribbon.Adoptable {
		consider(fmt.Sprintf("Call %s.Install with the kind Ribbon at a rate of %s", t.db.Adapter(), render.Percent(t.meanRate())),
			ribbon.FilterBytes)
	}
	if report.Bypassed != nil && t.db.Engine == lsm.Pebble {
		consider("Give L6 no filter policy, since Get asks none there", todayBytes-report.Bypassed.FilterBytes)
	}
	if t.db.Engine == lsm.RocksDB {
		var ribbonBytes uint64
		for _, trial := range t.trials {
			ribbonBytes += trial.ownRibbonBytes
		}
		consider("Set the table option filter_policy=ribbonfilter:BITS:-1, with the bits per key that it has today", ribbonBytes)
	}

	savedBytes := todayBytes - leastBytes
	if savedBytes < worthwhileBytes || ratio(savedBytes, todayBytes) < worthwhileShare {
		return ""
	}
	return fmt.Sprintf("%s: filter memory would go from %s to about %s, with as many table reads on %s.",
		change, render.Bytes(todayBytes), render.Bytes(leastBytes), theseKeys(report))
}

// meanRate weighs the rates of today's filters by their keys.
func (t *tally) meanRate() float64 {
	var sum, keys float64
	for _, trial := range t.eachTrial() {
		if trial.replaceable() {
			sum += trial.rate * float64(trial.filterKeys)
			keys += float64(trial.filterKeys)
		}
	}
	return sum / max(keys, 1)
}

func verdictOnNothing(report *Report) string {
	today := report.Run(Today, 0)
	return fmt.Sprintf("No change of filters would pay on %s: %.1f%% of lookups miss, a lookup makes %s table reads, and filters take %s.",
		theseKeys(report), 100*ratio(report.Misses, report.Lookups), perLookup(float64(today.TableReads), report),
		render.Bytes(today.FilterBytes))
}
