package storagetest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/skipstone/skipstone/internal/vfs"
)

// The calls of a file system that a storage does not have.
const (
	ReadFile Op = "read file"
	Sync     Op = "sync"
	SyncDir  Op = "sync directory"
	Rename   Op = "rename"
	Mkdir    Op = "make directory"
	Lock     Op = "lock"
)

var errNotEmpty = errors.New("directory not empty")

// Disk is a file system in memory that knows what has been synced, and so what
// a loss of power may take. Paths are relative to its root.
type Disk struct {
	mu    sync.Mutex
	root  *node
	locks map[*node]chan struct{}

	limited       bool
	capacityBytes int
}

// node is a file, or a directory if it has entries.
type node struct {
	data    []byte // only appended to or replaced, so that copies may share it
	synced  []byte
	emptied bool     // data does not continue synced
	lost    [][2]int // ranges that a failed sync dropped
	modTime time.Time

	entries map[string]*node
	durable map[string]*node
	pending []map[string]*node // changes since the last sync, each atomic; nil removes a name
}

func newDirectory() *node { return &node{entries: map[string]*node{}, durable: map[string]*node{}} }

func (n *node) isDir() bool { return n.entries != nil }

func (n *node) change(names map[string]*node) {
	apply(n.entries, names)
	n.pending = append(n.pending, names)
}

func apply(entries, change map[string]*node) {
	maps.Copy(entries, change)
	maps.DeleteFunc(entries, func(_ string, n *node) bool { return n == nil })
}

// NewDisk returns an empty disk.
func NewDisk() *Disk { return diskOf(newDirectory()) }

func diskOf(root *node) *Disk { return &Disk{root: root, locks: map[*node]chan struct{}{}} }

// Mount returns the disk as one process sees it. Every call passes through
// hook, unless that is nil.
func (d *Disk) Mount(hook Hook) vfs.FS {
	if hook == nil {
		hook = func(call *Call) error { return call.Do() }
	}
	return mount{d, hook}
}

func (d *Disk) find(path string) *node {
	n := d.root
	for name := range strings.SplitSeq(filepath.ToSlash(filepath.Clean(path)), "/") {
		if n != nil && name != "." {
			n = n.entries[name]
		}
	}
	return n
}

type mount struct {
	disk *Disk
	hook Hook
}

// at runs a call with the disk locked. It gives do the directory that holds
// path, and what path names in it, if anything.
func (m mount) at(op Op, path string, do func(dir *node, name string, n *node) error) error {
	return m.hook.run(op, path, func() error {
		m.disk.mu.Lock()
		defer m.disk.mu.Unlock()
		err := fs.ErrNotExist
		if dir := m.disk.find(filepath.Dir(path)); dir != nil && dir.isDir() {
			err = do(dir, filepath.Base(path), m.disk.find(path))
		}
		if err != nil {
			return &fs.PathError{Op: string(op), Path: path, Err: err}
		}
		return nil
	})
}

// existing is at, for a call that needs path to exist.
func (m mount) existing(op Op, path string, do func(dir *node, name string, n *node) error) error {
	return m.at(op, path, func(dir *node, name string, n *node) error {
		if n == nil {
			return fs.ErrNotExist
		}
		return do(dir, name, n)
	})
}

func (m mount) Open(path string) (vfs.Reader, error) {
	f := &diskFile{mount: m, path: path}
	if err := m.existing(Open, path, func(_ *node, _ string, n *node) error { f.node = n; return nil }); err != nil {
		return nil, err
	}
	return f, nil
}

func (m mount) ReadFile(path string) ([]byte, error) {
	var data []byte
	if err := m.existing(ReadFile, path, func(_ *node, _ string, n *node) error { data = n.data; return nil }); err != nil {
		return nil, err
	}
	return bytes.Clone(data), nil
}

