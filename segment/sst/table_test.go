package sst_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/internal/test/enginetest"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

var _ segment.Source = (*sst.Cursor)(nil)

func openTable(t *testing.T, data []byte) *sst.Table {
	t.Helper()
	table, err := sst.OpenFile(t.Context(), ssttest.InMemory(data))
	ssttest.Check(t, err)
	t.Cleanup(func() { ssttest.Check(t, table.Close()) })
	return table
}

// cursorMaker is Table.NewCursor or Table.NewRawCursor.
type cursorMaker func(*sst.Table, context.Context) (*sst.Cursor, error)

func readFile(file *lsm.TableFile, newCursor cursorMaker) ([]ssttest.Record, error) {
	table, err := sst.OpenFile(context.Background(), file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = table.Close() }()
	c, err := newCursor(table, context.Background())
	if err != nil {
		return nil, err
	}

	var records []ssttest.Record
	for c.Next() {
		records = append(records, ssttest.Record{Key: string(c.Key()), Value: string(c.Value()), Deleted: c.Deleted()})
	}
	return records, c.Err()
}

// load reads a table as it would go into a segment.
func load(data []byte) ([]ssttest.Record, error) {
	return readFile(ssttest.InMemory(data), (*sst.Table).NewCursor)
}

func TestInfo(t *testing.T) {
	for format, name := range map[sstable.TableFormat]string{
		sstable.TableFormatRocksDBv2: "RocksDB v2",
		sstable.TableFormatPebblev7:  "Pebble v7",
	} {
		data := ssttest.TableOf(t, sstable.WriterOptions{TableFormat: format, BlockSize: 256}, ssttest.SampleRecords(701)[1:])
		table, err := sst.Open(t.Context(), ssttest.Saved(t, data))
		ssttest.Check(t, err)

		blockCount, _ := binary.Uvarint([]byte(ssttest.MustOpen(t, data).Properties["rocksdb.num.data.blocks"]))
		want := sst.Info{
			Format: name, SizeBytes: int64(len(data)), DataBlocks: int(blockCount), Compression: "Snappy",
			Entries: 700, Tombstones: 100, Comparer: "leveldb.BytewiseComparator", KnownComparer: true,
		}
		if got := table.Info(); got != want {
			t.Errorf("Info = %+v, want %+v", got, want)
		}
		ssttest.Check(t, table.Close())
	}
}

func TestHighestSequenceNumberWins(t *testing.T) {
	for format := sstable.TableFormatPebblev4; format <= sstable.TableFormatMax; format++ {
		data, want := ssttest.VersionedTable(t, sstable.WriterOptions{TableFormat: format, FilterPolicy: ssttest.Bloom})
		if got, err := load(data); err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: got %v, %v; want %v", format, got, err, want)
		}
		ssttest.WantSound(t, data)
	}
}

func TestWhatASegmentCannotHoldIsRefusedUpFront(t *testing.T) {
	for name, add := range map[string]func(*sstable.Writer) error{
		"merges":          func(w *sstable.Writer) error { return w.Merge([]byte("m"), []byte("+1")) },
		"range deletions": func(w *sstable.Writer) error { return w.DeleteRange([]byte("m"), []byte("n")) },
		"range keys":      func(w *sstable.Writer) error { return w.RangeKeySet([]byte("m"), []byte("n"), nil, nil) },
	} {
		for _, format := range []sstable.TableFormat{sstable.TableFormatPebblev2, sstable.TableFormatMax} {
			opts := sstable.WriterOptions{TableFormat: format, MergerName: "counter", FilterPolicy: ssttest.Bloom}
			data := ssttest.BuildTable(t, opts, func(w *sstable.Writer) {
				ssttest.Check(t, w.Set([]byte("a"), nil))
				ssttest.Check(t, add(w))
			})
			_, err := openTable(t, data).NewCursor(t.Context())
			ssttest.WantUnsupported(t, err, name)
			ssttest.WantSound(t, data)
		}
	}
}

