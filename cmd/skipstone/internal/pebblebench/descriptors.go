package pebblebench

import (
	"errors"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	osfs "github.com/skipstone/skipstone/internal/vfs"
)

// heldTables counts the descriptors that every sparingFS has open.
var heldTables atomic.Int64

// tableAllowance leaves room for the store, which takes up to half of the limit.
func tableAllowance() int { return osfs.DescriptorLimit() / 4 }

// sparingFS keeps Pebble within the process's descriptors. MaxOpenFiles cannot:
// an iterator or a compaction holds every overlapping table open at once.
type sparingFS struct{ vfs.FS }

func (fs sparingFS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	f, err := fs.FS.Open(name, opts...)
	if err != nil || !isTable(name) {
		return f, err
	}
	held := heldTables.Add(1)
	if held <= int64(tableAllowance()) {
		return heldTable{f}, nil
	}
	heldTables.Add(-1)
	return reopenedTable{f, fs.FS, name}, f.Close()
}

// heldTable keeps its descriptor, and counts in heldTables until it is closed.
type heldTable struct{ vfs.File }

func (t heldTable) Close() error {
	heldTables.Add(-1)
	return t.File.Close()
}

// reopenedTable has a descriptor only during a read. Its File is closed, so the
// calls that Pebble does not make on a table fail.
type reopenedTable struct {
	vfs.File
	fs   vfs.FS
	name string
}

func (t reopenedTable) ReadAt(p []byte, off int64) (int, error) {
	f, err := t.fs.Open(t.name)
	if err != nil {
		return 0, err
	}
	n, err := f.ReadAt(p, off)
	return n, errors.Join(err, f.Close())
}

func (t reopenedTable) Stat() (vfs.FileInfo, error) { return t.fs.Stat(t.name) }
func (reopenedTable) Prefetch(_, _ int64) error     { return nil }
func (reopenedTable) Fd() uintptr                   { return vfs.InvalidFd }
func (reopenedTable) Close() error                  { return nil }
