package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skipstone/skipstone/internal/fault"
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
	Format int // to create; zero is the newest
	// RivalWait is how long a creator waits for the first commit of another,
	// whose files it has found, before it takes those for orphans.
	RivalWait time.Duration
}

// Log is the succession of manifests in one storage. It is safe for concurrent use.
type Log struct {
	Storage *stored.Files
	Logger  *slog.Logger
	Now     func() time.Time // dates segments and retired files

	role       Role
	head       atomic.Pointer[Manifest] // the newest that has been seen
	intact     atomic.Pointer[intactAt]
	committing *semaphore.Weighted // so that a Log never conflicts with itself
	closed     atomic.Bool
}

// ErrClosed is what a closed Log fails with.
var ErrClosed = fmt.Errorf("store: %w", fault.ErrClosed)

// Open reads the manifest. If there is none, it fails with ErrNoStore, or starts
// from generation 0. One of another role is both ErrNoStore and fault.ErrInvalid.
func Open(ctx context.Context, s *stored.Files, opts Options) (*Log, error) {
	s.Logger = opts.Logger
	l := &Log{Storage: s, Logger: opts.Logger, Now: time.Now, role: opts.Role, committing: semaphore.NewWeighted(1)}
	m, err := l.read(ctx, nil)
	if isAbsent(err) && opts.Create != nil {
		m, err = l.create(ctx, opts)
	}
	if err != nil {
		return nil, l.explainNoStore(ctx, err)
	}
	l.head.Store(m)
	return l, nil
}

func isAbsent(err error) bool { return errors.Is(err, ErrNoStore) && !errors.Is(err, fault.ErrInvalid) }

func (l *Log) checkRole(found Role) error {
	switch found {
	case l.role:
		return nil
	case IndexRole:
		return fault.Invalid("%s: %w, but an index of other files", l.Storage.Name, ErrNoStore)
	}
	return otherRole{fault.Invalid("%s is a store, and not an index", l.Storage.Name)}
}

type otherRole struct{ error }

func (e otherRole) Unwrap() []error { return []error{e.error, ErrNoStore} }

// read returns ErrUnchanged if known, which may be nil, is current, and ErrNoStore
// if there is no manifest.
func (l *Log) read(ctx context.Context, known *Manifest) (*Manifest, error) {
	var seen storage.Version
	if known != nil && known.version != unknownVersion {
		seen = known.version
	}
	for lost := error(nil); ; {
		data, version, err := l.Storage.ReadManifest(ctx, seen)
		switch {
		case errors.Is(err, ErrUnchanged) && seen != "", err == nil && lost != nil && version == seen:
			return nil, cmp.Or(lost, ErrUnchanged)
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("%s: %w", l.Storage.Name, ErrNoStore)
		case err != nil:
			return nil, fault.IO(Name, fault.NoOffset, err)
		}
		m, err := l.decode(ctx, data, known)
		switch {
		case errors.Is(err, fs.ErrNotExist): // a checkpoint, which a newer root may no longer need
			lost, seen = err, version
		case err != nil:
			return nil, err
		default:
			m.version = version
			return m, l.checkRole(m.Role)
		}
	}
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
	case errors.Is(err, ErrUnchanged), isAbsent(err) && head.Generation == 0:
		return head, nil
	case err != nil:
		return nil, err
	}
	l.head.CompareAndSwap(head, m)
	return m, nil
}

// Close makes later reads of the manifest, and so commits, fail.
func (l *Log) Close() { l.closed.Store(true) }

// Closed reports whether Close has been called.
func (l *Log) Closed() bool { return l.closed.Load() }

// OpenFile opens a file that some generation lists. If it turns out to be
// missing, that is damage if the newest manifest still lists it, and
// fault.ErrExpired if not.
func (l *Log) OpenFile(ctx context.Context, name string) (segment.File, error) {
	f, err := l.Storage.Open(ctx, name)
	if err != nil {
		return nil, l.explainMissing(ctx, name, err)
	}
	return &listedFile{f, l, name}, nil
}

// File is OpenFile for a file that is opened at each read.
func (l *Log) File(name string) stored.Transient {
	return stored.Transient{Open: l.OpenFile, Name: name}
}

type listedFile struct {
	segment.File
	log  *Log
	name string
}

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
	switch m, err := l.Latest(ctx); {
	case err != nil:
		return fmt.Errorf("%s is missing, and: %w", name, err)
	case m.Lists(name):
		return stored.Missing(name)
	}
	return fmt.Errorf("%w: %s has left the store", fault.ErrExpired, name)
}
