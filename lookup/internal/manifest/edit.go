package manifest

import (
	"cmp"
	"iter"
	"slices"

	"github.com/skipstone/skipstone/lookup/internal/immutable"
)

// Edit is the difference between one generation and the next. Its positions are
// those of the earlier one. The files that it leaves unused are retired.
type Edit struct {
	Settings *Settings // nil leaves them as they are
	Splices  []Splice  // ascending, without overlap
	Moves    []Move    // ascending, of segments that stay
	Added    []FilterFile
	Upgrade  bool // to format 2

	commitID     uint64
	unixMilli    int64
	advanceEpoch bool
	retire       []retiredFile // besides those that it leaves unused
	keep         []File
	// forget are retired or kept files that the manifest need no longer list.
	forget []File
}

// Splice replaces the segments from Start up to End.
type Splice struct {
	Start, End int
	Insert     []*Segment
}

// Move gives a segment another filter, or the same one in another place.
type Move struct {
	Position int
	Filter   FilterRef
}

// Append returns the splice that makes segments the newest of m.
func (m *Manifest) Append(segments []*Segment) Splice {
	return Splice{m.Segments.Len(), m.Segments.Len(), segments}
}

// Inserted returns the segments that the edit brings.
func (e *Edit) Inserted() (segments []*Segment) {
	for _, s := range e.Splices {
		segments = append(segments, s.Insert...)
	}
	return segments
}

// Removes reports whether the edit takes out the segment at a position.
func (e *Edit) Removes(position int) bool {
	i, _ := slices.BinarySearchFunc(e.Splices, position, func(s Splice, position int) int { return cmp.Compare(s.End, position+1) })
	return i < len(e.Splices) && e.Splices[i].Start <= position
}

// Survivors yields, oldest first, the segments that an edit leaves in m and that
// wanted accepts. It looks from the newest end, and only until it has found most.
func (m *Manifest) Survivors(e *Edit, most int, wanted func(*Segment) bool) iter.Seq2[int, *Segment] {
	var positions []int
	for at := m.Segments.Len() - 1; at >= 0 && len(positions) < most; at-- {
		if wanted(m.Segments.At(at)) && !e.Removes(at) {
			positions = append(positions, at)
		}
	}
	return func(yield func(int, *Segment) bool) {
		for _, at := range slices.Backward(positions) {
			if !yield(at, m.Segments.At(at)) {
				return
			}
		}
	}
}

// filterUse keeps the counts of filter files as segments come and go.
type filterUse []FilterFile

func (u filterUse) count(s *Segment, ref FilterRef, change int) {
	i := slices.IndexFunc(u, func(f FilterFile) bool { return f.File == ref.File })
	if i < 0 {
		return
	}
	u[i].Live += change
	u[i].LiveBytes += int64(change) * ref.SizeBytes
	if r := u[i].Routing; r != nil && r.Shape != nil {
		for member := range s.Members() {
			u[i].LiveEntries += int64(change) * r.Shape.MemberEntries(ref.Member+member)
		}
	}
}

// FiltersAfter returns m's filter files and the edit's, with the counts that
// they will have after it.
func (m *Manifest) FiltersAfter(e *Edit) []FilterFile {
	use := filterUse(slices.Concat(m.Filters, e.Added))
	for _, splice := range e.Splices {
		for _, s := range m.Segments.Slice(splice.Start, splice.End) {
			use.count(s, s.Filter, -1)
		}
		for _, s := range splice.Insert {
			use.count(s, s.Filter, +1)
		}
	}
	for _, move := range e.Moves {
		s := m.Segments.At(move.Position)
		use.count(s, s.Filter, -1)
		use.count(s, move.Filter, +1)
	}
	return use
}

// FiltersLeft returns m's filter files, with the counts that they will have once an
// edit has removed its segments, and those that isFresh accepts have new filters. It
// also returns the latter, of which there are at most so many.
func (m *Manifest) FiltersLeft(e *Edit, most int, isFresh func(*Segment) bool) (left []FilterFile, refiltered []*Segment) {
	var emptied Edit
	for _, splice := range e.Splices {
		emptied.Splices = append(emptied.Splices, Splice{Start: splice.Start, End: splice.End})
	}
	for at, s := range m.Survivors(e, most, isFresh) {
		emptied.Moves, refiltered = append(emptied.Moves, Move{Position: at}), append(refiltered, s)
	}
	return m.FiltersAfter(&emptied), refiltered
}

