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

// Handle is an open file, for one goroutine.
type Handle struct {
	File // as it was when opened
	// OnRead, if set, is told how many bytes each read took from storage.
	OnRead func(bytes int64)

	ctx     context.Context
	content content
}

type content interface {
	io.Closer
	// readAt fills p, and returns how many bytes it fetched for that.
	readAt(ctx context.Context, p []byte, offset int64) (fetched int64, err error)
	describe(ctx context.Context) (File, error)
}

// Open opens a listed file as it is now. One that has gone is fs.ErrNotExist.
func (s *Source) Open(ctx context.Context, listed File) (*Handle, error) {
	open := openLocal
	if IsBucket(listed.Name) {
		open = s.openObject
	}
	c, err := open(ctx, listed.Name)
	if err != nil {
		return nil, err
	}
	now, err := c.describe(ctx)
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	if now.Version == listed.Version && !listed.stableAt.IsZero() {
		now.stableAt = listed.stableAt // the wait began at the listing
	}
	return &Handle{File: now, ctx: ctx, content: c}, nil
}

// Bytes returns the file up to the size that it had when opened.
func (h *Handle) Bytes() *io.SectionReader { return io.NewSectionReader(h, 0, h.SizeBytes) }

// ReadAt is for Bytes.
func (h *Handle) ReadAt(p []byte, offset int64) (int, error) {
	if err := h.ctx.Err(); err != nil {
		return 0, err
	}
	fetched, err := h.content.readAt(h.ctx, p, offset)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, ErrChanged // it has shrunk, which must not pass for its end
	} else if err != nil {
		return 0, err
	}
	if h.OnRead != nil {
		h.OnRead(fetched)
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

// ErrChanged means that what was read may mix two versions of a file.
var ErrChanged = errors.New("it changed while it was read")

// ErrGrew is ErrChanged for a local file that is now longer, as a log in use is.
var ErrGrew = fmt.Errorf("%w, and is longer now", ErrChanged)

// CheckUnchanged fails unless the file still has the version that was opened.
func (h *Handle) CheckUnchanged() error {
	now, err := h.content.describe(h.ctx)
	switch {
	case err == nil && now.SizeBytes > h.SizeBytes && !IsBucket(h.Name):
		return fault.IO(h.Name, fault.NoOffset, ErrGrew)
	case errors.Is(err, fs.ErrNotExist), err == nil && now.Version != h.Version:
		return fault.IO(h.Name, fault.NoOffset, ErrChanged)
	}
	return err
}

// Close closes the file.
func (h *Handle) Close() { _ = h.content.Close() } // it was only read
