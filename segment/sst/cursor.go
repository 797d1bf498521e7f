package sst

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// Cursor walks a table's records. Of the versions of a key it gives the one with
// the highest sequence number, and deletes stay deletes.
type Cursor struct {
	table   *Table
	scanner *lsm.Scanner
	// virtual is set if only parts of the file are live.
	virtual *lsm.TableFile
	// forSegment says that the records must be such as a segment can hold.
	forSegment bool

	key, value []byte
	deleted    bool
	stopped    bool
	err        error
}

// NewCursor returns a cursor before the first record, which reads under ctx. It
// is a segment.Source.
//
// It refuses all that [Table.NewRawCursor] does, and a table whose comparer is
// unknown, since its keys may hold more than lookups give, such as a timestamp.
// Keys that are not in bytewise order, and records over the limits of a segment,
// show only when they are reached, and stop the cursor.
func (t *Table) NewCursor(ctx context.Context) (*Cursor, error) {
	c, err := t.NewRawCursor(ctx)
	if err != nil {
		return nil, err
	}
	if !t.info.KnownComparer {
		return nil, fault.Unsupported(t.table.Path, "the comparer %.64q is unknown, so its keys may not be those that lookups give",
			t.info.Comparer)
	}
	c.forSegment = true
	return c, nil
}

// NewRawCursor returns a cursor before the first record, which reads under ctx.
// It gives the keys as they are stored and in the table's order, whatever its comparer.
//
// If a Pebble manifest beside the table says that only parts of it are live, the
// cursor gives only those. If that manifest cannot be read, the table is refused.
//
// It refuses by name a table that holds merges, range deletions, range keys or
// Pebble's blob references. RocksDB's blob references and wide columns show only
// when they are reached, and stop the cursor.
func (t *Table) NewRawCursor(ctx context.Context) (*Cursor, error) {
	if err := t.checkOpen(); err != nil {
		return nil, err
	}
	if held := t.table.Features(); len(held) > 0 {
		return nil, fault.Unsupported(t.table.Path, "the table holds %s, which a segment cannot represent", strings.Join(held, " and "))
	}

	c := &Cursor{table: t, scanner: t.table.NewScanner(ctx)}
	if t.table.Format.Engine == lsm.Pebble { // no older format backs a virtual table
		if err := c.findLiveParts(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Cursor) findLiveParts(ctx context.Context) error {
	path := c.table.table.Path
	file, err := lsm.Locate(ctx, path)
	if errors.Is(err, fault.ErrDamaged) || errors.Is(err, errors.ErrUnsupported) {
		// The cause is only quoted, since the table itself is not damaged.
		return fault.Unsupported(path, "the manifest beside it says which of its keys are live, and cannot be read (%s): "+
			"a copy of the table in another folder gives all of its keys, even those that were removed", err.Error())
	}
	if err != nil {
		return err
	}

	if file.Virtual() {
		c.virtual = file
	}
	return file.CheckBounds()
}

// Next moves to the next record. It returns false at the end or on an error.
func (c *Cursor) Next() bool {
	if c.stopped {
		return false
	}
	found, err := c.advance()
	c.err = err
	c.stopped = !found || err != nil
	return !c.stopped
}

// advance moves to the newest version of the next live key.
func (c *Cursor) advance() (found bool, err error) {
	if err := c.table.checkOpen(); err != nil {
		return false, err
	}
	s := c.scanner
	for s.Next() {
		isLive := c.virtual == nil || c.virtual.Holds(s.Key)
		if s.IsNewKey && isLive {
			return true, c.take()
		}
	}
	return false, s.Err()
}

// take makes the scanner's entry the record.
func (c *Cursor) take() error {
	s := c.scanner
	kind := s.Kind()

	var value []byte
	switch {
	case kind.IsDelete():
	case kind.IsSet():
		var err error
		if value, err = s.Value(); err != nil {
			return err
		}
	default:
		return fault.Unsupported(c.table.table.Path, "key %.64q is %v, which a segment cannot represent", s.Key, kind)
	}
	if c.forSegment {
		if err := c.checkFitsSegment(s.Key, value); err != nil {
			return err
		}
	}

	c.key = append(c.key[:0], s.Key...)
	c.value = value
	c.deleted = kind.IsDelete()
	return nil
}

func (c *Cursor) checkFitsSegment(key, value []byte) error {
	path := c.table.table.Path
	switch {
	case bytes.Compare(key, c.key) < 0:
		return fault.Unsupported(path, "the comparer %.64q does not order keys bytewise, as a segment does", c.table.info.Comparer)
	case len(key) > segment.MaxKeyBytes:
		return fault.Unsupported(path, "a key of %d bytes is over the limit of 64 KiB", len(key))
	case len(value) > segment.MaxValueBytes:
		return fault.Unsupported(path, "a value of %d bytes is over the limit of 64 MiB", len(value))
	}
	return nil
}

// Key returns the record's key. It is valid until the next call of Next, and
// must not be changed.
func (c *Cursor) Key() []byte { return c.key }

// Value returns the record's value. It is valid until the next call of Next, and
// must not be changed.
func (c *Cursor) Value() []byte { return c.value }

// Deleted reports whether the record is a delete.
func (c *Cursor) Deleted() bool { return c.deleted }

// Err returns the error that stopped the cursor, if any.
func (c *Cursor) Err() error { return c.err }
