package segment

import (
	"context"

	"github.com/skipstone/skipstone/internal/merge"
	"github.com/skipstone/skipstone/internal/table"
)

// Source gives records in strictly ascending key order, tombstones included.
// It starts before the first. It is an interface with these methods:
//
//	Next() bool    // moves to the next record; false at the end or on an error
//	Key() []byte   // valid until the next call of Next, and not to be changed
//	Value() []byte // likewise
//	Deleted() bool // whether the record is a tombstone, which has no value
//	Err() error    // the error that made Next return false, if any
type Source = merge.Source

// Cursor is the Source of one segment. It needs no closing, and is not safe
// for concurrent use.
type Cursor struct {
	reader *Reader
	cursor *table.Cursor
	err    error
}

// NewCursor returns a cursor before the first record, which reads under ctx.
func (r *Reader) NewCursor(ctx context.Context) *Cursor {
	return &Cursor{reader: r, cursor: table.NewCursor(ctx, r.file, r.index)}
}

// SetReadAhead caps the length of one read. Reads start at one block and
// double up to the cap, which is 64 KiB by default. Remote files want more.
func (c *Cursor) SetReadAhead(limitBytes int) { c.cursor.SetReadAhead(limitBytes) }

// Seek makes the next call of Next land on the first key at or above key. It
// may go backwards, and does not clear an error.
func (c *Cursor) Seek(key []byte) { c.cursor.Seek(key) }

// Next moves to the next record. It returns false at the end or on an error.
func (c *Cursor) Next() bool {
	if !c.reader.closed.Load() {
		return c.cursor.Next()
	}
	if c.Err() == nil {
		c.err = c.reader.errClosed()
	}
	return false
}

// Key returns the record's key. It is valid until the next call of Next or
// Seek, and must not be changed.
func (c *Cursor) Key() []byte { return c.cursor.Key() }

// Value returns the record's value. It is valid until the next call of Next or
// Seek, and must not be changed.
func (c *Cursor) Value() []byte { return c.cursor.Value() }

// Deleted reports whether the record is a tombstone.
func (c *Cursor) Deleted() bool { return c.cursor.Deleted() }

// Err returns the error that stopped the cursor, if any.
func (c *Cursor) Err() error {
	if c.err != nil {
		return c.err
	}
	return c.cursor.Err()
}
