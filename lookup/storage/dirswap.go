package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
)

// A directory has no compare-and-swap, so writers take turns under a lock on
// LOCK. The lock alone is not safe: an operator may remove that file while its
// holder is paused, and two writers then hold a lock each. So each also fences
// the others off. It
//
//  1. writes the new manifest under a temporary name of its own,
//  2. removes every other writer's temporary file,
//  3. compares the manifest with the one that it built on,
//  4. and renames its file over the manifest.
//
// Of two writers that are both between steps 1 and 4, the later to begin finds
// the other's file in step 2. Either it removes that file, and the other's
// rename fails, or that rename came first, and its own comparison fails.

// manifestTemp returns a writer's temporary name for the manifest.
func manifestTemp(writer uint64) string {
	return fmt.Sprintf("%s.%016x%s", manifestName, writer, tempSuffix)
}

// isManifestTemp tells those names from whatever else a user keeps in the directory.
func isManifestTemp(name string) bool {
	digits := strings.TrimSuffix(strings.TrimPrefix(name, manifestName+"."), tempSuffix)
	writer, err := strconv.ParseUint(digits, 16, 64)
	return err == nil && name == manifestTemp(writer)
}

// ReadManifest takes the version from the bytes, because inode numbers are
// reused and file times are too coarse to tell two quick commits apart.
func (d *dirStorage) ReadManifest(ctx context.Context, known Version) ([]byte, Version, error) {
	file, err := d.locate(ctx, manifestName)
	if err != nil {
		return nil, "", err
	}
	data, err := d.fs.ReadFile(file)
	// A stale manifest was replaced during the read, and is not missing.
	for tries := 0; vfs.IsStale(err) && tries < 8; tries++ {
		data, err = d.fs.ReadFile(file)
	}
	if err != nil {
		return nil, "", err
	}
	version := contentVersion(data)
	if version == known {
		return nil, known, ErrUnchanged
	}
	d.manifestMu.Lock()
	defer d.manifestMu.Unlock()
	if version != d.synced {
		d.unsynced = version
	}
	return data, version, nil
}

// syncManifest makes the manifests that have been read durable. Their writer may
// have died just after its rename. A file that is named for such a generation could
// then outlast it in a loss of power, and the store would seem to have been restored.
func (d *dirStorage) syncManifest() error {
	d.manifestMu.Lock()
	defer d.manifestMu.Unlock()
	if d.unsynced == "" {
		return nil
	}
	if err := d.fs.SyncDir(d.root); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	d.synced, d.unsynced = d.unsynced, ""
	return nil
}

func contentVersion(data []byte) Version {
	return Version(fmt.Sprintf("%x-%x", len(data), xxhash.Sum64(data)))
}

func (d *dirStorage) SwapManifest(ctx context.Context, old Version, data []byte) (Version, error) {
	file, err := d.locate(ctx, manifestName)
	if err != nil {
		return "", fault.NotBegun(err)
	}
	var lock io.Closer
	err = d.within(d.root, func() (err error) {
		lock, err = d.fs.Lock(ctx, filepath.Join(d.root, lockName))
		return err
	})
	if err != nil {
		return "", fault.NotBegun(err)
	}
	defer func() { _ = lock.Close() }()

	upload := &dirUpload{dir: d, file: file, temp: filepath.Join(d.root, manifestTemp(rand.Uint64()))}
	if err := d.beginSwap(ctx, upload, old); err != nil {
		return "", fault.NotBegun(err)
	}
	if err := d.stageSwap(ctx, upload, old, data); err != nil {
		return "", fault.NotBegun(errors.Join(err, upload.Abort()))
	}
	// No error from here on is NotBegun: over a network, a rename that fails
	// may have happened.
	if err := upload.rename(); err != nil {
		if !upload.renamed && errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w: it took over while this one held %s", ErrConflict, lockName)
		}
		return "", errors.Join(err, upload.Abort())
	}
	d.manifestMu.Lock()
	defer d.manifestMu.Unlock()
	d.synced = contentVersion(data)
	return d.synced, nil
}

// beginSwap creates the temporary file. Its fence is not needed for safety: it
// spares a loser the sync, and frees the space that a dead writer's file took.
func (d *dirStorage) beginSwap(ctx context.Context, upload *dirUpload, old Version) error {
	if err := d.fenceAndCompare(ctx, upload, old); err != nil {
		return err
	}
	if old == "" {
		// A rival creator that gave up may have removed directories that
		// were synced earlier, and a third may have made them again.
		if err := d.syncPath(d.root); err != nil {
			return err
		}
	}
	return upload.create()
}

// stageSwap does all that comes before the rename.
func (d *dirStorage) stageSwap(ctx context.Context, upload *dirUpload, old Version, data []byte) error {
	if _, err := upload.Write(data); err != nil {
		return err
	}
	if err := upload.finish(ctx); err != nil {
		return err
	}
	return d.fenceAndCompare(ctx, upload, old)
}

// fenceAndCompare is steps 2 and 3. It lists only the root, which holds none
// of the store's other files.
func (d *dirStorage) fenceAndCompare(ctx context.Context, own *dirUpload, old Version) error {
	names, err := d.fs.ReadDirNames(d.root)
	if err != nil {
		return err
	}
	for _, name := range names {
		if name != filepath.Base(own.temp) && isManifestTemp(name) {
			if err := d.unlink(filepath.Join(d.root, name)); err != nil {
				return err
			}
		}
	}
	_, current, err := d.ReadManifest(ctx, "")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if current != old {
		return ErrConflict
	}
	return nil
}
