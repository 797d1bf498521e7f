package sst

import (
	"bytes"
	"context"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// Cursor is the segment.Source of a table. Of the versions of a key it gives
// the one with the highest sequence number, and deletes stay deletes.
type Cursor struct {
	table   *Table
	iter    sstable.Iterator // nil once stopped
	entries uint64           // read so far, older versions included
	// The key and the value are copies, since Close frees the blocks that hold Pebble's.
	key, value []byte
	trailer    pebble.InternalKeyTrailer
	deleted    bool
	err        error
}

// NewCursor returns a cursor before the first record, which reads under ctx.
//
// It refuses by name a table that holds merges, range deletions, range keys or
// blob references. Keys that are not in bytewise order and records over the
// limits of a segment show only when they are reached, and stop the cursor.
func (t *Table) NewCursor(ctx context.Context) (*Cursor, error) {
	p := &t.properties
	var holds []string
	for _, feature := range []struct {
		name    string
		present bool
	}{
		{"merges", p.NumMergeOperands > 0},
		{"range deletions", p.NumRangeDeletions > 0 || t.layout.meta[rangeDelBlock].Length > 0},
		{"range keys", p.NumRangeKeys() > 0 || t.layout.meta[rangeKeyBlock].Length > 0},
		{"blob references", p.NumValuesInBlobFiles > 0},
	} {
		if feature.present {
			holds = append(holds, feature.name)
		}
	}
	if len(holds) > 0 {
		return nil, unsupported(t.file.path, "the table holds %s, which a segment cannot represent", strings.Join(holds, " and "))
	}
	return t.newCursor(ctx, sstable.AssertNoBlobHandles)
}

func (t *Table) newCursor(ctx context.Context, blobs sstable.TableBlobContext) (*Cursor, error) {
	if err := t.checkOpen(); err != nil {
		return nil, err
	}
	c := &Cursor{table: t}
	err := c.guarded(func() (err error) {
		c.iter, err = t.reader.NewPointIter(ctx, sstable.IterOptions{
			FilterBlockSizeLimit: sstable.NeverUseFilterBlock,
			ReaderProvider:       sstable.MakeTrivialReaderProvider(t.reader),
			BlobContext:          blobs,
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	t.cursors[c] = struct{}{}
	return c, nil
}

func (c *Cursor) guarded(parse func() error) error {
	return guarded(c.table.file.path, fault.NoOffset, parse)
}

// stop releases the iterator, whose blocks are not the garbage collector's.
func (c *Cursor) stop(err error) {
	if c.iter != nil {
		_ = c.guarded(c.iter.Close) // repeats the iterator's error
		delete(c.table.cursors, c)
		c.iter, c.err = nil, err
	}
}

// Next moves to the next record. It returns false at the end or on an error.
func (c *Cursor) Next() bool { return c.nextKey(true) }

// nextKey moves to the newest version of the next key, and with asRecord also
// takes its value and requires that a segment can hold it.
func (c *Cursor) nextKey(asRecord bool) (ok bool) {
	if c.iter == nil {
		return false
	}
	err := c.guarded(func() (err error) {
		ok, err = c.advance(asRecord)
		return err
	})
	if ok = ok && err == nil; !ok {
		c.stop(err)
	}
	return ok
}

func (c *Cursor) advance(asRecord bool) (bool, error) {
	path := c.table.file.path
	for {
		step := c.iter.Next
		if c.entries == 0 {
			step = c.iter.First
		}
		kv := step()
		if kv == nil {
			return false, c.end()
		}
		isNew, err := c.take(kv.K, asRecord)
		switch {
		case err != nil:
			return false, err
		case !isNew:
			continue
		case !asRecord:
			return true, nil
		case len(c.key) > segment.MaxKeyBytes:
			return false, unsupported(path, "a key of %d bytes is over the limit of 64 KiB", len(c.key))
		}
		switch kv.Kind() {
		case pebble.InternalKeyKindDelete, pebble.InternalKeyKindSingleDelete, pebble.InternalKeyKindDeleteSized:
			c.value, c.deleted = c.value[:0], true
			return true, nil
		case pebble.InternalKeyKindSet, pebble.InternalKeyKindSetWithDelete:
			value, _, err := kv.Value(nil)
			if len(value) > segment.MaxValueBytes {
				return false, unsupported(path, "a value of %d bytes is over the limit of 64 MiB", len(value))
			}
			c.value, c.deleted = append(c.value[:0], value...), false
			return true, err
		}
		return false, unsupported(path, "key %.64q is of the kind %s, which a segment cannot represent", c.key, kv.Kind())
	}
}

// take checks that key follows the last one, and reports whether it is
// another key rather than an older version.
func (c *Cursor) take(key sstable.InternalKey, bytewise bool) (isNew bool, err error) {
	t := c.table
	isNew = c.entries == 0 || !bytes.Equal(key.UserKey, c.key)
	switch {
	case c.entries == 0:
	case !isNew && key.Trailer > c.trailer,
		isNew && t.info.KnownComparer && t.reader.Comparer.Compare(key.UserKey, c.key) < 0:
		return false, fault.Damaged(t.file.path, fault.NoOffset, "key %.64q is out of order", key.UserKey)
	case bytewise && bytes.Compare(key.UserKey, c.key) < 0:
		return false, unsupported(t.file.path, "the comparer %.64q does not order keys bytewise, as a segment does", t.info.Comparer)
	}
	c.entries++
	c.key, c.trailer = append(c.key[:0], key.UserKey...), key.Trailer
	return isNew, nil
}

// end tells a whole table from one that the iterator left early without an error.
func (c *Cursor) end() error {
	if err := c.iter.Error(); err != nil {
		return err
	}
	if t := c.table; c.entries != t.info.Entries {
		return fault.Damaged(t.file.path, fault.NoOffset, "the properties claim %d entries, and the table has %d", t.info.Entries, c.entries)
	}
	return nil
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
