package lsm

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
	"github.com/skipstone/skipstone/segment/sst/lsm/columns"
)

// Names in the metaindex.
const (
	propertiesBlock = "rocksdb.properties"
	indexBlock      = "rocksdb.index"
	dictionaryBlock = "rocksdb.compression_dict"
	valueIndexBlock = "pebble.value_index"
	rangeKeyBlock   = "pebble.range_key"
	// Pebble v1 lists one block of range deletions under both names.
	rangeDeletionBlock, pebbleRangeDeletionBlock = "rocksdb.range_del", "rocksdb.range_del2"
)

// Names of properties.
const (
	comparerProperty       = "rocksdb.comparator"
	identityProperty       = "rocksdb.creating.db.identity"
	entriesProperty        = "rocksdb.num.entries"
	deletionsProperty      = "rocksdb.deleted.keys"
	rangeDeletionsProperty = "rocksdb.num.range-deletions"
	extractorProperty      = "rocksdb.prefix.extractor.name"
	globalSequenceProperty = "rocksdb.external_sst_file.global_seqno"
)

// These bound what a metaindex or properties block can expand to.
const (
	maxNames     = 10_000
	maxNameBytes = 1 << 10
)

// Properties are a table's properties, as stored. They are nil in LevelDB's tables.
type Properties map[string]string

func (p Properties) number(name string) uint64 {
	n, _ := binary.Uvarint([]byte(p[name]))
	return n
}

// name returns the name of a plug-in, which RocksDB gives as "nullptr" if there is none.
func (p Properties) name(property string) string {
	if p[property] == "nullptr" {
		return ""
	}
	return p[property]
}

// points takes the range deletions out of a count.
func (p Properties) points(name string) uint64 {
	return p.number(name) - min(p.number(rangeDeletionsProperty), p.number(name))
}

// compression also reads the form of RocksDB's format 7, "scheme;codecs in hexadecimal;".
func (p Properties) compression() string {
	fields := strings.Split(p["rocksdb.compression"], ";")
	if len(fields) == 1 {
		return fields[0]
	}
	codecs, _ := hex.DecodeString(fields[1])
	if len(codecs) == 0 {
		return blocks.CodecName(0)
	}
	names := make([]string, len(codecs))
	for i, codec := range codecs {
		names[i] = blocks.CodecName(codec)
	}
	return strings.Join(names, "+")
}

// Features lists what the table declares that it holds besides values and point deletes.
func (t *Table) Features() (held []string) {
	for _, feature := range []struct {
		name    string
		present bool
	}{
		{"merges", t.Properties.number("rocksdb.merge.operands") > 0},
		{"range deletions", t.rangeDeletions().Length > 0},
		{"range keys", t.Meta[rangeKeyBlock].Length > 0},
		{"blob references", t.Properties.number("pebble.num.values.in.blob-files") > 0},
	} {
		if feature.present {
			held = append(held, feature.name)
		}
	}
	return held
}

// readMeta reads the metaindex and the properties.
func (t *Table) readMeta(ctx context.Context) error {
	if err := t.readMetaindex(ctx); err != nil {
		return err
	}
	if h, ok := t.Meta[propertiesBlock]; ok {
		if err := t.readProperties(ctx, h); err != nil {
			return err
		}
	} else if t.Format.Engine != LevelDB {
		return fault.Damaged(t.Path, int64(t.Metaindex.Offset), "the metaindex lists no properties")
	}
	t.Comparer = comparerNamed(t.Properties[comparerProperty])
	t.keyRule = t.readKeyRule()
	if t.Format.from(Pebble, 5) {
		name := t.Properties["pebble.colblk.schema"]
		if t.schema = columns.SchemaNamed(name, t.Comparer.Name); t.schema == nil {
			return fault.Unsupported(t.Path, "%v with the key schema %.64q", t.Format, name)
		}
	}
	if t.Properties.number("rocksdb.udi.is.primary.index") != 0 {
		return fault.Unsupported(t.Path, "%v with a user-defined index", t.Format)
	}
	var err error
	if h, ok := t.Meta[dictionaryBlock]; ok {
		t.dictionary, err = t.Read(ctx, h)
	}
	return err
}

