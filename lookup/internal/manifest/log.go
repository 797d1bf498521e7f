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
	"github.com/skipstone/skipstone/lookup/internal/storage"
	"github.com/skipstone/skipstone/segment"
)

// Log is the succession of manifests in one storage. It is safe for concurrent use.
type Log struct {
	Storage *storage.Storage
	Logger  *slog.Logger
	Now     func() time.Time // dates retired files

	head       atomic.Pointer[Manifest] // the newest that has been seen
	committing *semaphore.Weighted      // so that a Log never conflicts with itself
	closed     atomic.Bool
}

// ErrClosed is what a closed Log fails with.
var ErrClosed = fmt.Errorf("store: %w", fault.ErrClosed)

// Open reads the manifest. If there is none, it fails with ErrNoStore, or
// starts from generation 0 with the settings in create if that is not nil.
func Open(ctx context.Context, s *storage.Storage, logger *slog.Logger, create *Settings) (*Log, error) {
	l := &Log{Storage: s, Logger: logger, Now: time.Now, committing: semaphore.NewWeighted(1)}
	m, err := l.read(ctx, "")
	if errors.Is(err, ErrNoStore) && create != nil {
		m = &Manifest{epoch: firstEpoch, Settings: *create}
		m.Kept, err = l.keepOrphans(ctx)
	}
	if err != nil {
		return nil, l.explainNoStore(ctx, err)
	}
	l.head.Store(m)
	return l, nil
}

// read returns ErrUnchanged if known is current, and ErrNoStore if there is no manifest.
func (l *Log) read(ctx context.Context, known string) (*Manifest, error) {
	data, version, err := l.Storage.ReadManifest(ctx, known)
	switch {
	case errors.Is(err, ErrUnchanged) && known != "":
		return nil, ErrUnchanged
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", l.Storage.Name, ErrNoStore)
	case err != nil:
		return nil, fault.IO(Name, fault.NoOffset, err)
	}
	m, err := decode(data)
	if err != nil {
		return nil, err
	}
	m.version = version
	return m, nil
}

// Head returns the newest manifest that has been read or committed.
func (l *Log) Head() *Manifest { return l.head.Load() }

// Latest returns the newest manifest, in one request.
func (l *Log) Latest(ctx context.Context) (*Manifest, error) {
	if l.Closed() {
		return nil, ErrClosed
	}
	head := l.Head()
	known := head.version
	if known == unknownVersion {
		known = ""
	}
	m, err := l.read(ctx, known)
	switch {
	case errors.Is(err, ErrUnchanged), errors.Is(err, ErrNoStore) && head.Generation == 0:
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
func (l *Log) File(name string) storage.Transient {
	return storage.Transient{Open: l.OpenFile, Name: name}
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
		return storage.Missing(name)
	}
	return fmt.Errorf("%w: %s has left the store", fault.ErrExpired, name)
}
