// Package manifest keeps the list of a store's files, and changes it by atomic
// commits from any number of processes.
//
// A [Manifest] is one generation, and never changes. An [Edit] is a value that
// makes the next. A writer begins a [Pending] commit, makes its files durable,
// and then replaces the stored manifest by compare-and-swap; if another writer
// came first, it plans its edit again. [Log.Clean] removes the files that no
// generation needs. None of this depends on what the files hold, so an index
// uses it as a store does.
package manifest

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/immutable"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
	"github.com/skipstone/skipstone/lookup/storage"
	"github.com/skipstone/skipstone/segment"
)

// These are documented in package store.
var (
	ErrNoStore       = errors.New("no store there")
	ErrCommitUnknown = errors.New("it is unknown whether the commit took effect")
	ErrConflict      = storage.ErrConflict
	ErrUnchanged     = storage.ErrUnchanged
)

const (
	// Name is what errors call the stored manifest.
	Name = "MANIFEST"
	// RecentCommits is how many commit IDs a manifest remembers.
	RecentCommits = 256
	firstEpoch    = 1
)

// Role is what a manifest describes, by its stored number.
type Role uint8

// The roles.
const (
	StoreRole Role = iota
	IndexRole
)

// Manifest is one generation.
type Manifest struct {
	Format     int // the version of its encoding, and the most that its files may have
	Role       Role
	Generation uint64 // the number of commits; zero before the store exists
	Settings   Settings
	Segments   immutable.List[*Segment] // oldest first
	Filters    []FilterFile             // each answers for at least one segment
	// Kept belong to a manifest that was lost or rolled back, and may be all that is left of it.
	Kept []File

	version storage.Version // the storage's token for it; not stored
	durable bool            // this process has seen its swap succeed; not stored
	epoch   uint64          // only files named with it can be committed
	commits []uint64        // IDs; the last made this generation, the one before it the previous
	// untouched has, for some of the last commits, how many of the oldest
	// segments each left as they were. It is not stored.
	untouched []int

	history history // in format 2

	// These have left the store, but a reader of an older generation may still
	// need them. They are in order of retirement. The derived ones are filters.
	retiredRecords, retiredDerived immutable.List[retiredFile]
}

// Segment is a live segment or, in an index, one of the host's files.
type Segment struct {
	File    File
	Name    string          // that of File, or the host's
	Summary segment.Summary // without its Filter; only the ID in an index
	Filter  FilterRef
	// UnixMilli is when its newest record was committed. It is zero in format 1.
	UnixMilli int64
	Foreign   *Foreign // nil in a store
}

// Foreign is what an index knows of a host's file.
type Foreign struct {
	Version string
	Parts   []int64 // those that have keys, ascending
}

// Members returns how many members of a routing filter it takes.
func (s *Segment) Members() int {
	if s.Foreign != nil {
		return len(s.Foreign.Parts)
	}
	return 1
}

// Routed reports whether a routing filter answers for the segment.
func (s *Segment) Routed() bool { return s.Filter.File.Kind == RoutingFile }

// Ref returns what opens the segment.
func (s *Segment) Ref() table.Ref { return tablecache.RefOf(s.Name, &s.Summary) }

// FilterRef places a segment's current filter. It is zero for a host's file
// that has no keys.
type FilterRef struct {
	File File

	// In a pack, these place an envelope. The digest tells it from the
	// segment's earlier filters, wherever it moves.
	Offset, SizeBytes int64
	Digest            uint64

	// In a routing filter, these are the segment's first member, and the rule
	// that its prefixes were taken by.
	Member int
	Rule   filter.PrefixRule
}

// FilterFile is a pack or a routing filter.
type FilterFile struct {
	File      File
	SizeBytes int64
	Checksum  uint64   // of the whole of a pack
	Routing   *Routing // nil for a pack

	// Live counts the segments that point into it. LiveBytes is what they take
	// of a pack, and LiveEntries of a routing filter.
	Live                   int
	LiveBytes, LiveEntries int64
}

// Routing describes a routing filter.
type Routing struct {
	Shape *routing.Shape // nil if there is an Err
	Err   error          // the shape is of a newer version
	// Clock is the merge policy's, at the commit that wrote the filter.
	Clock int64

	stored []byte // the shape, if it has an Err
}

type retiredFile struct {
	file      File
	unixMilli int64
}

// Same reports whether the two were read from the same state of the storage.
func (m *Manifest) Same(other *Manifest) bool { return m.version == other.version }

