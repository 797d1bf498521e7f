package storage

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
)

// within runs create, making dir and its parents if they are missing. It
// tries more than once because another process may unmake them meanwhile.
func (d *dirStorage) within(dir string, create func() error) error {
	err := create()
	for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < 8; tries++ {
		d.mu.Lock()
		clear(d.durable)
		err = d.makeAll(dir)
		d.mu.Unlock()
		if err == nil {
			err = create()
		}
	}
	return err
}

func (d *dirStorage) makeAll(dir string) error {
	perm := fs.FileMode(0o777)
	if dir == filepath.Join(d.root, privateDir) {
		perm = 0o700
	}
	err := d.fs.Mkdir(dir, perm)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = d.makeAll(parent); err == nil {
			err = d.fs.Mkdir(dir, perm)
		}
	}
	if err == nil {
		d.made = append(d.made, dir)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// unmake removes the empty directories that were made for a store which never
// got a manifest, so that a failed first load leaves nothing.
func (d *dirStorage) unmake() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.made) == 0 {
		return
	}
	if manifest, err := d.fs.Open(filepath.Join(d.root, manifestName)); err == nil {
		_ = manifest.Close()
		d.made = nil
		return
	}
	for i, dir := range slices.Backward(d.made) {
		if d.fs.Remove(dir) == nil {
			d.made = slices.Delete(d.made, i, i+1)
			clear(d.durable)
		}
	}
}

// syncDir makes the names in dir durable, and the first time dir's own path.
func (d *dirStorage) syncDir(dir string) error {
	d.mu.Lock()
	durable := d.durable[dir]
	d.mu.Unlock()
	if durable {
		return d.fs.SyncDir(dir)
	}
	return d.syncPath(dir)
}

// syncPath syncs dir and every directory above it. Those made here are not
// enough: a process that made the others may have died before syncing them.
func (d *dirStorage) syncPath(dir string) error {
	if err := d.fs.SyncDir(dir); err != nil {
		return err
	}
	for child, parent := dir, filepath.Dir(dir); parent != child; child, parent = parent, filepath.Dir(parent) {
		err := d.fs.SyncDir(parent)
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.durable[dir] = true
	return nil
}
