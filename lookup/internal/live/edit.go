package live

import (
	"bytes"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
	"github.com/skipstone/skipstone/segment"
)

// Edit replaces the segments from Start up to End.
type Edit struct {
	Start, End int
	Insert     []Entry
	Places     []candidates.Place // as in candidates.Edit
}

// Entry is a segment to insert. If the edit also removes it, it keeps its open
// file and its cached blocks, and its filter too unless it is given one.
type Entry struct {
	Name    string
	Summary *segment.Summary // whose Filter is not looked at
	Filter  *Filter
}

// Filter is a segment's filter, ready to probe. The zero value is a missing one.
type Filter struct {
	probe  candidates.Filter
	digest uint64
}

// NewFilter takes over a filter, whose envelope has the given table.Digest.
func NewFilter(f table.Filter, digest uint64) *Filter {
	return &Filter{candidates.NewFilter(f.Filter, f.Rule), digest}
}

// RoutedFilter is that of a segment whose Place answers for it.
func RoutedFilter(rule filter.PrefixRule) *Filter {
	return &Filter{candidates.RoutedFilter(rule), RoutedDigest(rule)}
}

// RoutedDigest stands for the digest of such a filter.
func RoutedDigest(rule filter.PrefixRule) uint64 {
	var stored [filter.RuleBytes]byte
	return table.Digest(filter.AppendRule(stored[:0], rule))
}

// Bypass warns of a segment that has no usable filter, and returns a missing one.
func (s *Shared) Bypass(name string, cause error) *Filter {
	s.Logger.Warn("filter bypassed: lookups in its key range will read the segment", "segment", name, "cause", cause)
	return new(Filter)
}

// Apply makes the edit that plan returns for the current snapshot, and returns
// the next. Lookups under way finish on the one that they began with.
func (r *Reader) Apply(plan func(current *Snapshot) Edit) (*Snapshot, error) {
	r.editing.Lock()
	defer r.editing.Unlock()
	if r.closed.Load() {
		return nil, fault.ErrClosed
	}
	old := r.Snapshot()
	e, set := plan(old), old.set.Load()
	if e.Start == e.End && len(e.Insert)+len(e.Places) == 0 {
		return old, nil
	}
	removed := old.segments.Slice(e.Start, e.End)
	places := make(map[segment.ID]int, len(removed))
	for i, s := range removed {
		places[s.Ref().ID] = i
	}

	segments, members := make([]Segment, len(e.Insert)), make([]candidates.Member, len(e.Insert))
	for i, entry := range e.Insert {
		s, ref := entry.Summary, tablecache.RefOf(entry.Name, entry.Summary)
		if was, known := places[s.ID]; known {
			segments[i].Digest, members[i] = removed[was].Digest, *set.Member(int32(e.Start + was))
			if removed[was].Ref() == ref {
				segments[i].Table, removed[was].Table = removed[was].Table, nil
			}
		}
		if segments[i].Table == nil {
			segments[i].Table = r.shared.Tables.NewTable(ref)
			members[i].Smallest, members[i].Largest, members[i].Empty = bytes.Clone(s.Smallest), bytes.Clone(s.Largest), s.Keys == 0
		}
		if entry.Filter != nil {
			segments[i].Digest, members[i].Filter = entry.Filter.digest, entry.Filter.probe
		}
	}
	next := r.newSnapshot(old.segments.Splice(e.Start, e.End, segments), set.Apply(candidates.Edit{Start: e.Start, End: e.End, Insert: members, Places: e.Places}))
	r.current.Store(next)

	var retired []*tablecache.Table
	for _, s := range removed {
		if s.Table != nil {
			retired = append(retired, s.Table)
		}
	}
	r.shared.Tables.Retire(retired)
	return next, nil
}

// Trim returns the edit that puts entries in place of the segments from start up
// to end, less those at either end for which same says that nothing would change.
func Trim(start, end int, entries []Entry, same func(position int, e Entry) bool) Edit {
	for ; start < end && len(entries) > 0 && same(start, entries[0]); start++ {
		entries = entries[1:]
	}
	for ; start < end && len(entries) > 0 && same(end-1, entries[len(entries)-1]); end-- {
		entries = entries[:len(entries)-1]
	}
	return Edit{Start: start, End: end, Insert: entries}
}
