package pebblebench

import (
	"io"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// watchedFS calls its hooks, those that are set, for the I/O on tables. An
// error from one fails that I/O.
type watchedFS struct {
	vfs.FS
	opened      func()
	beforeRead  func(sizeBytes int) error
	beforeWrite func(sizeBytes int) error
}

func isTable(name string) bool { return filepath.Ext(name) == ".sst" }

func (fs watchedFS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	f, err := fs.FS.Open(name, opts...)
	if err != nil || fs.opened == nil || !isTable(name) {
		return f, err
	}
	fs.opened()
	return watchedReads{f, fs.beforeRead}, nil
}

func (fs watchedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.FS.Create(name, category)
	if err != nil || fs.beforeWrite == nil || !isTable(name) {
		return f, err
	}
	return watchedWrites{f, fs.beforeWrite}, nil
}

// Lock takes no lock, so that several readers, each with a cache of its own,
// can share a database. Nothing writes to one after it is built.
func (watchedFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

type watchedReads struct {
	vfs.File
	before func(sizeBytes int) error
}

func (f watchedReads) ReadAt(p []byte, off int64) (int, error) {
	if err := f.before(len(p)); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, off)
}

type watchedWrites struct {
	vfs.File
	before func(sizeBytes int) error
}

func (f watchedWrites) Write(p []byte) (int, error) {
	if err := f.before(len(p)); err != nil {
		return 0, err
	}
	return f.File.Write(p)
}