// AllSegments returns the segments as a slice.
func (m *Manifest) AllSegments() []*Segment { return m.Segments.Slice(0, m.Segments.Len()) }

// SegmentsIn returns the segments that point into a filter file, oldest first.
func (m *Manifest) SegmentsIn(file FilterFile) []*Segment {
	segments := make([]*Segment, 0, file.Live)
	for at := m.Segments.Len() - 1; at >= 0 && len(segments) < file.Live; at-- {
		if s := m.Segments.At(at); s.Filter.File == file.File {
			segments = append(segments, s)
		}
	}
	slices.Reverse(segments)
	return segments
}

// Totals returns the records and the bytes of some segments.
func Totals(segments []*Segment) (keys uint64, sizeBytes int64) {
	for _, s := range segments {
		keys += s.Summary.Keys
		sizeBytes += s.Summary.SizeBytes
	}
	return keys, sizeBytes
}

// Lists reports whether a file of this name is live.
func (m *Manifest) Lists(name string) bool {
	file, _ := ParseName(name)
	for live := range m.liveFiles() {
		if live == file {
			return true
		}
	}
	return false
}

func (m *Manifest) liveFiles() iter.Seq[File] {
	return func(yield func(File) bool) {
		for _, f := range m.Filters {
			if !yield(f.File) {
				return
			}
		}
		for _, c := range m.history.checkpoints {
			if !yield(c.file) {
				return
			}
		}
		for _, s := range m.Segments.All() {
			if s.Foreign == nil && !yield(s.File) {
				return
			}
		}
	}
}

func (m *Manifest) retired() []retiredFile {
	return append(m.retiredRecords.Slice(0, m.retiredRecords.Len()), m.retiredDerived.Slice(0, m.retiredDerived.Len())...)
}

// committedFiles returns every live or retired file.
func (m *Manifest) committedFiles() []File {
	files := slices.Collect(m.liveFiles())
	for _, r := range m.retired() {
		files = append(files, r.file)
	}
	return files
}

// madeBy returns the ID of the commit that made a generation, if m remembers it.
func (m *Manifest) madeBy(generation uint64) (commitID uint64, known bool) {
	if generation > m.Generation || m.Generation-generation >= uint64(len(m.commits)) {
		return 0, false
	}
	return m.commits[len(m.commits)-1-int(m.Generation-generation)], true
}

// id returns that of the commit that made m, or zero before the first.
func (m *Manifest) id() uint64 {
	id, _ := m.madeBy(m.Generation)
	return id
}

// MayDescendFrom reports false if m is surely not earlier itself, nor a later
// generation of the same store.
func (m *Manifest) MayDescendFrom(earlier *Manifest) bool {
	id, exists := earlier.madeBy(earlier.Generation)
	maker, known := m.madeBy(earlier.Generation)
	return !exists || m.Settings.Salt() == earlier.Settings.Salt() && m.Generation >= earlier.Generation && (!known || maker == id)
}

// Since returns one splice that has the effect of all the edits since old. If m
// does not remember those, it replaces every segment.
func (m *Manifest) Since(old *Manifest) Splice {
	start := 0
	if behind := m.Generation - old.Generation; behind <= uint64(len(m.untouched)) && m.MayDescendFrom(old) {
		start = old.Segments.Len()
		for _, n := range m.untouched[len(m.untouched)-int(behind):] {
			start = min(start, n)
		}
	}
	return Splice{start, old.Segments.Len(), m.Segments.Slice(start, m.Segments.Len())}
}

// Replace returns the splice that puts segments in the place of a contiguous
// run, which must not be empty. hint is where the run started in an earlier generation.
func (m *Manifest) Replace(run []*Segment, hint int, segments []*Segment) (Splice, error) {
	same := func(a, b *Segment) bool { return a.Summary.ID == b.Summary.ID }
	start := hint
	if hint >= m.Segments.Len() || !same(m.Segments.At(hint), run[0]) {
		start = slices.IndexFunc(m.AllSegments(), func(s *Segment) bool { return same(s, run[0]) })
	}
	end := start + len(run)
	if start < 0 || end > m.Segments.Len() || !slices.EqualFunc(m.Segments.Slice(start, end), run, same) {
		return Splice{}, fmt.Errorf("%w: a segment to be replaced has left the store", ErrConflict)
	}
	return Splice{start, end, segments}, nil
}
