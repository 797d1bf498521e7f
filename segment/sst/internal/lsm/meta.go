package lsm

import (
	"context"
	"maps"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/columns"
)

// Names in the metaindex.
const (
	propertiesBlock    = "rocksdb.properties"
	indexBlock         = "rocksdb.index"
	dictionaryBlock    = "rocksdb.compression_dict"
	valueIndexBlock    = "pebble.value_index"
	rangeKeyBlock      = "pebble.range_key"
	blobReferenceBlock = "pebble.blob_ref_index"
	blobLivenessBlock  = "pebble.blob_ref_liveness"
	// These two go with RocksDB's hash index.
	hashPrefixesBlock, hashMetadataBlock = "rocksdb.hashindex.prefixes", "rocksdb.hashindex.metadata"
	// Pebble v1 lists one block of range deletions under both names.
	rangeDeletionBlock, pebbleRangeDeletionBlock = "rocksdb.range_del", "rocksdb.range_del2"
)

// These bound what a metaindex or properties block can expand to.
const (
	maxNames     = 10_000
	maxNameBytes = 1 << 10
)

// Features lists what the table declares that it holds besides values and point deletes.
func (t *Table) Features() []string {
	var held []string
	if t.Properties.number(mergesProperty) > 0 {
		held = append(held, "merges")
	}
	if t.rangeDeletions().Length > 0 {
		held = append(held, "range deletions")
	}
	if t.Meta[rangeKeyBlock].Length > 0 {
		held = append(held, "range keys")
	}
	if t.Properties.number(blobValuesProperty) > 0 {
		held = append(held, "blob references")
	}
	return held
}

// MetaBlock is an entry of the metaindex.
type MetaBlock struct {
	blocks.Handle
	Name string
	// Known is false for a name that need not stand for a block with a checksum.
	Known bool
}

// OtherBlocks lists the entries of the metaindex that are not read by opening the
// table, by ReadFilter or by WalkRangeDeletions.
func (t *Table) OtherBlocks() []MetaBlock {
	readElsewhere := []string{propertiesBlock, indexBlock, dictionaryBlock, valueIndexBlock, t.FilterBlock()}
	known := []string{rangeKeyBlock, rangeDeletionBlock, hashPrefixesBlock, hashMetadataBlock, blobReferenceBlock, blobLivenessBlock}

	var others []MetaBlock
	for _, name := range slices.Sorted(maps.Keys(t.Meta)) {
		h := t.Meta[name]
		if h != t.rangeDeletions() && !slices.Contains(readElsewhere, name) {
			others = append(others, MetaBlock{Handle: h, Name: name, Known: slices.Contains(known, name)})
		}
	}
	return others
}

// readMeta reads the metaindex, the properties and the dictionary.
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

	t.setComparer(comparerNamed(t.Properties[comparerProperty]))
	if t.Format.from(Pebble, 5) {
		name := t.Properties[schemaProperty]
		t.schema = columns.SchemaNamed(name, t.Comparer.Name)
		if t.schema == nil {
			return fault.Unsupported(t.Path, "%v with the key schema %.64q", t.Format, name)
		}
	}
	if t.Properties.flag(userIndexProperty) {
		return fault.Unsupported(t.Path, "%v with a user-defined index", t.Format)
	}

	h, hasDictionary := t.Meta[dictionaryBlock]
	if !hasDictionary {
		return nil
	}
	var err error
	t.dictionary, err = t.Read(ctx, h)
	return err
}

func (t *Table) readMetaindex(ctx context.Context) error {
	block, err := t.Read(ctx, t.Metaindex)
	if err != nil {
		return err
	}
	malformed := fault.Damaged(t.Path, int64(t.Metaindex.Offset), "the metaindex is malformed")
	entries, ok := readNames(block, t.Format.from(Pebble, 6))
	if !ok {
		return malformed
	}

	t.Meta = make(map[string]blocks.Handle, len(entries))
	for name, value := range entries {
		fields := wire.NewDecoder([]byte(value))
		t.Meta[name] = blocks.ReadHandle(fields)
		if name == valueIndexBlock {
			t.valueWidths = fields.Take(3)
		}
		if !fields.OK() {
			return malformed
		}
	}

	if t.Format.from(RocksDB, 6) {
		index, hasIndex := t.Meta[indexBlock]
		if !hasIndex {
			return malformed
		}
		t.Index = index
	}
	return nil
}

func (t *Table) readProperties(ctx context.Context, h blocks.Handle) error {
	reader := blocks.Reader{File: &t.File}
	stored, err := reader.Stored(ctx, h)
	if err != nil {
		return err
	}
	if !t.Intact(stored, h.Offset) {
		t.StampedLater = true
		clearGlobalSequence(stored[:h.Length])
	}
	block, err := reader.Read(ctx, h) // of the same bytes, which the reader holds
	if err != nil {
		return err
	}

	properties, ok := readNames(block, t.Format.from(Pebble, 7))
	if !ok {
		return fault.Damaged(t.Path, int64(h.Offset), "the properties are malformed")
	}
	t.Properties = properties
	return nil
}

// clearGlobalSequence undoes RocksDB's write_global_seqno, with which an
// ingestion writes that property in place and leaves the checksum as it was.
func clearGlobalSequence(properties []byte) {
	var rows blocks.Rows
	rows.Reset(properties)
	for rows.Next() {
		if string(rows.Key) == globalSequenceProperty {
			clear(rows.Value)
		}
	}
}

// readNames reads a block of names and values, and reports whether it is well formed.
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
	rows.Reset(block)
	for rows.Next() {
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
	walk := walkRowSpans
	if t.isColumnar() {
		walk = columns.WalkSpans
	}
	if !walk(block, visit) {
		return fault.Damaged(t.Path, int64(h.Offset), "the block of range deletions is malformed")
	}
	return nil
}

// walkRowSpans reports whether the block is well formed. Each entry's key starts
// a range, and its value ends it.
func walkRowSpans(block []byte, visit func(start, end []byte)) bool {
	var rows blocks.Rows
	rows.Reset(block)
	for rows.Next() {
		if len(rows.Key) < trailerBytes {
			return false
		}
		visit(userKey(rows.Key), rows.Value)
	}
	return rows.Complete()
}
