package storebench

import (
	"fmt"
	"strings"

	"github.com/skipstone/skipstone/internal/render"
)

// This file words the report once, for both the text and the page.

// fact is one line about what was measured.
type fact struct{ label, text string }

func (r *Report) facts() []fact {
	s := r.setup
	facts := []fact{
		{"Store", s.describeStore()},
		{"Filters", s.describeFilters()},
		{"Lookups", s.describeLookups()},
		{"Cache", s.describeCache()},
	}
	if s.SimulatedLatency > 0 {
		facts = append(facts, fact{"Latency", fmt.Sprintf("simulated: each read of a lookup waits an extra %v", s.SimulatedLatency)})
	}
	return facts
}

func (s setup) describeStore() string {
	name := "the standard workload"
	if s.Store != "" {
		name = s.Store
	} else if s.mixed {
		name = "the mixed workload"
	}
	return fmt.Sprintf("%s: %s, %s, %s",
		name, render.Counted(s.Segments, "segment"), render.Counted(s.Keys, "key"), render.Bytes(s.SizeBytes))
}

func (s setup) describeLookups() string {
	absentPercent := 100 * float64(s.AbsentLookups) / float64(max(s.Lookups, 1))
	text := fmt.Sprintf("%s from one goroutine, %s%% for absent keys", render.Comma(s.Lookups), render.Rounded(absentPercent))
	if s.givenKeys {
		text += ", from the given keys"
	}
	return text
}

func (s setup) describeCache() string {
	text := render.Bytes(s.CacheBytes) + ", empty at the start of each run"
	if s.Cold {
		text += "; page cache dropped too (confirmed)"
	}
	return text
}

func (s setup) describeFilters() string {
	var kinds []string
	for _, kind := range s.FilterKinds {
		kinds = append(kinds, kind.String())
	}
	if s.RoutingFilters > 0 {
		kinds = []string{render.Counted(s.RoutingFilters, "routing filter")}
	}
	if len(kinds) == 0 {
		return "none usable"
	}
	text := fmt.Sprintf("%s, %s bits per key, %s", strings.Join(kinds, " and "), render.Rounded(s.BitsPerKey), render.Bytes(s.FilterBytes))
	if s.FilterCacheBytes > 0 {
		text += ", on demand in " + render.Bytes(s.FilterCacheBytes)
	}
	return text
}

const mixedTitle = "Mixed"

// group is the runs over one list of lookups, filters-on first.
type group struct {
	title string
	runs  []*Run
}

// groups returns absent keys, present keys and their mixture, or the only one
// of those that there is.
func (r *Report) groups() []group {
	absent := group{title: "Absent keys"}
	present := group{title: "Present keys"}
	mixed := group{title: mixedTitle}
	for i := range r.Runs {
		run := &r.Runs[i]
		switch {
		case run.Absent != nil && run.Present != nil:
			absent.runs = append(absent.runs, run.Absent)
			present.runs = append(present.runs, run.Present)
			mixed.runs = append(mixed.runs, run)
		case r.setup.AbsentLookups > 0:
			absent.runs = append(absent.runs, run)
		default:
			present.runs = append(present.runs, run)
		}
	}

	var groups []group
	for _, g := range []group{absent, present, mixed} {
		if len(g.runs) > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}

func (g group) table() render.Table {
	on := g.runs[0]
	reads := "reads"
	if on.remote {
		reads = "requests"
	}
	t := render.Table{TextColumns: 1, Header: []string{g.title, "mean", "vs on", "p50", "p99", "searched", reads, "bytes", "opened"}}
	for _, run := range g.runs {
		t.Rows = append(t.Rows, run.row(on))
	}
	return t
}

// row returns a run's cells in its group's table, where on is the run of filters-on.
func (r *Run) row(on *Run) []string {
	name := r.Name
	if r.timeLimited() {
		name += " *"
	}
	searched := "-"
	if r.filters.Counted {
		searched = r.searchedPerLookup()
	}
	reads := r.BlockReads
	if r.remote {
		reads = r.Requests
	}
	return []string{
		name,
		render.Duration(r.NsPerLookup),
		render.Rounded(r.NsPerLookup/max(on.NsPerLookup, 1)) + "×",
		render.Duration(float64(r.P50)),
		render.Duration(float64(r.P99)),
		searched,
		render.Rounded(r.perLookup(reads)),
		render.Bytes(r.perLookup(r.BytesRead)),
		render.Comma(r.SegmentsOpened),
	}
}

func (r *Run) searchedPerLookup() string { return render.Rounded(r.perLookup(r.filters.Searched)) }

// enginesTable says what each run is, and what it costs before any lookup.
func (r *Report) enginesTable() render.Table {
	t := render.Table{TextColumns: 2, Header: []string{"Run", "what it is", "filters", "start-up"}}
	for _, run := range r.Runs {
		startup := render.Duration(float64(run.startup))
		if run.remote {
			startup += ", " + render.Counted(run.startupRequests, "request")
		}
		t.Rows = append(t.Rows, []string{run.Name, run.about, render.Bytes(run.FilterBytes), startup})
	}
	return t
}

// conclusion is the first table in a sentence, for the end of a terminal.
func (r *Report) conclusion() []string {
	groups := r.groups()
	if len(groups) == 0 || len(groups[0].runs) < 2 {
		return nil
	}
	on, off := groups[0].runs[0], groups[0].runs[1]
	sentence := fmt.Sprintf("%s took %s each with filters, and %s without. A lookup searched %s segments, against %s.",
		groups[0].title, render.Duration(on.NsPerLookup), render.Duration(off.NsPerLookup), on.searchedPerLookup(), off.searchedPerLookup())
	return []string{sentence}
}

// remarks explain the tables, and say what limits them.
func (r *Report) remarks() []string {
	remarks := []string{"'vs on' is the mean time as a multiple of filters-on. 'searched' (segments, cached or not), " +
		"reads and bytes are for one lookup. 'opened' counts the segment files of the whole run."}
	if short := r.timeLimitedRuns(); len(short) > 0 {
		remarks = append(remarks,
			"* Fewer lookups, to save time, so more of them met an empty cache: "+strings.Join(short, "; ")+". "+askForAll)
	}
	remarks = append(remarks, r.notes...)

	if r.setup.Store != "" || r.setup.givenKeys {
		return append(remarks, "The runs agreed on the answer to every lookup that they share.")
	}
	return append(remarks, "Every answer was checked against the generated data.")
}

// timeLimitedRuns says how far each run came that met the time limit.
func (r *Report) timeLimitedRuns() []string {
	var phrases []string
	for _, g := range r.groups() {
		for _, run := range g.runs {
			if run.timeLimited() {
				phrases = append(phrases, fmt.Sprintf("%s made %s of %s (%s)",
					run.Name, render.Comma(run.Lookups), render.Comma(run.planned), strings.ToLower(g.title)))
			}
		}
	}
	return phrases
}