func (m mount) Create(path string) (vfs.Writer, error) {
	f := &diskFile{mount: m, path: path}
	err := m.at(Create, path, func(dir *node, name string, n *node) error {
		if n == nil {
			n = &node{}
			dir.change(map[string]*node{name: n})
		}
		n.data, n.lost, n.emptied, n.modTime = nil, nil, true, time.Now()
		f.node = n
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (m mount) Rename(oldPath, newPath string) error {
	return m.existing(Rename, oldPath, func(dir *node, name string, n *node) error {
		if filepath.Dir(oldPath) != filepath.Dir(newPath) {
			return errors.New("the disk renames only within a directory")
		}
		dir.change(map[string]*node{name: nil, filepath.Base(newPath): n})
		return nil
	})
}

func (m mount) Remove(path string) error {
	return m.existing(Delete, path, func(dir *node, name string, n *node) error {
		if len(n.entries) > 0 {
			return errNotEmpty
		}
		dir.change(map[string]*node{name: nil})
		return nil
	})
}

func (m mount) Mkdir(path string, _ fs.FileMode) error {
	return m.at(Mkdir, path, func(dir *node, name string, n *node) error {
		if n != nil {
			return fs.ErrExist
		}
		dir.change(map[string]*node{name: newDirectory()})
		return nil
	})
}

func (m mount) SyncDir(path string) error {
	return m.existing(SyncDir, path, func(_ *node, _ string, n *node) error {
		n.durable, n.pending = maps.Clone(n.entries), nil
		return nil
	})
}

func (m mount) ReadDir(path string) ([]fs.FileInfo, error) {
	var infos []fs.FileInfo
	err := m.existing(List, path, func(_ *node, _ string, n *node) error {
		for _, name := range slices.Sorted(maps.Keys(n.entries)) {
			if child := n.entries[name]; !child.isDir() {
				infos = append(infos, fileInfo{name, int64(len(child.data)), child.modTime})
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return infos, nil
}

func (m mount) ReadDirNames(path string) ([]string, error) {
	var names []string
	err := m.existing(List, path, func(_ *node, _ string, n *node) error {
		names = slices.Sorted(maps.Keys(n.entries))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

func (m mount) Lock(ctx context.Context, path string) (io.Closer, error) {
	var lock diskLock
	err := m.at(Lock, path, func(dir *node, name string, n *node) error {
		if n == nil {
			n = &node{}
			dir.change(map[string]*node{name: n})
		}
		if m.disk.locks[n] == nil {
			m.disk.locks[n] = make(chan struct{}, 1)
		}
		lock = m.disk.locks[n]
		return nil
	})
	if err != nil {
		return nil, err
	}
	select {
	case lock <- struct{}{}:
		return lock, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type diskLock chan struct{}

func (l diskLock) Close() error {
	<-l
	return nil
}

type diskFile struct {
	mount
	path string
	node *node
}

func (f *diskFile) ReadAt(p []byte, off int64) (int, error) {
	return f.hook.transfer(Read, f.path, p, func(p []byte) (int, error) {
		f.disk.mu.Lock()
		defer f.disk.mu.Unlock()
		return bytes.NewReader(f.node.data).ReadAt(p, off)
	})
}

func (f *diskFile) Write(p []byte) (int, error) {
	return f.hook.transfer(Write, f.path, p, func(p []byte) (int, error) {
		f.disk.mu.Lock()
		defer f.disk.mu.Unlock()
		if f.disk.limited && f.disk.root.usedBytes()+len(p) > f.disk.capacityBytes {
			return 0, &fs.PathError{Op: "write", Path: f.path, Err: syscall.ENOSPC}
		}
		f.node.data, f.node.modTime = append(f.node.data, p...), time.Now()
		return len(p), nil
	})
}

// Sync fails as it does on Linux: the bytes stay readable, but count as written,
// so that no later sync makes them durable.
func (f *diskFile) Sync() error {
	n, done := f.node, false
	err := f.hook.run(Sync, f.path, func() error {
		f.disk.mu.Lock()
		defer f.disk.mu.Unlock()
		n.synced, n.emptied, done = n.onPlatter(), false, true
		return nil
	})
	if !done {
		f.disk.mu.Lock()
		defer f.disk.mu.Unlock()
		n.lost = append(n.lost, [2]int{n.safeBytes(), len(n.data)})
	}
	return err
}

func (f *diskFile) Close() error { return f.hook.run(Close, f.path, func() error { return nil }) }

// safeBytes is how much of data has been synced.
func (n *node) safeBytes() int {
	if n.emptied {
		return 0
	}
	return len(n.synced)
}

// onPlatter is the file once every pending write has reached the disk.
func (n *node) onPlatter() []byte {
	data := bytes.Clone(n.data)
	for _, r := range n.lost {
		clear(data[r[0]:r[1]])
	}
	return slices.Clip(data)
}

type fileInfo struct {
	name    string
	size    int64
	modTime time.Time
}

func (f fileInfo) Name() string       { return f.name }
func (f fileInfo) Size() int64        { return f.size }
func (f fileInfo) ModTime() time.Time { return f.modTime }
func (fileInfo) Mode() fs.FileMode    { return 0o666 }
func (fileInfo) IsDir() bool          { return false }
func (fileInfo) Sys() any             { return nil }

// Fill leaves the disk no room beyond what its files take now.
func (d *Disk) Fill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.limited, d.capacityBytes = true, d.root.usedBytes()
}

func (n *node) usedBytes() int {
	used := len(n.data)
	for _, entry := range n.entries {
		used += entry.usedBytes()
	}
	return used
}
