package duel

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/lookup/store"
)

// writeUnsynced gives the files that a directory would get, without the waits for
// the disk, which take minutes over thousands of commits.
func writeUnsynced(ctx context.Context, dir string, data rig.Dataset) error {
	s := &unsynced{Storage: store.Dir(dir), dir: dir}
	if err := data.Write(ctx, s, rig.Silent); err != nil {
		return err
	}
	_, err := s.Storage.SwapManifest(ctx, "", s.manifest)
	return err
}

// unsynced serves one writer, and keeps the manifest in memory.
type unsynced struct {
	store.Storage
	dir      string
	manifest []byte
	swaps    int
}

func (s *unsynced) version() store.Version { return store.Version(strconv.Itoa(s.swaps)) }

func (s *unsynced) ReadManifest(_ context.Context, known store.Version) ([]byte, store.Version, error) {
	switch {
	case s.swaps == 0:
		return nil, "", fs.ErrNotExist
	case known == s.version():
		return nil, known, store.ErrUnchanged
	}
	return bytes.Clone(s.manifest), s.version(), nil
}

func (s *unsynced) SwapManifest(_ context.Context, _ store.Version, data []byte) (store.Version, error) {
	s.manifest = bytes.Clone(data)
	s.swaps++
	return s.version(), nil
}

func (s *unsynced) Create(_ context.Context, name string) (store.Upload, error) {
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	f, err := os.Create(path)
	return upload{f}, err
}

type upload struct{ *os.File }

func (u upload) Commit(context.Context) error { return u.Close() }

func (u upload) Abort() error {
	err := u.Close()
	if errors.Is(err, fs.ErrClosed) {
		return nil
	}
	return errors.Join(err, os.Remove(u.Name()))
}
