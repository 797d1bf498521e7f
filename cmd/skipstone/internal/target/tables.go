package target

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst"
)

// tables is one table of Pebble, RocksDB or LevelDB, or the live tables of a
// database. It also claims what it can name and cannot read, to refuse it by name.
type tables struct {
	path  string
	isDir bool
	// engine is whose files a directory holds.
	engine string
}

// recogniseBadger comes before a store, whose manifest has the same name as Badger's.
func recogniseBadger(ctx context.Context, c clues) Target {
	if _, err := os.Stat(filepath.Join(c.Path, manifestName)); err != nil {
		return nil
	}
	if found, ok := recogniseTables(ctx, c).(tables); ok && found.engine == "Badger" {
		return found
	}
	return nil
}

func recogniseTables(ctx context.Context, c clues) Target {
	switch identity := sst.Identify(ctx, c.Path); identity.Form {
	case sst.Database:
		return tables{path: c.Path, isDir: true, engine: cmp.Or(identity.Engine, "another engine")}
	case sst.OneTable:
		return tables{path: c.Path}
	default:
		return nil
	}
}

// IsDatabase reports whether l is a directory of another engine's files.
func IsDatabase(ctx context.Context, l Location) bool {
	t, _ := Identify(ctx, l)
	found, _ := t.(tables)
	return found.isDir
}

// LoadTable opens the records of the table at path, whatever its name. It refuses
// those that a store could not hold.
func LoadTable(ctx context.Context, path string) (*Records, error) {
	table, err := sst.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	cursor, err := table.NewCursor(ctx)
	if err != nil {
		_ = table.Close()
		return nil, err
	}
	return &Records{Source: cursor, Closer: table, Stored: int64(table.Info().Entries)}, nil
}

// Scan yields deletes too, and keeps the table's own order.
func (t tables) Scan(ctx context.Context, opts lookup.ScanOptions) (*Records, error) {
	if t.isDir {
		return nil, fault.Invalid("%s is a directory in %s's format: dump takes one table of Pebble, RocksDB or LevelDB",
			filepath.Clean(t.path), t.engine)
	}
	table, err := sst.Open(ctx, t.path)
	if err != nil {
		return nil, err
	}
	cursor, err := table.NewRawCursor(ctx)
	if err != nil {
		_ = table.Close()
		return nil, err
	}
	return &Records{Source: selectedRecords{cursor, opts}, Closer: table, Stored: int64(table.Info().Entries)}, nil
}

// selectedRecords passes over the records that opts do not select. It reads to
// the end, since the comparer need not keep the keys of one prefix together.
type selectedRecords struct {
	segment.Source
	opts lookup.ScanOptions
}

// Next moves to the next selected record.
func (r selectedRecords) Next() bool {
	for r.Source.Next() {
		suffix, hasPrefix := bytes.CutPrefix(r.Key(), r.opts.Prefix)
		if hasPrefix && (r.opts.SuffixBytes == 0 || len(suffix) == r.opts.SuffixBytes) {
			return true
		}
	}
	return false
}
