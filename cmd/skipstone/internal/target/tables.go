package target

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/lsm"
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
func recogniseBadger(_ context.Context, c clues) Target {
	if c.isDir && lsm.IsBadger(c.Path) {
		return tables{path: c.Path, isDir: true, engine: "Badger"}
	}
	return nil
}

func recogniseTables(ctx context.Context, c clues) Target {
	switch {
	case c.isDir:
		if d, err := lsm.ReadDatabase(ctx, c.Path); err == nil {
			return tables{path: c.Path, isDir: true, engine: string(engineOf(ctx, d))}
		}
	case c.isFile:
		if _, err := writerOf(ctx, c.Path); err == nil || errors.Is(err, errors.ErrUnsupported) || lsm.IsTableName(c.Path) {
			return tables{path: c.Path}
		}
	}
	return nil
}

// IsDatabase reports whether l is a directory of another engine's files.
func IsDatabase(ctx context.Context, l Location) bool {
	t, _ := Identify(ctx, l)
	found, _ := t.(tables)
	return found.isDir
}

// databasePart matches the names of a database's files, other than its tables.
var databasePart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(CURRENT|(MANIFEST|OPTIONS)-\d+|\d+\.(log|blob))$`) })

func writerOf(ctx context.Context, path string) (lsm.Engine, error) {
	t, err := lsm.OpenTable(ctx, path)
	if err != nil {
		return "", err
	}
	return t.Writer(), t.Close()
}

// engineOf asks the tables where no manifest tells.
func engineOf(ctx context.Context, d *lsm.Database) lsm.Engine {
	engine := d.Engine
	for i := 0; engine == "" && i < len(d.Files); i++ {
		engine, _ = writerOf(ctx, d.Files[i].Path)
	}
	return cmp.Or(engine, "another engine")
}

// Table returns the target of one table, whatever its name.
func Table(path string) Target { return tables{path: path} }

// Scan yields deletes too.
func (t tables) Scan(ctx context.Context, opts lookup.ScanOptions) (*Records, error) {
	if t.isDir {
		return nil, fault.Invalid("%s is a directory in %s's format: dump takes one table of Pebble, RocksDB or LevelDB", filepath.Clean(t.path), t.engine)
	}
	table, err := sst.Open(ctx, t.path)
	if err != nil {
		return nil, err
	}
	cursor, err := table.NewCursor(ctx)
	if err != nil {
		_ = table.Close()
		return nil, err
	}
	return &Records{Source: &prefixCursor{skipCursor{cursor, opts.Prefix}, opts}, Closer: table, Stored: int64(table.Info().Entries)}, nil
}

// skipCursor passes over the keys before start.
type skipCursor struct {
	segment.Source
	start []byte
}

func (c skipCursor) Next() bool {
	for c.Source.Next() {
		if bytes.Compare(c.Key(), c.start) >= 0 {
			return true
		}
	}
	return false
}
