// Package manifest keeps the list of a store's or an index's files, and changes
// it by atomic commits from any number of processes.
//
// A [Manifest] is one generation, and never changes. An [Edit] is a value that
// makes the next. A writer begins a [Pending] commit, makes its files durable,
// and then replaces the stored manifest by compare-and-swap; if another writer
// came first, it makes its edit again. A [Log] is the succession of generations
// in one storage.
//
// It reads every format, and writes only the newest: the first commit on top of
// an older one migrates it.
package manifest

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/lookup/internal/immutable"
	"github.com/skipstone/skipstone/lookup/storage"
)

var (
	// ErrNoStore means that the storage has no manifest.
	ErrNoStore = errors.New("no store there")

	// ErrCommitUnknown means that a commit may or may not have taken effect, and may yet.
	ErrCommitUnknown = errors.New("it is unknown whether the commit took effect")
)

const (
	// Name is what errors call the stored manifest.
	Name = "MANIFEST"
	// RecentCommits is how many commit IDs a manifest remembers.
	RecentCommits = 256

	firstEpoch = 1
)

// Role is what a manifest describes, by its stored number.
type Role uint8

// The roles.
const (
	StoreRole Role = iota // its entries are Segments
	IndexRole             // its entries are HostFiles
)

// Manifest is one generation.
type Manifest struct {
	Format     int // the version of its encoding
	Role       Role
	Generation uint64 // the number of commits; zero before the store exists
	Epoch      uint64 // only files that are named with it can be committed
	Settings   Settings
	Entries    immutable.List[Entry] // oldest first
	Filters    []Filter              // each answers for at least one entry
	// Kept are files of a manifest that was lost or undone, and may be all that is left of it.
	Kept []File

	commits  []uint64 // IDs; the last made this generation, the one before it the previous
	history  history
	packs    []Filter // that an older format lists; nothing reads them
	unrouted int      // how many entries are

	// These have left the store, but a reader of an older generation may still need
	// them. Each list is in order of retirement. Losing a derived file loses no record.
	retiredRecords, retiredDerived immutable.List[Retired]

	// The rest is not stored.

	version storage.Version
	durable bool
	// distinct means that it descends from one that this process committed, after CheckDistinct.
	distinct bool
	// untouched has, for some of the last commits, how many of the oldest entries
	// each left as they were.
	untouched []int
}

// Filter is a routing filter.
type Filter struct {
	File      File
	SizeBytes int64
	// Shape is nil if it is of a newer version, and ShapeErr then says so.
	Shape    *routing.Shape
	ShapeErr error
	// Clock is the merge policy's, at the commit that wrote the filter.
	Clock int64

	// Users counts the manifest's entries that are routed to the filter, and
	// LiveHashes the hashes that it holds for them.
	Users      int
	LiveHashes int64

	newerShape []byte // as stored, if there is a ShapeErr
}

// Retired is a file that has left the store.
type Retired struct {
	File      File
	UnixMilli int64 // when it left
	SizeBytes int64 // zero if it left under an older format
}

// Same reports whether the two were read from the same state of the storage.
func (m *Manifest) Same(other *Manifest) bool { return m.version == other.version }

// Durable reports whether this process has seen the swap that made m succeed. One
// that was only read may be visible and not yet synced.
func (m *Manifest) Durable() bool { return m.durable }

// Unrouted returns the segments that no routing filter answers for, oldest first.
func (m *Manifest) Unrouted() []*Segment {
	var segments []*Segment
	for _, entry := range m.Newest(m.unrouted, isUnrouted) {
		if s, ok := entry.(*Segment); ok {
			segments = append(segments, s)
		}
	}
	return segments
}

// HasFilter reports whether a routing filter is live.
func (m *Manifest) HasFilter(file File) bool { return indexOfFilter(m.Filters, file) >= 0 }

// RoutedTo returns the entries that a filter answers for, oldest first.
func (m *Manifest) RoutedTo(filter Filter) []Entry {
	entries := make([]Entry, 0, filter.Users)
	for _, entry := range m.Newest(filter.Users, func(e Entry) bool { return e.Route().File == filter.File }) {
		entries = append(entries, entry)
	}
	return entries
}

