package sst

import (
	"bytes"
	"context"

	"github.com/cockroachdb/pebble/v2/sstable"
)

// FilterKeys visits, in the table's order and once each, the keys that its
// filter is built from: the comparer's prefix of every point key, whatever its
// kind. Under the default comparer that is the whole key. The slice is valid
// during the call.
func (t *Table) FilterKeys(ctx context.Context, visit func(key []byte)) error {
	c, err := t.newCursor(ctx, sstable.DebugHandlesBlobContext)
	if err != nil {
		return err
	}
	defer c.stop(nil)
	var last []byte
	for first := true; c.nextKey(false); first = false {
		var prefix []byte
		err := c.guarded(func() error {
			prefix = c.key[:t.reader.Comparer.Split(c.key)]
			return nil
		})
		if err != nil {
			return err
		}
		if first || !bytes.Equal(prefix, last) {
			last = append(last[:0], prefix...)
			visit(prefix)
		}
	}
	return c.err
}

// Bounds returns the first and last point keys, or nil for a table that has
// none. It reads the first and last data blocks.
func (t *Table) Bounds(ctx context.Context) (smallest, largest []byte, err error) {
	c, err := t.newCursor(ctx, sstable.DebugHandlesBlobContext)
	if err != nil {
		return nil, nil, err
	}
	defer c.stop(nil)
	if !c.nextKey(false) {
		return nil, nil, c.err
	}
	smallest = append([]byte{}, c.key...)
	err = c.guarded(func() error {
		kv := c.iter.Last()
		if kv == nil {
			return c.end()
		}
		_, err := c.take(sstable.InternalKey{UserKey: kv.K.UserKey}, false)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return smallest, append([]byte{}, c.key...), nil
}
