package sst

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/cockroachdb/pebble/v2/cockroachkvs"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// Info is what a table says about itself.
type Info struct {
	_ [0]func()

	// Format is a name such as "Pebble v7" or "RocksDB v2".
	Format      string
	SizeBytes   int64
	DataBlocks  int
	Compression string
	// Entries counts every version of every key. Tombstones counts those that
	// are point deletes.
	Entries, Tombstones uint64
	// Comparer names the order of the keys. It also decides which prefix of a
	// key is in the filter, so unless it is known, which Pebble's default and
	// CockroachDB's are, whole keys stand in for those prefixes.
	Comparer      string
	KnownComparer bool
}

// Table is an open table. Neither it nor its cursors are safe for concurrent use.
type Table struct {
	file       file
	layout     layout
	reader     *sstable.Reader
	properties sstable.Properties
	info       Info
	cursors    map[*Cursor]struct{} // those that hold an iterator
	closed     bool
}

// Open opens the table at path, reading no data block. A format that Pebble
// cannot read is refused by name.
func Open(ctx context.Context, path string) (*Table, error) {
	t, _, err := openPath(ctx, path)
	return t, err
}

func openPath(ctx context.Context, path string) (*Table, segment.Part, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, fault.IO(path, fault.NoOffset, err)
	}
	stat, err := f.Stat()
	if err != nil {
		_ = f.Close()
		return nil, 0, fault.IO(path, fault.NoOffset, err)
	}
	return open(ctx, path, segment.NewFile(f), stat.Size())
}

// open takes over source. If it fails, it says which part of the table was at fault.
func open(ctx context.Context, path string, source segment.File, sizeBytes int64) (*Table, segment.Part, error) {
	t := &Table{file: file{path: path, source: source, size: sizeBytes}, cursors: map[*Cursor]struct{}{}}
	part, err := segment.PartFooter, t.layout.readMeta(ctx, &t.file)
	if err == nil {
		part, err = segment.PartIndex, t.layout.readIndexes(ctx, &t.file)
	}
	if err == nil {
		part, err = segment.PartFooter, guarded(path, fault.NoOffset, func() error { return t.openReader(ctx) })
	}
	if err != nil {
		_ = source.Close()
		return nil, part, err
	}
	return t, 0, nil
}

func (t *Table) openReader(ctx context.Context) error {
	named := t.layout.properties
	comparer, known := comparerNamed(named["rocksdb.comparator"])
	// Values are never merged here, so any merger of the right name will do.
	opts := sstable.ReaderOptions{Comparer: comparer, Merger: &sstable.Merger{Name: named["rocksdb.merge.operator"]}}
	wellFormed := wellFormedRows
	if t.layout.format.BlockColumnar() {
		schemaName := named["pebble.colblk.schema"]
		schema := schemaNamed(schemaName, comparer)
		if schema == nil {
			return unsupported(t.file.path, "%s with the key schema %.64q", t.layout.name, schemaName)
		}
		opts.KeySchemas = sstable.MakeKeySchemas(schema)
		wellFormed = func(data []byte) bool { return wellFormedData(data, schema) }
	}
	var err error
	if t.reader, err = sstable.NewReader(ctx, &t.file, opts); err != nil {
		return err
	}
	if t.properties, err = t.reader.ReadPropertiesBlock(ctx, nil); err != nil {
		return err
	}
	t.file.unchecked = make(map[uint64]func([]byte) bool, len(t.layout.data))
	for _, h := range t.layout.data {
		t.file.unchecked[h.Offset] = wellFormed
	}
	for _, h := range t.layout.values {
		t.file.unchecked[h.Offset] = nil
	}
	p := &t.properties
	t.info = Info{
		Format:        t.layout.name,
		SizeBytes:     t.file.size,
		DataBlocks:    len(t.layout.data),
		Compression:   p.CompressionName,
		Entries:       p.NumEntries - min(p.NumRangeDeletions, p.NumEntries),
		Tombstones:    p.NumDeletions - min(p.NumRangeDeletions, p.NumDeletions),
		Comparer:      comparer.Name,
		KnownComparer: known,
	}
	return nil
}

// comparerNamed falls back on a stand-in, which serves for a scan.
func comparerNamed(name string) (comparer *sstable.Comparer, known bool) {
	if name == cockroachkvs.Comparer.Name {
		return &cockroachkvs.Comparer, true
	}
	standIn := *sstable.DefaultComparer
	standIn.Name = cmp.Or(name, standIn.Name)
	return &standIn, standIn.Name == sstable.DefaultComparer.Name
}

func schemaNamed(name string, comparer *sstable.Comparer) *colblk.KeySchema {
	if name == cockroachkvs.KeySchema.Name {
		return &cockroachkvs.KeySchema
	}
	// The default schema's name holds its bundle size, which is a power of two.
	for bundle := 1; bundle <= 1<<10; bundle *= 2 {
		if schema := colblk.DefaultKeySchema(comparer, bundle); schema.Name == name {
			return &schema
		}
	}
	return nil
}

// Info describes the table.
func (t *Table) Info() Info { return t.info }

func (t *Table) checkOpen() error {
	if t.closed {
		return fmt.Errorf("%s: %w", t.file.path, ErrClosed)
	}
	return nil
}

// Close closes the file, and stops the table's cursors. Closing again does nothing.
func (t *Table) Close() error {
	if t.closed {
		return nil
	}
	t.closed = true
	for c := range t.cursors {
		c.stop(t.checkOpen())
	}
	return fault.IO(t.file.path, fault.NoOffset, t.file.source.Close())
}
