package sst_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

func TestReadDirOfARunningDatabase(t *testing.T) {
	dir := t.TempDir()
	db := ssttest.OpenDB(t, dir, &pebble.Options{FormatMajorVersion: pebble.FormatNewest})
	long := strings.Repeat("x", 20<<10) // so that edits span pages
	for round := range 4 {
		for i := range 100 {
			ssttest.Check(t, db.Set(fmt.Appendf(nil, "%03d-%d", i, round), []byte("value"), pebble.NoSync))
		}
		ssttest.Check(t, db.Set([]byte("0"+long+long), nil, pebble.NoSync))
		ssttest.Check(t, db.Set([]byte("!"+long), nil, pebble.NoSync))
		if round == 3 {
			ssttest.Check(t, db.RangeKeySet([]byte("010"), []byte("020"), nil, nil, pebble.NoSync))
			ssttest.Check(t, db.DeleteRange([]byte("030"), []byte("035"), pebble.NoSync))
		}
		ssttest.Check(t, db.Flush())
		if round == 1 {
			ssttest.Check(t, db.Compact(t.Context(), []byte("!"), []byte("9"), false))
		}
	}
	ssttest.Check(t, db.Excise(t.Context(), pebble.KeyRange{Start: []byte("050"), End: []byte("060")}))
	ssttest.Check(t, os.WriteFile(filepath.Join(dir, "999999.sst"), []byte("left by a crash"), 0o644))

	levels, err := db.SSTables()
	ssttest.Check(t, err)
	want, virtual := map[string]int{}, false
	for level, tables := range levels {
		for _, table := range tables {
			want[fmt.Sprintf("%06d.sst", uint64(table.BackingSSTNum))] = level
			virtual = virtual || table.Virtual
		}
	}
	if got := ssttest.LevelsOf(t, dir); !maps.Equal(got, want) || !virtual || len(want) < 3 {
		t.Errorf("levels %v, want %v with virtual tables (%v)", got, want, virtual)
	}
}

const tagDeletedTable, tagTableSequences = 6, 100

// addTable7 puts table 7, of 99 bytes, in level 6.
var addTable7 = []byte{tagTableSequences, 6, 7, 99, 1, 'a', 1, 'z', 1, 1}

func TestReadDirWithoutASoundManifest(t *testing.T) {
	if _, err := sst.ReadDir(t.Context(), t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty folder: %v", err)
	}
	sound := ssttest.Chunk(addTable7...)
	flipped := bytes.Clone(sound)
	flipped[9] ^= 1
	for name, c := range map[string]struct {
		current  string
		manifest []byte
		want     error
	}{
		"sound":            {"MANIFEST-000001\n", sound, nil},
		"torn last edit":   {"MANIFEST-000001\n", slices.Concat(sound, ssttest.Chunk(tagDeletedTable, 6, 7)[:9]), nil},
		"loose tables":     {"", nil, fs.ErrNotExist},
		"missing manifest": {"MANIFEST-000002\n", sound, sst.ErrDamaged},
		"path in CURRENT":  {"../MANIFEST-000001\n", sound, sst.ErrDamaged},
		"no newline":       {"MANIFEST-000001", sound, sst.ErrDamaged},
		"a space for it":   {"MANIFEST-000001 ", sound, sst.ErrDamaged},
		"flipped":          {"MANIFEST-000001\n", slices.Concat(sound, flipped), sst.ErrDamaged},
		"edit cut short":   {"MANIFEST-000001\n", ssttest.Chunk(addTable7[:5]...), sst.ErrDamaged},
		"foreign tag":      {"MANIFEST-000001\n", ssttest.Chunk(99, 1), errors.ErrUnsupported},
	} {
		dir := t.TempDir()
		files := map[string][]byte{"000008.sst": []byte("eight")}
		if c.current != "" {
			files["CURRENT"], files["MANIFEST-000001"] = []byte(c.current), c.manifest
		}
		for file, data := range files {
			ssttest.Check(t, os.WriteFile(filepath.Join(dir, file), data, 0o644))
		}
		want := sst.TableFile{Path: filepath.Join(dir, "000007.sst"), Level: 6, Family: "default", SizeBytes: 99}
		if c.want != nil {
			want = sst.TableFile{Path: filepath.Join(dir, "000008.sst"), Level: -1, SizeBytes: 5}
		}
		d, err := sst.ReadDir(t.Context(), dir)
		if err != nil || !errors.Is(d.ManifestErr, c.want) || !slices.Equal(d.Tables, []sst.TableFile{want}) {
			t.Errorf("%s: %+v, %v; want %+v and %v", name, d, err, want, c.want)
		}
		if after, _ := os.ReadDir(dir); len(after) != len(files) {
			t.Errorf("%s: the folder now has %v", name, after)
		}
	}
}

func TestIdentify(t *testing.T) {
	database, others, badger := t.TempDir(), t.TempDir(), t.TempDir()
	ssttest.OpenDB(t, database, &pebble.Options{})
	table := ssttest.KeptTable(t, "rocksdb7-ribbon")
	for name, data := range map[string][]byte{"table": table, "cut.sst": table[:100], "notes": []byte("some text")} {
		ssttest.Check(t, os.WriteFile(filepath.Join(others, name), data, 0o644))
	}
	ssttest.Check(t, os.WriteFile(filepath.Join(badger, "MANIFEST"), []byte("Bdgr\x00\x00\x00\x08"), 0o644))

	for path, want := range map[string]sst.Identity{
		database:                              {Form: sst.Database, Engine: "Pebble"},
		badger:                                {Form: sst.Database, Engine: "Badger"},
		filepath.Dir(ssttest.Saved(t, table)): {Form: sst.Database, Engine: "RocksDB"},
		ssttest.FilesOf(t, database, "MANIFEST-*")[0]: {Form: sst.DatabasePart},
		filepath.Join(others, "table"):                {Form: sst.OneTable},
		filepath.Join(others, "cut.sst"):              {Form: sst.OneTable},
		filepath.Join(others, "notes"):                {},
		filepath.Join(others, "missing"):              {},
		t.TempDir():                                   {},
	} {
		if got := sst.Identify(t.Context(), path); got != want {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
}
