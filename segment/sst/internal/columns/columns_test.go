package columns_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/cockroachkvs"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/columns"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

// columnarBlocks returns blocks of each kind, from one table that Pebble wrote.
func columnarBlocks(t *testing.T) (names, index, spans, data []byte, schema *columns.Schema) {
	opts := sstable.WriterOptions{TableFormat: sstable.TableFormatMax, Compression: sstable.NoCompression}
	table := ssttest.MustOpen(t, ssttest.BuildTable(t, opts, func(w *sstable.Writer) {
		ssttest.Check(t, errors.Join(w.Set([]byte("ant"), []byte("1")), w.Delete([]byte("anthill")), w.Set([]byte("bee"), []byte("2"))))
		ssttest.Check(t, errors.Join(w.DeleteRange([]byte("c"), []byte("d")), w.DeleteRange([]byte("x"), []byte("y"))))
	}))
	read := func(h blocks.Handle) []byte {
		block, err := table.Read(t.Context(), h)
		ssttest.Check(t, err)
		return block
	}
	schema = columns.SchemaNamed(table.Properties["pebble.colblk.schema"], table.Comparer.Name)
	return read(table.Metaindex), read(table.Index), read(table.Meta["rocksdb.range_del2"]), read(table.Data[0].Handle), schema
}

// walker returns what a block holds, as text, and whether it is well formed.
type walker func(block []byte) (contents string, complete bool)

func walkNames(block []byte) (contents string, complete bool) {
	complete = columns.WalkNames(block, func(name, _ []byte) bool {
		contents += string(name) + " "
		return true
	})
	return contents, complete
}

func walkIndex(block []byte) (contents string, complete bool) {
	complete = columns.WalkIndex(block, func(separator []byte, h blocks.Handle) bool {
		contents += fmt.Sprintf("%s@%d ", separator, h.Offset)
		return true
	})
	return contents, complete
}

func walkSpans(block []byte) (contents string, complete bool) {
	complete = columns.WalkSpans(block, func(start, end []byte) { contents += fmt.Sprintf("%s-%s ", start, end) })
	return contents, complete
}

func dataWalker(schema *columns.Schema) walker {
	return func(block []byte) (contents string, complete bool) {
		var d columns.Data
		d.Reset(block, schema)
		for d.Next() {
			contents += fmt.Sprintf("%s#%d=%s ", d.Key, d.Trailer, d.Value)
		}
		return contents, d.Complete()
	}
}

func TestEachKindOfBlock(t *testing.T) {
	names, index, spans, data, schema := columnarBlocks(t)
	for _, c := range []struct {
		block []byte
		walk  walker
		want  string
	}{
		{names, walkNames, "rocksdb.properties rocksdb.range_del2 "},
		{index, walkIndex, "c@0 "},
		{spans, walkSpans, "c-d x-y "},
		{data, dataWalker(schema), "ant#1=1 anthill#0= bee#1=2 "},
	} {
		if got, complete := c.walk(c.block); got != c.want || !complete {
			t.Errorf("got %q and %v, want %q", got, complete, c.want)
		}
		if _, complete := c.walk(bytes.Clone(c.block[:8])); complete {
			t.Errorf("%q: a block that is cut short is complete", c.want)
		}

		// No byte may lead Pebble's decoders to crash, or to give more than the block could hold.
		for i := range c.block {
			for _, b := range []byte{0, 0x7f, 0xff} {
				changed := bytes.Clone(c.block)
				changed[i] = b
				if got, _ := c.walk(changed); len(got) > 1<<16 {
					t.Fatalf("%q: %#x at %d gives %d bytes", c.want, b, i, len(got))
				}
			}
		}
	}
}

func TestSchemaNamed(t *testing.T) {
	if columns.SchemaNamed(cockroachkvs.KeySchema.Name, "") != &cockroachkvs.KeySchema {
		t.Error("CockroachDB's schema is unknown")
	}
	for name, known := range map[string]bool{"DefaultKeySchema(mine,16)": true, "DefaultKeySchema(other,16)": false, "homemade": false} {
		if got := columns.SchemaNamed(name, "mine") != nil; got != known {
			t.Errorf("%s: known is %v", name, got)
		}
	}
}
