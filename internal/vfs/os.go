package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// OS is the operating system's file system.
var OS FS = osFS{}

// Open is os.Open for a file that belongs to somebody else, who can still rename
// and delete it while it is open, on Windows too.
func Open(path string) (*os.File, error) { return openForReading(path) }

// CreateTemp creates a file in the temporary folder that goes when it is closed, or
// when the process ends in any way. It cannot be opened again by its name.
func CreateTemp(prefix string) (*os.File, error) { return createTemp(prefix) }

// WriteBack has the system write out what anybody has changed in a file that is open
// for reading. A write through a shared mapping moves the file's times only if its
// page was clean, so after this the next one does. Not every file system can do it.
func WriteBack(f *os.File) { writeBack(f) }

type osFS struct{}

func (osFS) Open(path string) (Reader, error) {
	f, err := openForReading(path)
	if err != nil {
		return nil, err
	}
	return osReader{f}, nil
}

// osReader is a file that OS opened. Where the platform allows, it offers a Direct.
type osReader struct{ *os.File }

func (osFS) Create(path string) (Writer, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (osFS) ReadFile(path string) ([]byte, error)      { return readFile(path) }
func (osFS) Rename(oldPath, newPath string) error      { return rename(oldPath, newPath) }
func (osFS) Remove(path string) error                  { return os.Remove(path) }
func (osFS) Mkdir(path string, perm fs.FileMode) error { return os.Mkdir(path, perm) }
func (osFS) SyncDir(path string) error                 { return syncDir(path) }

func (osFS) ReadDir(path string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	infos := make([]fs.FileInfo, 0, len(entries))
	for _, entry := range entries {
		// Stat follows symbolic links, as opening the file would.
		info, err := os.Stat(filepath.Join(path, entry.Name()))
		switch {
		case errors.Is(MissingIfStale(err), fs.ErrNotExist): // removed since it was listed
		case err != nil:
			return nil, err
		case info.Mode().IsRegular():
			infos = append(infos, info)
		}
	}
	return infos, nil
}

func (osFS) ReadDirNames(path string) ([]string, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return dir.Readdirnames(0)
}
