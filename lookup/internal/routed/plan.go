package routed

import (
	"slices"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// plan is what goes into a new filter.
type plan struct {
	entries []manifest.Entry // fresh and merged ones, oldest first
	merged  []manifest.Filter
	rate    float64
	clock   int64
}

// inputOf returns which of the merged filters an entry is routed to, or -1.
func (p *plan) inputOf(entry manifest.Entry) int {
	file := entry.Route().File
	return slices.IndexFunc(p.merged, func(f manifest.Filter) bool { return f.File == file })
}

// plan chooses the contents of the filter for an edit of base, and claims the filters to merge.
func (w *Writer) plan(base *manifest.Manifest, e *manifest.Edit, mayMerge bool) plan {
	isFresh := func(entry manifest.Entry) bool { return entry.Members() > 0 && w.Has(entry.ID()) }

	// The fresh entries leave any filters that they are in.
	m := base.Preview(e)
	var leaving manifest.Edit
	var hashes int64
	for at, entry := range m.Newest(len(w.fresh), isFresh) {
		leaving.Reroutes = append(leaving.Reroutes, manifest.Reroute{Position: at})
		hashes += w.fresh[entry.ID()].hashes
	}
	m = m.Preview(&leaving)

	budget := WastedReads(m.Settings)
	choice := w.claim(m, func(available []manifest.Filter) merge {
		switch {
		case !mayMerge:
			return merge{}
		case budget != WastedReads(base.Settings), Waste(available) > budget:
			return merge{filters: available} // only a merge changes a filter's rate
		}
		return chooseMerge(available, hashes, mostFilters(base.Generation))
	})

	p := plan{merged: choice.filters, clock: choice.clock}
	count := len(leaving.Reroutes)
	var staying []manifest.Filter
	for _, f := range m.Filters {
		p.clock = max(p.clock, f.Clock)
		if slices.Contains(w.claimed, f.File) {
			count += f.Users
			hashes += f.LiveHashes
		} else {
			staying = append(staying, f)
		}
	}
	p.rate = rateFor(budget, hashes, staying)
	for _, entry := range m.Newest(count, func(entry manifest.Entry) bool { return p.inputOf(entry) >= 0 || isFresh(entry) }) {
		p.entries = append(p.entries, entry)
	}
	return p
}

// claim has choose pick among those of m's filters that can be merged, and that no
// other commit of this process is merging. So concurrent commits neither wait for
// one another nor do the same work.
func (w *Writer) claim(m *manifest.Manifest, choose func(available []manifest.Filter) merge) merge {
	w.release()
	f := w.filters
	f.mu.Lock()
	defer f.mu.Unlock()
	var available []manifest.Filter
	for _, filter := range m.Filters {
		mergeable := filter.Shape != nil && filter.Shape.Salt() == m.Settings.Salt() && !f.damaged[filter.File]
		if mergeable && !f.merging[filter.File] {
			available = append(available, filter)
		}
	}
	chosen := choose(available)
	for _, filter := range chosen.filters {
		f.merging[filter.File] = true
		w.claimed = append(w.claimed, filter.File)
	}
	return chosen
}

func (w *Writer) release() {
	f := w.filters
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range w.claimed {
		delete(f.merging, file)
	}
	w.claimed = nil
}
