package sst

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/cockroachkvs"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"

	"github.com/skipstone/skipstone/segment"
)

var _ segment.Source = (*Cursor)(nil)

func wantSound(t *testing.T, data []byte) {
	t.Helper()
	if faults, err := verifyBytes(data); len(faults) > 0 || err != nil {
		t.Fatalf("Verify = %v, %v; want nothing", faults, err)
	}
}

func wantUnsupported(t *testing.T, err error, name string) {
	t.Helper()
	if !errors.Is(err, errors.ErrUnsupported) || !errors.Is(err, ErrInvalid) || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), name) {
		t.Errorf("got %v, want a refusal that names %q", err, name)
	}
}

func TestEveryFormatAndCodec(t *testing.T) {
	codecs := []*block.CompressionProfile{sstable.NoCompression, sstable.SnappyCompression, sstable.ZstdCompression, sstable.MinLZCompression}
	for format := sstable.TableFormatRocksDBv2; format <= sstable.TableFormatMax; format++ {
		for i, codec := range codecs {
			t.Run(fmt.Sprint(format, codec.Name), func(t *testing.T) {
				opts := sstable.WriterOptions{TableFormat: format, Compression: codec, FilterPolicy: pebbleBloom, BlockSize: 512}
				if i%2 == 0 {
					opts.IndexBlockSize, opts.Checksum = 1<<20, block.ChecksumTypeXXHash64
				}
				for _, want := range [][]record{nil, sampleRecords(1), sampleRecords(500)} {
					data := tableOf(t, opts, want)
					if got, err := readAll(data); err != nil || !slices.Equal(got, want) {
						t.Fatalf("read %d records, %v; want the %d written", len(got), err, len(want))
					}
					wantSound(t, data)
				}
			})
		}
	}
}

func TestInfoAndBounds(t *testing.T) {
	for format, name := range map[sstable.TableFormat]string{sstable.TableFormatRocksDBv2: "RocksDB v2", sstable.TableFormatPebblev7: "Pebble v7"} {
		data := tableOf(t, sstable.WriterOptions{TableFormat: format, BlockSize: 256}, sampleRecords(701)[1:])
		table, err := Open(t.Context(), saved(t, data))
		check(t, err)
		got := table.Info()
		blockCount, _ := binary.Uvarint([]byte(table.table.Properties["rocksdb.num.data.blocks"]))
		want := Info{Format: name, SizeBytes: int64(len(data)), DataBlocks: int(blockCount), Compression: "Snappy",
			Entries: 700, Tombstones: 100, Comparer: "leveldb.BytewiseComparator", KnownComparer: true}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("Info = %+v, want %+v", got, want)
		}
		smallest, largest, err := table.Bounds(t.Context())
		if string(smallest) != "key-000001" || string(largest) != "key-000700" || err != nil {
			t.Errorf("Bounds = %q, %q, %v", smallest, largest, err)
		}
		check(t, table.Close())
	}
}

// versionedTable has older versions, which from format 3 on are in value blocks.
func versionedTable(t testing.TB, opts sstable.WriterOptions) ([]byte, []record) {
	entries := []struct {
		key   string
		seq   pebble.SeqNum
		kind  pebble.InternalKeyKind
		value string
	}{
		{"a", 9, pebble.InternalKeyKindSet, "new"}, {"a", 5, pebble.InternalKeyKindSet, "old"}, {"a", 2, pebble.InternalKeyKindDelete, ""},
		{"b", 8, pebble.InternalKeyKindDelete, ""}, {"b", 3, pebble.InternalKeyKindSet, "deleted"},
		{"c", 7, pebble.InternalKeyKindSingleDelete, ""},
		{"d", 6, pebble.InternalKeyKindSetWithDelete, "kept"},
		{"e", 4, pebble.InternalKeyKindDeleteSized, "\x05"},
	}
	data := buildTable(t, opts, func(w *sstable.Writer) {
		for _, e := range entries {
			check(t, w.Raw().Add(pebble.MakeInternalKey([]byte(e.key), e.seq, e.kind), []byte(e.value), false))
		}
	})
	return data, []record{{"a", "new", false}, {"b", "", true}, {"c", "", true}, {"d", "kept", false}, {"e", "", true}}
}

