package manifest

import (
	"slices"

	"github.com/skipstone/skipstone/lookup/internal/immutable"
)

// Edit is the difference between one generation and the next. It first splices
// the entries, and then changes their routes. The files that this leaves unused
// are retired.
type Edit struct {
	Settings *Settings // nil leaves them as they are
	Splices  []Splice  // ascending, without overlap
	Added    []Filter
	Reroutes []Reroute // ascending

	// FileTimes, as far as they are known, date the segments that replace others.
	FileTimes FileTimes

	// AdvanceEpoch makes every commit that is under way fail, so that its files can go.
	AdvanceEpoch bool
	// Keep are files never to be removed. Forget are retired or kept files that the
	// manifest need no longer list.
	Keep, Forget []File

	commitID  uint64
	unixMilli int64
	retire    []Retired // besides the files that it leaves unused
}

// Splice replaces the entries from Start up to End. Those are positions before the edit.
type Splice struct {
	Start, End int
	Insert     []Entry
}

// Reroute gives an entry another route, or none. Its Position is that after the splices.
type Reroute struct {
	Position int
	Route    Route
}

// Inserted returns the entries that the edit brings.
func (e *Edit) Inserted() []Entry {
	var entries []Entry
	for _, splice := range e.Splices {
		entries = append(entries, splice.Insert...)
	}
	return entries
}

// replacesAll reports whether base has entries, and the edit keeps none of them.
func (e *Edit) replacesAll(base *Manifest) bool {
	replaced := 0
	for _, splice := range e.Splices {
		replaced += splice.End - splice.Start
	}
	return replaced > 0 && replaced == base.Entries.Len()
}

// Preview returns the settings, entries and filters that an edit would leave. The
// result is for planning, and cannot be built upon by a commit.
func (m *Manifest) Preview(e *Edit) *Manifest {
	next := &Manifest{
		Format: m.Format, Role: m.Role, Generation: m.Generation + 1, Epoch: m.Epoch, Settings: m.Settings,
		Entries: m.Entries, Filters: slices.Concat(m.Filters, e.Added), unrouted: m.unrouted,
	}
	if e.Settings != nil {
		next.Settings = *e.Settings
	}
	next.splice(e.Splices)
	next.reroute(e.Reroutes)
	next.Filters = slices.DeleteFunc(next.Filters, func(f Filter) bool { return f.Users == 0 })
	return next
}

// apply returns the next generation, at a cost that follows the edit and not the store.
func (m *Manifest) apply(e *Edit) *Manifest {
	next := m.extend(e)
	next.seal()
	return next
}

// extend is apply for a replay, which keeps only its last result, and seals that.
// Until then, each result may write to the spare room of the one before it.
func (m *Manifest) extend(e *Edit) *Manifest {
	next := m.Preview(e)
	next.distinct = m.distinct
	if e.AdvanceEpoch {
		next.Epoch++
	}
	next.commits = appendRecent(m.commits, e.commitID, RecentCommits)
	next.untouched = appendRecent(m.untouched, m.untouchedBy(e), RecentCommits-1)

	next.Kept, next.retiredRecords, next.retiredDerived = m.Kept, m.retiredRecords, m.retiredDerived
	next.forget(e.Forget)
	next.Kept = append(slices.Clip(next.Kept), e.Keep...)
	next.retire(slices.Concat(e.retire, m.leftUnused(e, next)))
	return next
}

// seal lets several generations be made of m.
func (m *Manifest) seal() {
	m.commits = slices.Clip(m.commits)
	m.untouched = slices.Clip(m.untouched)
}

// splice changes the entries of a manifest in the making.
func (m *Manifest) splice(splices []Splice) {
	if len(splices) == 0 {
		return
	}
	start, end := splices[0].Start, splices[len(splices)-1].End
	old := m.Entries.Slice(start, end)
	var pieces [][]Entry
	done := 0
	for _, splice := range splices {
		pieces = append(pieces, old[done:splice.Start-start], splice.Insert)
		done = splice.End - start
		for _, removed := range old[splice.Start-start : done] {
			m.countUse(removed, -1)
		}
		for _, inserted := range splice.Insert {
			m.countUse(inserted, +1)
		}
	}
	entries := splices[0].Insert
	if len(splices) > 1 {
		entries = slices.Concat(pieces...)
	}
	m.Entries = m.Entries.Splice(start, end, entries)
}

