package live

import (
	"bytes"
	"maps"
	"slices"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/candidates/slab"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
	"github.com/skipstone/skipstone/segment"
)

// Edit replaces the segments from position Start up to End.
type Edit struct {
	Start, End int
	Insert     []Entry
	// Routes has one for each of the last segments of the result, routed or not.
	// Where any segment is routed, they must reach back to Start.
	Routes []candidates.Route
}

// Entry is a segment to insert. If the edit also removes it, it keeps its open
// file and its cached blocks.
type Entry struct {
	Name    string
	Summary *segment.Summary // whose Filter is not looked at
	// Filter is nil for a segment that keeps the filter it has. A new one then has none.
	Filter *candidates.Filter
}

func (entry *Entry) ref() table.Ref { return table.RefOf(entry.Name, entry.Summary) }

// Apply makes an edit of the current snapshot, and returns the next, which is the same
// one if nothing changes. Lookups under way finish on the one that they began with.
func (e *Engine) Apply(edit Edit) (*Snapshot, error) {
	e.editing.Lock()
	defer e.editing.Unlock()
	if e.closed.Load() {
		return nil, fault.ErrClosed
	}
	old := e.Snapshot()
	edit = old.trim(edit)
	if edit.Start == edit.End && len(edit.Insert) == 0 && len(edit.Routes) == 0 {
		return old, nil
	}

	tables, files, retired := old.prepare(edit)
	set := old.set.Load().Apply(candidates.Edit{Start: edit.Start, End: edit.End, Insert: files, Routes: edit.Routes})
	next := e.newSnapshot(old.tables.Splice(edit.Start, edit.End, tables), set)
	e.current.Store(next)
	e.tables.Retire(retired)
	return next, nil
}

// trim returns an edit without the segments at either end that it would leave as they are.
func (s *Snapshot) trim(edit Edit) Edit {
	unchanged := func(position int, entry *Entry) bool {
		return entry.Filter == nil && s.tables.At(position).Ref() == entry.ref()
	}
	for edit.Start < edit.End && len(edit.Insert) > 0 && unchanged(edit.Start, &edit.Insert[0]) {
		edit.Start++
		edit.Insert = edit.Insert[1:]
	}
	for edit.Start < edit.End && len(edit.Insert) > 0 && unchanged(edit.End-1, &edit.Insert[len(edit.Insert)-1]) {
		edit.End--
		edit.Insert = edit.Insert[:len(edit.Insert)-1]
	}
	return edit
}

// prepare returns a table and a file for each entry of an edit, and the tables that
// leave the set.
func (s *Snapshot) prepare(edit Edit) (tables []*tablecache.Table, files []candidates.File, retired []*tablecache.Table) {
	oldPositions := make(map[segment.ID]int32, edit.End-edit.Start)
	leaving := make(map[segment.ID]*tablecache.Table, edit.End-edit.Start)
	for i, t := range s.tables.Slice(edit.Start, edit.End) {
		oldPositions[t.Ref().ID] = int32(edit.Start + i)
		leaving[t.Ref().ID] = t
	}

	set := s.set.Load()
	tables = make([]*tablecache.Table, len(edit.Insert))
	files = make([]candidates.File, len(edit.Insert))
	for i := range edit.Insert {
		entry, file := &edit.Insert[i], &files[i]
		ref := entry.ref()
		if position, known := oldPositions[ref.ID]; known {
			*file = *set.File(position)
		}
		if entry.Filter != nil {
			file.Filter = *entry.Filter
		}

		if t := leaving[ref.ID]; t != nil && t.Ref() == ref {
			tables[i] = t
			delete(leaving, ref.ID)
			continue
		}
		tables[i] = s.engine.tables.NewTable(ref)
		file.Smallest = bytes.Clone(entry.Summary.Smallest)
		file.Largest = bytes.Clone(entry.Summary.Largest)
		file.Empty = entry.Summary.Keys == 0
	}
	return tables, files, slices.Collect(maps.Values(leaving))
}

// Columns returns the current segments' Bloom filters, for [slab.Arrange].
func (e *Engine) Columns() []slab.Column { return e.Snapshot().set.Load().Columns() }

// MoveColumns has the current snapshot answer from the slabs that [slab.Arrange] built.
// The move of a filter that has left the set meanwhile is ignored.
func (e *Engine) MoveColumns(moves map[slab.Column]slab.Column) {
	e.editing.Lock()
	defer e.editing.Unlock()
	s := e.Snapshot()
	s.set.Store(s.set.Load().WithMoves(moves))
}
