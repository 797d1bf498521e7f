package storage

import (
	"crypto/rand"
	"errors"
	"path/filepath"
)

// The reserve is a file that only takes space. On a full disk it is removed, which
// leaves room for the manifest of a commit that drops segments.
const (
	reserveName  = "RESERVE"
	reserveBytes = 64 << 10
)

// KeepReserve writes the reserve unless it is there, and reports whether it now is.
func (d *dirStorage) KeepReserve() bool {
	file := filepath.Join(d.root, reserveName)
	if d.holdsReserve(file) {
		return true
	}
	w, err := d.fs.Create(file)
	if err != nil {
		return false
	}
	filling := make([]byte, reserveBytes)
	_, _ = rand.Read(filling) // so that a file system cannot compress it away; never fails
	_, err = w.Write(filling)
	if errors.Join(err, w.Close()) != nil {
		d.FreeReserve()
		return false
	}
	return true
}

func (d *dirStorage) holdsReserve(file string) bool {
	r, err := d.fs.Open(file)
	if err != nil {
		return false
	}
	defer func() { _ = r.Close() }()
	n, _ := r.ReadAt(make([]byte, 1), reserveBytes-1)
	return n == 1
}

// FreeReserve removes the reserve, if it can.
func (d *dirStorage) FreeReserve() { _ = d.unlink(filepath.Join(d.root, reserveName)) }
