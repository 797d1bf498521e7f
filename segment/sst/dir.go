package sst

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
)

// TableFile is a table on disk.
type TableFile struct {
	_ [0]func()

	Path string
	// Level is from 0 to 6, and -1 for a table that no manifest places.
	Level int
	// SizeBytes is the size that the manifest records, or else the file's.
	SizeBytes int64
}

// Directory lists the tables in a folder.
type Directory struct {
	_ [0]func()

	// Tables are a database's live tables, by level and then oldest first. One
	// that has gone missing is listed too.
	Tables []TableFile
	// ManifestErr says why Tables are instead all of the folder's .sst files:
	// fs.ErrNotExist if it has no manifest, ErrDamaged, or errors.ErrUnsupported.
	ManifestErr error
}

// ReadDir lists the tables of the Pebble database, of either major version,
// in dir. It takes no lock, so a database that is running may replace tables
// afterwards. What is still in the write-ahead log is in no table.
//
// A folder with neither a manifest nor a table is fs.ErrNotExist.
func ReadDir(ctx context.Context, dir string) (Directory, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Directory{}, fault.IO(dir, fault.NoOffset, err)
	}
	var d Directory
	var live []liveTable
	if live, d.ManifestErr = readLiveTables(ctx, dir, entries); d.ManifestErr == nil {
		d.Tables = placeTables(dir, live, entries)
		return d, nil
	}
	if !errors.Is(d.ManifestErr, fs.ErrNotExist) && !errors.Is(d.ManifestErr, ErrDamaged) && !errors.Is(d.ManifestErr, errors.ErrUnsupported) {
		return Directory{}, d.ManifestErr
	}
	for _, entry := range entries {
		if !isTableFile(entry) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		stat, err := os.Stat(path)
		if err != nil {
			return Directory{}, fault.IO(path, fault.NoOffset, err)
		}
		d.Tables = append(d.Tables, TableFile{Path: path, Level: -1, SizeBytes: stat.Size()})
	}
	if len(d.Tables) == 0 && errors.Is(d.ManifestErr, fs.ErrNotExist) {
		return Directory{}, d.ManifestErr
	}
	return d, nil
}

func isTableFile(entry fs.DirEntry) bool {
	return !entry.IsDir() && strings.HasSuffix(entry.Name(), ".sst")
}

func tableName(number uint64) string { return fmt.Sprintf("%06d.sst", number) }

func placeTables(dir string, live []liveTable, entries []fs.DirEntry) []TableFile {
	present, hasRemote := make(map[string]bool, len(entries)), false
	for _, entry := range entries {
		present[entry.Name()] = true
		hasRemote = hasRemote || strings.HasPrefix(entry.Name(), "REMOTE-OBJ-CATALOG")
	}
	slices.SortFunc(live, func(a, b liveTable) int {
		return cmp.Or(cmp.Compare(a.level, b.level), cmp.Compare(a.file, b.file))
	})
	var tables []TableFile
	listed := map[uint64]bool{} // virtual tables share a file
	for _, t := range live {
		name := tableName(t.file)
		if !listed[t.file] && (present[name] || !hasRemote) {
			tables = append(tables, TableFile{Path: filepath.Join(dir, name), Level: t.level, SizeBytes: t.sizeBytes})
		}
		listed[t.file] = true
	}
	return tables
}

func readLiveTables(ctx context.Context, dir string, entries []fs.DirEntry) ([]liveTable, error) {
	name, err := currentManifest(dir, entries)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, name)
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Damaged(path, fault.NoOffset, "the current manifest is missing")
	} else if err != nil {
		return nil, fault.IO(path, fault.NoOffset, err)
	}
	defer func() { _ = f.Close() }()
	return replayManifest(ctx, path, f)
}

// currentManifest finds the name in the newest marker.manifest.N.NAME file or,
// in a database from before those, in the file CURRENT.
func currentManifest(dir string, entries []fs.DirEntry) (string, error) {
	var name string
	var newest uint64
	for _, entry := range entries {
		marker, isMarker := strings.CutPrefix(entry.Name(), "marker.manifest.")
		digits, value, _ := strings.Cut(marker, ".")
		if n, err := strconv.ParseUint(digits, 10, 64); isMarker && err == nil && n >= newest {
			name, newest = value, n
		}
	}
	if name != "" {
		return name, nil
	}
	path := filepath.Join(dir, "CURRENT")
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.IO(dir, fault.NoOffset, fmt.Errorf("no Pebble database is here: %w", fs.ErrNotExist))
	} else if err != nil {
		return "", fault.IO(path, fault.NoOffset, err)
	}
	defer func() { _ = f.Close() }()
	line, err := readUpTo(f, make([]byte, 64))
	if err != nil {
		return "", fault.IO(path, 0, err)
	}
	digits, isManifest := bytes.CutPrefix(bytes.TrimSpace(line), []byte("MANIFEST-"))
	if _, err := strconv.ParseUint(string(digits), 10, 64); !isManifest || err != nil {
		return "", fault.Damaged(path, 0, "it names no manifest")
	}
	return "MANIFEST-" + string(digits), nil
}