func TestHighestSequenceNumberWins(t *testing.T) {
	for format := sstable.TableFormatPebblev4; format <= sstable.TableFormatMax; format++ {
		data, want := versionedTable(t, sstable.WriterOptions{TableFormat: format, FilterPolicy: pebbleBloom})
		if got, err := readAll(data); err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: got %v, %v; want %v", format, got, err, want)
		}
		wantSound(t, data)
	}
}

func TestWhatASegmentCannotHoldIsRefusedUpFront(t *testing.T) {
	for name, add := range map[string]func(*sstable.Writer) error{
		"merges":          func(w *sstable.Writer) error { return w.Merge([]byte("m"), []byte("+1")) },
		"range deletions": func(w *sstable.Writer) error { return w.DeleteRange([]byte("m"), []byte("n")) },
		"range keys":      func(w *sstable.Writer) error { return w.RangeKeySet([]byte("m"), []byte("n"), nil, nil) },
	} {
		for _, format := range []sstable.TableFormat{sstable.TableFormatPebblev2, sstable.TableFormatMax} {
			data := buildTable(t, sstable.WriterOptions{TableFormat: format, MergerName: "counter", FilterPolicy: pebbleBloom}, func(w *sstable.Writer) {
				check(t, w.Set([]byte("a"), nil))
				check(t, add(w))
			})
			_, err := mustOpen(t, data).NewCursor(t.Context())
			wantUnsupported(t, err, name)
			wantSound(t, data)
		}
	}
}

func TestBlobReferencesAreRefusedUpFront(t *testing.T) {
	dir := t.TempDir()
	opts := &pebble.Options{FormatMajorVersion: pebble.FormatNewest}
	opts.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{Enabled: true, MinimumSize: 10, MaxBlobReferenceDepth: 5}
	}
	db := openDB(t, dir, opts)
	check(t, db.Set([]byte("key"), bytes.Repeat([]byte("v"), 1000), pebble.NoSync))
	check(t, db.Flush())
	d, err := ReadDir(t.Context(), dir)
	if err != nil || d.ManifestErr != nil || len(d.Tables) != 1 {
		t.Fatalf("ReadDir = %+v, %v", d, err)
	}
	table, err := Open(t.Context(), d.Tables[0].Path)
	check(t, err)
	defer func() { check(t, table.Close()) }()
	_, err = table.NewCursor(t.Context())
	wantUnsupported(t, err, "blob references")
	if faults, err := Verify(t.Context(), d.Tables[0].Path); len(faults) > 0 || err != nil {
		t.Errorf("Verify = %v, %v", faults, err)
	}

	// A table whose properties hide them must not pass a handle off as a value.
	delete(table.table.Properties, "pebble.num.values.in.blob-files")
	c, err := table.NewCursor(t.Context())
	check(t, err)
	if c.Next() || c.Err() == nil {
		t.Errorf("got the value %q, want an error", c.Value())
	}
}

func TestOtherComparers(t *testing.T) {
	for _, format := range []sstable.TableFormat{sstable.TableFormatPebblev1, sstable.TableFormatMax} {
		suffixed := *sstable.DefaultComparer
		suffixed.Name = "suffixed"
		suffixed.Split = func(key []byte) int { return min(len(key), 9) }
		want := sampleRecords(200)[1:]
		data := tableOf(t, sstable.WriterOptions{TableFormat: format, Comparer: &suffixed, FilterPolicy: pebbleBloom}, want)
		if got, err := readAll(data); err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: read %d records, %v", format, len(got), err)
		}
		if info := mustOpen(t, data).Info(); info.KnownComparer || info.Comparer != "suffixed" {
			t.Errorf("%v: Info = %+v", format, info)
		}
		wantSound(t, data) // though whole keys are not in its filter
	}

	reversed := *sstable.DefaultComparer
	reversed.Name = "reversed"
	reversed.Compare = func(a, b []byte) int { return bytes.Compare(b, a) }
	data := tableOf(t, sstable.WriterOptions{Comparer: &reversed}, []record{{key: "b"}, {key: "a"}})
	_, err := readAll(data)
	wantUnsupported(t, err, "reversed")
	wantSound(t, data)
}

