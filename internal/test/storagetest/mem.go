// Package storagetest is what tests put under a store: a storage in memory,
// wrappers that count or fail calls, a disk that loses power, and the suite that
// every storage must pass.
package storagetest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/storage"
	"github.com/skipstone/skipstone/segment"
)

// ManifestName is the name under which a storage keeps the manifest.
const ManifestName = "MANIFEST"

// Mem is a storage in memory. Like a bucket, and unlike a directory, it cannot
// read a deleted file through a handle that was opened earlier.
type Mem struct {
	mu     sync.RWMutex
	files  map[string]memFile
	writes int
}

type memFile struct {
	data    []byte // never changed in place
	modTime time.Time
	version storage.Version
}

// NewMem returns an empty storage.
func NewMem() *Mem { return &Mem{files: map[string]memFile{}} }

// Clone returns an independent copy.
func (m *Mem) Clone() *Mem {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return &Mem{files: maps.Clone(m.files), writes: m.writes}
}

// Names lists every file, sorted.
func (m *Mem) Names() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Sorted(maps.Keys(m.files))
}

// Bytes returns a copy of a file, or nil.
func (m *Mem) Bytes(name string) []byte {
	f, _ := m.find(context.Background(), name)
	return bytes.Clone(f.data)
}

// Put makes or replaces any file, the manifest included.
func (m *Mem) Put(name string, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.put(name, data)
}

func (m *Mem) put(name string, data []byte) storage.Version {
	m.writes++
	version := storage.Version(strconv.Itoa(m.writes))
	m.files[name] = memFile{bytes.Clone(data), time.Now(), version}
	return version
}

// Age makes every file look older by d.
func (m *Mem) Age(d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, f := range m.files {
		f.modTime = f.modTime.Add(-d)
		m.files[name] = f
	}
}

func (m *Mem) find(ctx context.Context, name string) (memFile, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	f, ok := m.files[name]
	if !ok && ctx.Err() == nil {
		return f, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return f, ctx.Err()
}

// Open implements [storage.Storage].
func (m *Mem) Open(ctx context.Context, name string) (segment.File, error) {
	return memReader{m, name}, ctx.Err()
}

type memReader struct {
	mem  *Mem
	name string
}

func (memReader) Close() error { return nil }

func (r memReader) ReadAt(ctx context.Context, p []byte, off int64) error {
	f, err := r.mem.find(ctx, r.name)
	if err != nil || len(p) == 0 {
		return err
	}
	if off < 0 || off > int64(len(f.data)) || copy(p, f.data[off:]) < len(p) {
		return io.ErrUnexpectedEOF
	}
	return nil
}

// Create implements [storage.Storage].
func (m *Mem) Create(ctx context.Context, name string) (storage.Upload, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &memUpload{mem: m, name: name}, nil
}

type memUpload struct {
	mem  *Mem
	name string
	data []byte
	done bool
}

func (u *memUpload) Write(p []byte) (int, error) {
	if u.done {
		return 0, fault.ErrClosed
	}
	u.data = append(u.data, p...)
	return len(p), nil
}

func (u *memUpload) Commit(ctx context.Context) error {
	if u.done {
		return fault.ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	u.done = true
	u.mem.Put(u.name, u.data)
	return nil
}

func (u *memUpload) Abort() error {
	u.done = true
	return nil
}

// ReadManifest implements [storage.Storage].
func (m *Mem) ReadManifest(ctx context.Context, known storage.Version) ([]byte, storage.Version, error) {
	f, err := m.find(ctx, ManifestName)
	switch {
	case err != nil:
		return nil, "", err
	case f.version == known:
		return nil, known, storage.ErrUnchanged
	}
	return bytes.Clone(f.data), f.version, nil
}

// SwapManifest implements [storage.Storage].
func (m *Mem) SwapManifest(ctx context.Context, old storage.Version, data []byte) (storage.Version, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files[ManifestName].version != old {
		return "", fmt.Errorf("%s: %w", ManifestName, storage.ErrConflict)
	}
	return m.put(ManifestName, data), nil
}

// List implements [storage.Storage].
func (m *Mem) List(ctx context.Context, dir string) ([]storage.FileInfo, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var files []storage.FileInfo
	for name, f := range m.files {
		if path.Dir(name) == path.Clean(dir) {
			files = append(files, storage.FileInfo{Name: name, SizeBytes: int64(len(f.data)), ModTime: f.modTime})
		}
	}
	return files, ctx.Err()
}

// Delete implements [storage.Storage].
func (m *Mem) Delete(ctx context.Context, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.files, name)
	return nil
}
