package sst

import (
	"cmp"
	"context"
	"slices"

	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// TableFile is a table on disk.
type TableFile struct {
	Path string
	// Level counts from 0, and is -1 for a table that no manifest places.
	Level int
	// Family is the column family, which is "default" outside RocksDB.
	Family string
	// Virtual says that only parts of the file are live, after Pebble's Excise or
	// a split at ingestion. Level is then the highest that has such a part.
	Virtual bool
	// SizeBytes is the size that the manifest records, or else the file's.
	SizeBytes int64
}

// Directory lists the tables in a folder.
type Directory struct {
	// Engine is "Pebble", "RocksDB" or "LevelDB", or "" if nothing in the folder tells.
	Engine string
	// Tables are a database's live tables, by family, by level and then oldest first. One
	// that has gone missing is listed too.
	Tables []TableFile
	// ManifestErr says why Tables are instead all of the folder's .sst and .ldb files:
	// fs.ErrNotExist if it has no manifest, ErrDamaged, or errors.ErrUnsupported.
	ManifestErr error
}

// ReadDir lists the tables of the Pebble, RocksDB or LevelDB database in dir,
// but for those that it keeps elsewhere. It takes no lock, so a database that is
// running may replace tables afterwards. What is still in the write-ahead log is
// in no table.
//
// A folder with neither a manifest nor a table is fs.ErrNotExist.
func ReadDir(ctx context.Context, dir string) (Directory, error) {
	found, err := lsm.ReadDatabase(ctx, dir)
	if err != nil {
		return Directory{}, err
	}

	d := Directory{Engine: string(found.Engine), ManifestErr: found.ManifestErr}
	for _, f := range found.Files {
		if f.Elsewhere {
			continue
		}
		table := TableFile{Path: f.Path, Level: f.Level(), Family: f.Family(), Virtual: f.Virtual(), SizeBytes: f.SizeBytes}
		d.Tables = append(d.Tables, table)
	}
	slices.SortFunc(d.Tables, func(a, b TableFile) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(a.Level, b.Level), lsm.CompareAge(a.Path, b.Path))
	})
	return d, nil
}
