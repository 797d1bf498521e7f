package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// Frozen is a storage that cannot be changed through it, and that keeps showing
// one manifest whatever others commit, so that every run sees the same store.
type Frozen struct {
	store.Storage
	manifest []byte
	version  store.Version
	meter    *Meter
}

var errReadOnly = errors.New("a benchmark does not change its store")

// Freeze wraps storage. The manifest that the first store.Open reads is kept.
func Freeze(storage store.Storage) *Frozen { return &Frozen{Storage: storage, meter: new(Meter)} }

// Metered returns the same storage, reporting to meter.
func (s Frozen) Metered(meter *Meter) *Frozen {
	s.meter = meter
	return &s
}

// ReadManifest returns the manifest that was kept. It makes the real call all
// the same, since that is part of what opening a store costs.
func (s *Frozen) ReadManifest(ctx context.Context, known store.Version) ([]byte, store.Version, error) {
	data, version, err := s.Storage.ReadManifest(ctx, "")
	if err != nil {
		return nil, "", err
	}
	if s.version == "" {
		s.manifest, s.version = data, version
	}
	if known == s.version {
		return nil, known, store.ErrUnchanged
	}
	return s.manifest, s.version, nil
}

// Open opens a file whose reads are metered. Opening a segment is counted too.
func (s *Frozen) Open(ctx context.Context, name string) (segment.File, error) {
	f, err := s.Storage.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	if path.Ext(name) == ".seg" {
		s.meter.Opened()
	}
	return meteredFile{f, s.meter}, nil
}

// Create fails, since the storage is read-only.
func (*Frozen) Create(context.Context, string) (store.Upload, error) { return nil, errReadOnly }

// SwapManifest fails, since the storage is read-only.
func (*Frozen) SwapManifest(context.Context, store.Version, []byte) (store.Version, error) {
	return "", errReadOnly
}

// Delete fails, since the storage is read-only.
func (*Frozen) Delete(context.Context, string) error { return errReadOnly }

// String returns the name of the wrapped storage, if it has one.
func (s *Frozen) String() string {
	if named, ok := s.Storage.(fmt.Stringer); ok {
		return named.String()
	}
	return "storage"
}

// Remote reports whether the wrapped storage is across a network.
func (s *Frozen) Remote() bool {
	remote, ok := s.Storage.(interface{ Remote() bool })
	return ok && remote.Remote()
}

// Dir returns the store's folder, or "" if it has none.
func (s *Frozen) Dir() string {
	if s.Remote() {
		return ""
	}
	if _, err := os.Stat(filepath.Join(s.String(), "MANIFEST")); err != nil {
		return ""
	}
	return s.String()
}

// Requests returns a counter of requests, or nil if the storage keeps none.
func (s *Frozen) Requests() func() uint64 {
	counted, ok := s.Storage.(interface {
		Traffic() (requests, bytes uint64)
	})
	if !ok {
		return nil
	}
	return func() uint64 {
		requests, _ := counted.Traffic()
		return requests
	}
}

type meteredFile struct {
	segment.File
	meter *Meter
}

func (f meteredFile) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := f.meter.Read(ctx, len(p)); err != nil {
		return err
	}
	return f.File.ReadAt(ctx, p, off)
}
