package dataset

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/vfs"
)

// start is where one of the selection's paths leads.
type start struct {
	entry
	written   string
	isPattern bool
}

// startPaths takes the files that the paths name, and returns the folders at which the others start.
func (w *walker) startPaths(ctx context.Context) ([]entry, error) {
	paths := w.selection.Paths
	starts := make([]start, len(paths))
	err := parallel.Each(ctx, len(paths), parallel.Requests, func(i int) error {
		starts[i] = resolve(w.selection.Dir, paths[i])
		return nil
	})
	if err != nil {
		return nil, err
	}

	var folders []entry
	for _, s := range starts {
		isFolder := s.status.Mode.IsDir()
		switch {
		case !isFolder && !s.isPattern && w.exclusions.matchFile(s.name, s.written):
			w.listing.Excluded++
		case isGone(s.err), s.isPattern && s.err == nil && !isFolder:
			w.noteMissing(s)
		case s.err != nil:
			w.noteFailure(s.name, s.err)
		case w.inIndex(w.physicalOf(s)):
			return nil, errInIndex(s.written)
		case s.status.Mode.IsRegular():
			f := describeLocal(s.name, s.status)
			w.named = append(w.named, f)
			w.watched = append(w.watched, f)
		case !isFolder:
			return nil, fault.Invalid("%q is neither a regular file nor a folder, so it cannot be read again", s.written)
		default:
			folders = w.startFolder(s, folders)
		}
	}
	return folders, nil
}

// resolve takes a path as it is written and, if nothing has that name, as a
// pattern. A name may hold the characters of a pattern too.
func resolve(dir, written string) start {
	s := start{written: written}
	s.name = Absolute(dir, written)
	s.pattern = everything
	s.status, s.err = vfs.Stat(s.name)
	if s.err != nil {
		if folder, p, isPattern := splitPattern(filepath.ToSlash(written)); isPattern {
			s.isPattern = true
			s.name = Absolute(dir, folder)
			s.pattern = p
			s.status, s.err = vfs.Stat(s.name)
		}
	}

	s.fromPath = filepath.Base(s.name)
	if s.status.Mode.IsDir() {
		s.physical = Physical(s.name)
	}
	return s
}

// physicalOf resolves the links in a folder's name, or in the folder of a file.
func (w *walker) physicalOf(s start) string {
	if s.physical != "" {
		return s.physical
	}
	prefix, name := filepath.Split(s.name)
	if w.folders[prefix] == "" {
		w.folders[prefix] = Physical(prefix)
	}
	return filepath.Join(w.folders[prefix], name)
}

func (w *walker) inIndex(physical string) bool {
	return w.index != "" && strings.HasPrefix(FolderPrefix(physical), FolderPrefix(w.index))
}

func (w *walker) startFolder(s start, folders []entry) []entry {
	if !s.isPattern && w.exclusions.match(s.name, "") {
		w.listing.Excluded++
		return folders
	}
	if !w.enter(s.entry) {
		return folders
	}
	vacancy := Vacancy{Kind: EmptyFolder, Name: s.name, Path: s.written}
	if s.isPattern {
		vacancy.Kind = NoMatch
	}
	w.expected = append(w.expected, expectation{vacancy, s.pattern})
	w.listing.roots = append(w.listing.roots, s.name)
	return append(folders, s.entry)
}

// noteMissing reports a path that leads to nothing, or the broken link on its way.
func (w *walker) noteMissing(s start) {
	there := s.name
	for !hasEntry(there) && parentOf(there) != "" {
		there = parentOf(there)
	}
	if _, err := os.Stat(there); isGone(err) {
		w.noteBrokenLink(there, s.written)
		return
	}

	folder := filepath.Dir(s.name)
	vacancy := Vacancy{Kind: MissingPath, Name: s.name, Path: s.written, AmongOthers: hasEntries(folder)}
	w.listing.Vacancies = append(w.listing.Vacancies, vacancy)
	if status, err := vfs.Stat(folder); err == nil {
		w.watched = append(w.watched, describeLocal(folder, status))
	}
}
