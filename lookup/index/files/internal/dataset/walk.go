package dataset

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/vfs"
)

// walker lists local paths once. It goes level by level, so that the requests to a
// file server overlap, and follows symbolic links last, so that what can be reached
// without one has its own name.
type walker struct {
	selection  Selection
	exclusions exclusions
	index      string // its physical path; "" if it is not local

	listing  Listing
	named    []File            // the files that paths name
	links    []entry           // that have yet to be followed
	visited  map[visit]string  // the name under which each folder was taken
	folders  map[string]string // the physical path of each folder that was read, by its FolderPrefix
	expected []expectation

	began     time.Time
	watched   []File // what a rename would change
	sawVanish bool   // a name went between its folder's reading and the look at it
}

// visit is one way of reading a folder.
type visit struct{ physical, pattern string }

// entry is a file or a folder on a disk.
type entry struct {
	place
	physical string // with no link in it; set for folders and for links

	isLink  bool
	verdict verdict
	status  vfs.Status // of what a link leads to
	err     error
}

func (s *Source) newWalker(selection Selection) *walker {
	return &walker{
		index:      s.LocalIndex(),
		selection:  selection,
		exclusions: newExclusions(selection),
		visited:    map[visit]string{},
		folders:    map[string]string{},
		began:      time.Now(),
	}
}

func (w *walker) walk(ctx context.Context) error {
	level, err := w.startPaths(ctx)
	for err == nil && len(level) > 0 {
		level, err = w.readLevel(ctx, level)
		if len(level) == 0 {
			level = w.followFolderLinks()
		}
	}
	if err != nil {
		return err
	}

	SortByName(w.listing.Files)
	w.listing.Tables = slices.DeleteFunc(w.listing.Tables, func(t Table) bool { return !w.hasDataOf(t) })
	w.listing.Files = append(w.listing.Files, w.named...)
	w.followFileLinks()
	w.listing.sort()
	for _, e := range w.expected {
		w.noteIfVacant(e)
	}
	return nil
}

func (w *walker) hasDataOf(t Table) bool { return hasFileBelow(w.listing.Files, t.Folder) }

// expectation is a place that is a vacancy unless its pattern selects a file below it.
type expectation struct {
	vacancy Vacancy
	pattern pattern
}

func (w *walker) noteIfVacant(e expectation) {
	prefix := FolderPrefix(e.vacancy.Name)
	first, _ := slices.BinarySearchFunc(w.listing.Files, prefix, compareName)
	for _, f := range w.listing.Files[first:] {
		below, isBelow := strings.CutPrefix(f.Name, prefix)
		if !isBelow {
			break
		}
		if e.pattern.selects(filepath.ToSlash(below)) {
			return
		}
	}
	e.vacancy.AmongOthers = e.vacancy.Kind == NoMatch && hasEntries(e.vacancy.Name)
	w.listing.Vacancies = append(w.listing.Vacancies, e.vacancy)
}

// enter reports whether a folder is to be read, and notes that it will be.
func (w *walker) enter(folder entry) bool {
	if w.inIndex(folder.physical) {
		return false
	}
	v := visit{folder.physical, folder.pattern.String()}
	if first, seen := w.visited[v]; seen {
		if first != folder.name {
			w.listing.PassedOver = append(w.listing.PassedOver, folder.name)
		}
		return false
	}
	w.visited[v] = folder.name
	w.folders[FolderPrefix(folder.name)] = folder.physical
	w.watched = append(w.watched, describeLocal(folder.name, folder.status))
	return true
}

// folderContents is what reading one folder gave.
type folderContents struct {
	entries []entry
	table   string // the kind of table that it holds, if any
	err     error
}

