package storagetest

import (
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/storage"
)

// DirOn returns the storage of a directory on another file system, such as a [Disk].
func DirOn(fsys vfs.FS, path string) storage.Storage {
	type mountable interface {
		On(fsys vfs.FS) storage.Storage
	}
	return storage.Dir(path).(mountable).On(fsys)
}
