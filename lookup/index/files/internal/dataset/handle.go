package dataset

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
)

// ErrChanged means that a file is no longer the one that was listed or opened, so
// that what was read of it may mix two versions.
var ErrChanged = errors.New("it changed while it was read")

// Handle is an open file, for one goroutine.
type Handle struct {
	File // as it was when opened
	// OnRead, if set, is told how many bytes each read took from storage.
	OnRead func(bytes int64)

	ctx     context.Context
	content content
	stale   bool // a read has met another version
}

// content is an open file on a disk or in a bucket.
type content interface {
	io.Closer
	// readAt fills p, and returns how many bytes it fetched for that.
	readAt(ctx context.Context, p []byte, offset int64) (fetchedBytes int64, err error)
	// describe returns the file as it is now, as far as that takes no request.
	describe() (File, error)
	// writeBack makes sure that any later write gives the file another version.
	writeBack()
}

// Open opens a listed file. A local one is opened as it is now, and one that has gone
// is fs.ErrNotExist. An object takes no request, and is read as it was listed or not at all.
func (s *Source) Open(ctx context.Context, listed File) (*Handle, error) {
	if InBucket(listed.Name) {
		opened, err := s.openInBucket(ctx, listed)
		if err != nil {
			return nil, err
		}
		return &Handle{File: listed, ctx: ctx, content: opened}, nil
	}

	opened, now, err := openLocal(listed.Name)
	if err != nil {
		return nil, err
	}
	if now.Version == listed.Version && listed.stableAtNs != 0 {
		now.stableAtNs = listed.stableAtNs // the wait began at the listing
	}
	return &Handle{File: now, ctx: ctx, content: opened}, nil
}

// Describe returns a file as it is now.
func (s *Source) Describe(ctx context.Context, name string) (File, error) {
	if !InBucket(name) {
		status, err := vfs.Stat(name)
		return describeLocal(name, status), err
	}
	bucketName, key := splitURL(name)
	b, err := s.bucket(ctx, bucketName)
	if err != nil {
		return File{}, err
	}
	object, err := b.Stat(ctx, key)
	return b.fileOf(object), err
}

// Bytes returns the file up to the size that it had when opened.
func (h *Handle) Bytes() *io.SectionReader { return io.NewSectionReader(h, 0, h.SizeBytes) }

// ReadAt fills p from a range that the file had when it was opened. If the file
// has shrunk, or an object has been replaced, the error is ErrChanged.
func (h *Handle) ReadAt(p []byte, offset int64) (int, error) {
	if err := h.ctx.Err(); err != nil {
		return 0, err
	}

	fetchedBytes, err := h.content.readAt(h.ctx, p, offset)
	if err != nil {
		h.stale = h.stale || errors.Is(err, ErrChanged)
		return 0, err
	}
	if h.OnRead != nil {
		h.OnRead(fetchedBytes)
	}
	return len(p), nil
}

// AwaitStable waits until the version stands for the bytes, so that it can be
// recorded. A file system's clock is coarse, so a file that was just written can
// be written again without its times changing. So can one that a writer has mapped.
func (h *Handle) AwaitStable() error {
	if wait := min(time.Until(time.Unix(0, h.stableAtNs)), coarseTick); wait > 0 {
		select {
		case <-time.After(wait):
		case <-h.ctx.Done():
			return h.ctx.Err()
		}
	}
	h.content.writeBack()
	return nil
}

// Conclude returns the outcome of reading the file, given the reader's own error
// or nil. If the file has been rewritten meanwhile, that is the cause of whatever
// else went wrong, and the error is ErrChanged.
//
// A rename leaves the bytes alone. So does an append, but that cannot be told from
// a truncation and more writes: grew reports it.
func (h *Handle) Conclude(readErr error) (grew bool, err error) {
	now, err := h.content.describe()
	if err != nil {
		return false, errors.Join(readErr, err)
	}
	grew = h.GrewTo(now)
	if h.stale || (now.Content != h.Content && !grew) {
		return false, fault.IO(h.Name, fault.NoOffset, ErrChanged)
	}
	return grew, readErr
}

// Close closes the file. It was only read, so no error matters.
func (h *Handle) Close() { _ = h.content.Close() }