func TestBlobReferencesAreRefusedUpFront(t *testing.T) {
	dir := t.TempDir()
	opts := &pebble.Options{FormatMajorVersion: pebble.FormatNewest}
	opts.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{Enabled: true, MinimumSize: 10, MaxBlobReferenceDepth: 5}
	}
	db := ssttest.OpenDB(t, dir, opts)
	ssttest.Check(t, db.Set([]byte("key"), bytes.Repeat([]byte("v"), 1000), pebble.NoSync))
	ssttest.Check(t, db.Flush())
	d, err := sst.ReadDir(t.Context(), dir)
	if err != nil || d.ManifestErr != nil || len(d.Tables) != 1 {
		t.Fatalf("ReadDir = %+v, %v", d, err)
	}
	table, err := sst.Open(t.Context(), d.Tables[0].Path)
	ssttest.Check(t, err)
	defer func() { ssttest.Check(t, table.Close()) }()
	_, err = table.NewCursor(t.Context())
	ssttest.WantUnsupported(t, err, "blob references")
	ssttest.WantVerdict(t, d.Tables[0].Path, "not checked: .*blob files")

	// Whatever the properties say, a handle must not be passed off as a value.
	data, err := os.ReadFile(d.Tables[0].Path)
	ssttest.Check(t, err)
	if records, err := ssttest.ReadAll(data); len(records) > 0 || err == nil {
		t.Errorf("got %v, want an error", records)
	}
}

func TestAnUnknownComparerIsReadRawButNotLoaded(t *testing.T) {
	suffixed := *sstable.DefaultComparer
	suffixed.Name = "suffixed"
	suffixed.Split = func(key []byte) int { return min(len(key), 9) }
	reversed := *sstable.DefaultComparer
	reversed.Name = "reversed"
	reversed.Compare = func(a, b []byte) int { return bytes.Compare(b, a) }

	for _, c := range []struct {
		comparer *sstable.Comparer
		format   sstable.TableFormat
		records  []ssttest.Record
	}{
		{&suffixed, sstable.TableFormatPebblev1, ssttest.SampleRecords(200)[1:]},
		{&suffixed, sstable.TableFormatMax, ssttest.SampleRecords(200)[1:]},
		{&reversed, sstable.TableFormatPebblev1, []ssttest.Record{{Key: "c"}, {Key: "b"}, {Key: "a"}}},
	} {
		name := c.comparer.Name
		data := ssttest.TableOf(t, sstable.WriterOptions{TableFormat: c.format, Comparer: c.comparer, FilterPolicy: ssttest.Bloom}, c.records)
		if got, err := readFile(ssttest.InMemory(data), (*sst.Table).NewRawCursor); err != nil || !slices.Equal(got, c.records) {
			t.Errorf("%s: read %d records, %v", name, len(got), err)
		}
		if info := openTable(t, data).Info(); info.KnownComparer || info.Comparer != name {
			t.Errorf("%s: Info = %+v", name, info)
		}
		_, err := openTable(t, data).NewCursor(t.Context())
		ssttest.WantUnsupported(t, err, name)
		ssttest.WantSound(t, data) // though whole keys need not be in its filter
	}
}

func TestAKnownOrderThatIsNotBytewiseStopsALoad(t *testing.T) {
	_, err := load(ssttest.CockroachTable(t, sstable.WriterOptions{TableFormat: sstable.TableFormatMax}, 3))
	ssttest.WantUnsupported(t, err, "does not order keys bytewise")
}

func TestKeysWithRocksDBsTimestampsAreNotLoaded(t *testing.T) {
	dir := t.TempDir()
	script := new(enginetest.Script).Add("put-at-time", "a", "1").Add("put-at-time", "b", "2").Add("flush")
	enginetest.Build(t, enginetest.RocksDB11).Run(t, dir, "comparator=leveldb.BytewiseComparator.u64ts", script)

	_, err := readFile(lsm.TableAt(ssttest.FilesOf(t, dir, "*.sst")[0]), (*sst.Table).NewCursor)
	ssttest.WantUnsupported(t, err, "u64ts")
}

// Only the manifest names the comparer of one of LevelDB's tables, and it may not be there.
func TestLevelDBUnderAnotherComparer(t *testing.T) {
	dir := t.TempDir()
	want := []ssttest.Record{{Key: "b", Value: "1"}, {Key: "c", Value: "2"}, {Key: "aa", Value: "3"}, {Key: "ab", Value: "4"}}
	script := new(enginetest.Script)
	for _, r := range want {
		script.Add("put", r.Key, r.Value)
	}
	enginetest.Build(t, enginetest.LevelDB).Run(t, dir, "10 0 4096 shortest-first", script.Add("flush"))
	inPlace := ssttest.FilesOf(t, dir, "*.ldb")[0]
	data, err := os.ReadFile(inPlace)
	ssttest.Check(t, err)

	for comparer, path := range map[string]string{"shortest-first": inPlace, "unnamed": ssttest.Saved(t, data)} {
		if got, err := readFile(lsm.TableAt(path), (*sst.Table).NewRawCursor); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", comparer, got, err)
		}
		_, err := readFile(lsm.TableAt(path), (*sst.Table).NewCursor)
		ssttest.WantUnsupported(t, err, comparer)
		ssttest.WantVerdict(t, path, "not checked: .*key order.*"+comparer)
	}
}

