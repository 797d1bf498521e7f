package sst_test

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

func TestExportIsIngested(t *testing.T) {
	records := ssttest.SampleRecords(3000)
	records[0].Key = ""
	deleted := []byte(records[7].Key)
	for _, format := range []pebble.FormatMajorVersion{pebble.FormatDefault, pebble.FormatNewest} {
		db := ssttest.OpenDB(t, t.TempDir(), &pebble.Options{FormatMajorVersion: format})
		ssttest.Check(t, db.Set(deleted, []byte("older"), pebble.NoSync))
		ssttest.Check(t, db.Flush())
		ssttest.Check(t, db.Ingest(t.Context(), ssttest.Export(t, records, sst.ExportOptions{})))
		ssttest.WantIngested(t, records, db.Get, pebble.ErrNotFound)
	}
}

func TestExportIsIngestedUnderAnyMerger(t *testing.T) {
	records, merger := ssttest.SampleRecords(3000), *pebble.DefaultMerger
	merger.Name = "custom"
	db := ssttest.OpenDB(t, t.TempDir(), &pebble.Options{Merger: &merger})
	ssttest.Check(t, db.Ingest(t.Context(), ssttest.Export(t, records, sst.ExportOptions{})))
	ssttest.WantIngested(t, records, db.Get, pebble.ErrNotFound)
}

func TestExportedFilterIsConsulted(t *testing.T) {
	filter := bloomblock.Options{Kind: bloomblock.Ribbon}
	policy, err := pebblev2.NewPolicy(filter)
	ssttest.Check(t, err)
	db := ssttest.OpenDB(t, t.TempDir(), &pebble.Options{Filters: map[string]pebble.FilterPolicy{policy.Name(): policy}})
	records := ssttest.SampleRecords(3000)
	// Overlap keeps the tables out of the last level, where Get uses no filter.
	for range 2 {
		ssttest.Check(t, db.Ingest(t.Context(), ssttest.Export(t, records, sst.ExportOptions{Filter: &filter})))
	}
	ssttest.WantIngested(t, records, db.Get, pebble.ErrNotFound)
	if _, _, err := db.Get([]byte("key-000100x")); !errors.Is(err, pebble.ErrNotFound) || db.Metrics().Filter.Hits == 0 {
		t.Errorf("Get of an absent Key: %v, with %+v", err, db.Metrics().Filter)
	}
}

func TestFailedExportLeavesNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	records := ssttest.SampleRecords(50)
	disordered := []ssttest.Record{{Key: "b"}, {Key: "a"}}
	for name, c := range map[string]struct {
		cancelled bool
		source    ssttest.Source
		opts      sst.ExportOptions
		want      error
	}{
		"no records": {},
		"source fails": {
			source: ssttest.Source{Records: records, Failure: io.ErrClosedPipe}, opts: sst.ExportOptions{TableBytes: 500}, want: io.ErrClosedPipe,
		},
		"order across tables": {source: ssttest.Source{Records: disordered}, opts: sst.ExportOptions{TableBytes: 1}, want: sst.ErrInvalid},
		"cancelled":           {cancelled: true, source: ssttest.Source{Records: records}, want: context.Canceled},
		"bad size":            {source: ssttest.Source{Records: records}, opts: sst.ExportOptions{TableBytes: -1}, want: sst.ErrInvalid},
		"bad filter": {
			source: ssttest.Source{Records: records},
			opts:   sst.ExportOptions{Filter: &bloomblock.Options{FalsePositiveRate: 2}},
			want:   sst.ErrInvalid,
		},
	} {
		ctx := t.Context()
		if c.cancelled {
			ctx = cancelled
		}
		dir := t.TempDir()
		tables, err := sst.Export(ctx, dir, &c.source, c.opts)
		if left, _ := os.ReadDir(dir); !errors.Is(err, c.want) || len(tables) > 0 || len(left) > 0 {
			t.Errorf("%s: %v, %v, leaving %v; want %v", name, tables, err, left, c.want)
		}
	}
}

func TestExportOverwritesNoTable(t *testing.T) {
	dir := t.TempDir()
	tables, err := sst.Export(t.Context(), dir, &ssttest.Source{Records: ssttest.SampleRecords(3)}, sst.ExportOptions{})
	ssttest.Check(t, err)
	_, err = sst.Export(t.Context(), dir, &ssttest.Source{Records: ssttest.SampleRecords(90)}, sst.ExportOptions{})
	if stat, statErr := os.Stat(tables[0].Path); !errors.Is(err, sst.ErrInvalid) || statErr != nil || stat.Size() != tables[0].SizeBytes {
		t.Errorf("a second export: %v, %v", err, statErr)
	}
}

func TestExportRefusesANilSource(t *testing.T) {
	if _, err := sst.Export(t.Context(), t.TempDir(), nil, sst.ExportOptions{}); !errors.Is(err, sst.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