// reroute changes the routes of a manifest in the making.
func (m *Manifest) reroute(reroutes []Reroute) {
	if len(reroutes) == 0 {
		return
	}
	start, end := reroutes[0].Position, reroutes[len(reroutes)-1].Position+1
	entries := m.Entries.Slice(start, end)
	for _, reroute := range reroutes {
		entry := &entries[reroute.Position-start]
		m.countUse(*entry, -1)
		*entry = (*entry).withRoute(reroute.Route)
		m.countUse(*entry, +1)
	}
	m.Entries = m.Entries.Splice(start, end, entries)
}

// countUse keeps the counts of a manifest in the making, as an entry comes (+1) or goes (-1).
func (m *Manifest) countUse(entry Entry, change int) {
	if isUnrouted(entry) {
		m.unrouted += change
	}
	route := entry.Route()
	for i := range m.Filters {
		filter := &m.Filters[i]
		if filter.File != route.File {
			continue
		}
		filter.Users += change
		if filter.Shape != nil {
			for member := range entry.Members() {
				filter.LiveHashes += int64(change) * filter.Shape.MemberEntries(route.Member+member)
			}
		}
		return
	}
}

// untouchedBy returns how many of the oldest entries an edit leaves as they were.
func (m *Manifest) untouchedBy(e *Edit) int {
	untouched := m.Entries.Len()
	if len(e.Splices) > 0 {
		untouched = e.Splices[0].Start
	}
	if len(e.Reroutes) > 0 {
		untouched = min(untouched, e.Reroutes[0].Position)
	}
	return untouched
}

// leftUnused returns the files of m that are no part of next, which an edit made of it.
func (m *Manifest) leftUnused(e *Edit, next *Manifest) []Retired {
	var unused []Retired
	for _, old := range m.Filters {
		if !slices.ContainsFunc(next.Filters, func(f Filter) bool { return f.File == old.File }) {
			unused = append(unused, Retired{old.File, e.unixMilli, old.SizeBytes})
		}
	}
	var handedOn map[File]bool // as an attachment is when its file is renamed
	for _, splice := range e.Splices {
		for _, removed := range m.Entries.Slice(splice.Start, splice.End) {
			file, sizeBytes, ownsFile := removed.ownFile()
			if !ownsFile {
				continue
			}
			if handedOn == nil {
				handedOn = ownFiles(e.Inserted())
			}
			if !handedOn[file] {
				unused = append(unused, Retired{file, e.unixMilli, sizeBytes})
			}
		}
	}
	return unused
}

func ownFiles(entries []Entry) map[File]bool {
	files := map[File]bool{}
	for _, entry := range entries {
		if file, _, ownsFile := entry.ownFile(); ownsFile {
			files[file] = true
		}
	}
	return files
}

func (m *Manifest) retire(files []Retired) {
	var records, derived []Retired
	for _, r := range files {
		if r.File.Kind.Derived() {
			derived = append(derived, r)
		} else {
			records = append(records, r)
		}
	}
	m.retiredRecords = m.retiredRecords.Append(records...)
	m.retiredDerived = m.retiredDerived.Append(derived...)
}

// forget takes files out of the lists of retired and kept ones.
func (m *Manifest) forget(files []File) {
	if len(files) == 0 {
		return
	}
	unwanted := make(map[File]bool, len(files))
	for _, f := range files {
		unwanted[f] = true
	}
	m.retiredDerived = without(m.retiredDerived, unwanted)
	m.retiredRecords = without(m.retiredRecords, unwanted)
	if len(unwanted) > 0 {
		m.Kept = slices.DeleteFunc(slices.Clone(m.Kept), func(f File) bool { return unwanted[f] })
	}
}

// without returns a list that lacks the unwanted files, and strikes those that it
// had off the set. The oldest are forgotten first, so it seldom looks at many.
func without(list immutable.List[Retired], unwanted map[File]bool) immutable.List[Retired] {
	var stay []Retired
	seen := 0
	for _, r := range list.All() {
		if len(unwanted) == 0 {
			break
		}
		seen++
		if !unwanted[r.File] {
			stay = append(stay, r)
		}
		delete(unwanted, r.File)
	}
	return list.Splice(0, seen, stay)
}

// appendRecent appends an item, and keeps only the last so many.
func appendRecent[T uint64 | int](recent []T, newest T, limit int) []T {
	return append(recent[max(0, len(recent)-limit+1):], newest)
}
