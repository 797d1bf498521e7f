package sst

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// Form is what a path is to the engines.
type Form int

// The forms of path.
const (
	// Unrelated is whatever is none of the others.
	Unrelated Form = iota
	// OneTable is a table, or a file that is named as one even if it is damaged. It
	// is also a file in another program's format, which Open refuses by name.
	OneTable
	// Database is a folder that has a manifest or tables.
	Database
	// DatabasePart is a file of a database that means nothing alone, such as its manifest.
	DatabasePart
)

// Identity is what Identify found.
type Identity struct {
	Form Form
	// Engine is whose files a Database has: "Pebble", "RocksDB", "LevelDB", "Badger",
	// which this package knows only to refuse it, or "" if nothing tells.
	Engine string
}

// IsTableName reports whether a file of that name is meant to be a table.
func IsTableName(name string) bool { return lsm.IsTableName(name) }

// partName matches the names of a database's files, other than its tables.
var partName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(CURRENT|(MANIFEST|OPTIONS)-\d+|\d+\.(log|blob))$`)
})

// Identify tells whether path is one of the engines' tables or databases.
func Identify(ctx context.Context, path string) Identity {
	stat, err := os.Stat(path)
	switch {
	case err != nil:
		return Identity{}
	case stat.IsDir():
		return identifyFolder(ctx, path)
	case !stat.Mode().IsRegular():
		return Identity{}
	case IsTableName(path), opensAsTable(ctx, path):
		return Identity{Form: OneTable}
	case partName().MatchString(filepath.Base(path)):
		return Identity{Form: DatabasePart}
	default:
		return Identity{}
	}
}

func identifyFolder(ctx context.Context, dir string) Identity {
	if lsm.IsBadger(dir) {
		return Identity{Form: Database, Engine: "Badger"}
	}
	db, err := lsm.ReadDatabase(ctx, dir)
	if err != nil {
		return Identity{}
	}
	return Identity{Form: Database, Engine: string(db.Writer(ctx))}
}

// opensAsTable is also true of a file that is refused by name.
func opensAsTable(ctx context.Context, path string) bool {
	t, err := lsm.TableAt(path).Open(ctx)
	if err != nil {
		return errors.Is(err, errors.ErrUnsupported)
	}
	_ = t.Close()
	return true
}
