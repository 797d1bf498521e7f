// Package storage is a store.Storage as the packages beneath the store see it:
// with errors that have a class and name their file, and with calls for many
// files at once.
package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment"
)

// FileInfo is store.FileInfo.
type FileInfo struct {
	Name      string
	SizeBytes int64
	ModTime   time.Time
}

type upload interface {
	io.Writer
	Commit(ctx context.Context) error
	Abort() error
}

// Backend is store.Storage, whose types cannot be named from below it.
type Backend[Version ~string, Upload upload, Info any] interface {
	Open(ctx context.Context, name string) (segment.File, error)
	Create(ctx context.Context, name string) (Upload, error)
	ReadManifest(ctx context.Context, known Version) ([]byte, Version, error)
	SwapManifest(ctx context.Context, old Version, data []byte) (Version, error)
	List(ctx context.Context, dir string) ([]Info, error)
	Delete(ctx context.Context, name string) error
}

// Storage holds the files of one store or index.
type Storage struct {
	Name   string
	Remote bool
	Logger *slog.Logger // told of a swap's long wait for a lock; may be nil

	// These are the Backend's own, errors and all.
	Open         func(ctx context.Context, name string) (segment.File, error)
	ReadManifest func(ctx context.Context, known string) (data []byte, version string, err error)
	SwapManifest func(ctx context.Context, old string, data []byte) (version string, err error)

	create func(ctx context.Context, name string) (upload, error)
	list   func(ctx context.Context, dir string, files []FileInfo) ([]FileInfo, error)
	delete func(ctx context.Context, name string) error
}

// New wraps a backend, and refuses a nil one.
func New[V ~string, U upload, I any](b Backend[V, U, I], describe func(I) FileInfo) (*Storage, error) {
	if b == nil {
		return nil, fault.Invalid("the Storage is nil")
	}
	s := &Storage{Name: "storage", Open: b.Open, delete: b.Delete}
	if named, ok := b.(fmt.Stringer); ok {
		s.Name = named.String()
	}
	if remote, ok := b.(interface{ Remote() bool }); ok {
		s.Remote = remote.Remote()
	}
	s.ReadManifest = func(ctx context.Context, known string) ([]byte, string, error) {
		data, version, err := b.ReadManifest(ctx, V(known))
		return data, string(version), err
	}
	s.SwapManifest = func(ctx context.Context, old string, data []byte) (string, error) {
		version, err := b.SwapManifest(vfs.WithLogger(ctx, s.Logger), V(old), data)
		return string(version), err
	}
	s.create = func(ctx context.Context, name string) (upload, error) { return b.Create(ctx, name) }
	s.list = func(ctx context.Context, dir string, files []FileInfo) ([]FileInfo, error) {
		listed, err := b.List(ctx, dir)
		for _, info := range listed {
			files = append(files, describe(info))
		}
		return files, err
	}
	return s, nil
}

// List describes the files in some directories.
func (s *Storage) List(ctx context.Context, dirs ...string) (files []FileInfo, err error) {
	for _, dir := range dirs {
		if files, err = s.list(ctx, dir, files); err != nil {
			return nil, fault.IO(dir, fault.NoOffset, err)
		}
	}
	return files, nil
}

// Remove tries every file, and returns the first error.
func (s *Storage) Remove(ctx context.Context, names []string) error {
	errs := make([]error, len(names))
	err := parallel.Each(ctx, len(names), parallel.Requests, func(i int) error {
		errs[i] = fault.IO(names[i], fault.NoOffset, s.delete(ctx, names[i]))
		return nil
	})
	return cmp.Or(cmp.Or(errs...), err)
}

// Upload is a file being written.
type Upload struct {
	SizeBytes int64 // so far

	upload upload
	name   string
}

// Create starts a file, which must end in Finish.
func (s *Storage) Create(ctx context.Context, name string) (*Upload, error) {
	u, err := s.create(ctx, name)
	if err != nil {
		return nil, fault.IO(name, fault.NoOffset, err)
	}
	return &Upload{upload: u, name: name}, nil
}

func (u *Upload) Write(p []byte) (int, error) {
	n, err := u.upload.Write(p)
	if err == nil && n < len(p) {
		err = io.ErrShortWrite
	}
	u.SizeBytes += int64(n)
	return n, fault.IO(u.name, u.SizeBytes, err)
}

// Finish makes the file durable if err, that of writing it, is nil. Otherwise,
// or if that fails, it discards the file and returns why.
func (u *Upload) Finish(ctx context.Context, err error) error {
	if err == nil {
		err = fault.IO(u.name, fault.NoOffset, u.upload.Commit(ctx))
	}
	if err != nil {
		_ = u.upload.Abort() // the first error matters more, and clean-up removes what is left
	}
	return err
}

// Transient is a file that is opened for each read, so that any number of them
// hold no descriptor. It suits large reads.
type Transient struct {
	Open func(ctx context.Context, name string) (segment.File, error)
	Name string
}

// File returns a file that the manifest lists, so that its absence is damage.
func (s *Storage) File(name string) wire.File { return listedFile{Transient{s.Open, name}} }

// ReadAt is as that of a segment.File.
func (t Transient) ReadAt(ctx context.Context, p []byte, offset int64) error {
	f, err := t.Open(ctx, t.Name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return f.ReadAt(ctx, p, offset)
}

type listedFile struct{ Transient }

func (f listedFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	err := f.Transient.ReadAt(ctx, p, offset)
	if errors.Is(err, fs.ErrNotExist) {
		return Missing(f.Name)
	}
	return err
}

// Missing reports that a file which the manifest lists is not there.
func Missing(name string) error {
	return fault.Damaged(name, fault.NoOffset, "the manifest lists it, but the %w", fs.ErrNotExist)
}
