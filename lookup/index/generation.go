package index

import (
	"slices"
	"sync"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
)

// generation is one state of the index, with its filters open.
type generation struct {
	manifest *manifest.Manifest
	routers  routed.Routers

	// entries returns them oldest first. Those of one file are neighbours.
	entries func() []*manifest.HostFile
	// firstOf returns the position of each file's first entry, by its name.
	firstOf func() map[string]int
}

func newGeneration(m *manifest.Manifest, routers routed.Routers) *generation {
	g := &generation{manifest: m, routers: routers}
	g.entries = sync.OnceValue(func() []*manifest.HostFile {
		entries := make([]*manifest.HostFile, m.Entries.Len())
		for at, entry := range m.HostFiles() {
			entries[at] = entry
		}
		return entries
	})
	g.firstOf = sync.OnceValue(func() map[string]int {
		firstOf := make(map[string]int, m.Entries.Len())
		for at, entry := range slices.Backward(g.entries()) {
			firstOf[entry.Name] = at
		}
		return firstOf
	})
	return g
}

// span is the entries from start up to end.
type span struct{ start, end int32 }

func fileOf(entry *manifest.HostFile) File { return File{entry.Name, entry.Version} }

// find returns a file's entries, of which there are none if it is not covered at that
// version. guess is where some file's entries start. A host that lists its files in the
// order in which it added them can guess right, and then no map of names is made.
func (g *generation) find(f File, guess int32) span {
	entries := g.entries()
	start := int(guess)
	if start >= len(entries) || entries[start].Name != f.Name {
		start = g.firstOf()[f.Name]
	}
	end := start
	for end < len(entries) && fileOf(entries[end]) == f {
		end++
	}
	return span{int32(start), int32(end)}
}

func (g *generation) in(s span) []*manifest.HostFile { return g.entries()[s.start:s.end] }

// entriesOf returns a file's entries, or none if it is not covered at that version.
func (g *generation) entriesOf(f File) []*manifest.HostFile { return g.in(g.find(f, 0)) }

// has reports whether an entry of a later generation is in this one, of the same file
// and with as many parts.
func (g *generation) has(later *manifest.HostFile) bool {
	return slices.ContainsFunc(g.entriesOf(fileOf(later)), func(entry *manifest.HostFile) bool {
		return entry.EntryID == later.EntryID && len(entry.Parts) == len(later.Parts)
	})
}

// filesOf returns the files that some entries, in the manifest's order, belong to.
func filesOf(entries []manifest.Entry) []File {
	files := make([]File, len(entries))
	for i, entry := range entries {
		files[i] = fileOf(entry.(*manifest.HostFile))
	}
	return slices.Compact(files)
}
