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

	page, block int  // to read next
	seeking     bool // the next block is to be entered at target
	target      []byte

	// These are used only in a Group.
	group         *Group
	large         largeBlock
	valueDeferred bool // the record's value is not in memory until LazyCursor.Load
}

// NewCursor returns a cursor that reads f under ctx.
func NewCursor(ctx context.Context, f wire.File, index *Index) *Cursor {
	return &Cursor{ctx: ctx, reader: newBlockReader(f, index, defaultReadAheadBytes)}
}

// OpenCursor reads a segment's index, and returns a cursor that reads f under ctx.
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

// Seek makes the next call of Next land on the first key at or above key.
func (c *Cursor) Seek(key []byte) {
	index := c.reader.index
	page, inRange := index.Find(key)
	if !inRange && bytes.Compare(key, index.Largest()) > 0 {
		page = index.Pages() // past the end
	}
	c.page, c.block = page, 0
	c.large = largeBlock{}
	c.seeking = inRange
	c.target = append(c.target[:0], key...)
	c.iter.exhaust()
}

// Next moves to the next record, and reports whether there is one.
func (c *Cursor) Next() bool {
	if c.iter.step() {
		return true
	}
	return c.nextInLaterBlock()
}

// nextInLaterBlock is Next once the iterator has no more records.
func (c *Cursor) nextInLaterBlock() bool {
	c.valueDeferred = false
	if c.err == nil {
		var found bool
		found, c.err = c.findRecord()
		if found {
			return true
		}
	}
	// A merge of many disjoint segments keeps its finished cursors, so they keep nothing.
	c.iter = blockIter{}
	c.reader.release()
	return false
}

// findRecord enters blocks until it is on a record, or there are no more.
func (c *Cursor) findRecord() (bool, error) {
	for !c.iter.damaged {
		more, err := c.findBlock()
		if !more {
			return false, err
		}
		if err := c.enterBlock(); err != nil {
			return false, err
		}
		if c.valueDeferred {
			return true, nil // the group has put the cursor on the record
		}
		if c.iter.step() {
			return true, nil
		}
	}
	return false, c.reader.page.Place(c.block-1, errMalformedBlock())
}

// findBlock turns to the page of the next block, and reports whether there is one.
func (c *Cursor) findBlock() (bool, error) {
	for c.page < c.reader.index.Pages() {
		if err := c.reader.turnTo(c.ctx, c.page); err != nil {
			return false, err
		}
		if c.seeking {
			c.block, _ = c.reader.page.Find(c.target)
		}
		if c.block < c.reader.page.Blocks() {
			return true, nil
		}
		c.page++
		c.block = 0
	}
	return false, nil
}

// enterBlock makes the iterator's next step land on the cursor's next record.
func (c *Cursor) enterBlock() error {
	if c.group != nil {
		tooLarge, err := c.group.tooLarge(c)
		if err != nil {
			return err
		}
		if tooLarge {
			return c.group.takePart(c)
		}
	}

	block, err := c.reader.block(c.ctx, c.block)
	if err != nil {
		return err
	}
	c.iter.reset(block)
	if c.seeking {
		c.iter.seek(c.target)
		c.seeking = false
	}
	c.block++
	return nil
}

// Key returns the record's key, valid until the next call of Next or Seek.
func (c *Cursor) Key() []byte { return c.iter.key }

// Value returns the record's value, valid until the next call of Next or Seek.
func (c *Cursor) Value() []byte { return c.iter.value }

// Deleted reports whether the record is a tombstone.
func (c *Cursor) Deleted() bool { return c.iter.deleted }

// Err returns the error that stopped the cursor for good, if any.
func (c *Cursor) Err() error { return c.err }

// LazyCursor is a Cursor that is opened at its first Next, and keeps nothing
// after its last. So a merge holds only the segments that it is within.
type LazyCursor struct {
	*Cursor                         // nil before the first record and after the last
	open    func() (*Cursor, error) // nil once it has been called
	err     error
}

// NewLazyCursor returns a cursor that calls open at its first Next.
func NewLazyCursor(open func() (*Cursor, error)) *LazyCursor { return &LazyCursor{open: open} }

// Next moves to the next record, and reports whether there is one.
func (l *LazyCursor) Next() bool {
	if l.open != nil {
		l.Cursor, l.err = l.open()
		l.open = nil
	}
	if l.Cursor == nil {
		return false
	}
	if l.Cursor.Next() {
		return true
	}
	l.err = l.Cursor.Err()
	l.Cursor = nil
	return false
}

// Load reads the record's value if its Group has put that off. In a group, it
// must be called between Next and Value.
func (l *LazyCursor) Load() error {
	if !l.valueDeferred {
		return nil
	}
	return l.group.loadValue(l.Cursor)
}

// Err returns the error of opening or reading that stopped the cursor, if any.
func (l *LazyCursor) Err() error { return l.err }
