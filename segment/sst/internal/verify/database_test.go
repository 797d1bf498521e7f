package verify_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
	"github.com/skipstone/skipstone/segment/sst/internal/verify"
)

func checkBlobDamage(t *testing.T, dir string) {
	t.Helper()
	if report := ssttest.WantVerdict(t, dir); report.BlobFiles == 0 {
		t.Errorf("no blob file was checked: %+v", report)
	}
	ssttest.WantVerdict(t, ssttest.FilesOf(t, dir, "*.sst")[0], "not checked: .*blob files")
	blob := ssttest.FilesOf(t, dir, "*.blob")[0]
	for _, change := range []func([]byte) []byte{
		func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
		func(data []byte) []byte { data[len(data)-10] ^= 1; return data },
		func(data []byte) []byte { return data[:0] },
		func([]byte) []byte { return nil },
	} {
		ssttest.WithChange(t, blob, change, func() { ssttest.WantVerdict(t, dir, "damaged: "+filepath.Base(blob)) })
	}
}

func TestPebbleBlobFiles(t *testing.T) {
	dir := t.TempDir()
	opts := &pebble.Options{FormatMajorVersion: pebble.FormatNewest}
	opts.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{Enabled: true, MinimumSize: 10, MaxBlobReferenceDepth: 5}
	}
	db := ssttest.OpenDB(t, dir, opts)
	for _, r := range ssttest.SampleRecords(500) {
		ssttest.Check(t, db.Set([]byte(r.Key), []byte(r.Value), pebble.NoSync))
	}
	ssttest.Check(t, db.Flush())
	checkBlobDamage(t, dir)
}

func TestManifestAgainstTheFiles(t *testing.T) {
	dir := t.TempDir()
	db := ssttest.OpenDB(t, dir, &pebble.Options{})
	for _, key := range []string{"a", "b", "c"} {
		ssttest.Check(t, errors.Join(db.Set([]byte(key), nil, pebble.NoSync), db.Flush()))
	}
	tables, manifest := ssttest.FilesOf(t, dir, "*.sst"), ssttest.FilesOf(t, dir, "MANIFEST-*")[0]
	for _, log := range ssttest.FilesOf(t, dir, "*.log") { // which a shorter manifest would need again
		ssttest.Check(t, os.Remove(log))
	}
	other, err := os.ReadFile(tables[1])
	ssttest.Check(t, err)
	const unfinished, damaged = "not checked: MANIFEST.*an unfinished edit", "damaged: MANIFEST.*checksum"
	for _, c := range []struct {
		path   string
		change func([]byte) []byte
		want   string
		tables int
	}{
		{manifest, func(data []byte) []byte { return data[:len(data)-5] }, unfinished, 2},
		{manifest, func(data []byte) []byte { clear(data[len(data)-20:]); return data }, unfinished, 2},
		{manifest, func(data []byte) []byte { return append(data, 1, 2, 3) }, unfinished, 3},
		{manifest, func(data []byte) []byte { data[len(data)-20] ^= 4; return data }, damaged, 3},
		{manifest, func(data []byte) []byte { clear(data[len(data)/2:][:8]); return data }, damaged, 3},
		{tables[0], func([]byte) []byte { return other }, `damaged: .*key "b" is outside the range`, 3},
		{tables[0], func([]byte) []byte { return nil }, "damaged: .*does not exist", 3},
		{tables[0], func(data []byte) []byte { data[len(data)-12] = 99; return data }, "not checked: .*table format 99", 2},
	} {
		ssttest.WithChange(t, c.path, c.change, func() {
			if report := ssttest.WantVerdict(t, dir, c.want); report.Tables != c.tables {
				t.Errorf("%s: checked %d tables, want %d", c.want, report.Tables, c.tables)
			}
		})
	}
}

