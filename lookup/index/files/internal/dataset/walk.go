package dataset

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
)

// listLocal takes a path as it is written and, if nothing has that name, as a
// pattern. A name may hold the characters of a pattern too.
func (s *Source) listLocal(ctx context.Context, dir, given string) ([]File, error) {
	w := walker{pattern: everything}
	w.index, _ = os.Stat(s.Index) // a new index has no folder yet

	name := Absolute(dir, given)
	info, err := os.Stat(name)
	if err != nil {
		if folder, p, isPattern := splitPattern(filepath.ToSlash(given)); isPattern {
			w.pattern = p
			return w.listPattern(ctx, Absolute(dir, folder), given)
		}
	}

	switch {
	case isGone(err):
		return nil, errNothing
	case err != nil:
		return nil, err
	case w.inIndex(name):
		return nil, errInIndex(given)
	case info.Mode().IsRegular():
		return []File{describeLocal(name, info)}, nil
	case !info.IsDir():
		return nil, fault.Invalid("%s is neither a regular file nor a folder, so it cannot be read again", given)
	}
	err = w.walk(ctx, name, "", []fs.FileInfo{info})
	return w.files, err
}

// Absolute returns where a path leads from dir. One in a bucket stays as it is.
func Absolute(dir, path string) string {
	switch {
	case InBucket(path):
		return path
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	default:
		return filepath.Join(dir, path)
	}
}

func isGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// walker lists a tree, and follows symbolic links.
type walker struct {
	pattern pattern
	index   fs.FileInfo // nil if the index has no local folder
	files   []File
}

// listPattern lists what matches below the folder at which a pattern starts.
func (w *walker) listPattern(ctx context.Context, folder, given string) ([]File, error) {
	info, err := os.Stat(folder)
	switch {
	case isGone(err):
		return nil, errNothing
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, errNothing
	case w.inIndex(folder):
		return nil, errInIndex(given)
	}

	if err := w.walk(ctx, folder, "", []fs.FileInfo{info}); err != nil {
		return nil, err
	}
	if len(w.files) == 0 {
		return nil, errNothing
	}
	return w.files, nil
}

func (w *walker) isIndex(info fs.FileInfo) bool { return w.index != nil && os.SameFile(info, w.index) }

// inIndex reports whether name is the index's folder, or lies below it.
func (w *walker) inIndex(name string) bool {
	if w.index == nil {
		return false
	}
	for name != filepath.Dir(name) {
		info, err := os.Stat(name)
		if err == nil && w.isIndex(info) {
			return true
		}
		name = filepath.Dir(name)
	}
	return false
}

// entry is a name in a folder that the pattern admits.
type entry struct {
	name  string      // in full
	below string      // from where the walk began, with slashes
	info  fs.FileInfo // of what a link leads to; nil for a name that is left out
}

// walk adds the files below dir. Its ancestors, itself included, keep a link
// from leading in a circle.
func (w *walker) walk(ctx context.Context, dir, below string, ancestors []fs.FileInfo) error {
	entries, err := w.readDir(ctx, dir, below)
	if err != nil {
		return err
	}

	for _, e := range entries {
		if e.info.Mode().IsRegular() {
			w.files = append(w.files, describeLocal(e.name, e.info))
			continue
		}
		isAncestor := slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, e.info) })
		if !e.info.IsDir() || isAncestor || w.isIndex(e.info) {
			continue
		}
		if err := w.walk(ctx, e.name, e.below, append(ancestors, e.info)); err != nil {
			return err
		}
	}
	return nil
}

// readDir describes a folder's names many at once, since on a file server each is a request.
func (w *walker) readDir(ctx context.Context, dir, below string) ([]entry, error) {
	listed, err := os.ReadDir(dir)
	if isGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	entries := make([]entry, len(listed))
	err = parallel.Each(ctx, len(listed), parallel.Requests, func(i int) error {
		e := &entries[i]
		e.name = filepath.Join(dir, listed[i].Name())
		e.below = path.Join(below, listed[i].Name())
		return w.describe(e, listed[i].Type())
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.info == nil }), nil
}

// describe sets an entry's info, unless it leads nowhere or the pattern leaves it out.
func (w *walker) describe(e *entry, listedAs fs.FileMode) error {
	// A regular file can be judged by its name. Anything else may lead to a folder.
	if listedAs.IsRegular() && !w.pattern.admitsFile(e.below) {
		return nil
	}

	info, err := os.Stat(e.name)
	if isGone(err) || errors.Is(err, syscall.ELOOP) {
		return nil
	}
	if err != nil {
		return err
	}

	var admitted bool
	switch {
	case listedAs.IsRegular():
		admitted = true
	case info.IsDir():
		admitted = w.pattern.admitsFolder(e.below)
	default:
		admitted = w.pattern.admitsFile(e.below)
	}
	if admitted {
		e.info = info
	}
	return nil
}
