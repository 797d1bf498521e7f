package segment

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
)

// Reader reads one segment. It holds the whole index and the filter, and caches no
// data. It is safe for concurrent use.
type Reader struct {
	name        string
	file        File
	summary     Summary
	index       *table.Index
	filterBlock []byte // within summary.Filter; nil if the filter is bypassed
	closed      atomic.Bool
}

// NewReader opens the segment in f, which is sizeBytes long and is called name
// in errors. If it succeeds, the Reader's Close closes f.
//
// A filter that is damaged or too new is no error: it is bypassed, and [Verify]
// says why.
func NewReader(ctx context.Context, name string, f File, sizeBytes int64) (*Reader, error) {
	metadata, err := table.ReadMetadata(ctx, name, f, sizeBytes)
	if err != nil {
		return nil, err
	}
	r := &Reader{name: name, file: f, summary: metadata.Summary, index: metadata.Index}
	if metadata.FilterErr == nil {
		// It is probed where it lies, since keeping the opened copy would double the memory.
		r.filterBlock = table.FilterBlock(r.summary.Filter)
	}
	return r, nil
}

// OpenFile opens the segment at path.
func OpenFile(ctx context.Context, path string) (*Reader, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.IO(path, fault.NoOffset, err)
	}
	info, err := f.Stat()
	if err != nil {
		_ = f.Close()
		return nil, fault.IO(path, fault.NoOffset, err)
	}
	r, err := NewReader(ctx, path, NewFile(f), info.Size())
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return r, nil
}

// Summary returns a copy of what the segment's Writer returned. Its Filter is
// nil if the filter is bypassed.
func (r *Reader) Summary() Summary { return table.CloneSummary(&r.summary) }

var buffers = sync.Pool{New: func() any { return new(table.Buffer) }}

// maxPooledBytes keeps the buffer of one huge value from living on.
const maxPooledBytes = 4 << 20

func recycle(buf *table.Buffer) {
	if buf.MemoryBytes() <= maxPooledBytes {
		buffers.Put(buf)
	}
}

// Get looks key up, in at most one read. The caller owns the value.
func (r *Reader) Get(ctx context.Context, key []byte) (value []byte, state State, err error) {
	return r.AppendGet(ctx, nil, key)
}

// AppendGet looks key up, in at most one read, and appends its value to dst.
// Unless the key is Present, it returns dst as it was.
func (r *Reader) AppendGet(ctx context.Context, dst, key []byte) ([]byte, State, error) {
	if r.closed.Load() {
		return dst, Absent, r.errClosed()
	}
	if r.filterBlock != nil && !filter.ProbeBlock(r.filterBlock, filter.Hash(key)) {
		return dst, Absent, nil
	}

	pageNumber, inSegment := r.index.Find(key)
	if !inSegment {
		return dst, Absent, nil
	}
	page := r.index.Held(pageNumber)
	blockNumber, inPage := page.Find(key)
	if !inPage {
		return dst, Absent, nil
	}

	buf := buffers.Get().(*table.Buffer)
	defer recycle(buf)
	block, err := page.ReadBlock(ctx, r.file, blockNumber, buf)
	if err != nil {
		return dst, Absent, err
	}
	value, state, err := block.AppendGet(dst, key)
	if err != nil {
		return dst, Absent, page.Place(blockNumber, err)
	}
	return value, state, nil
}

func (r *Reader) errClosed() error { return fmt.Errorf("%s: %w", r.name, ErrClosed) }

// Close closes the file. Reads then fail with ErrClosed, those of cursors too.
// Closing again does nothing.
func (r *Reader) Close() error {
	if r.closed.Swap(true) {
		return nil
	}
	return fault.IO(r.name, fault.NoOffset, r.file.Close())
}
