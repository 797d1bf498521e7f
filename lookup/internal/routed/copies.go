package routed

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// maxCopiedBytes is the largest filter whose file its writer keeps in memory.
const maxCopiedBytes = 256 << 10

// writersCopy is what this process keeps of a filter that it wrote.
type writersCopy struct {
	file    memoryFile      // of a small one, which would cost a request to read back
	loaded  *routing.Filter // of a large one; see [Writer.Preload]
	pending bool            // its commit is under way
}

func (f *Filters) copyOf(file manifest.File) writersCopy {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.copies[file]
}

func (f *Filters) keepCopy(file manifest.File, c writersCopy) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c.pending = true
	f.copies[file] = c
}

// settleCopy is called when a filter's commit has ended. The copy stays for as long
// as the filter is live.
func (f *Filters) settleCopy(file manifest.File) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c, kept := f.copies[file]
	c.pending = false
	if kept && f.log.Head().HasFilter(file) {
		f.copies[file] = c
	} else {
		delete(f.copies, file)
	}
}

// Preload reads back a large filter that Write has stored, for lookups that load their
// filters whole. They would otherwise do so after the commit, and hold up the next one.
// After a failure they do just that.
func (w *Writer) Preload(ctx context.Context) {
	f := w.filters
	if w.written == nil || f.cache != nil || f.copyOf(w.written.filter.File).file != nil {
		return
	}
	stored := listed(f.log, w.written.filter)
	stored.File = countedFile{stored.File, f}
	if loaded, err := routing.Load(ctx, stored); err == nil {
		f.keepCopy(w.written.filter.File, writersCopy{loaded: loaded})
	}
}

// smallCopy is what was written to it, unless that came to over maxCopiedBytes.
type smallCopy []byte

func (c *smallCopy) Write(p []byte) (int, error) {
	if len(*c)+len(p) <= maxCopiedBytes {
		*c = append(*c, p...)
	}
	return len(p), nil
}

type memoryFile []byte

func (m memoryFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(bytes.NewReader(m), offset, int64(len(p))), p)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
