package lsm

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/skipstone/skipstone/internal/fault"
)

// A running database deletes each table soon after it has compacted it. This
// file keeps the files of one version readable, by holding them open.

type heldFile struct {
	file      *os.File
	sizeBytes int64
}

// OpenDatabase is ReadDatabase that also holds the files open, until Close. If
// the process may not have that many open, it holds none.
func OpenDatabase(ctx context.Context, dir string) (*Database, error) {
	const maxAttempts = 20
	held := map[string]heldFile{}
	var missingBefore []string
	for attempt := 1; ; attempt++ {
		d, err := ReadDatabase(ctx, dir)
		if err != nil {
			closeAll(held)
			return nil, err
		}

		// Each attempt keeps what the last one opened, so it has only new files to race for.
		d.held = held
		missing := d.hold()

		// A file that is still listed after it was found missing is lost, and not replaced.
		if len(missing) == 0 || slices.Equal(missing, missingBefore) || attempt == maxAttempts {
			return d, nil
		}
		missingBefore = missing
	}
}

// localFiles returns the tables and blob files that should be in the folder.
func (d *Database) localFiles() []*File {
	var files []*File
	for _, table := range d.Files {
		files = append(files, &table.File)
	}
	for _, blob := range d.BlobFiles {
		files = append(files, &blob.File)
	}
	return slices.DeleteFunc(files, func(f *File) bool { return f.Elsewhere })
}

// hold opens the files that are not yet held, and returns the paths of those
// that do not exist. Any other failure comes again when the file is read.
func (d *Database) hold() (missing []string) {
	// These keep a few descriptors free for afterwards.
	const spareDescriptors = 8
	for range spareDescriptors {
		if spare, err := os.Open(d.Dir); err == nil {
			defer func() { _ = spare.Close() }()
		}
	}

	files := d.localFiles()
	for _, f := range files {
		if _, isHeld := d.held[f.Path]; isHeld {
			continue
		}
		file, sizeBytes, err := openSized(f.Path)
		switch {
		case err == nil:
			d.held[f.Path] = heldFile{file: file, sizeBytes: sizeBytes}
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, f.Path)
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			d.Close()
			return nil
		}
	}

	for _, f := range files {
		if h, isHeld := d.held[f.Path]; isHeld {
			f.Held = io.NewSectionReader(h.file, 0, h.sizeBytes)
		}
	}
	return missing
}

// Close lets go of the files that OpenDatabase holds.
func (d *Database) Close() { closeAll(d.held) }

func closeAll(held map[string]heldFile) {
	for _, h := range held {
		_ = h.file.Close() // it was only read
	}
	clear(held)
}

// Replaced reads the manifest again, and returns the paths of the files that it
// has since dropped. A failure to read one of those says nothing of the database:
// it was not held, or the engine cut it short before deleting it.
func (d *Database) Replaced(ctx context.Context) map[string]bool {
	now, err := ReadDatabase(ctx, d.Dir)
	if err != nil || now.ManifestErr != nil || d.ManifestErr != nil {
		return nil
	}
	replaced := map[string]bool{}
	for _, f := range d.localFiles() {
		replaced[f.Path] = true
	}
	for _, f := range now.localFiles() {
		delete(replaced, f.Path)
	}
	return replaced
}

// CheckNotReplaced takes the paths of files that could not be read. It returns an
// error if one was replaced, since figures without it are of no version of the database.
func (d *Database) CheckNotReplaced(ctx context.Context, unread []string) error {
	if len(unread) == 0 {
		return nil
	}
	replaced := d.Replaced(ctx)
	for _, path := range unread {
		if replaced[path] {
			cause := errors.New("the running database replaced it before it was read: raise the limit on open files, or use a checkpoint")
			return fault.IO(path, fault.NoOffset, cause)
		}
	}
	return nil
}
