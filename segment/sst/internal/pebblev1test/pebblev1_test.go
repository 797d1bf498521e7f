package pebblev1test

import (
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/bloom"

	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

var formats = []pebble.FormatMajorVersion{pebble.FormatDefault, pebble.FormatNewest}

func openV1(t *testing.T, dir string, opts *pebble.Options) *pebble.DB {
	t.Helper()
	opts.DisableAutomaticCompactions = true
	opts.Logger = ssttest.Quiet
	opts.Levels = []pebble.LevelOptions{{FilterPolicy: bloom.FilterPolicy(10)}}
	db, err := pebble.Open(dir, opts)
	ssttest.Check(t, err)
	t.Cleanup(func() { ssttest.Check(t, db.Close()) })
	return db
}

func TestRangeDeletionInPebbleV1(t *testing.T) {
	for _, format := range formats {
		dir := t.TempDir()
		db := openV1(t, dir, &pebble.Options{FormatMajorVersion: format})
		ssttest.Check(t, errors.Join(db.Set([]byte("a"), nil, nil), db.DeleteRange([]byte("m"), []byte("n"), nil), db.Flush()))
		ssttest.WantVerdict(t, dir)
		ssttest.Check(t, db.Set([]byte("b"), nil, pebble.Sync))
		ssttest.WantVerdict(t, dir, `not checked: \d+\.log: a write-ahead log`)
	}
}

func TestReadDirOfV1(t *testing.T) {
	for _, format := range formats {
		dir := t.TempDir()
		db := openV1(t, dir, &pebble.Options{FormatMajorVersion: format})
		for round := range 3 {
			ssttest.Check(t, db.Set([]byte("key"), []byte{byte(round)}, pebble.NoSync))
			ssttest.Check(t, db.Flush())
			if round == 1 {
				ssttest.Check(t, db.Compact([]byte("a"), []byte("z"), false))
			}
		}
		if got := slices.Sorted(maps.Values(ssttest.LevelsOf(t, dir))); !slices.Equal(got, []int{0, 6}) {
			t.Errorf("format %v: tables in levels %v, want 0 and 6", format, got)
		}
	}
}

func TestRecordsOfV1AreItsOwn(t *testing.T) {
	for _, format := range formats {
		dir := t.TempDir()
		db := openV1(t, dir, &pebble.Options{FormatMajorVersion: format})
		for _, r := range ssttest.EngineRecords() {
			if r.Deleted {
				ssttest.Check(t, db.Delete([]byte(r.Key), pebble.NoSync))
			} else {
				ssttest.Check(t, db.Set([]byte(r.Key), []byte(r.Value), pebble.NoSync))
			}
		}
		ssttest.Check(t, db.Flush())
		data, err := os.ReadFile(ssttest.FilesOf(t, dir, "*.sst")[0])
		ssttest.Check(t, err)
		got, err := ssttest.ReadAll(data)
		if err != nil || len(got) != len(ssttest.EngineRecords()) {
			t.Fatalf("format %v: read %d records, %v", format, len(got), err)
		}
		ssttest.WantIngested(t, got, db.Get, pebble.ErrNotFound)
		ssttest.WantSound(t, data)
		ssttest.CheckFlips(t, data)
	}
}

func TestExportIsIngested(t *testing.T) {
	records := ssttest.SampleRecords(3000)
	records[0].Key = ""
	deleted := []byte(records[7].Key)
	for _, format := range formats {
		db := openV1(t, t.TempDir(), &pebble.Options{FormatMajorVersion: format})
		ssttest.Check(t, db.Set(deleted, []byte("older"), pebble.NoSync))
		ssttest.Check(t, db.Ingest(ssttest.Export(t, records, sst.ExportOptions{LegacyFormat: format == pebble.FormatDefault})))
		ssttest.WantIngested(t, records, db.Get, pebble.ErrNotFound)
	}
}

func TestExportIsIngestedUnderAnyMerger(t *testing.T) {
	records, merger := ssttest.SampleRecords(3000), *pebble.DefaultMerger
	merger.Name = "custom"
	db := openV1(t, t.TempDir(), &pebble.Options{Merger: &merger})
	ssttest.Check(t, db.Ingest(ssttest.Export(t, records, sst.ExportOptions{LegacyFormat: true})))
	ssttest.WantIngested(t, records, db.Get, pebble.ErrNotFound)
}

func TestReplayAgainstPebblesCounter(t *testing.T) {
	dir := t.TempDir()
	db := openV1(t, dir, &pebble.Options{LBaseMaxBytes: 1, FormatMajorVersion: pebble.FormatNewest})
	ssttest.PebbleDB{
		Dir:         dir,
		Ingest:      db.Ingest,
		Set:         func(key, value []byte) error { return db.Set(key, value, pebble.NoSync) },
		DeleteRange: func(start, end []byte) error { return db.DeleteRange(start, end, pebble.NoSync) },
		Flush:       db.Flush,
		Get:         db.Get,
		Skips:       func() int64 { return db.Metrics().Filter.Hits },
	}.WantReplayToMatch(t)

	verdict := ssttest.Replay(t, dir, sst.ReplayOptions{Lookups: 1000}).Verdict
	ssttest.WantText(t, []string{verdict}, "pebblev1.Open")
}

func TestTheTestDataOfPebble(t *testing.T) {
	broken := regexp.MustCompile(`bad-magic|corrupt|out-of-order|broken-external-db$|find-mixed($|.000001)|tool.testdata$`)
	healthyCount, brokenCount := ssttest.CheckTestData(t, "github.com/cockroachdb/pebble", broken)
	if healthyCount < 25 || brokenCount < 3 {
		t.Errorf("found %d healthy and %d broken targets", healthyCount, brokenCount)
	}
}
