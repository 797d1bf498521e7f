package manifest

import (
	"iter"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/segment"
)

// Entry is what a manifest lists and a routing filter answers for: a *Segment in
// a store, and a *HostFile in an index. One that is in a manifest never changes.
type Entry interface {
	// ID tells the entry from every other, in any generation.
	ID() segment.ID
	// Members returns how many consecutive members of a routing filter it takes.
	Members() int
	// Route returns its place in a routing filter.
	Route() Route

	withRoute(Route) Entry
	// ownFile returns the file that is live for as long as the entry is, if it has one.
	ownFile() (file File, sizeBytes int64, has bool)
	appendTo(record []byte) ([]byte, error)
}

// Route is an entry's place in a routing filter. An entry that is in none has the zero Route.
type Route struct {
	File   File
	Member int               // the entry's first
	Rule   filter.PrefixRule // by which the filter took the prefixes of its keys
}

// Exists reports whether the route leads to a routing filter.
func (r Route) Exists() bool { return r.File.Kind == RoutingFile }

// isUnrouted is false for a host's file without keys, which needs no route.
func isUnrouted(e Entry) bool { return !e.Route().Exists() && e.Members() > 0 }

// AsEntries converts a slice of one kind of entry.
func AsEntries[E Entry](items []E) []Entry {
	entries := make([]Entry, len(items))
	for i, item := range items {
		entries[i] = item
	}
	return entries
}

// Segment is one of a store's segments. If it has no route it is unrouted: lookups
// use the filter block inside it, and the next commit routes it.
type Segment struct {
	File    File
	Name    string          // of File, which is slow to format
	Summary segment.Summary // without its Filter
	// UnixMilli is when its newest record was committed. It is zero in format 1.
	UnixMilli int64

	// confirmed means that UnixMilli has the storage's times in it, and that the
	// file's own time is only that of a merge.
	confirmed bool
	route     Route
}

// ID returns the ID that the segment's checksums cover.
func (s *Segment) ID() segment.ID { return s.Summary.ID }

// Members returns 1.
func (s *Segment) Members() int { return 1 }

// Route returns the segment's place in a routing filter.
func (s *Segment) Route() Route { return s.route }

// Ref returns what opens the segment.
func (s *Segment) Ref() table.Ref { return table.RefOf(s.Name, &s.Summary) }

func (s *Segment) withRoute(route Route) Entry {
	rerouted := *s
	rerouted.route = route
	return &rerouted
}

func (s *Segment) ownFile() (File, int64, bool) { return s.File, s.Summary.SizeBytes, true }

// Totals returns the records and the bytes of some segments.
func Totals(segments []*Segment) (keys uint64, sizeBytes int64) {
	for _, s := range segments {
		keys += s.Summary.Keys
		sizeBytes += s.Summary.SizeBytes
	}
	return keys, sizeBytes
}

// SegmentAt returns a store's segment at a position.
func (m *Manifest) SegmentAt(position int) *Segment { return m.Entries.At(position).(*Segment) }

// Segments returns all of a store's segments, oldest first.
func (m *Manifest) Segments() []*Segment {
	segments := make([]*Segment, m.Entries.Len())
	for at, entry := range m.Entries.All() {
		segments[at] = entry.(*Segment)
	}
	return segments
}

// HostFile is what an index knows of one of the host's files.
//
// A file that grew may be several consecutive entries of one name and version, each
// with later parts than the one before it. So the parts that it had keep their
// members, and no filter is written again. Only the first has notes or an attachment.
type HostFile struct {
	EntryID       segment.ID // drawn at random
	Name, Version string
	Parts         []int64 // those that have keys, ascending; each is a member
	// Notes are the host's own, such as its parts' checksums. Nothing here decodes them.
	Notes string
	// Attachment is more of the host's own, which is read only on demand. It may be nil.
	Attachment *Attachment

	route Route
}

// Attachment is a file in the index that belongs to one HostFile.
type Attachment struct {
	File      File
	SizeBytes int64
}

// ID returns EntryID.
func (h *HostFile) ID() segment.ID { return h.EntryID }

// Members returns the number of its parts.
func (h *HostFile) Members() int { return len(h.Parts) }

// Route returns the place of its first part in a routing filter.
func (h *HostFile) Route() Route { return h.route }

func (h *HostFile) withRoute(route Route) Entry {
	rerouted := *h
	rerouted.route = route
	return &rerouted
}

func (h *HostFile) ownFile() (File, int64, bool) {
	if h.Attachment == nil {
		return File{}, 0, false
	}
	return h.Attachment.File, h.Attachment.SizeBytes, true
}

// HostFiles yields an index's entries with their positions, oldest first.
func (m *Manifest) HostFiles() iter.Seq2[int, *HostFile] {
	return func(yield func(int, *HostFile) bool) {
		for at, entry := range m.Entries.All() {
			if !yield(at, entry.(*HostFile)) {
				return
			}
		}
	}
}
