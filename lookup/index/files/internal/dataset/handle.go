package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
)

var (
	// ErrChanged means that what was read may mix two versions of a file.
	ErrChanged = errors.New("it changed while it was read")
	// ErrGrew is an ErrChanged of a local file that is now longer, as a log in use is.
	ErrGrew = fmt.Errorf("%w, and is longer now", ErrChanged)
)

// Handle is an open file, for one goroutine.
type Handle struct {
	File // as it was when opened
	// OnRead, if set, is told how many bytes each read took from storage.
	OnRead func(bytes int64)

	ctx     context.Context
	content content
}

// content is an open file on a disk or in a bucket.
type content interface {
	io.Closer
	// readAt fills p, and returns how many bytes it fetched for that.
	readAt(ctx context.Context, p []byte, offset int64) (fetchedBytes int64, err error)
	// describe returns the file as it is now.
	describe(ctx context.Context) (File, error)
}

// Open opens a listed file as it is now. One that has gone is fs.ErrNotExist.
func (s *Source) Open(ctx context.Context, listed File) (*Handle, error) {
	opened, err := s.openContent(ctx, listed.Name)
	if err != nil {
		return nil, err
	}
	now, err := opened.describe(ctx)
	if err != nil {
		_ = opened.Close()
		return nil, err
	}

	if now.Version == listed.Version && !listed.stableAt.IsZero() {
		now.stableAt = listed.stableAt // the wait began at the listing
	}
	return &Handle{File: now, ctx: ctx, content: opened}, nil
}

func (s *Source) openContent(ctx context.Context, name string) (content, error) {
	if InBucket(name) {
		return s.openInBucket(ctx, name)
	}
	return openLocal(name)
}

// Bytes returns the file up to the size that it had when opened.
func (h *Handle) Bytes() *io.SectionReader { return io.NewSectionReader(h, 0, h.SizeBytes) }

// ReadAt fills p from a range that the file had when it was opened. If the file
// has shrunk, that must not pass for its end, so the error is ErrChanged.
func (h *Handle) ReadAt(p []byte, offset int64) (int, error) {
	if err := h.ctx.Err(); err != nil {
		return 0, err
	}

	fetchedBytes, err := h.content.readAt(h.ctx, p, offset)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, ErrChanged
	}
	if err != nil {
		return 0, err
	}

	if h.OnRead != nil {
		h.OnRead(fetchedBytes)
	}
	return len(p), nil
}

// AwaitStable waits until the version stands for the bytes. A file system's
// clock is coarse, so a file that was just written can be written again without
// its times changing.
func (h *Handle) AwaitStable() error {
	wait := time.Until(h.stableAt)
	if wait <= 0 {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-h.ctx.Done():
		return h.ctx.Err()
	}
}

// CheckUnchanged fails unless the file still has the version that was opened.
func (h *Handle) CheckUnchanged() error {
	now, err := h.content.describe(h.ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fault.IO(h.Name, fault.NoOffset, ErrChanged)
	case err != nil:
		return err
	case now.SizeBytes > h.SizeBytes && !InBucket(h.Name):
		return fault.IO(h.Name, fault.NoOffset, ErrGrew)
	case now.Version != h.Version:
		return fault.IO(h.Name, fault.NoOffset, ErrChanged)
	default:
		return nil
	}
}

// Conclude returns the outcome of reading the file, given the reader's own error
// or nil. If the file has changed meanwhile, that is the cause of whatever else
// went wrong.
func (h *Handle) Conclude(readErr error) error {
	changeErr := h.CheckUnchanged()
	if readErr == nil || errors.Is(changeErr, ErrChanged) {
		return changeErr
	}
	return readErr
}

// Close closes the file. It was only read, so no error matters.
func (h *Handle) Close() { _ = h.content.Close() }
