// Package vfs is the part of a file system that a store needs, so that tests
// can put one that fails or loses power underneath it.
package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"syscall"
)

// FS is a file system. Paths are in the operating system's form, and errors
// match fs.ErrNotExist and fs.ErrExist where package os's would.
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
	Mkdir(path string, perm fs.FileMode) error
	SyncDir(path string) error
	// ReadDir describes the regular files in a directory.
	ReadDir(path string) ([]fs.FileInfo, error)
	// ReadDirNames names everything in a directory, in any order.
	ReadDirNames(path string) ([]string, error)
	// Lock waits for an exclusive lock on a file, which it creates if need
	// be. The lock ends with Close or with the process. A wait that ctx ends
	// leaves nothing behind.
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

// IsFull reports whether err says that a disk or a quota has no room.
func IsFull(err error) bool {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return true
	}
	if runtime.GOOS != "windows" {
		return false
	}
	const handleDiskFull, diskFull = syscall.Errno(39), syscall.Errno(112) // Windows has numbers of its own
	return errors.Is(err, handleDiskFull) || errors.Is(err, diskFull)
}

// IsStale reports whether err is ESTALE, which is how NFS says that another
// machine has removed or replaced a file that this one was using.
func IsStale(err error) bool { return errors.Is(err, syscall.ESTALE) }

// MissingIfStale makes ESTALE match fs.ErrNotExist. It suits a file that is
// never replaced. Other errors are returned unchanged.
func MissingIfStale(err error) error {
	if IsStale(err) {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}
