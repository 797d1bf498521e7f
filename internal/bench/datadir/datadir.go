// Package datadir keeps the folders of data that benchmarks build, so that a later
// run can use them again.
package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/skipstone/skipstone/internal/bench/pagecache"
)

// Keep has build fill dir, unless an earlier run has done so. It then reads the
// files into the page cache.
func Keep(dir string, build func(dir string) error) error {
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = create(dir, build)
	}
	if err != nil {
		return err
	}
	return pagecache.Fill(dir)
}

// create builds under another name, so that an interrupted build is never reused.
func create(dir string, build func(dir string) error) error {
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.MkdirAll(partial, 0o777); err != nil {
		return err
	}
	if err := build(partial); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

// Clone replaces the folder clone with hard links to the files of dir. That gives
// an independent copy of a store, whose files are never changed in place.
func Clone(clone, dir string) error {
	if err := os.RemoveAll(clone); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Mkdir(filepath.Join(clone, name), 0o777)
		}
		return os.Link(filepath.Join(dir, name), filepath.Join(clone, name))
	})
}
