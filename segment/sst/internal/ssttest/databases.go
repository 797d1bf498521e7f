package ssttest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
)

// QuietLogger is a logger for either version of Pebble that prints only errors.
type QuietLogger struct{ pebble.Logger }

// Infof prints nothing.
func (QuietLogger) Infof(string, ...any) {}

// Quiet is the QuietLogger.
var Quiet = QuietLogger{pebble.DefaultLogger}

// OpenDB opens a Pebble database, with no automatic compactions, until the test ends.
func OpenDB(t *testing.T, dir string, opts *pebble.Options) *pebble.DB {
	t.Helper()
	opts.Logger = Quiet
	opts.DisableAutomaticCompactions = true
	db, err := pebble.Open(dir, opts)
	Check(t, err)
	t.Cleanup(func() { Check(t, db.Close()) })
	return db
}

// FilesOf returns the paths in dir that match, of which there must be one.
func FilesOf(t *testing.T, dir, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) == 0 {
		t.Fatalf("no %s in %s: %v", pattern, dir, err)
	}
	return paths
}

// WithChange runs try while the file is changed, or missing if change returns nil.
func WithChange(t *testing.T, path string, change func(data []byte) []byte, try func()) {
	t.Helper()
	sound, err := os.ReadFile(path)
	Check(t, errors.Join(err, os.Remove(path)))
	if changed := change(bytes.Clone(sound)); changed != nil {
		Check(t, os.WriteFile(path, changed, 0o644))
	}
	try()
	Check(t, os.WriteFile(path, sound, 0o644))
}

// LevelsOf returns the level of each of a database's tables by name, and wants each to be sound.
func LevelsOf(t *testing.T, dir string) map[string]int {
	t.Helper()
	d, err := sst.ReadDir(t.Context(), dir)
	Check(t, errors.Join(err, d.ManifestErr))
	levels := map[string]int{}
	for _, table := range d.Tables {
		levels[filepath.Base(table.Path)] = table.Level
		stat, err := os.Stat(table.Path)
		Check(t, err)
		report, err := sst.Check(t.Context(), table.Path, sst.CheckOptions{})
		if len(report.Faults) > 0 || err != nil || stat.Size() != table.SizeBytes {
			t.Errorf("%+v has %d bytes: %v, %v", table, stat.Size(), report.Faults, err)
		}
	}
	if len(levels) != len(d.Tables) {
		t.Errorf("a file is listed twice: %v", d.Tables)
	}
	return levels
}

// Export exports the records as several tables, checks that those hold them, and returns their paths.
func Export(t *testing.T, records []Record, opts sst.ExportOptions) []string {
	t.Helper()
	opts.TableBytes = 8 << 10
	tables, err := sst.Export(t.Context(), filepath.Join(t.TempDir(), "new"), &Source{Records: records}, opts)
	Check(t, err)

	var paths []string
	var got []Record
	for _, table := range tables {
		data, err := os.ReadFile(table.Path)
		Check(t, err)
		part, err := ReadAll(data)
		Check(t, err)
		if int64(len(data)) != table.SizeBytes {
			t.Errorf("%+v has %d bytes", table, len(data))
		}
		paths = append(paths, table.Path)
		got = append(got, part...)
	}
	if len(tables) < 2 || !slices.Equal(got, records) {
		t.Fatalf("%d tables hold %d records, want several with the %d exported", len(tables), len(got), len(records))
	}
	return paths
}

// WantIngested wants a database's Get to give the records.
func WantIngested(t *testing.T, records []Record, get func([]byte) ([]byte, io.Closer, error), notFound error) {
	t.Helper()
	for _, r := range records {
		value, closer, err := get([]byte(r.Key))
		if r.Deleted != errors.Is(err, notFound) || string(value) != r.Value {
			t.Fatalf("Get(%q) = %q, %v; want %+v", r.Key, value, err, r)
		}
		if err == nil {
			Check(t, closer.Close())
		}
	}
}

// Chunk frames an edit as a whole record of a manifest.
func Chunk(edit ...byte) []byte {
	const wholeChunk = 1
	body := append([]byte{wholeChunk}, edit...)
	header := binary.LittleEndian.AppendUint32(nil, blocks.MaskedCRC(body))
	header = binary.LittleEndian.AppendUint16(header, uint16(len(edit)))
	return append(header, body...)
}
