package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/segment"
)

const (
	manifestName = "MANIFEST"
	lockName     = "LOCK"
	tempSuffix   = ".tmp"
)

// Dir returns the Storage of a local directory, which the first write creates.
// Any number of processes may share it. Reading creates nothing.
func Dir(path string) Storage { return dirOn(vfs.OS, path) }

type dirStorage struct {
	fs   vfs.FS
	root string

	mu      sync.Mutex
	made    []string        // directories created here, outermost first
	durable map[string]bool // directories whose whole path has been synced
}

func dirOn(fsys vfs.FS, root string) *dirStorage {
	if root != "" {
		root = filepath.Clean(root)
	}
	return &dirStorage{fs: fsys, root: root, durable: map[string]bool{}}
}

func (d *dirStorage) String() string { return d.root }

// locate begins each call: it maps a name to a path inside the directory.
func (d *dirStorage) locate(ctx context.Context, name string) (string, error) {
	if d.root == "" { // more likely an unset variable than a wish for the working directory
		return "", fault.Invalid("the path of the store's directory is empty")
	}
	local, err := filepath.Localize(name)
	if err != nil {
		return "", fault.Invalid("%q is not the name of a file in a store", name)
	}
	return filepath.Join(d.root, local), ctx.Err()
}

func (d *dirStorage) Open(ctx context.Context, name string) (segment.File, error) {
	file, err := d.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	f, err := d.fs.Open(file)
	if err != nil {
		return nil, err
	}
	return segment.NewFile(f), nil
}

func (d *dirStorage) Create(ctx context.Context, name string) (Upload, error) {
	file, err := d.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	var w vfs.Writer
	err = d.within(filepath.Dir(file), func() (err error) {
		w, err = d.fs.Create(file + tempSuffix)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &dirUpload{Writer: w, dir: d, file: file}, nil
}

// ReadManifest takes the version from the bytes, because inode numbers are
// reused and file times are too coarse to tell two quick commits apart.
func (d *dirStorage) ReadManifest(ctx context.Context, known Version) ([]byte, Version, error) {
	file, err := d.locate(ctx, manifestName)
	if err != nil {
		return nil, "", err
	}
	data, err := d.fs.ReadFile(file)
	if err != nil {
		return nil, "", err
	}
	version := contentVersion(data)
	if version == known {
		return nil, known, ErrUnchanged
	}
	return data, version, nil
}

func contentVersion(data []byte) Version {
	return Version(fmt.Sprintf("%x-%x", len(data), xxhash.Sum64(data)))
}

func (d *dirStorage) SwapManifest(ctx context.Context, old Version, data []byte) (_ Version, err error) {
	var upload dirUpload
	defer func() {
		if err != nil && !upload.renaming {
			err = fault.NotBegun(err)
		}
	}()
	file, err := d.locate(ctx, manifestName)
	if err != nil {
		return "", err
	}
	var unlock func() error
	err = d.within(d.root, func() error {
		lock, err := d.fs.Lock(ctx, filepath.Join(d.root, lockName))
		if err == nil {
			unlock = lock.Close
		}
		return err
	})
	if err != nil {
		return "", err
	}
	defer func() { _ = unlock() }()

	_, current, err := d.ReadManifest(ctx, "")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if current != old {
		return "", ErrConflict
	}
	if old == "" {
		// A rival creator that gave up may have removed directories that
		// were synced earlier, and a third may have made them again.
		if err := d.syncPath(d.root); err != nil {
			return "", err
		}
	}

	// The lock makes one temporary name enough, so a crash leaves no litter
	// that the next swap does not replace.
	w, err := d.fs.Create(file + tempSuffix)
	if err != nil {
		return "", err
	}
	upload = dirUpload{Writer: w, dir: d, file: file}
	if _, err = upload.Write(data); err == nil {
		err = upload.Commit(ctx)
	}
	if err != nil {
		return "", errors.Join(err, upload.Abort())
	}
	return contentVersion(data), nil
}

func (d *dirStorage) List(ctx context.Context, dir string) ([]FileInfo, error) {
	local, err := d.locate(ctx, path.Clean(dir))
	if err != nil {
		return nil, err
	}
	infos, err := d.fs.ReadDir(local)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := make([]FileInfo, len(infos))
	for i, info := range infos {
		files[i] = FileInfo{Name: path.Join(dir, info.Name()), SizeBytes: info.Size(), ModTime: info.ModTime()}
	}
	return files, nil
}

func (d *dirStorage) Delete(ctx context.Context, name string) error {
	file, err := d.locate(ctx, name)
	if err != nil {
		return err
	}
	return d.remove(file)
}

func (d *dirStorage) remove(file string) error {
	if err := d.fs.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	d.unmake()
	return nil
}

// dirUpload writes under a temporary name, and renames at Commit.
type dirUpload struct {
	vfs.Writer
	dir                       *dirStorage
	file                      string
	closed, renaming, renamed bool
}

func (u *dirUpload) Commit(ctx context.Context) error {
	if u.closed {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	u.closed = true
	if err := errors.Join(u.Sync(), u.Close()); err != nil {
		return err
	}
	u.renaming = true // over a network, a rename that fails may have happened
	if err := u.dir.fs.Rename(u.file+tempSuffix, u.file); err != nil {
		return err
	}
	u.renamed = true
	return u.dir.syncDir(filepath.Dir(u.file))
}

func (u *dirUpload) Abort() error {
	if u.renamed {
		return nil
	}
	if !u.closed {
		u.closed = true
		_ = u.Close() // its bytes are not wanted
	}
	return u.dir.remove(u.file + tempSuffix)
}
