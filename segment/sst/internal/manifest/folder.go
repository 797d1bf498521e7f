package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
)

// Pebble keeps a value in the name of an empty file: marker.WHAT.COUNTER.VALUE.
const (
	manifestMarker = "marker.manifest."
	formatMarker   = "marker.format-version."
)

// Folder is what a database's directory says of it, outside its tables.
type Folder struct {
	State
	// Path is the path of the current manifest.
	Path    string
	Options Options
	// Marked says that one of Pebble's markers, and not the file CURRENT, names the manifest.
	Marked bool
	// PebbleFormat is the format major version in Pebble's marker, or 0 without one.
	PebbleFormat uint64
}

// ReadFolder reads the current manifest of the database in dir, whose files
// have these names. It is fs.ErrNotExist if there is no database. With any other
// error, the Folder has what could be learned without the manifest.
func ReadFolder(ctx context.Context, dir string, names []string) (Folder, error) {
	var folder Folder
	var err error
	folder.Options, err = readOptions(dir, names)
	if err != nil {
		return folder, err
	}
	folder.PebbleFormat, _ = strconv.ParseUint(newest(names, formatMarker).value, 10, 64)

	name := newest(names, manifestMarker).value
	folder.Marked = name != ""
	switch {
	case folder.Marked, folder.Options.Get("pebble_version") != "":
		folder.Engine = Pebble
	case folder.Options.Get("rocksdb_version") != "", slices.Contains(names, "IDENTITY"):
		folder.Engine = RocksDB
	}

	if !folder.Marked {
		name, err = readCurrent(dir, names)
		if err != nil {
			return folder, err
		}
	}
	folder.Path = filepath.Join(dir, name)

	state, err := readFile(ctx, folder.Path, folder.Engine)
	if err != nil {
		return folder, err
	}
	folder.State = state
	return folder, nil
}

func readFile(ctx context.Context, path string, engine Engine) (State, error) {
	f, err := vfs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return State{}, fault.Damaged(path, fault.NoOffset, "the current manifest is missing")
	}
	if err != nil {
		return State{}, fault.IO(path, fault.NoOffset, err)
	}
	defer func() { _ = f.Close() }()
	return Read(ctx, path, f, engine)
}

// IsPebbleV1 reports whether the database was last opened by a Pebble before v2.
func (f *Folder) IsPebbleV1() bool {
	return f.Engine == Pebble && f.Options.Get("table_property_collectors") != "" // which v2 dropped
}

// LogDirs returns the other directories in which the options keep write-ahead logs.
func (f *Folder) LogDirs() []string {
	var dirs []string
	for _, option := range []string{"wal_dir", "secondary_dir"} {
		dir := f.Options.Get(option)
		if dir != "" && !sameDir(dir, filepath.Dir(f.Options.Path)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func sameDir(a, b string) bool {
	statA, errA := os.Stat(a)
	statB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(statA, statB)
}

// numberedFile is a file whose name is a prefix, a number, and perhaps a dot and a value.
type numberedFile struct {
	name   string
	number uint64
	value  string
}

// newest returns the file that has the highest number after prefix, or zero.
func newest(names []string, prefix string) numberedFile {
	var found numberedFile
	for _, name := range names {
		rest, hasPrefix := strings.CutPrefix(name, prefix)
		if !hasPrefix {
			continue
		}
		digits, value, _ := strings.Cut(rest, ".")
		number, err := strconv.ParseUint(digits, 10, 64)
		isTemporary := value == "dbtmp"
		if err == nil && !isTemporary && number >= found.number {
			found = numberedFile{name: name, number: number, value: value}
		}
	}
	return found
}

// readCurrent returns the manifest's name from the file CURRENT. The engines
// take exactly that name and a newline.
func readCurrent(dir string, names []string) (string, error) {
	const maxCurrentBytes = 64
	path := filepath.Join(dir, "CURRENT")
	text, err := readStart(path, maxCurrentBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", explainNoCurrent(dir, names)
	}
	if err != nil {
		return "", fault.IO(path, fault.NoOffset, err)
	}

	name, hasNewline := strings.CutSuffix(text, "\n")
	if !hasNewline {
		return "", fault.Damaged(path, 0, "it does not end with a newline")
	}
	digits, isManifest := strings.CutPrefix(name, "MANIFEST-")
	if _, err := strconv.ParseUint(digits, 10, 64); !isManifest || err != nil {
		return "", fault.Damaged(path, 0, "it names no manifest")
	}
	return name, nil
}

// explainNoCurrent tells a database that has lost a file from a folder that is none.
func explainNoCurrent(dir string, names []string) error {
	if name := newest(names, "MANIFEST-").name; name != "" {
		path := filepath.Join(dir, "CURRENT")
		return fault.Damaged(path, fault.NoOffset, "it is missing, so nothing says whether %s is the current manifest", name)
	}

	// Loose tables come without the options, and without LevelDB's lock and diary.
	hasOptions := newest(names, "OPTIONS-").name != ""
	if hasOptions || slices.Contains(names, "LOCK") && slices.Contains(names, "LOG") {
		return fault.Damaged(dir, fault.NoOffset, "the database has lost its manifest")
	}
	return fault.IO(dir, fault.NoOffset, fmt.Errorf("no Pebble, RocksDB or LevelDB database is here: %w", fs.ErrNotExist))
}

// readStart returns a file's first bytes, up to the limit.
func readStart(path string, limitBytes int64) (string, error) {
	f, err := vfs.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	start, err := io.ReadAll(io.LimitReader(f, limitBytes))
	return string(start), err
}