func TestATableThatIsCompactedAwayIsNotLost(t *testing.T) {
	dir := t.TempDir()
	db := ssttest.OpenDB(t, dir, &pebble.Options{})
	for range 2 {
		ssttest.Check(t, errors.Join(db.Set([]byte("a"), nil, pebble.NoSync), db.Flush()))
	}
	unheld, err := lsm.ReadDatabase(t.Context(), dir)
	ssttest.Check(t, err)
	held, err := lsm.OpenDatabase(t.Context(), dir)
	ssttest.Check(t, err)
	defer held.Close()

	ssttest.Check(t, db.Compact(t.Context(), []byte("a"), []byte("b"), false))
	for _, file := range held.Files {
		ssttest.Check(t, os.RemoveAll(file.Path)) // in case Pebble has yet to
	}
	for version, wantReplaced := range map[*lsm.Database]int{unheld: 2, held: 0} {
		found, err := verify.Database(t.Context(), version, nil)
		replaced := strings.Count(fmt.Sprint(found.NotChecked), "replaced")
		if err != nil || len(found.Faults) > 0 || replaced != wantReplaced || found.Tables != 2-wantReplaced {
			t.Errorf("got %+v and %v, want %d replaced tables", found, err, wantReplaced)
		}
	}
}

func TestALostManifestIsNotTakenForLooseTables(t *testing.T) {
	for _, others := range [][]string{{"OPTIONS-000003"}, {"LOCK", "LOG"}} {
		dir := filepath.Dir(ssttest.Saved(t, ssttest.KeptTable(t, "leveldb-bloom")))
		ssttest.WantVerdict(t, dir)
		for _, name := range others {
			ssttest.Check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
		}
		ssttest.WantVerdict(t, dir, "damaged: .*lost its manifest")
	}
}

func TestWhatPebbleChecksAtOpen(t *testing.T) {
	dir := t.TempDir()
	db, err := pebble.Open(dir, &pebble.Options{Logger: ssttest.Quiet})
	ssttest.Check(t, err)
	ssttest.Check(t, errors.Join(db.Set([]byte("a"), nil, nil), db.Flush(), db.Close()))
	ssttest.WantVerdict(t, dir)

	replace := func(old, with string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(with), 1) }
	}
	const tagDeletedTable = 6
	deleteUnknownTable := func(data []byte) []byte { return append(data, ssttest.Chunk(tagDeletedTable, 0, 99)...) }
	for _, c := range []struct {
		file   string
		change func([]byte) []byte
		want   []string
	}{
		{"marker.format-version.*", func([]byte) []byte { return nil }, []string{"damaged: .*lost its file marker.format-version"}},
		{"OPTIONS-*", replace("cache_size=", "cache_size<"), []string{"damaged: .*is malformed"}},
		{"OPTIONS-*", replace("Bytewise", "Bytewide"), []string{"damaged: .*has the comparer"}},
		// Without the manifest, nothing says that the first log is done with.
		{"MANIFEST-*", deleteUnknownTable, []string{"damaged: .*which no edit added", "not checked: .*write-ahead log"}},
	} {
		ssttest.WithChange(t, ssttest.FilesOf(t, dir, c.file)[0], c.change, func() {
			ssttest.WantVerdict(t, dir, c.want...)
			if db, err := pebble.Open(dir, &pebble.Options{ReadOnly: true, Logger: ssttest.Quiet}); err == nil {
				t.Errorf("%s: Pebble opens it: %v", c.want, db.Close())
			}
		})
	}

	ssttest.Check(t, os.WriteFile(filepath.Join(dir, "marker.format-version.000099.099"), nil, 0o644))
	ssttest.WantVerdict(t, dir, "not checked: .*format major version 99")
}

func TestTablesThatOverlapInALevel(t *testing.T) {
	dir := t.TempDir()
	db := ssttest.OpenDB(t, dir, &pebble.Options{})
	for _, keys := range []string{"ac", "bd"} {
		ssttest.Check(t, errors.Join(db.Set([]byte(keys[:1]), nil, nil), db.Set([]byte(keys[1:]), nil, nil), db.Flush()))
	}
	ssttest.WantVerdict(t, dir)

	d, err := lsm.ReadDatabase(t.Context(), dir)
	ssttest.Check(t, err)
	for _, p := range d.Families[0].Tables {
		p.Level = 1
	}
	report, err := verify.Database(t.Context(), d, nil)
	ssttest.Check(t, err)
	ssttest.WantText(t, ssttest.FindingLines(report), "overlap in L1")
}

func TestTheTestDataOfPebble(t *testing.T) {
	broken := regexp.MustCompile(`bad-magic|corrupt|out-of-order|broken-external-db$|find-mixed($|.000001)`)
	healthyCount, brokenCount := ssttest.CheckTestData(t, "github.com/cockroachdb/pebble/v2", broken)
	if healthyCount < 25 || brokenCount < 4 {
		t.Errorf("found %d healthy and %d broken targets", healthyCount, brokenCount)
	}
}
