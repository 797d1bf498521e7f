package dataset

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
)

func (s *Source) listLocal(ctx context.Context, dir, given string) ([]File, error) {
	absolute := func(name string) string {
		if filepath.IsAbs(name) {
			return filepath.Clean(name)
		}
		return filepath.Join(dir, name)
	}
	name, w := absolute(given), walker{pattern: everything}
	w.index, _ = os.Stat(s.Index) // a new index has no folder yet
	info, err := os.Stat(name)
	folder, p, isPattern := splitPattern(filepath.ToSlash(given))
	if isPattern = isPattern && err != nil; isPattern { // a name may hold such characters too
		name, w.pattern = absolute(folder), p
		info, err = os.Stat(name)
	}
	switch {
	case isGone(err), isPattern && err == nil && !info.IsDir():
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
	if err := w.walk(ctx, name, "", []fs.FileInfo{info}); err != nil {
		return nil, err
	}
	if isPattern && len(w.files) == 0 {
		return nil, errNothing
	}
	return w.files, nil
}

func isGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// walker lists a tree, and follows symbolic links.
type walker struct {
	pattern pattern
	index   fs.FileInfo
	files   []File
}

func (w *walker) inIndex(name string) bool {
	for ; w.index != nil && name != filepath.Dir(name); name = filepath.Dir(name) {
		if info, err := os.Stat(name); err == nil && os.SameFile(info, w.index) {
			return true
		}
	}
	return false
}

func (w *walker) walk(ctx context.Context, dir, below string, ancestors []fs.FileInfo) error {
	entries, err := os.ReadDir(dir)
	if isGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	names, infos := make([]string, len(entries)), make([]fs.FileInfo, len(entries))
	err = parallel.Each(ctx, len(entries), parallel.Requests, func(i int) (err error) {
		entry := entries[i]
		if entry.Type().IsRegular() && !w.pattern.admits(path.Join(below, entry.Name()), false) {
			return nil
		}
		names[i] = filepath.Join(dir, entry.Name())
		if infos[i], err = os.Stat(names[i]); isGone(err) || errors.Is(err, syscall.ELOOP) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	for i, info := range infos {
		if info == nil {
			continue
		}
		same := func(other fs.FileInfo) bool { return other != nil && os.SameFile(info, other) }
		switch below := path.Join(below, entries[i].Name()); {
		case !entries[i].Type().IsRegular() && !w.pattern.admits(below, info.IsDir()):
		case info.Mode().IsRegular():
			w.files = append(w.files, describeLocal(names[i], info))
		case info.IsDir() && !same(w.index) && !slices.ContainsFunc(ancestors, same):
			if err := w.walk(ctx, names[i], below, append(ancestors, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

// The steps of file systems' clocks, with room to spare. Those that keep whole
// seconds may count in twos.
const (
	fineTick   = 50 * time.Millisecond
	coarseTick = 2*time.Second + fineTick
)

// describeLocal makes a version of a file's size and modification time and,
// where the system has them, its change time and inode, which no tool restores.
func describeLocal(name string, info fs.FileInfo) File {
	changed, inode := changeOf(info)
	version := make([]byte, 0, 48)
	for _, n := range [...]int64{info.Size(), info.ModTime().UnixNano(), changed.UnixNano()} {
		version = append(strconv.AppendInt(version, n, 36), '.')
	}
	version = strconv.AppendUint(version, inode, 36)

	tick := fineTick
	if changed.Nanosecond() == 0 {
		tick = coarseTick
	}
	if now := time.Now(); changed.After(now) { // a file server's clock may be ahead
		changed = now
	}
	return File{Name: name, Version: string(version), SizeBytes: info.Size(), stableAt: changed.Add(tick)}
}

type localFile struct{ *os.File }

func openLocal(_ context.Context, name string) (content, error) {
	file, err := os.Open(name)
	return localFile{file}, err
}

func (f localFile) readAt(_ context.Context, p []byte, offset int64) (int64, error) {
	n, err := f.ReadAt(p, offset)
	return int64(n), err
}

func (f localFile) describe(context.Context) (File, error) {
	info, err := f.Stat()
	if err != nil {
		return File{}, err
	}
	return describeLocal(f.Name(), info), nil
}