// apply returns the next generation, at a cost that follows the edit.
func (m *Manifest) apply(e *Edit) *Manifest {
	next := *m
	next.Generation, next.version, next.durable, next.Filters = m.Generation+1, "", false, nil
	next.commits = appendRecent(m.commits, e.commitID, RecentCommits)
	if e.Settings != nil {
		next.Settings = *e.Settings
	}
	if e.advanceEpoch {
		next.epoch++
	}
	next.forget(e.forget)
	next.Kept = append(slices.Clip(next.Kept), e.keep...)
	retired := slices.Clip(e.retire)
	for i, f := range m.FiltersAfter(e) {
		if f.Live > 0 {
			next.Filters = append(next.Filters, f)
		} else if i < len(m.Filters) {
			retired = append(retired, retiredFile{f.File, e.unixMilli})
		}
	}

	start, end := m.Segments.Len(), 0
	if n := len(e.Splices); n > 0 {
		start, end = e.Splices[0].Start, e.Splices[n-1].End
	}
	if n := len(e.Moves); n > 0 {
		start, end = min(start, e.Moves[0].Position), max(end, e.Moves[n-1].Position+1)
	}
	end = max(start, end)
	old := m.Segments.Slice(start, end)
	for _, move := range e.Moves {
		moved := *old[move.Position-start]
		moved.Filter = move.Filter
		old[move.Position-start] = &moved
	}
	var segments []*Segment
	done := 0
	for _, splice := range e.Splices {
		segments = append(append(segments, old[done:splice.Start-start]...), splice.Insert...)
		done = splice.End - start
		for _, s := range old[splice.Start-start : done] {
			if s.Foreign == nil {
				retired = append(retired, retiredFile{s.File, e.unixMilli})
			}
		}
	}
	next.Segments = m.Segments.Splice(start, end, append(segments, old[done:]...))
	next.retire(retired)
	if e.Upgrade {
		next.upgrade(e.unixMilli)
	}
	next.untouched = appendRecent(m.untouched, start, RecentCommits-1)
	return &next
}

func (m *Manifest) retire(files []retiredFile) {
	var records, derived []retiredFile
	for _, r := range files {
		if r.file.Kind.derived() {
			derived = append(derived, r)
		} else {
			records = append(records, r)
		}
	}
	m.retiredRecords, m.retiredDerived = m.retiredRecords.Append(records...), m.retiredDerived.Append(derived...)
}

// upgrade dates every segment, since format 1 does not say when they came.
func (m *Manifest) upgrade(unixMilli int64) {
	segments := m.AllSegments()
	for i, s := range segments {
		dated := *s
		dated.UnixMilli, segments[i] = unixMilli, &dated
	}
	m.Format, m.Segments = 2, immutable.Of(segments...)
}

func appendRecent[T uint64 | int](recent []T, newest T, limit int) []T {
	return slices.Concat(recent[max(0, len(recent)-limit+1):], []T{newest})
}

// forget looks at the oldest retired files first, and only until it has found all.
func (m *Manifest) forget(files []File) {
	unwanted := make(map[File]bool, len(files))
	for _, f := range files {
		unwanted[f] = true
	}
	for _, list := range []*immutable.List[retiredFile]{&m.retiredDerived, &m.retiredRecords} {
		var stay []retiredFile
		end := 0
		for _, r := range list.All() {
			if len(unwanted) == 0 {
				break
			}
			if end++; !unwanted[r.file] {
				stay = append(stay, r)
			}
			delete(unwanted, r.file)
		}
		*list = list.Splice(0, end, stay)
	}
	if len(unwanted) > 0 {
		m.Kept = slices.DeleteFunc(slices.Clone(m.Kept), func(f File) bool { return unwanted[f] })
	}
}
