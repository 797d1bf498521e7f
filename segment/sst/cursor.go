package sst

import (
	"bytes"
	"context"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

// Cursor is the segment.Source of a table. Of the versions of a key it gives
// the one with the highest sequence number, and deletes stay deletes.
type Cursor struct {
	table   *Table
	scanner *lsm.Scanner   // nil once stopped
	virtual *lsm.TableFile // nil if all of the file is live

	key, value []byte
	deleted    bool
	err        error
}

// NewCursor returns a cursor before the first record, which reads under ctx.
// If a Pebble manifest beside the table says that only parts of it are live,
// the cursor gives only those.
//
// It refuses by name a table that holds merges, range deletions, range keys or
// Pebble's blob references. RocksDB's blob references and wide columns, keys that
// are not in bytewise order and records over the limits of a segment show only
// when they are reached, and stop the cursor.
func (t *Table) NewCursor(ctx context.Context) (*Cursor, error) {
	if err := t.checkOpen(); err != nil {
		return nil, err
	}
	if held := t.table.Features(); len(held) > 0 {
		return nil, fault.Unsupported(t.table.Path, "the table holds %s, which a segment cannot represent", strings.Join(held, " and "))
	}
	c := &Cursor{table: t, scanner: t.table.NewScanner(ctx)}
	if t.table.Format.Engine != lsm.Pebble {
		return c, nil
	}
	file := lsm.Locate(ctx, t.table.Path)
	if err := file.CheckBounds(); err != nil {
		return nil, err
	}
	if file.Virtual() {
		c.virtual = file
	}
	return c, nil
}

// Next moves to the next record. It returns false at the end or on an error.
func (c *Cursor) Next() bool {
	if c.scanner == nil {
		return false
	}
	if c.err = c.table.checkOpen(); c.err == nil && c.advance() {
		if c.err = c.take(); c.err == nil {
			return true
		}
	}
	c.scanner = nil
	return false
}

// advance moves to the newest version of the next live key.
func (c *Cursor) advance() bool {
	for s := c.scanner; s.Next(); {
		if s.IsNewKey && (c.virtual == nil || c.virtual.Holds(s.Key)) {
			return true
		}
	}
	c.err = c.scanner.Err()
	return false
}

// take requires that a segment can hold the entry.
func (c *Cursor) take() (err error) {
	s, path := c.scanner, c.table.table.Path
	switch kind := s.Kind(); {
	case bytes.Compare(s.Key, c.key) < 0:
		return fault.Unsupported(path, "the comparer %.64q does not order keys bytewise, as a segment does", c.table.info.Comparer)
	case len(s.Key) > segment.MaxKeyBytes:
		return fault.Unsupported(path, "a key of %d bytes is over the limit of 64 KiB", len(s.Key))
	case kind.IsDelete():
		c.value, c.deleted = nil, true
	case kind.IsSet():
		c.deleted = false
		if c.value, err = s.Value(); len(c.value) > segment.MaxValueBytes {
			return fault.Unsupported(path, "a value of %d bytes is over the limit of 64 MiB", len(c.value))
		}
	default:
		return fault.Unsupported(path, "key %.64q is %v, which a segment cannot represent", s.Key, kind)
	}
	c.key = append(c.key[:0], s.Key...)
	return err
}

// Key returns the record's key. It is valid until the next call of Next, and
// must not be changed.
func (c *Cursor) Key() []byte { return c.key }

// Value returns the record's value, on the same terms as Key.
func (c *Cursor) Value() []byte { return c.value }

// Deleted reports whether the record is a delete.
func (c *Cursor) Deleted() bool { return c.deleted }

// Err returns the error that stopped the cursor, if any.
func (c *Cursor) Err() error { return c.err }
