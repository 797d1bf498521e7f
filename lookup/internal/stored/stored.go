// Package stored reads and writes the files in a storage, with errors that have
// a class and name their file.
package stored

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/storage"
	"github.com/skipstone/skipstone/segment"
)

// Files is the files of one store or index.
type Files struct {
	Name   string       // of the storage, for messages
	Remote bool         // reads are slow enough for a lookup to overlap them
	Logger *slog.Logger // is told of a swap's long wait for a lock; may be nil

	storage storage.Storage
}

// New returns the files in a storage, and refuses a nil one.
func New(in storage.Storage) (*Files, error) {
	if in == nil {
		return nil, fault.Invalid("the Storage is nil")
	}
	f := &Files{Name: "storage", storage: in}
	if named, ok := in.(fmt.Stringer); ok {
		f.Name = named.String()
	}
	if remote, ok := in.(interface{ Remote() bool }); ok {
		f.Remote = remote.Remote()
	}
	return f, nil
}

// Open prepares ranged reads of a file. Its errors are the storage's own.
func (f *Files) Open(ctx context.Context, name string) (segment.File, error) {
	return f.storage.Open(ctx, name)
}

// ReadManifest returns the newest manifest unless its version is known. Its errors
// are the storage's own.
func (f *Files) ReadManifest(ctx context.Context, known storage.Version) ([]byte, storage.Version, error) {
	return f.storage.ReadManifest(ctx, known)
}

// SwapManifest replaces the manifest if its version is old. Its errors are the storage's own.
func (f *Files) SwapManifest(ctx context.Context, old storage.Version, data []byte) (storage.Version, error) {
	return f.storage.SwapManifest(vfs.WithLogger(ctx, f.Logger), old, data)
}

// List describes the files in some directories, which it reads in that order.
func (f *Files) List(ctx context.Context, dirs ...string) ([]storage.FileInfo, error) {
	var all []storage.FileInfo
	for _, dir := range dirs {
		files, err := f.storage.List(ctx, dir)
		if err != nil {
			return nil, fault.IO(dir, fault.NoOffset, err)
		}
		all = append(all, files...)
	}
	return all, nil
}

// Remove tries to delete every file, and returns the first error.
func (f *Files) Remove(ctx context.Context, names []string) error {
	errs := make([]error, len(names))
	err := parallel.Each(ctx, len(names), parallel.Requests, func(i int) error {
		errs[i] = fault.IO(names[i], fault.NoOffset, f.storage.Delete(ctx, names[i]))
		return nil
	})
	return cmp.Or(cmp.Or(errs...), err)
}

// reserver is a storage that can set space aside for when it is full.
type reserver interface {
	KeepReserve() bool
	FreeReserve()
}

// KeepReserve sets some space aside, if the storage is one that can fill up. It
// reports false if there is no room for that now.
func (f *Files) KeepReserve() bool {
	r, reserves := f.storage.(reserver)
	return !reserves || r.KeepReserve()
}

// FreeReserve frees the space that KeepReserve has set aside, in any process.
func (f *Files) FreeReserve() {
	if r, reserves := f.storage.(reserver); reserves {
		r.FreeReserve()
	}
}

// Upload is a file being written.
type Upload struct {
	SizeBytes int64 // so far

	upload storage.Upload
	name   string
}

// Create starts a file, which must end in Finish.
func (f *Files) Create(ctx context.Context, name string) (*Upload, error) {
	upload, err := f.storage.Create(ctx, name)
	if err != nil {
		return nil, fault.IO(name, fault.NoOffset, err)
	}
	return &Upload{upload: upload, name: name}, nil
}

// Write appends to the file. A short write is an error.
func (u *Upload) Write(p []byte) (int, error) {
	n, err := u.upload.Write(p)
	if err == nil && n < len(p) {
		err = io.ErrShortWrite
	}
	u.SizeBytes += int64(n)
	return n, fault.IO(u.name, u.SizeBytes, err)
}

// Finish makes the file durable if writeErr, the outcome of writing it, is nil.
// Otherwise, or if that fails, it discards the file and returns why.
func (u *Upload) Finish(ctx context.Context, writeErr error) error {
	err := writeErr
	if err == nil {
		err = fault.IO(u.name, fault.NoOffset, u.upload.Commit(ctx))
	}
	if err != nil {
		_ = u.upload.Abort() // the first error matters more, and clean-up removes what is left
	}
	return err
}

// PerRead is a file that is opened for each read, so that any number of them
// hold no descriptor. It suits large reads.
type PerRead struct {
	Open func(ctx context.Context, name string) (segment.File, error)
	Name string
}

// ReadAt opens the file, fills p from an offset, and closes the file.
func (r PerRead) ReadAt(ctx context.Context, p []byte, offset int64) error {
	file, err := r.Open(ctx, r.Name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return file.ReadAt(ctx, p, offset)
}

// File returns a file that the manifest lists, so that its absence is damage.
func (f *Files) File(name string) wire.File { return listedFile{PerRead{f.Open, name}} }

type listedFile struct{ PerRead }

func (f listedFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	err := f.PerRead.ReadAt(ctx, p, offset)
	if errors.Is(err, fs.ErrNotExist) {
		return Missing(f.Name)
	}
	return err
}

// Missing returns the damage of a file that the manifest lists and the storage lacks.
func Missing(name string) error {
	return fault.Damaged(name, fault.NoOffset, "the manifest lists it, but the %w", fs.ErrNotExist)
}

// IsTransient tells a failure to read stored bytes, which another try may cure,
// from something wrong with the bytes.
func IsTransient(err error) bool {
	return err != nil && !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, fault.ErrNewerVersion)
}
