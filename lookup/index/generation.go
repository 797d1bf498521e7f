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

	naming  sync.Once
	entries []*manifest.HostFile // oldest first; those of one file are neighbours
	firstOf map[string]int       // each file's first, by its name
}

func fileOf(entry *manifest.HostFile) File { return File{entry.Name, entry.Version} }

// entriesOf returns the manifest's entries for a file, or none if it is not covered
// at that version.
func (g *generation) entriesOf(f File) []*manifest.HostFile {
	g.naming.Do(g.nameEntries)
	first, named := g.firstOf[f.Name]
	if !named {
		return nil
	}
	end := first
	for end < len(g.entries) && fileOf(g.entries[end]) == f {
		end++
	}
	return g.entries[first:end]
}

func (g *generation) nameEntries() {
	g.entries = make([]*manifest.HostFile, g.manifest.Entries.Len())
	g.firstOf = make(map[string]int, len(g.entries))
	for at, entry := range g.manifest.HostFiles() {
		g.entries[at] = entry
		if at == 0 || g.entries[at-1].Name != entry.Name {
			g.firstOf[entry.Name] = at
		}
	}
}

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
