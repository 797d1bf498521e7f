package chunk

import (
	"context"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
)

// Source is a file's bytes, for as long as a context lasts.
type Source struct {
	Ctx  context.Context
	File io.ReaderAt
	// SizeBytes is the length of the file.
	SizeBytes int64
	// AlwaysCompressed is true if a version 2 page has its chunk's compression even where its header denies it.
	AlwaysCompressed bool
}

// Read fills p from an offset. It fails with the context's error, with one of
// the class fault.ErrIO, or with one of no class if the file ends first.
func (s Source) Read(p []byte, offset int64) error {
	if err := s.Ctx.Err(); err != nil {
		return err
	}
	if !s.has(offset, int64(len(p))) {
		return errOutside
	}
	n, err := s.File.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == nil, errors.Is(err, io.EOF):
		return errors.New("the file ends before its size")
	default:
		return fault.IO("", offset, err)
	}
}

var errOutside = errors.New("an offset or a length leads outside the file")

func (s Source) has(offset, sizeBytes int64) bool {
	return offset >= 0 && sizeBytes >= 0 && sizeBytes <= s.SizeBytes && offset <= s.SizeBytes-sizeBytes
}

// readBytes is how much one read of a column asks for, unless a page needs more.
const readBytes = 1 << 20

// window reads ahead through the stored bytes of one chunk.
type window struct {
	source Source
	end    int64 // of what may be read

	buffer buffer
	start  int64 // the offset of held
	held   []byte
}

// from returns the bytes at an offset: at least sizeBytes, and all that are held
// after those. They are valid until the next call.
func (w *window) from(offset, sizeBytes int64) ([]byte, error) {
	if offset < 0 || sizeBytes < 0 || sizeBytes > w.end-offset {
		return nil, errors.New("a page runs past the end of its column")
	}
	var kept []byte
	if offset >= w.start && offset <= w.start+int64(len(w.held)) {
		kept = w.held[offset-w.start:]
	}
	if int64(len(kept)) >= sizeBytes {
		return kept, nil
	}

	// A little more than a large page brings the next one's header with it.
	wantedBytes := min(max(sizeBytes+headerBytes, readBytes), w.end-offset)
	var next buffer
	held := next.resize(int(wantedBytes))
	copy(held, kept)
	w.release()
	w.buffer = next
	if err := w.source.Read(held[len(kept):], offset+int64(len(kept))); err != nil {
		return nil, err
	}
	w.start = offset
	w.held = held
	return held, nil
}

// dropBefore frees the bytes before an offset, of which the reader has a copy, if
// they are nearly all that is held. Another column can then read into their memory.
func (w *window) dropBefore(offset int64) {
	rest := w.held[min(offset-w.start, int64(len(w.held))):]
	if len(rest) > len(w.held)/8 {
		return
	}
	var smaller buffer
	held := smaller.resize(len(rest))
	copy(held, rest)
	w.release()
	w.buffer = smaller
	w.start = offset
	w.held = held
}

func (w *window) release() {
	w.buffer.release()
	w.held = nil
}
