package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/lookup/storage"
	"github.com/skipstone/skipstone/segment"
)

// Options say what to open, and what to create.
type Options struct {
	Role   Role
	Logger *slog.Logger
	// Create, if not nil, has the settings to start from where there is no manifest.
	Create *Settings
}

// Log is the succession of manifests in one storage. It is safe for concurrent use.
type Log struct {
	Files  *stored.Files
	Logger *slog.Logger
	Now    func() time.Time // dates segments and retired files

	role     Role
	head     atomic.Pointer[Manifest] // the newest that has been seen
	swapping *semaphore.Weighted      // so that a Log never conflicts with itself
	closed   atomic.Bool

	hasReserve atomic.Bool
}

// ErrClosed is what a closed Log fails with.
var ErrClosed = fmt.Errorf("store: %w", fault.ErrClosed)

// Open reads the manifest. If there is none, it fails with ErrNoStore, or starts
// from generation 0. One of another role is both ErrNoStore and fault.ErrInvalid.
func Open(ctx context.Context, files *stored.Files, opts Options) (*Log, error) {
	files.Logger = opts.Logger
	l := &Log{Files: files, Logger: opts.Logger, Now: time.Now, role: opts.Role, swapping: semaphore.NewWeighted(1)}
	m, err := l.read(ctx, nil)
	if isAbsent(err) {
		if opts.Create == nil {
			return nil, l.explainAbsence(ctx, err)
		}
		m, err = l.create(ctx, *opts.Create)
	}
	if err != nil {
		return nil, err
	}
	l.head.Store(m)
	return l, nil
}

func (l *Log) checkRole(found Role) error {
	switch found {
	case l.role:
		return nil
	case IndexRole:
		return fault.Invalid("%s: %w, but an index of other files", l.Files.Name, ErrNoStore)
	}
	return otherRole{fault.Invalid("%s is a store, and not an index", l.Files.Name)}
}

type otherRole struct{ error }

func (e otherRole) Unwrap() []error { return []error{e.error, ErrNoStore} }

// read returns storage.ErrUnchanged if known, which may be nil, is current, and
// ErrNoStore if there is no manifest.
func (l *Log) read(ctx context.Context, known *Manifest) (*Manifest, error) {
	var seen storage.Version
	if known != nil && known.version != unknownVersion {
		seen = known.version
	}
	data, version, err := l.readRoot(ctx, seen)
	if err != nil {
		return nil, err
	}
	for {
		m, decodeErr := l.decode(ctx, data, known)
		if decodeErr == nil {
			m.version = version
			return m, l.checkRole(m.Role)
		}
		if !errors.Is(decodeErr, fs.ErrNotExist) {
			return nil, decodeErr
		}
		// A checkpoint is missing. That is damage only if no newer root has replaced it.
		seen = version
		data, version, err = l.readRoot(ctx, seen)
		if errors.Is(err, storage.ErrUnchanged) || err == nil && version == seen {
			return nil, decodeErr
		}
		if err != nil {
			return nil, err
		}
	}
}

// readRoot reads the file that commits swap, unless its version is seen.
func (l *Log) readRoot(ctx context.Context, seen storage.Version) ([]byte, storage.Version, error) {
	data, version, err := l.Files.ReadManifest(ctx, seen)
	switch {
	case errors.Is(err, storage.ErrUnchanged) && seen != "":
		return nil, "", storage.ErrUnchanged
	case errors.Is(err, fs.ErrNotExist):
		return nil, "", fmt.Errorf("%s: %w", l.Files.Name, ErrNoStore)
	}
	return data, version, fault.IO(Name, fault.NoOffset, err)
}

// Head returns the newest manifest that has been read or committed.
func (l *Log) Head() *Manifest { return l.head.Load() }

// Latest returns the newest manifest. That takes one request, and now and then
// more for new checkpoints.
func (l *Log) Latest(ctx context.Context) (*Manifest, error) {
	if l.Closed() {
		return nil, ErrClosed
	}
	head := l.Head()
	m, err := l.read(ctx, head)
	switch {
	case errors.Is(err, storage.ErrUnchanged), isAbsent(err) && head.Generation == 0:
		return head, nil
	case err != nil:
		return nil, err
	}
	l.moveHead(head, m)
	return m, nil
}

// moveHead makes m the head, which was from when the read or swap that gave m
// began. Another call may have brought a later generation meanwhile, and that stays.
func (l *Log) moveHead(from, m *Manifest) {
	for {
		head := l.Head()
		if head != from && head.Generation > m.Generation && head.MayDescendFrom(m) {
			return
		}
		if l.head.CompareAndSwap(head, m) {
			return
		}
	}
}

// Close makes later reads of the manifest, and so commits, fail.
func (l *Log) Close() { l.closed.Store(true) }

// Closed reports whether Close has been called.
func (l *Log) Closed() bool { return l.closed.Load() }

// OpenFile opens a file that some generation lists. If it turns out to be
// missing, that is damage if the newest manifest still lists it, and
// fault.ErrExpired if not.
func (l *Log) OpenFile(ctx context.Context, name string) (segment.File, error) {
	f, err := l.Files.Open(ctx, name)
	if err != nil {
		return nil, l.explainMissing(ctx, name, err)
	}
	return &listedFile{f, l, name}, nil
}

// File returns a file that some generation lists, which is opened by OpenFile at each read.
func (l *Log) File(name string) stored.PerRead {
	return stored.PerRead{Open: l.OpenFile, Name: name}
}

type listedFile struct {
	segment.File
	log  *Log
	name string
}

func (f *listedFile) Direct() vfs.Direct { return vfs.DirectOf(f.File) }

func (f *listedFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := f.File.ReadAt(ctx, p, offset); err != nil {
		return f.log.explainMissing(ctx, f.name, err)
	}
	return nil
}

func (l *Log) explainMissing(ctx context.Context, name string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	m, err := l.Latest(ctx)
	if err != nil {
		return fmt.Errorf("%s is missing, and: %w", name, err)
	}
	if m.Lists(name) {
		return stored.Missing(name)
	}
	return fmt.Errorf("%w: %s has left the store", fault.ErrExpired, name)
}