func TestExcisedKeysNeverComeBack(t *testing.T) {
	dir := t.TempDir()
	db := ssttest.OpenDB(t, dir, &pebble.Options{FormatMajorVersion: pebble.FormatNewest})
	for i := range 100 {
		ssttest.Check(t, db.Set(fmt.Appendf(nil, "%03d", i), nil, pebble.NoSync))
	}
	ssttest.Check(t, db.Flush())
	ssttest.Check(t, db.Excise(t.Context(), pebble.KeyRange{Start: []byte("010"), End: []byte("090")}))
	d, err := sst.ReadDir(t.Context(), dir)
	if err != nil || len(d.Tables) != 1 || !d.Tables[0].Virtual {
		t.Fatalf("ReadDir = %+v, %v", d, err)
	}

	for _, newCursor := range []cursorMaker{(*sst.Table).NewCursor, (*sst.Table).NewRawCursor} {
		got, err := readFile(lsm.TableAt(d.Tables[0].Path), newCursor)
		if err != nil || len(got) != 20 || got[9].Key != "009" || got[10].Key != "090" {
			t.Errorf("got %v, %v", got, err)
		}

		const unknownTag = 99
		for _, change := range []func([]byte) []byte{
			func(data []byte) []byte { data[10] ^= 1; return data },
			func(data []byte) []byte { return append(data, ssttest.Chunk(unknownTag, 1)...) },
			func([]byte) []byte { return nil },
		} {
			ssttest.WithChange(t, ssttest.FilesOf(t, dir, "MANIFEST-*")[0], change, func() {
				_, err := readFile(lsm.TableAt(d.Tables[0].Path), newCursor)
				ssttest.WantUnsupported(t, err, "the manifest beside it")
			})
		}
	}
}

func TestMissingFileCancellationAndClose(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing.sst")
	if _, err := sst.Check(t.Context(), missing, sst.CheckOptions{}); !errors.Is(err, fs.ErrNotExist) || !errors.Is(err, sst.ErrIO) {
		t.Errorf("Check of a missing file: %v", err)
	}

	table := openTable(t, ssttest.TableOf(t, sstable.WriterOptions{BlockSize: 256}, ssttest.SampleRecords(1000)))
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, err := table.NewCursor(ctx)
	ssttest.Check(t, err)
	cancel()
	if cancelled.Next() || !errors.Is(cancelled.Err(), context.Canceled) || errors.Is(cancelled.Err(), sst.ErrDamaged) {
		t.Errorf("cancelled cursor: %v", cancelled.Err())
	}

	c, err := table.NewCursor(t.Context())
	ssttest.Check(t, err)
	c.Next()
	ssttest.Check(t, table.Close())
	_, newErr := table.NewCursor(t.Context())
	_, rawErr := table.NewRawCursor(t.Context())
	if c.Next() || !errors.Is(c.Err(), sst.ErrClosed) || !errors.Is(newErr, sst.ErrClosed) || !errors.Is(rawErr, sst.ErrClosed) {
		t.Errorf("after Close: %v, %v, %v", c.Err(), newErr, rawErr)
	}
}

func TestALinkToATableGivesOnlyItsLiveKeys(t *testing.T) {
	dir := t.TempDir()
	db := ssttest.OpenDB(t, dir, &pebble.Options{FormatMajorVersion: pebble.FormatNewest})
	for _, key := range []string{"a", "b", "c"} {
		ssttest.Check(t, db.Set([]byte(key), nil, nil))
	}
	ssttest.Check(t, db.Flush())
	ssttest.Check(t, db.Excise(t.Context(), pebble.KeyRange{Start: []byte("b"), End: []byte("c")}))

	link := filepath.Join(t.TempDir(), "linked.sst")
	if err := os.Symlink(ssttest.FilesOf(t, dir, "*.sst")[0], link); err != nil {
		t.Skip(err)
	}
	got, err := readFile(lsm.TableAt(link), (*sst.Table).NewCursor)
	if want := []ssttest.Record{{Key: "a"}, {Key: "c"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
