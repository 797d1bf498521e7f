package lsm

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
)

// File is one of a database's tables or blob files.
type File struct {
	Path string
	// SizeBytes is the size that the manifest records, or else the file's.
	SizeBytes int64
	// Elsewhere says that the file is not in the folder, and need not be: it is
	// in remote storage, or in another of RocksDB's db_paths.
	Elsewhere bool
	// Held, if set, is read in place of whatever is now at Path.
	Held *io.SectionReader
}

// OpenBlocks returns the file with its true size, and what to close afterwards.
func (f *File) OpenBlocks() (blocks.File, io.Closer, error) {
	if f.Held != nil {
		source := segment.NewFile(f.Held) // which leaves it open
		return blocks.File{Path: f.Path, Source: source, Size: f.Held.Size()}, source, nil
	}
	file, sizeBytes, err := openSized(f.Path)
	if err != nil {
		return blocks.File{}, nil, err
	}
	source := segment.NewFile(file)
	return blocks.File{Path: f.Path, Source: source, Size: sizeBytes}, source, nil
}

func openSized(path string) (*os.File, int64, error) {
	file, err := vfs.Open(path)
	if err != nil {
		return nil, 0, fault.IO(path, fault.NoOffset, err)
	}
	stat, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, 0, fault.IO(path, fault.NoOffset, err)
	}
	return file, stat.Size(), nil
}

// BlobFile is a file of large values.
type BlobFile struct {
	File
	// Family is the number of its column family.
	Family uint64
}

// TableFile is a table on disk.
type TableFile struct {
	File
	// Placements has one entry for a plain table, one for each virtual table that
	// the file backs, and none if no manifest lists the file.
	Placements []*Placement
	// UniqueID is set if RocksDB's manifest records one.
	UniqueID []byte

	// unlocated says that no manifest has been looked for.
	unlocated bool
}

// IsTableName reports whether a file of that name is meant to be a table.
func IsTableName(name string) bool {
	return strings.HasSuffix(name, ".sst") || strings.HasSuffix(name, ".ldb")
}

// TableAt returns the table at path, with no Placements. It reads nothing.
func TableAt(path string) *TableFile {
	return &TableFile{File: File{Path: path}, unlocated: true}
}

// Locate returns the table at path as the manifest beside it lists it, or with
// no Placements. A link that is in no database belongs to that of its target. The
// error, which comes with the table, is why a manifest that is there could not be read.
func Locate(ctx context.Context, path string) (*TableFile, error) {
	file := &TableFile{File: File{Path: path}}
	err := file.placeAs(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		if target, linkErr := filepath.EvalSymlinks(path); linkErr == nil && target != path {
			err = file.placeAs(ctx, target)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	return file, err
}

// placeAs takes over what the manifest beside path says of that file. It is
// fs.ErrNotExist if there is no manifest.
func (f *TableFile) placeAs(ctx context.Context, path string) error {
	d, err := ReadDatabase(ctx, filepath.Dir(path))
	if err != nil {
		return err
	}
	if d.ManifestErr != nil {
		return d.ManifestErr
	}

	for _, listed := range d.Files {
		if filepath.Base(listed.Path) == filepath.Base(path) {
			f.SizeBytes = listed.SizeBytes
			f.Placements = listed.Placements
			break
		}
	}
	return nil
}

// Open opens the table. It reads no data block, except in a table of LevelDB that no manifest lists.
func (f *TableFile) Open(ctx context.Context) (*Table, error) {
	file, closer, err := f.OpenBlocks()
	if err != nil {
		return nil, err
	}
	t, err := readTable(ctx, file, closer)
	if err != nil {
		_ = closer.Close()
		return nil, err
	}
	if t.Properties == nil {
		f.findComparer(ctx, t)
	}
	return t, nil
}

// findComparer gives one of LevelDB's tables its comparer, which only the manifest names.
func (f *TableFile) findComparer(ctx context.Context, t *Table) {
	located := f
	if f.unlocated {
		located, _ = Locate(ctx, f.Path) // a manifest that cannot be read is as good as none
	}
	if len(located.Placements) == 0 {
		t.inferComparer(ctx)
		return
	}
	t.setComparer(located.Placements[0].Comparer)
}

// Level returns the highest level that the file is in, or -1 if no manifest lists it.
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
	return slices.ContainsFunc(f.Placements, func(p *Placement) bool { return p.Holds(key) })
}

// CheckBounds returns an error unless Holds can tell which of the file's keys are live.
func (f *TableFile) CheckBounds() error {
	for _, p := range f.Placements {
		if p.Rewritten {
			return fault.Unsupported(f.Path, "the file backs a virtual table whose keys Pebble rewrites")
		}
		if p.Virtual && !p.Comparer.Known {
			return fault.Unsupported(f.Path, "the file backs a virtual table under the unknown comparer %.64q", p.Comparer.Name)
		}
	}
	return nil
}

// CompareAge orders the paths of one folder's tables, oldest first. File numbers
// rise with time, and a larger one may have more digits.
func CompareAge(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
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

// HasPoints reports whether the table has point keys or range deletions, and so has bounds.
func (p *Placement) HasPoints() bool { return p.Smallest != nil }

// Holds reports whether key is within the table's bounds.
func (p *Placement) Holds(key []byte) bool {
	return p.HasPoints() && !p.isBefore(key) && !p.isAfter(key)
}

func (p *Placement) isBefore(key []byte) bool { return p.Comparer.Compare(key, p.Smallest) < 0 }

func (p *Placement) isAfter(key []byte) bool {
	order := p.Comparer.Compare(key, p.Largest)
	return order > 0 || order == 0 && p.endsRange
}
