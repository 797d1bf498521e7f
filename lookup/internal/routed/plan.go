package routed

import (
	"cmp"
	"slices"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// plan is what goes into a new filter.
type plan struct {
	segments []*manifest.Segment // oldest first
	merged   []manifest.FilterFile
	rate     float64
	clock    int64
}

func (w *Writer) plan(base *manifest.Manifest, e *manifest.Edit, alone bool) (p plan) {
	isFresh := func(s *manifest.Segment) bool { return w.Has(s.Summary.ID) }
	inserted := e.Inserted()
	left, refiltered := base.FiltersLeft(e, len(w.fresh)-len(inserted), isFresh)
	var entries int64
	for _, s := range slices.Concat(inserted, refiltered) {
		entries += w.fresh[s.Summary.ID].entries
	}

	var mergeable, others []manifest.FilterFile
	w.filters.mu.Lock()
	for _, f := range left {
		switch {
		case f.Routing == nil || f.Live == 0:
		case alone || f.Routing.Err != nil || w.filters.damaged[f.File] || f.Routing.Shape.Salt() != base.Settings.Salt():
			others, p.clock = append(others, f), max(p.clock, f.Routing.Clock)
		default:
			mergeable = append(mergeable, f)
		}
	}
	w.filters.mu.Unlock()
	merged, stay, clock := fold(mergeable, entries, mostFilters(base.Generation))
	if WastedReads(settingsAfter(base, e)) != WastedReads(base.Settings) {
		merged, stay = mergeable, nil // only a merge changes a filter's rate
	}
	count := len(refiltered)
	for _, f := range merged {
		count, entries = count+f.Live, entries+f.LiveEntries
	}
	p.merged, p.clock, p.rate = merged, max(p.clock, clock), rateFor(WastedReads(settingsAfter(base, e)), entries, append(others, stay...))

	splices := e.Splices
	insertBefore := func(position int) {
		for ; len(splices) > 0 && splices[0].Start <= position; splices = splices[1:] {
			p.segments = append(p.segments, splices[0].Insert...)
		}
	}
	for at, s := range base.Survivors(e, count, func(s *manifest.Segment) bool { return p.input(s) >= 0 || len(refiltered) > 0 && isFresh(s) }) {
		insertBefore(at)
		p.segments = append(p.segments, s)
	}
	insertBefore(base.Segments.Len())
	p.segments = slices.DeleteFunc(p.segments, func(s *manifest.Segment) bool { return s.Members() == 0 })
	return p
}

func settingsAfter(base *manifest.Manifest, e *manifest.Edit) manifest.Settings {
	return *cmp.Or(e.Settings, &base.Settings)
}

// input returns which of the merged filters a segment points into, or -1.
func (p *plan) input(s *manifest.Segment) int {
	return slices.IndexFunc(p.merged, func(f manifest.FilterFile) bool { return f.File == s.Filter.File })
}
