// Package storage is where a store or an index keeps its files: the [Storage]
// interface, and [Dir], which implements it on a local directory. Package
// lookup/store/s3 implements it on a bucket.
//
// Every file is written once and never changes, but for the manifest, which is
// replaced by compare-and-swap. That is all that writers need to take turns.
package storage

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/skipstone/skipstone/segment"
)

var (
	// ErrConflict means that another writer changed what an operation relied on.
	// The operation changed nothing, and can be run again from its start.
	ErrConflict = errors.New("conflict with another writer")

	// ErrUnchanged is how a Storage says that the manifest is as last read.
	ErrUnchanged = errors.New("the manifest is unchanged")
)

// Storage holds one store's files. Names are slash-separated paths such as
// "segments/x.seg". Each file is written once, under a name that is never used
// again; only the manifest changes. Methods are called concurrently.
//
// A Storage may also have a method String() string, which names it in errors,
// and a method Remote() bool, which says that reads are slow enough for a
// lookup to overlap them.
type Storage interface {
	// Open prepares ranged reads of a file, and need not make a request. A
	// missing file is fs.ErrNotExist, from Open or from ReadAt.
	Open(ctx context.Context, name string) (segment.File, error)

	// Create starts a file, which appears under its name at Upload.Commit.
	Create(ctx context.Context, name string) (Upload, error)

	// ReadManifest returns the newest manifest. It returns ErrUnchanged if
	// known is still its version, and fs.ErrNotExist if there is none.
	ReadManifest(ctx context.Context, known Version) ([]byte, Version, error)

	// SwapManifest replaces the manifest atomically and durably if its
	// version is old, or creates it if old is empty and there is none.
	// Otherwise it returns ErrConflict. After any error, that one included,
	// the swap may have happened or may yet happen; the store finds out.
	SwapManifest(ctx context.Context, old Version, data []byte) (Version, error)

	// List describes the files in a directory such as "segments", in any
	// order. A missing directory is empty. What an unfinished upload leaves
	// behind may be listed under the upload's name followed by ".tmp".
	List(ctx context.Context, dir string) ([]FileInfo, error)

	// Delete removes a file. A missing file is no error.
	Delete(ctx context.Context, name string) error
}

// Upload is a file being written.
type Upload interface {
	io.Writer

	// Commit makes the file and its name durable.
	Commit(ctx context.Context) error

	// Abort discards the file. It may follow a failed Commit, and does
	// nothing after a successful one.
	Abort() error
}

// Version identifies one state of the manifest to its Storage. The empty
// Version stands for no manifest.
type Version string

// FileInfo describes a stored file.
type FileInfo struct {
	Name      string // with its directory
	SizeBytes int64
	ModTime   time.Time
}