// cockroachTable has every form of version for each row: none, a time, and a time with a counter.
func cockroachTable(t testing.TB, opts sstable.WriterOptions, rows int) []byte {
	opts.Comparer, opts.KeySchema = &cockroachkvs.Comparer, &cockroachkvs.KeySchema
	return buildTable(t, opts, func(w *sstable.Writer) {
		for i := range rows {
			for _, version := range [][2]uint32{{0, 0}, {2, 1}, {2, 0}} {
				check(t, w.Set(cockroachkvs.EncodeMVCCKey(nil, fmt.Appendf(nil, "row-%03d", i), uint64(version[0]), version[1]), []byte("value")))
			}
		}
	})
}

func TestCockroachTables(t *testing.T) {
	opts := sstable.WriterOptions{TableFormat: sstable.TableFormatMax, FilterPolicy: pebbleBloom}
	data := cockroachTable(t, opts, 100)
	wantSound(t, data)
	table, prefixes := mustOpen(t, data), 0
	check(t, table.FilterKeys(t.Context(), func([]byte) { prefixes++ }))
	if prefixes != 100 || !table.Info().KnownComparer {
		t.Errorf("%d prefixes and %+v, want 100 under a known comparer", prefixes, table.Info())
	}

	schema := cockroachkvs.KeySchema
	schema.Name, opts.KeySchema = "homemade", &schema
	_, err := openBytes(tableOf(t, opts, nil))
	wantUnsupported(t, err, "homemade")
}

func TestUnreadableFormatsAreNamed(t *testing.T) {
	sound := tableOf(t, sstable.WriterOptions{TableFormat: sstable.TableFormatRocksDBv2}, sampleRecords(50))
	first := mustOpen(t, sound).table.Data[0].Handle
	const signatureBytes, rocksMagic, pebbleMagic = 12, 0x88e241b785f4cff7, 0xb3aa9ff0b3aa9ff0
	signature := func(version uint32, magic uint64) func([]byte) {
		return func(data []byte) {
			binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(data[:len(data)-signatureBytes], version), magic)
		}
	}
	for name, change := range map[string]func(data []byte){
		"RocksDB table format 8": signature(8, rocksMagic),
		"Pebble table format 8":  signature(8, pebbleMagic),
		"RocksDB plain":          signature(0, 0x8242229663bf9564),
		"RocksDB cuckoo":         signature(0, 0x926789d0c5f17873),
		"Parquet":                func(data []byte) { copy(data, "PAR1"); copy(data[len(data)-4:], "PAR1") },
		"Badger": func(data []byte) {
			copy(data[len(data)-14:], "\x00\x00\x00\x70\x10\x8f\xa1\xc3\x9b\x0b\x00\x00\x00\x06")
		},
		"Xpress": func(data []byte) {
			data[first.Length] = 6
			reseal(data, first)
		},
	} {
		data := bytes.Clone(sound)
		change(data)
		_, err := readAll(data)
		wantUnsupported(t, err, name)
		_, err = Verify(t.Context(), saved(t, data))
		wantUnsupported(t, err, name)
	}
}

func TestMissingFileCancellationAndClose(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing.sst")
	if _, err := Verify(t.Context(), missing); !errors.Is(err, fs.ErrNotExist) || !errors.Is(err, ErrIO) {
		t.Errorf("Verify of a missing file: %v", err)
	}

	table := mustOpen(t, tableOf(t, sstable.WriterOptions{BlockSize: 256}, sampleRecords(1000)))
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, err := table.NewCursor(ctx)
	check(t, err)
	cancel()
	if cancelled.Next() || !errors.Is(cancelled.Err(), context.Canceled) || errors.Is(cancelled.Err(), ErrDamaged) {
		t.Errorf("cancelled cursor: %v", cancelled.Err())
	}

	c, err := table.NewCursor(t.Context())
	check(t, err)
	c.Next()
	check(t, table.Close())
	_, newErr := table.NewCursor(t.Context())
	_, filterErr := table.ReadFilter(t.Context())
	if c.Next() || !errors.Is(c.Err(), ErrClosed) || !errors.Is(newErr, ErrClosed) || !errors.Is(filterErr, ErrClosed) {
		t.Errorf("after Close: %v, %v, %v", c.Err(), newErr, filterErr)
	}
}
