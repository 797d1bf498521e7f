package table

import (
	"bytes"
	"context"

	"github.com/skipstone/skipstone/internal/wire"
)

// defaultReadAheadBytes suits a scan of thousands of local files at once.
const defaultReadAheadBytes = 64 << 10

// Cursor steps through a segment's records in key order, tombstones included.
// It starts before the first, and reads nothing until Next.
type Cursor struct {
	ctx    context.Context
	reader blockReader
	iter   blockIter
	err    error

	page, block int // to read next
	target      []byte
	seeking     bool

	group           *Group
	record, records int  // how many of a block that is too large have been taken, of how many
	deferred        bool // the value is not in memory until Load
}

// NewCursor returns a cursor that reads f under ctx.
func NewCursor(ctx context.Context, f wire.File, index *Index) *Cursor {
	return &Cursor{ctx: ctx, reader: newBlockReader(f, index, defaultReadAheadBytes)}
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
func (c *Cursor) SetReadAhead(limitBytes int) { c.reader.readAheadBytes = limitBytes }

// SetPageCache makes the cursor read only the pages for which cached returns nil.
func (c *Cursor) SetPageCache(cached func(page int) *Page) { c.reader.cached = cached }

// Seek makes the next Next land on the first key at or above key.
func (c *Cursor) Seek(key []byte) {
	index := c.reader.index
	page, inRange := index.Find(key)
	if !inRange && bytes.Compare(key, index.Largest()) > 0 {
		page = index.Pages()
	}
	c.page, c.block, c.record, c.seeking = page, 0, 0, inRange
	c.target = append(c.target[:0], key...)
	c.iter.tags = nil
}

// Next moves to the next record, and reports whether there is one.
func (c *Cursor) Next() bool {
	return c.iter.step() || c.nextInLaterBlock()
}

func (c *Cursor) nextInLaterBlock() bool {
	for c.deferred = false; c.err == nil; {
		if c.iter.damaged {
			c.err = c.reader.page.Place(c.block-1, errMalformedBlock())
			break
		}
		if !c.findBlock() {
			break
		}
		if c.err = c.enterBlock(); c.err == nil && (c.deferred || c.iter.step()) {
			return true
		}
	}
	// A merge of many disjoint segments keeps its finished cursors, so they keep nothing.
	c.iter = blockIter{}
	c.reader.release()
	return false
}

// findBlock turns to the page of the next block, and reports whether there is one.
func (c *Cursor) findBlock() bool {
	for r := &c.reader; c.page < r.index.Pages(); c.page, c.block = c.page+1, 0 {
		if c.err = r.turnTo(c.ctx, c.page); c.err != nil {
			break
		}
		if c.seeking {
			c.block, _ = r.page.Find(c.target)
		}
		if c.block < r.page.Blocks() {
			return true
		}
	}
	return false
}

// enterBlock makes the iterator's next step land on the cursor's next record.
func (c *Cursor) enterBlock() error {
	if c.group != nil {
		if large, err := c.group.tooLarge(c); err != nil {
			return err
		} else if large {
			return c.group.takePart(c)
		}
	}
	block, err := c.reader.block(c.ctx, c.block)
	if err == nil && c.iter.reset(block) && c.seeking {
		c.iter.seek(c.target)
	}
	c.block, c.seeking = c.block+1, false
	return err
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

// Load must come between Next and Value if the cursor is in a Group.
func (l *LazyCursor) Load() error {
	if !l.deferred {
		return nil
	}
	return l.group.loadValue(l.Cursor)
}

// Err is as Cursor.Err.
func (l *LazyCursor) Err() error { return l.err }