func (t *Table) readMetaindex(ctx context.Context) error {
	block, err := t.Read(ctx, t.Metaindex)
	if err != nil {
		return err
	}
	entries, ok := readNames(block, t.Format.from(Pebble, 6))
	t.Meta = make(map[string]blocks.Handle, len(entries))
	for name, value := range entries {
		fields := wire.NewDecoder([]byte(value))
		if t.Meta[name] = blocks.ReadHandle(fields); name == valueIndexBlock {
			t.valueWidths = fields.Take(3)
		}
		ok = ok && fields.OK()
	}
	if ok && t.Format.from(RocksDB, 6) {
		t.Index, ok = t.Meta[indexBlock]
	}
	if !ok {
		return fault.Damaged(t.Path, int64(t.Metaindex.Offset), "the metaindex is malformed")
	}
	return nil
}

func (t *Table) readProperties(ctx context.Context, h blocks.Handle) error {
	reader := blocks.Reader{File: &t.File}
	stored, err := reader.Stored(ctx, h)
	if err != nil {
		return err
	}
	if t.stampedLater = !t.Intact(stored, h.Offset); t.stampedLater {
		clearGlobalSequence(stored[:h.Length])
	}
	block, err := reader.Read(ctx, h) // of the same bytes, which the reader holds
	if err != nil {
		return err
	}
	var ok bool
	if t.Properties, ok = readNames(block, t.Format.from(Pebble, 7)); !ok {
		return fault.Damaged(t.Path, int64(h.Offset), "the properties are malformed")
	}
	return nil
}

// clearGlobalSequence undoes RocksDB's write_global_seqno, with which an
// ingestion writes that property in place and leaves the checksum as it was.
func clearGlobalSequence(properties []byte) {
	var rows blocks.Rows
	for rows.Reset(properties); rows.Next(); {
		if string(rows.Key) == globalSequenceProperty {
			clear(rows.Value)
		}
	}
}

func readNames(block []byte, columnar bool) (names map[string]string, ok bool) {
	names = map[string]string{}
	count := 0
	add := func(name, value []byte) bool {
		names[string(name)] = string(value)
		count++
		return count <= maxNames && len(name) <= maxNameBytes
	}
	if columnar {
		return names, columns.WalkNames(block, add)
	}
	var rows blocks.Rows
	for rows.Reset(block); rows.Next(); {
		if !add(rows.Key, rows.Value) {
			return nil, false
		}
	}
	return names, rows.Complete()
}

func (t *Table) rangeDeletions() blocks.Handle {
	if h, ok := t.Meta[pebbleRangeDeletionBlock]; ok {
		return h
	}
	return t.Meta[rangeDeletionBlock]
}

// WalkRangeDeletions visits each deleted range, which leaves out its end. The
// slices are valid during the call.
func (t *Table) WalkRangeDeletions(ctx context.Context, visit func(start, end []byte)) error {
	h := t.rangeDeletions()
	if h.Length == 0 {
		return nil
	}
	block, err := t.Read(ctx, h)
	if err != nil {
		return err
	}
	var complete bool
	if t.schema != nil {
		complete = columns.WalkSpans(block, visit)
	} else {
		var rows blocks.Rows
		rows.Reset(block)
		for complete = true; complete && rows.Next(); {
			if complete = len(rows.Key) >= trailerBytes; complete {
				visit(userKey(rows.Key), rows.Value)
			}
		}
		complete = complete && rows.Complete()
	}
	if !complete {
		return fault.Damaged(t.Path, int64(h.Offset), "the block of range deletions is malformed")
	}
	return nil
}