// Newest yields, oldest first and with their positions, the newest entries that
// wanted accepts. It stops looking once it has found the most that there can be,
// so a commit that concerns only recent entries costs little in a large store.
func (m *Manifest) Newest(most int, wanted func(Entry) bool) iter.Seq2[int, Entry] {
	positions := make([]int, 0, most)
	for at := m.Entries.Len() - 1; at >= 0 && len(positions) < most; at-- {
		if wanted(m.Entries.At(at)) {
			positions = append(positions, at)
		}
	}
	return func(yield func(int, Entry) bool) {
		for _, at := range slices.Backward(positions) {
			if !yield(at, m.Entries.At(at)) {
				return
			}
		}
	}
}

// Lists reports whether a file of this name is live.
func (m *Manifest) Lists(name string) bool {
	file, ok := ParseName(name)
	if !ok {
		return false
	}
	for live := range m.LiveFiles() {
		if live == file {
			return true
		}
	}
	return false
}

// LiveFiles yields the files that make up this generation, with their sizes in bytes.
func (m *Manifest) LiveFiles() iter.Seq2[File, int64] {
	return func(yield func(File, int64) bool) {
		for _, f := range slices.Concat(m.Filters, m.packs) {
			if !yield(f.File, f.SizeBytes) {
				return
			}
		}
		for _, c := range m.history.checkpoints {
			if !yield(c.file, c.sizeBytes) {
				return
			}
		}
		for _, entry := range m.Entries.All() {
			file, sizeBytes, ownsFile := entry.ownFile()
			if ownsFile && !yield(file, sizeBytes) {
				return
			}
		}
	}
}

// Retired returns the files that have left the store, and have not been forgotten.
func (m *Manifest) Retired() []Retired {
	records := m.retiredRecords.Slice(0, m.retiredRecords.Len())
	return append(records, m.retiredDerived.Slice(0, m.retiredDerived.Len())...)
}

// committedFiles returns every live or retired file.
func (m *Manifest) committedFiles() []File {
	var files []File
	for file := range m.LiveFiles() {
		files = append(files, file)
	}
	for _, r := range m.Retired() {
		files = append(files, r.File)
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

// id returns the ID of the commit that made m, or zero before the first.
func (m *Manifest) id() uint64 {
	id, _ := m.madeBy(m.Generation)
	return id
}

// MayDescendFrom reports false if m is surely not earlier itself, nor a later
// generation of the same store.
func (m *Manifest) MayDescendFrom(earlier *Manifest) bool {
	if earlier.Generation == 0 {
		return true
	}
	if m.Settings.Salt() != earlier.Settings.Salt() || m.Generation < earlier.Generation {
		return false
	}
	maker, known := m.madeBy(earlier.Generation)
	return !known || maker == earlier.id()
}

// Predates reports whether a file's name shows that it was written for a manifest
// which m has not descended from. Then m has gone back in time, as after a restore.
func (m *Manifest) Predates(f File) bool {
	if f.Epoch > m.Epoch || f.Generation > m.Generation {
		return true
	}
	maker, known := m.madeBy(f.Generation)
	return known && !f.beganFrom(maker)
}

// Since returns one splice that has the effect of all the edits since old. If m
// does not remember those, it replaces every entry.
func (m *Manifest) Since(old *Manifest) Splice {
	start := 0
	behind := m.Generation - old.Generation
	if behind <= uint64(len(m.untouched)) && m.MayDescendFrom(old) {
		start = old.Entries.Len()
		for _, n := range m.untouched[len(m.untouched)-int(behind):] {
			start = min(start, n)
		}
	}
	return Splice{Start: start, End: old.Entries.Len(), Insert: m.Entries.Slice(start, m.Entries.Len())}
}

// Append returns the splice that makes entries the newest of m.
func (m *Manifest) Append(entries []Entry) Splice {
	return Splice{Start: m.Entries.Len(), End: m.Entries.Len(), Insert: entries}
}

// Replace returns the splice that puts segments in the place of a contiguous run,
// which must not be empty. hint is where the run started in an earlier generation.
func (m *Manifest) Replace(run []*Segment, hint int, segments []*Segment) (Splice, error) {
	same := func(a Entry, b *Segment) bool { return a.ID() == b.ID() }
	start := hint
	if hint >= m.Entries.Len() || !same(m.Entries.At(hint), run[0]) {
		start = slices.IndexFunc(m.Entries.Slice(0, m.Entries.Len()), func(e Entry) bool { return same(e, run[0]) })
	}
	end := start + len(run)
	if start < 0 || end > m.Entries.Len() || !slices.EqualFunc(m.Entries.Slice(start, end), run, same) {
		return Splice{}, fmt.Errorf("%w: a segment to be replaced has left the store", storage.ErrConflict)
	}
	return Splice{Start: start, End: end, Insert: AsEntries(segments)}, nil
}
