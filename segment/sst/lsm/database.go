package lsm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst/lsm/manifest"
)

// Database is the files of a database, as its manifest lists them.
type Database struct {
	Dir string
	// Folder has only what the directory shows if there is a ManifestErr.
	manifest.Folder
	// Files are the live tables by column family and level, even those that have gone missing.
	Files []*TableFile
	// Placements are by column family, and then in the order in which Get tries them.
	Placements []*Placement
	// ManifestErr says why Files are instead all of the folder's tables:
	// fs.ErrNotExist, fault.ErrDamaged or errors.ErrUnsupported.
	ManifestErr error

	names []string // of the folder's files, sorted
}

// TableFile is a table on disk.
type TableFile struct {
	Path string
	// SizeBytes is the size that the manifest records, or else the file's.
	SizeBytes int64
	// Elsewhere says that the file is not in the folder, and need not be: it is
	// in remote storage, or in another of RocksDB's db_paths.
	Elsewhere bool
	// Placements has one entry for a plain table, one for each virtual table that
	// the file backs, and none if no manifest lists the file.
	Placements []*Placement
}

// Placement is a table's place in the levels.
type Placement struct {
	File     *TableFile
	Family   string
	Level    int
	Comparer Comparer
	// Smallest and Largest bound the point keys and range deletions. They are nil
	// in a table of only range keys.
	Smallest, Largest []byte
	// Virtual says that the file's keys outside the bounds are not live. Rewritten
	// says that Pebble changes the keys as it reads them.
	Virtual, Rewritten bool
	Route

	endsRange bool // Largest is the end of a range deletion, which leaves it out
}

// Compare returns -1 for a key before the table's range, +1 for one after it, and otherwise 0.
func (p *Placement) Compare(key []byte) int {
	if p.Smallest == nil || p.Comparer.Compare(key, p.Smallest) < 0 {
		return -1
	}
	if order := p.Comparer.Compare(key, p.Largest); order > 0 || order == 0 && p.endsRange {
		return +1
	}
	return 0
}

// Level returns the highest level that the file is in, or -1.
func (f *TableFile) Level() int {
	if len(f.Placements) == 0 {
		return -1
	}
	return f.Placements[0].Level
}

// Family returns the name of the file's column family, or "" if no manifest lists it.
func (f *TableFile) Family() string {
	if len(f.Placements) == 0 {
		return ""
	}
	return f.Placements[0].Family
}

// Virtual reports whether only parts of the file are live.
func (f *TableFile) Virtual() bool { return len(f.Placements) > 0 && f.Placements[0].Virtual }

// Holds reports whether key is in the range of one of the file's placements.
func (f *TableFile) Holds(key []byte) bool {
	return slices.ContainsFunc(f.Placements, func(p *Placement) bool { return p.Compare(key) == 0 })
}

// CheckBounds returns an error unless Holds can tell which of the file's keys are live.
func (f *TableFile) CheckBounds() error {
	for _, p := range f.Placements {
		if p.Rewritten {
			return fault.Unsupported(f.Path, "the file backs a virtual table whose keys Pebble rewrites")
		} else if p.Virtual && !p.Comparer.Known {
			return fault.Unsupported(f.Path, "the file backs a virtual table under the unknown comparer %.64q", p.Comparer.Name)
		}
	}
	return nil
}

// Open opens the table.
func (f *TableFile) Open(ctx context.Context) (*Table, error) {
	t, err := OpenTable(ctx, f.Path)
	if err == nil {
		f.adopt(t)
	}
	return t, err
}

// adopt gives one of LevelDB's tables its comparer, which only the manifest names.
func (f *TableFile) adopt(t *Table) {
	if t.Properties == nil && len(f.Placements) > 0 {
		t.Comparer = f.Placements[0].Comparer
		t.keyRule = t.readKeyRule()
	}
}

// IsTableName reports whether a file of that name is meant to be a table.
func IsTableName(name string) bool {
	return strings.HasSuffix(name, ".sst") || strings.HasSuffix(name, ".ldb")
}

