package table

import (
	"bytes"
	"context"

	"github.com/skipstone/skipstone/internal/wire"
)

// defaultReadAheadBytes suits a scan of thousands of local files at once.
const defaultReadAheadBytes = 64 << 10

// blockWindow reads runs of blocks. A run starts as one block and doubles while
// reading stays sequential, so a short scan reads little that it does not use.
type blockWindow struct {
	file       wire.File
	index      *Index
	limitBytes int
	first, end int // the blocks in buf.stored
	buf        Buffer
}

// block returns a block, which is valid until the next call.
func (w *blockWindow) block(ctx context.Context, i int) (Block, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if i < w.first || i >= w.end {
		if err := w.fill(ctx, i); err != nil {
			return nil, err
		}
	}
	start := int(w.index.offsets[i] - w.index.offsets[w.first])
	return w.index.decode(i, w.buf.stored[start:start+w.index.StoredBytes(i)], &w.buf)
}

func (w *blockWindow) fill(ctx context.Context, first int) error {
	offsets, most := w.index.offsets, 1
	if first == w.end {
		most = 2 * (w.end - w.first)
	}
	end := first + 1
	for end < w.index.Blocks() && end-first < most && offsets[end+1]-offsets[first] <= int64(w.limitBytes) {
		end++
	}
	w.first, w.end = 0, 0
	w.buf.stored = resize(w.buf.stored, int(offsets[end]-offsets[first]))
	if err := wire.ReadAt(ctx, w.file, w.index.name, w.buf.stored, offsets[first]); err != nil {
		return err
	}
	w.first, w.end = first, end
	return nil
}

// Cursor steps through a segment's records in key order, tombstones included.
// It starts before the first, and reads nothing until Next.
type Cursor struct {
	ctx       context.Context
	window    blockWindow
	iter      blockIter
	nextBlock int
	target    []byte
	seeking   bool
	err       error
}

// NewCursor returns a cursor that reads f under ctx.
func NewCursor(ctx context.Context, f wire.File, index *Index) *Cursor {
	return &Cursor{ctx: ctx, window: blockWindow{file: f, index: index, limitBytes: defaultReadAheadBytes}}
}

// OpenCursor reads a segment's index, and returns a cursor as NewCursor does.
// It needs neither the segment's filter nor its footer.
func OpenCursor(ctx context.Context, f wire.File, ref Ref) (*Cursor, error) {
	index, err := ReadIndex(ctx, f, ref)
	if err != nil {
		return nil, err
	}
	return NewCursor(ctx, f, index), nil
}

// SetReadAhead caps the length of one read, which is always at least a block.
func (c *Cursor) SetReadAhead(limitBytes int) { c.window.limitBytes = limitBytes }

// Seek makes the next Next land on the first key at or above key.
func (c *Cursor) Seek(key []byte) {
	index := c.window.index
	block, inRange := index.Find(key)
	if !inRange && bytes.Compare(key, index.Largest()) > 0 {
		block = index.Blocks()
	}
	c.nextBlock, c.seeking = block, inRange
	c.target = append(c.target[:0], key...)
	c.iter.tags = nil
}

// Next moves to the next record, and reports whether there is one.
func (c *Cursor) Next() bool {
	return c.iter.step() || c.nextInLaterBlock()
}

func (c *Cursor) nextInLaterBlock() bool {
	for c.err == nil {
		if c.iter.damaged {
			c.err = c.window.index.Place(c.nextBlock-1, errMalformedBlock())
			break
		}
		if c.nextBlock >= c.window.index.Blocks() {
			break
		}
		var block Block
		if block, c.err = c.window.block(c.ctx, c.nextBlock); c.err != nil {
			break
		}
		seeking := c.seeking
		c.nextBlock, c.seeking = c.nextBlock+1, false
		if c.iter.reset(block) && (!seeking || c.iter.seek(c.target)) && c.iter.step() {
			return true
		}
	}
	// A merge of many disjoint segments keeps its finished cursors, so they keep nothing.
	c.iter = blockIter{}
	c.window.first, c.window.end, c.window.buf = 0, 0, Buffer{}
	return false
}

// Key returns the record's key, valid until the next call of Next or Seek.
func (c *Cursor) Key() []byte { return c.iter.key }

// Value returns the record's value, valid as long as its key.
func (c *Cursor) Value() []byte { return c.iter.value }

// Deleted reports whether the record is a tombstone.
func (c *Cursor) Deleted() bool { return c.iter.isTomb }

// Err returns the error that stopped the cursor for good, if any.
func (c *Cursor) Err() error { return c.err }

// LazyCursor is a Cursor that is opened at its first Next, and keeps nothing
// after its last. So a merge holds only the segments that it is within.
type LazyCursor struct {
	*Cursor
	open func() (*Cursor, error)
	err  error
}

// NewLazyCursor calls open at most once.
func NewLazyCursor(open func() (*Cursor, error)) *LazyCursor { return &LazyCursor{open: open} }

// Next is as Cursor.Next.
func (l *LazyCursor) Next() bool {
	if l.open != nil {
		l.Cursor, l.err = l.open()
		l.open = nil
	}
	if l.Cursor != nil && !l.Cursor.Next() {
		l.Cursor, l.err = nil, l.Cursor.Err()
	}
	return l.Cursor != nil
}

// Err is as Cursor.Err.
func (l *LazyCursor) Err() error { return l.err }
