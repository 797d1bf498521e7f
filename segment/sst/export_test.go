package sst

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	pebblev1 "github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
)

func export(t *testing.T, records []record, opts ExportOptions) []string {
	t.Helper()
	opts.TableBytes = 8 << 10
	tables, err := Export(t.Context(), t.TempDir()+"/new", &sliceSource{records: records}, opts)
	check(t, err)
	var paths []string
	var got []record
	for _, table := range tables {
		data, err := os.ReadFile(table.Path)
		check(t, err)
		part, err := readAll(data)
		check(t, err)
		if int64(len(data)) != table.SizeBytes {
			t.Errorf("%+v has %d bytes", table, len(data))
		}
		paths, got = append(paths, table.Path), append(got, part...)
	}
	if len(tables) < 2 || !slices.Equal(got, records) {
		t.Fatalf("%d tables hold %d records, want several with the %d exported", len(tables), len(got), len(records))
	}
	return paths
}

func wantIngested(t *testing.T, records []record, get func([]byte) ([]byte, io.Closer, error), notFound error) {
	t.Helper()
	for _, r := range records {
		value, closer, err := get([]byte(r.key))
		if r.deleted != errors.Is(err, notFound) || string(value) != r.value {
			t.Fatalf("Get(%q) = %q, %v; want %+v", r.key, value, err, r)
		}
		if err == nil {
			check(t, closer.Close())
		}
	}
}

func TestExportIsIngested(t *testing.T) {
	records := sampleRecords(3000)
	records[0].key = ""
	deleted := []byte(records[7].key)
	for _, format := range []pebble.FormatMajorVersion{pebble.FormatDefault, pebble.FormatNewest} {
		db := openDB(t, t.TempDir(), &pebble.Options{FormatMajorVersion: format})
		check(t, db.Set(deleted, []byte("older"), pebble.NoSync))
		check(t, db.Flush())
		check(t, db.Ingest(t.Context(), export(t, records, ExportOptions{})))
		wantIngested(t, records, db.Get, pebble.ErrNotFound)
	}
	for format, legacy := range map[pebblev1.FormatMajorVersion]bool{pebblev1.FormatDefault: true, pebblev1.FormatNewest: false} {
		db := openV1(t, t.TempDir(), format)
		check(t, db.Set(deleted, []byte("older"), pebblev1.NoSync))
		check(t, db.Ingest(export(t, records, ExportOptions{LegacyFormat: legacy})))
		wantIngested(t, records, db.Get, pebblev1.ErrNotFound)
	}
}

func TestExportIsIngestedUnderAnyMerger(t *testing.T) {
	records, merger := sampleRecords(3000), *pebble.DefaultMerger
	merger.Name = "custom"
	db := openDB(t, t.TempDir(), &pebble.Options{Merger: &merger})
	check(t, db.Ingest(t.Context(), export(t, records, ExportOptions{})))
	wantIngested(t, records, db.Get, pebble.ErrNotFound)

	mergerV1 := *pebblev1.DefaultMerger
	mergerV1.Name = "custom"
	v1, err := pebblev1.Open(t.TempDir(), &pebblev1.Options{Merger: &mergerV1})
	check(t, err)
	check(t, v1.Ingest(export(t, records, ExportOptions{LegacyFormat: true})))
	wantIngested(t, records, v1.Get, pebblev1.ErrNotFound)
	check(t, v1.Close())
}

func TestExportedFilterIsConsulted(t *testing.T) {
	filter := bloomblock.Options{Kind: bloomblock.Ribbon}
	policy, err := pebblev2.NewPolicy(filter)
	check(t, err)
	db := openDB(t, t.TempDir(), &pebble.Options{Filters: map[string]pebble.FilterPolicy{policy.Name(): policy}})
	records := sampleRecords(3000)
	// Overlap keeps the tables out of the last level, where Get uses no filter.
	for range 2 {
		check(t, db.Ingest(t.Context(), export(t, records, ExportOptions{Filter: &filter})))
	}
	wantIngested(t, records, db.Get, pebble.ErrNotFound)
	if _, _, err := db.Get([]byte("key-000100x")); !errors.Is(err, pebble.ErrNotFound) || db.Metrics().Filter.Hits == 0 {
		t.Errorf("Get of an absent key: %v, with %+v", err, db.Metrics().Filter)
	}
}

func TestFailedExportLeavesNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	records := sampleRecords(50)
	for name, c := range map[string]struct {
		ctx    context.Context
		source sliceSource
		opts   ExportOptions
		want   error
	}{
		"no records":          {t.Context(), sliceSource{}, ExportOptions{}, nil},
		"source fails":        {t.Context(), sliceSource{records: records, err: io.ErrClosedPipe}, ExportOptions{TableBytes: 500}, io.ErrClosedPipe},
		"order across tables": {t.Context(), sliceSource{records: []record{{key: "b"}, {key: "a"}}}, ExportOptions{TableBytes: 1}, ErrInvalid},
		"cancelled":           {cancelled, sliceSource{records: records}, ExportOptions{}, context.Canceled},
		"bad size":            {t.Context(), sliceSource{records: records}, ExportOptions{TableBytes: -1}, ErrInvalid},
		"bad filter":          {t.Context(), sliceSource{records: records}, ExportOptions{Filter: &bloomblock.Options{FalsePositiveRate: 2}}, ErrInvalid},
	} {
		dir := t.TempDir()
		tables, err := Export(c.ctx, dir, &c.source, c.opts)
		if left, _ := os.ReadDir(dir); !errors.Is(err, c.want) || len(tables) > 0 || len(left) > 0 {
			t.Errorf("%s: %v, %v, leaving %v; want %v", name, tables, err, left, c.want)
		}
	}
}

func TestExportOverwritesNoTable(t *testing.T) {
	dir := t.TempDir()
	tables, err := Export(t.Context(), dir, &sliceSource{records: sampleRecords(3)}, ExportOptions{})
	check(t, err)
	_, err = Export(t.Context(), dir, &sliceSource{records: sampleRecords(90)}, ExportOptions{})
	if stat, statErr := os.Stat(tables[0].Path); !errors.Is(err, ErrInvalid) || statErr != nil || stat.Size() != tables[0].SizeBytes {
		t.Errorf("a second export: %v, %v", err, statErr)
	}
}

func TestExportRefusesANilSource(t *testing.T) {
	if _, err := Export(t.Context(), t.TempDir(), nil, ExportOptions{}); !errors.Is(err, ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
