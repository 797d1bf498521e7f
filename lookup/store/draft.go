package store

import (
	"context"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// aftermathTimeout bounds each piece of work that must go on after its caller
// has cancelled: settling a commit, publishing it, removing files.
const aftermathTimeout = time.Minute

func aftermath(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), aftermathTimeout)
}

// draft owns the files written for one commit, until the manifest does.
// It serves one goroutine at a time.
type draft struct {
	store    *Store
	base     *manifest // the newest when the draft began
	settings settings  // for its segments

	last        fileID // of the newest file; last.writer is also the commit's ID
	files       map[fileID]string
	hasSegments bool
	written     *writtenPack
}

// newDraft reads the newest manifest, because the one that lookups use may be
// from an epoch long past.
func (s *Store) newDraft(ctx context.Context) (*draft, error) {
	base, err := s.latest(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := s.settingsFor(base)
	if err != nil {
		return nil, err
	}
	first := fileID{epoch: base.epoch, writer: randomID()}
	return &draft{store: s, base: base, settings: settings, last: first, files: map[fileID]string{}}, nil
}

func (d *draft) create(ctx context.Context, nameOf func(fileID) string) (fileID, Upload, error) {
	d.last.sequence++
	name := nameOf(d.last)
	upload, err := d.store.storage.Create(ctx, name)
	if err != nil {
		return fileID{}, nil, fault.IO(name, fault.NoOffset, err)
	}
	d.files[d.last] = name // an upload that fails may appear all the same
	return d.last, upload, nil
}

// rebase checks that the draft's files can be committed on top of base.
func (d *draft) rebase(base *manifest) error {
	switch {
	case !base.mayDescendFrom(d.base):
		return fmt.Errorf("%w: the store was replaced by another", ErrConflict)
	case base.epoch == d.last.epoch:
		return nil
	case d.hasSegments:
		return fmt.Errorf("%w: a clean-up has given this commit's files up as abandoned", ErrConflict)
	}
	d.last.epoch, d.written = base.epoch, nil // a pack can be written again
	return nil
}

// discard removes the files that the draft still owns. Those that resist are
// left for Clean.
func (d *draft) discard(ctx context.Context) error {
	names := make([]string, 0, len(d.files))
	for _, name := range d.files {
		names = append(names, name)
	}
	clear(d.files)
	return d.store.removeQuietly(ctx, names)
}

// removeQuietly removes files even if ctx is done, and logs a failure.
func (s *Store) removeQuietly(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	ctx, cancel := aftermath(ctx)
	defer cancel()
	err := s.remove(ctx, names)
	if err != nil {
		s.logger.WarnContext(ctx, "cannot remove a file that nothing needs", "error", err)
	}
	return err
}

// remove tries every file, and returns the first error.
func (s *Store) remove(ctx context.Context, names []string) error {
	var group errgroup.Group
	group.SetLimit(parallelIO)
	for _, name := range names {
		group.Go(func() error { return fault.IO(name, fault.NoOffset, s.storage.Delete(ctx, name)) })
	}
	return group.Wait()
}

// segmentWriter writes one of a draft's segments.
type segmentWriter struct {
	*segment.Writer
	file fileID
	out  *meteredUpload
}

// meteredUpload counts bytes, and puts the file's name on errors.
type meteredUpload struct {
	Upload
	name      string
	sizeBytes int64
}

func (u *meteredUpload) Write(p []byte) (int, error) {
	n, err := u.Upload.Write(p)
	if err == nil && n < len(p) {
		err = io.ErrShortWrite
	}
	u.sizeBytes += int64(n)
	return n, fault.IO(u.name, u.sizeBytes, err)
}

func (d *draft) newSegment(ctx context.Context, opts segment.Options) (*segmentWriter, error) {
	file, upload, err := d.create(ctx, fileID.segmentName)
	if err != nil {
		return nil, err
	}
	d.hasSegments = true
	w := &segmentWriter{file: file, out: &meteredUpload{Upload: upload, name: file.segmentName()}}
	if w.Writer, err = segment.NewWriter(w.out, opts); err != nil {
		w.abort()
		return nil, err
	}
	return w, nil
}

func (w *segmentWriter) add(key, value []byte, deleted bool) error {
	if deleted {
		return w.Delete(key)
	}
	return w.Set(key, value)
}

// finish makes the segment durable, or aborts it.
func (w *segmentWriter) finish(ctx context.Context) (segmentEntry, error) {
	summary, err := w.Finish()
	if err == nil {
		err = fault.IO(w.out.name, fault.NoOffset, w.out.Commit(ctx))
	}
	if err != nil {
		w.abort()
		return segmentEntry{}, err
	}
	return segmentEntry{file: w.file, name: w.out.name, summary: summary}, nil
}

// abort drops its error, because the one that led here matters more and Clean
// removes what is left.
func (w *segmentWriter) abort() { _ = w.out.Abort() }
