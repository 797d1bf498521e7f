package storage

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"sync"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/segment"
)

const (
	manifestName = "MANIFEST"
	lockName     = "LOCK"
	tempSuffix   = ".tmp"

	// privateDir is made for its owner alone. It is manifest.AttachmentDir, where an index
	// keeps pieces of users' files that others may not be allowed to read.
	privateDir = "attachments"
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

	// The manifest last known to be durable, and another that has been read since.
	manifestMu       sync.Mutex
	synced, unsynced Version
}

func dirOn(fsys vfs.FS, root string) *dirStorage {
	if root != "" {
		root = filepath.Clean(root)
	}
	return &dirStorage{fs: fsys, root: root, durable: map[string]bool{}}
}

// On returns the same directory on another file system, such as one that a test
// can crash. Only this module can name the argument's type.
func (d *dirStorage) On(fsys vfs.FS) Storage { return dirOn(fsys, d.root) }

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
		return nil, vfs.MissingIfStale(err)
	}
	return dirFile{File: segment.NewFile(dirReader{f}), direct: vfs.DirectOf(f)}, nil
}

// dirFile is an open file of the directory, which passes on the shortcut for its reads.
type dirFile struct {
	segment.File
	direct vfs.Direct
}

func (f dirFile) Direct() vfs.Direct { return f.direct }

type dirReader struct{ vfs.Reader }

func (r dirReader) ReadAt(p []byte, off int64) (int, error) {
	n, err := r.Reader.ReadAt(p, off)
	return n, vfs.MissingIfStale(err)
}

func (d *dirStorage) Create(ctx context.Context, name string) (Upload, error) {
	file, err := d.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := d.syncManifest(); err != nil {
		return nil, err
	}
	upload := &dirUpload{dir: d, file: file, temp: file + tempSuffix}
	if err := d.within(filepath.Dir(file), upload.create); err != nil {
		return nil, err
	}
	return upload, nil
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
	if err := d.unlink(file); err != nil {
		return err
	}
	d.unmake()
	return nil
}

// unlink removes a file if it is there.
func (d *dirStorage) unlink(file string) error {
	if err := d.fs.Remove(file); !errors.Is(vfs.MissingIfStale(err), fs.ErrNotExist) {
		return err
	}
	return nil
}

// dirUpload writes under a temporary name, and renames at Commit.
type dirUpload struct {
	vfs.Writer
	dir             *dirStorage
	file, temp      string
	closed, renamed bool
}

func (u *dirUpload) create() (err error) {
	u.Writer, err = u.dir.fs.Create(u.temp)
	return err
}

func (u *dirUpload) Commit(ctx context.Context) error {
	if err := u.finish(ctx); err != nil {
		return err
	}
	return u.rename()
}

// finish makes the bytes durable under the temporary name.
func (u *dirUpload) finish(ctx context.Context) error {
	if u.closed {
		return fault.ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	u.closed = true
	return errors.Join(u.Sync(), u.Close())
}

func (u *dirUpload) rename() error {
	if err := u.dir.fs.Rename(u.temp, u.file); err != nil {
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
	return u.dir.remove(u.temp)
}