// readLevel takes the files of some folders, and returns the folders within them.
func (w *walker) readLevel(ctx context.Context, folders []entry) ([]entry, error) {
	var next []entry
	for chunk := range slices.Chunk(folders, parallel.Requests) {
		contents := make([]folderContents, len(chunk))
		err := parallel.Each(ctx, len(chunk), parallel.Requests, func(i int) error {
			contents[i] = w.readFolder(ctx, chunk[i])
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
		for i, folder := range chunk {
			next = w.takeContents(folder, contents[i], next)
		}
	}
	return next, nil
}

// readFolder changes nothing in the walker.
func (w *walker) readFolder(ctx context.Context, folder entry) folderContents {
	dir, err := os.Open(folder.name)
	if err != nil {
		return folderContents{err: err}
	}
	defer func() { _ = dir.Close() }()
	listed, err := dir.ReadDir(0)
	if err != nil {
		return folderContents{err: err}
	}
	slices.SortFunc(listed, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })

	contents := folderContents{entries: make([]entry, len(listed))}
	prefix := FolderPrefix(folder.name)
	contents.err = parallel.Each(ctx, len(listed), parallel.Requests, func(i int) error {
		contents.entries[i] = w.examine(&folder, dir, prefix, listed[i])
		return nil
	})

	for i, named := range listed {
		if !isLocalLog(folder.name, named.Name()) {
			continue
		}
		contents.table = kindOfLog[named.Name()]
		if e := &contents.entries[i]; e.verdict == taken && !folder.pattern.asksFor(named.Name()) {
			e.verdict = marker
		}
	}
	return contents
}

// examine judges a name, and looks at what it leads to unless that cannot matter.
func (w *walker) examine(folder *entry, dir *os.File, prefix string, named fs.DirEntry) entry {
	name := named.Name()
	e := entry{isLink: named.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0} // the second is a junction on Windows
	isFolder := named.IsDir()
	if e.isLink {
		e.status, e.err = vfs.StatIn(dir, name)
		isFolder = e.err != nil || e.status.Mode.IsDir() // a broken one may have led to either
	}

	e.place, e.verdict = w.exclusions.judge(folder.place, prefix, name, isFolder)
	switch {
	case e.verdict != taken:
	case e.isLink:
		e.physical = Physical(e.name)
	default:
		e.status, e.err = vfs.StatIn(dir, name)
		if e.status.Mode.IsDir() {
			e.physical = filepath.Join(folder.physical, name)
		}
	}
	return e
}

// takeContents adds a folder's files to the listing, and appends its folders to next.
func (w *walker) takeContents(folder entry, contents folderContents, next []entry) []entry {
	if contents.err != nil {
		w.noteFailure(folder.name, contents.err)
		return next
	}
	if contents.table != "" {
		w.listing.Tables = append(w.listing.Tables, Table{Folder: folder.name, Kind: contents.table})
	}

	w.listing.Files = slices.Grow(w.listing.Files, len(contents.entries))
	for _, e := range contents.entries {
		switch {
		case e.verdict != taken:
			w.listing.leaveOut(e.name, e.verdict)
		case e.isLink && isGone(e.err):
			w.noteBrokenLink(e.name, "")
		case e.err != nil:
			w.noteFailure(e.name, e.err)
		case !e.status.Mode.IsRegular() && !e.status.Mode.IsDir():
			w.listing.PassedOver = append(w.listing.PassedOver, e.name)
		case e.isLink:
			w.links = append(w.links, e)
		case e.status.Mode.IsRegular():
			w.listing.Files = append(w.listing.Files, describeLocal(e.name, e.status))
		case w.enter(e):
			next = append(next, e)
		}
	}
	return next
}

func (w *walker) noteFailure(name string, err error) {
	if isGone(err) {
		w.sawVanish = true
		return
	}
	w.listing.Unreadable = append(w.listing.Unreadable, Unreadable{Name: name, Err: err})
}

func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// hasEntry reports whether there is anything of a name, be it a broken link.
func hasEntry(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// hasEntries reports whether a folder is there, and is not empty.
func hasEntries(folder string) bool {
	f, err := os.Open(folder)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	names, _ := f.Readdirnames(1)
	return len(names) > 0
}
