package sst

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pebblev1 "github.com/cockroachdb/pebble"
	bloomv1 "github.com/cockroachdb/pebble/bloom"
	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
)

func openV1(t *testing.T, dir string, format pebblev1.FormatMajorVersion) *pebblev1.DB {
	t.Helper()
	db, err := pebblev1.Open(dir, &pebblev1.Options{
		FormatMajorVersion: format, DisableAutomaticCompactions: true, Logger: quietLogger{pebble.DefaultLogger},
		Levels: []pebblev1.LevelOptions{{FilterPolicy: bloomv1.FilterPolicy(10)}},
	})
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func levelsOf(t *testing.T, dir string) map[string]int {
	t.Helper()
	d, err := ReadDir(t.Context(), dir)
	check(t, errors.Join(err, d.ManifestErr))
	levels := map[string]int{}
	for _, table := range d.Tables {
		levels[filepath.Base(table.Path)] = table.Level
		stat, err := os.Stat(table.Path)
		check(t, err)
		if faults, err := Verify(t.Context(), table.Path); len(faults) > 0 || err != nil || stat.Size() != table.SizeBytes {
			t.Errorf("%+v has %d bytes: %v, %v", table, stat.Size(), faults, err)
		}
	}
	if len(levels) != len(d.Tables) {
		t.Errorf("a file is listed twice: %v", d.Tables)
	}
	return levels
}

func TestReadDirOfARunningDatabase(t *testing.T) {
	dir := t.TempDir()
	db := openDB(t, dir, &pebble.Options{FormatMajorVersion: pebble.FormatNewest})
	long := strings.Repeat("x", 20<<10) // so that edits span pages
	for round := range 4 {
		for i := range 100 {
			check(t, db.Set(fmt.Appendf(nil, "%03d-%d", i, round), []byte("value"), pebble.NoSync))
		}
		check(t, db.Set([]byte("0"+long+long), nil, pebble.NoSync))
		check(t, db.Set([]byte("!"+long), nil, pebble.NoSync))
		if round == 3 {
			check(t, db.RangeKeySet([]byte("010"), []byte("020"), nil, nil, pebble.NoSync))
			check(t, db.DeleteRange([]byte("030"), []byte("035"), pebble.NoSync))
		}
		check(t, db.Flush())
		if round == 1 {
			check(t, db.Compact(t.Context(), []byte("!"), []byte("9"), false))
		}
	}
	check(t, db.Excise(t.Context(), pebble.KeyRange{Start: []byte("050"), End: []byte("060")}))
	check(t, os.WriteFile(filepath.Join(dir, "999999.sst"), []byte("left by a crash"), 0o644))

	levels, err := db.SSTables()
	check(t, err)
	want, virtual := map[string]int{}, false
	for level, tables := range levels {
		for _, table := range tables {
			want[tableName(uint64(table.BackingSSTNum))], virtual = level, virtual || table.Virtual
		}
	}
	if got := levelsOf(t, dir); !maps.Equal(got, want) || !virtual || len(want) < 3 {
		t.Errorf("levels %v, want %v with virtual tables (%v)", got, want, virtual)
	}
}

func TestReadDirOfV1(t *testing.T) {
	for _, format := range []pebblev1.FormatMajorVersion{pebblev1.FormatDefault, pebblev1.FormatNewest} {
		dir := t.TempDir()
		db := openV1(t, dir, format)
		for round := range 3 {
			check(t, db.Set([]byte("key"), []byte{byte(round)}, pebblev1.NoSync))
			check(t, db.Flush())
			if round == 1 {
				check(t, db.Compact([]byte("a"), []byte("z"), false))
			}
		}
		if got := slices.Sorted(maps.Values(levelsOf(t, dir))); !slices.Equal(got, []int{0, 6}) {
			t.Errorf("format %v: tables in levels %v, want 0 and 6", format, got)
		}
	}
}

func TestRecordsOfV1AreItsOwn(t *testing.T) {
	for _, format := range []pebblev1.FormatMajorVersion{pebblev1.FormatDefault, pebblev1.FormatNewest} {
		dir := t.TempDir()
		db := openV1(t, dir, format)
		for _, r := range engineRecords() {
			if r.deleted {
				check(t, db.Delete([]byte(r.key), pebblev1.NoSync))
			} else {
				check(t, db.Set([]byte(r.key), []byte(r.value), pebblev1.NoSync))
			}
		}
		check(t, db.Flush())
		data, err := os.ReadFile(filesOf(t, dir, "*.sst")[0])
		check(t, err)
		got, err := readAll(data)
		if err != nil || len(got) != len(engineRecords()) {
			t.Fatalf("format %v: read %d records, %v", format, len(got), err)
		}
		wantIngested(t, got, db.Get, pebblev1.ErrNotFound)
		wantSound(t, data)
		checkFlips(t, data)
	}
}

const wholeChunk, tagDeletedTable, tagTable2 = 1, 6, 100

func chunkOf(edit []byte) []byte {
	body := append([]byte{wholeChunk}, edit...)
	header := binary.LittleEndian.AppendUint32(nil, blocks.MaskedCRC(body))
	return append(binary.LittleEndian.AppendUint16(header, uint16(len(edit))), body...)
}

// addTable7 puts table 7, of 99 bytes, in level 6.
var addTable7 = []byte{tagTable2, 6, 7, 99, 1, 'a', 1, 'z', 1, 1}

func TestReadDirWithoutASoundManifest(t *testing.T) {
	if _, err := ReadDir(t.Context(), t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty folder: %v", err)
	}
	sound := chunkOf(addTable7)
	flipped := bytes.Clone(sound)
	flipped[9] ^= 1
	for name, c := range map[string]struct {
		current  string
		manifest []byte
		want     error
	}{
		"sound":            {"MANIFEST-000001\n", sound, nil},
		"torn last edit":   {"MANIFEST-000001\n", slices.Concat(sound, chunkOf([]byte{tagDeletedTable, 6, 7})[:9]), nil},
		"loose tables":     {"", nil, fs.ErrNotExist},
		"missing manifest": {"MANIFEST-000002\n", sound, ErrDamaged},
		"path in CURRENT":  {"../MANIFEST-000001\n", sound, ErrDamaged},
		"flipped":          {"MANIFEST-000001\n", slices.Concat(sound, flipped), ErrDamaged},
		"edit cut short":   {"MANIFEST-000001\n", chunkOf(addTable7[:5]), ErrDamaged},
		"foreign tag":      {"MANIFEST-000001\n", chunkOf([]byte{99, 1}), errors.ErrUnsupported},
	} {
		dir := t.TempDir()
		files := map[string][]byte{"000008.sst": []byte("eight")}
		if c.current != "" {
			files["CURRENT"], files["MANIFEST-000001"] = []byte(c.current), c.manifest
		}
		for file, data := range files {
			check(t, os.WriteFile(filepath.Join(dir, file), data, 0o644))
		}
		want := TableFile{Path: filepath.Join(dir, "000007.sst"), Level: 6, Family: "default", SizeBytes: 99}
		if c.want != nil {
			want = TableFile{Path: filepath.Join(dir, "000008.sst"), Level: -1, SizeBytes: 5}
		}
		d, err := ReadDir(t.Context(), dir)
		if err != nil || !errors.Is(d.ManifestErr, c.want) || fmt.Sprint(d.Tables) != fmt.Sprint([]TableFile{want}) {
			t.Errorf("%s: %+v, %v; want %+v and %v", name, d, err, want, c.want)
		}
		if after, _ := os.ReadDir(dir); len(after) != len(files) {
			t.Errorf("%s: the folder now has %v", name, after)
		}
	}
}
