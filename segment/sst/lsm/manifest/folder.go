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
)

// Folder is a database's directory.
type Folder struct {
	State
	// Path is that of the current manifest.
	Path string
	// LogDirs are other directories in which the options keep write-ahead logs.
	LogDirs []string
	// PebbleV1 says that the database was last opened by a Pebble before v2.
	PebbleV1 bool
	// OptimizedForHits names RocksDB's families with optimize_filters_for_hits.
	OptimizedForHits []string
}

// ReadFolder reads the current manifest of the database in dir, whose files
// have these names. It is fs.ErrNotExist if there is no database.
func ReadFolder(ctx context.Context, dir string, names []string) (Folder, error) {
	name, engine, err := current(dir, names)
	if err != nil {
		return Folder{}, err
	}
	options, forHits, err := newestOptions(dir, names)
	if err != nil {
		return Folder{}, err
	}
	switch {
	case engine != "":
	case options["pebble_version"] != "":
		engine = Pebble
	case options["rocksdb_version"] != "", slices.Contains(names, "IDENTITY"):
		engine = RocksDB
	}
	folder := Folder{State: State{Engine: engine}, Path: filepath.Join(dir, name), OptimizedForHits: forHits}
	folder.PebbleV1 = engine == Pebble && options["table_property_collectors"] != "" // which v2 dropped
	for _, option := range []string{"wal_dir", "secondary_dir"} {
		if other := options[option]; other != "" && !sameDir(dir, other) {
			folder.LogDirs = append(folder.LogDirs, other)
		}
	}
	f, err := os.Open(folder.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return folder, fault.Damaged(folder.Path, fault.NoOffset, "the current manifest is missing")
	} else if err != nil {
		return folder, fault.IO(folder.Path, fault.NoOffset, err)
	}
	defer func() { _ = f.Close() }()
	state, err := Read(ctx, folder.Path, f, engine)
	if err == nil {
		folder.State = state
	}
	return folder, err
}

func sameDir(a, b string) bool {
	statA, errA := os.Stat(a)
	statB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(statA, statB)
}

// newest returns the name that has the highest number after prefix, and what
// follows that number and a dot.
func newest(names []string, prefix string) (name, rest string) {
	var highest uint64
	for _, candidate := range names {
		after, hasPrefix := strings.CutPrefix(candidate, prefix)
		digits, value, _ := strings.Cut(after, ".")
		if n, err := strconv.ParseUint(digits, 10, 64); hasPrefix && err == nil && n >= highest && value != "dbtmp" {
			name, rest, highest = candidate, value, n
		}
	}
	return name, rest
}

// current finds the manifest's name in Pebble's newest marker.manifest.N.NAME
// file, or else in the file CURRENT.
func current(dir string, names []string) (string, Engine, error) {
	if _, name := newest(names, "marker.manifest."); name != "" {
		return name, Pebble, nil
	}
	path := filepath.Join(dir, "CURRENT")
	line, err := readStart(path, 64)
	if errors.Is(err, fs.ErrNotExist) {
		if name, _ := newest(names, "MANIFEST-"); name != "" {
			return "", "", fault.Damaged(path, fault.NoOffset, "it is missing, so nothing says whether %s is the current manifest", name)
		}
		// Loose tables come without the options, and without LevelDB's lock and diary.
		if name, _ := newest(names, "OPTIONS-"); name != "" || slices.Contains(names, "LOCK") && slices.Contains(names, "LOG") {
			return "", "", fault.Damaged(dir, fault.NoOffset, "the database has lost its manifest")
		}
		return "", "", fault.IO(dir, fault.NoOffset, fmt.Errorf("no Pebble, RocksDB or LevelDB database is here: %w", fs.ErrNotExist))
	} else if err != nil {
		return "", "", fault.IO(path, fault.NoOffset, err)
	}
	digits, isManifest := strings.CutPrefix(strings.TrimSpace(line), "MANIFEST-")
	if _, err := strconv.ParseUint(digits, 10, 64); !isManifest || err != nil {
		return "", "", fault.Damaged(path, 0, "it names no manifest")
	}
	return "MANIFEST-" + digits, "", nil
}

// newestOptions returns the settings in the newest OPTIONS file, and the column
// families that are optimized for hits.
func newestOptions(dir string, names []string) (options map[string]string, forHits []string, err error) {
	name, _ := newest(names, "OPTIONS-")
	if name == "" {
		return nil, nil, nil
	}
	path := filepath.Join(dir, name)
	text, err := readStart(path, 64<<20)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a running database may have replaced it
		return nil, nil, fault.IO(path, fault.NoOffset, err)
	}
	options = map[string]string{}
	var family string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if heading, ok := strings.CutPrefix(line, `[CFOptions "`); ok {
			family = strings.TrimSuffix(heading, `"]`)
		} else if line == "optimize_filters_for_hits=true" {
			forHits = append(forHits, family)
		} else if option, value, ok := strings.Cut(line, "="); ok {
			options[option] = value
		}
	}
	return options, forHits, nil
}

func readStart(path string, limitBytes int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	start, err := io.ReadAll(io.LimitReader(f, limitBytes))
	return string(start), err
}