// ReadDatabase lists the files of the database in dir. A folder with neither a
// manifest nor a table is fs.ErrNotExist.
func ReadDatabase(ctx context.Context, dir string) (*Database, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fault.IO(dir, fault.NoOffset, err)
	}
	if IsBadger(dir) {
		return nil, fault.Unsupported(dir, "it is a Badger database")
	}
	d := &Database{Dir: dir}
	for _, entry := range entries {
		if !entry.IsDir() {
			d.names = append(d.names, entry.Name())
		}
	}
	d.Folder, d.ManifestErr = manifest.ReadFolder(ctx, dir, d.names)
	switch err := d.ManifestErr; {
	case err == nil:
		d.placeTables()
		d.route()
		return d, nil
	case errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(d.names, IsTableName):
		return nil, err
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fault.ErrDamaged), errors.Is(err, errors.ErrUnsupported):
		return d, d.listLooseTables()
	}
	return nil, d.ManifestErr
}

func (d *Database) has(name string) bool {
	_, found := slices.BinarySearch(d.names, name)
	return found
}

// hasRemote reports whether Pebble may keep files in remote storage.
func (d *Database) hasRemote() bool {
	return slices.ContainsFunc(d.names, func(name string) bool { return strings.HasPrefix(name, "REMOTE-OBJ-CATALOG") })
}

func (d *Database) listLooseTables() error {
	for _, name := range d.names {
		if IsTableName(name) {
			path := filepath.Join(d.Dir, name)
			stat, err := os.Stat(path)
			if err != nil {
				return fault.IO(path, fault.NoOffset, err)
			}
			d.Files = append(d.Files, &TableFile{Path: path, SizeBytes: stat.Size()})
		}
	}
	return nil
}

func (d *Database) placeTables() {
	type fileKey struct {
		family string
		number uint64
	}
	files, hasRemote := map[fileKey]*TableFile{}, d.hasRemote()
	for _, t := range d.Tables {
		key := fileKey{t.Family.Name, t.File}
		file := files[key]
		if file == nil {
			name := d.tableName(t.File)
			file = &TableFile{Path: filepath.Join(d.Dir, name), SizeBytes: t.SizeBytes, Elsewhere: !d.has(name) && (t.Elsewhere || hasRemote)}
			files[key], d.Files = file, append(d.Files, file)
		}
		p := &Placement{
			File: file, Family: t.Family.Name, Level: t.Level, Comparer: comparerNamed(t.Family.Comparer),
			Virtual: t.Virtual, Rewritten: t.Rewritten,
		}
		if len(t.Smallest) >= trailerBytes && len(t.Largest) >= trailerBytes {
			const maxSequence = 1<<56 - 1
			p.Smallest, p.Largest = userKey(t.Smallest), userKey(t.Largest)
			p.endsRange = le.Uint64(t.Largest[len(p.Largest):])>>8 == maxSequence
		}
		file.Placements, d.Placements = append(file.Placements, p), append(d.Placements, p)
	}
}

// tableName allows for LevelDB, which has used both extensions.
func (d *Database) tableName(number uint64) string {
	sst, ldb := fmt.Sprintf("%06d.sst", number), fmt.Sprintf("%06d.ldb", number)
	if !d.has(sst) && (d.has(ldb) || d.Engine == LevelDB) {
		return ldb
	}
	return sst
}

// Locate returns the table at path as the manifest beside it lists it. If none
// does, or it cannot be read, the table has no Placements.
func Locate(ctx context.Context, path string) *TableFile {
	file := &TableFile{Path: path}
	if d, err := ReadDatabase(ctx, filepath.Dir(path)); err == nil {
		if i := slices.IndexFunc(d.Files, func(f *TableFile) bool { return filepath.Base(f.Path) == filepath.Base(path) }); i >= 0 {
			file.SizeBytes, file.Placements = d.Files[i].SizeBytes, d.Files[i].Placements
		}
	}
	return file
}

// FindComparer gives one of LevelDB's tables the comparer of the manifest beside it.
func (t *Table) FindComparer(ctx context.Context) {
	if t.Properties == nil {
		Locate(ctx, t.Path).adopt(t)
	}
}
