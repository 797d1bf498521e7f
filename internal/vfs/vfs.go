// Package vfs is the part of a file system that a store needs, so that tests
// can put one that fails or loses power underneath it.
package vfs

import (
	"context"
	"io"
	"io/fs"
)

// FS is a file system. Paths are in the operating system's form, and errors
// match fs.ErrNotExist and fs.ErrExist as those of package os do.
//
// A file's bytes are durable after its Sync. A name that was created, renamed
// or removed is durable after SyncDir on the directory that holds it.
type FS interface {
	Open(path string) (Reader, error)
	ReadFile(path string) ([]byte, error)
	// Create makes an empty file, or empties an existing one.
	Create(path string) (Writer, error)
	// Rename replaces newPath atomically.
	Rename(oldPath, newPath string) error
	// Remove removes a file or an empty directory.
	Remove(path string) error
	// Mkdir makes one directory, whose parent must exist.
	Mkdir(path string) error
	SyncDir(path string) error
	// ReadDir describes the regular files in a directory.
	ReadDir(path string) ([]fs.FileInfo, error)
	// Lock waits for an exclusive lock on a file, which it creates if need
	// be. The lock ends with Close or with the process.
	Lock(ctx context.Context, path string) (io.Closer, error)
}

// Reader is a file open for concurrent reads.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// Writer is a file open for appending.
type Writer interface {
	io.WriteCloser
	Sync() error
}
