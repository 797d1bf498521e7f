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
	"github.com/skipstone/skipstone/segment/sst/internal/manifest"
)

// Database is the files of a database, as its manifest lists them.
type Database struct {
	Dir string
	// Folder has only what the directory shows if there is a ManifestErr.
	manifest.Folder
	// Files are the live tables by column family and level, even those that have gone missing.
	Files     []*TableFile
	BlobFiles []*BlobFile
	// Families are the column families that have a table.
	Families []Family
	// ManifestErr says why Files are instead all of the folder's tables:
	// fs.ErrNotExist, fault.ErrDamaged or errors.ErrUnsupported.
	ManifestErr error

	names []string            // of the folder's files, sorted
	held  map[string]heldFile // by path
}

// Family is a column family. Only RocksDB has more than the one named "default".
type Family struct {
	Name     string
	Comparer Comparer
	// Tables are in the order in which Get tries them.
	Tables []*Placement
	// Files are the files behind the Tables, each once.
	Files []*TableFile
}

// ReadDatabase lists the files of the database in dir. A folder with neither a
// manifest nor a table is fs.ErrNotExist.
func ReadDatabase(ctx context.Context, dir string) (*Database, error) {
	if IsBadger(dir) {
		return nil, fault.Unsupported(dir, "it is a Badger database")
	}
	d := &Database{Dir: dir}
	if err := d.readManifest(ctx); err != nil {
		return nil, err
	}

	switch err := d.ManifestErr; {
	case err == nil:
		d.placeTables()
		d.listBlobFiles()
		return d, nil
	case errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(d.names, IsTableName):
		return nil, err
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fault.ErrDamaged), errors.Is(err, errors.ErrUnsupported):
		return d, d.listLooseTables()
	default:
		return nil, err
	}
}

// readManifest sets Folder and ManifestErr. A running database may start a new
// manifest and delete the old one meanwhile, so damage counts only in a folder
// whose files have stayed the same.
func (d *Database) readManifest(ctx context.Context) error {
	const maxAttempts = 5
	for attempt := range maxAttempts {
		names, err := fileNames(d.Dir)
		if err != nil {
			return err
		}
		if attempt > 0 && slices.Equal(names, d.names) {
			break
		}

		d.names = names
		d.Folder, d.ManifestErr = manifest.ReadFolder(ctx, d.Dir, names)
		if !errors.Is(d.ManifestErr, fault.ErrDamaged) {
			break
		}
	}
	return nil
}

func fileNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fault.IO(dir, fault.NoOffset, err)
	}
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func (d *Database) has(name string) bool {
	_, found := slices.BinarySearch(d.names, name)
	return found
}

// HasRemote reports whether Pebble may keep files in remote storage.
func (d *Database) HasRemote() bool {
	const catalog = "REMOTE-OBJ-CATALOG"
	i, _ := slices.BinarySearch(d.names, catalog)
	return i < len(d.names) && strings.HasPrefix(d.names[i], catalog)
}

// HasFrontFilter reports whether an adapter's Open has saved its filter in the folder.
func (d *Database) HasFrontFilter() bool { return d.has("SKIPSTONE-FILTER") }

func (d *Database) listLooseTables() error {
	for _, name := range d.names {
		if !IsTableName(name) {
			continue
		}
		path := filepath.Join(d.Dir, name)
		stat, err := os.Stat(path)
		if err != nil {
			return fault.IO(path, fault.NoOffset, err)
		}
		d.Files = append(d.Files, &TableFile{File: File{Path: path, SizeBytes: stat.Size()}})
	}
	return nil
}

// placeTables makes Families and Files of the manifest's tables, which are by family.
func (d *Database) placeTables() {
	var byNumber map[uint64]*TableFile // within the family
	for i, t := range d.Tables {
		if i == 0 || t.Family != d.Tables[i-1].Family {
			d.Families = append(d.Families, Family{Name: t.Family.Name, Comparer: comparerNamed(t.Family.Comparer)})
			byNumber = map[uint64]*TableFile{}
		}
		family := &d.Families[len(d.Families)-1]

		file := byNumber[t.File]
		if file == nil {
			file = d.newTableFile(t)
			byNumber[t.File] = file
			family.Files = append(family.Files, file)
			d.Files = append(d.Files, file)
		}
		p := newPlacement(t, file, family.Comparer)
		file.Placements = append(file.Placements, p)
		family.Tables = append(family.Tables, p)
	}

	for _, family := range d.Families {
		d.route(family)
	}
}

func (d *Database) newTableFile(t manifest.Table) *TableFile {
	// LevelDB has used both extensions.
	name := fmt.Sprintf("%06d.sst", t.File)
	if ldb := fmt.Sprintf("%06d.ldb", t.File); !d.has(name) && (d.has(ldb) || d.Engine == LevelDB) {
		name = ldb
	}
	elsewhere := !d.has(name) && (t.Elsewhere || d.HasRemote())
	return &TableFile{
		File:     File{Path: filepath.Join(d.Dir, name), SizeBytes: t.SizeBytes, Elsewhere: elsewhere},
		UniqueID: t.UniqueID,
	}
}

func newPlacement(t manifest.Table, file *TableFile, comparer Comparer) *Placement {
	p := &Placement{File: file, Family: t.Family.Name, Level: t.Level, Comparer: comparer, Virtual: t.Virtual, Rewritten: t.Rewritten}
	if len(t.Smallest) >= trailerBytes && len(t.Largest) >= trailerBytes {
		const maxSequence = 1<<56 - 1 // which no entry has
		p.Smallest = userKey(t.Smallest)
		p.Largest = userKey(t.Largest)
		p.endsRange = trailerOf(t.Largest)>>8 == maxSequence
	}
	return p
}

func (d *Database) listBlobFiles() {
	for _, b := range d.Blobs {
		name := fmt.Sprintf("%06d.blob", b.File)
		file := File{Path: filepath.Join(d.Dir, name), SizeBytes: b.SizeBytes, Elsewhere: d.HasRemote() && !d.has(name)}
		d.BlobFiles = append(d.BlobFiles, &BlobFile{File: file, Family: b.Family})
	}
}

// Writer returns the engine of the manifest or, without one, of the first table that opens. It may be "".
func (d *Database) Writer(ctx context.Context) Engine {
	if d.Engine != "" {
		return d.Engine
	}
	for _, file := range d.Files {
		if t, err := file.Open(ctx); err == nil {
			_ = t.Close()
			return t.Writer()
		}
	}
	return ""
}

// Adapter names the package through which the database's engine can use
// Skipstone's filters. It is "" for other engines than Pebble, and for a Pebble
// that is newer than the adapters.
func (d *Database) Adapter() string {
	const newestAdaptedFormat = 24 // Pebble 2.1's
	switch {
	case d.Engine != Pebble || d.PebbleFormat > newestAdaptedFormat:
		return ""
	case d.IsPebbleV1():
		return "pebblev1"
	default:
		return "pebblev2"
	}
}
