package lsm_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/cockroachkvs"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

func TestEveryFormatAndCodec(t *testing.T) {
	codecs := []*block.CompressionProfile{
		sstable.NoCompression, sstable.SnappyCompression, sstable.ZstdCompression, sstable.MinLZCompression,
	}
	for format := sstable.TableFormatRocksDBv2; format <= sstable.TableFormatMax; format++ {
		for i, codec := range codecs {
			t.Run(fmt.Sprint(format, codec.Name), func(t *testing.T) {
				opts := sstable.WriterOptions{TableFormat: format, Compression: codec, FilterPolicy: ssttest.Bloom, BlockSize: 512}
				if i%2 == 0 {
					opts.IndexBlockSize, opts.Checksum = 1<<20, block.ChecksumTypeXXHash64
				}
				for _, want := range [][]ssttest.Record{nil, ssttest.SampleRecords(1), ssttest.SampleRecords(500)} {
					data := ssttest.TableOf(t, opts, want)
					if got, err := ssttest.ReadAll(data); err != nil || !slices.Equal(got, want) {
						t.Fatalf("read %d records, %v; want the %d written", len(got), err, len(want))
					}
					ssttest.WantSound(t, data)
				}
			})
		}
	}
}

func TestBounds(t *testing.T) {
	for _, format := range []sstable.TableFormat{sstable.TableFormatRocksDBv2, sstable.TableFormatMax} {
		for records, want := range map[int][2]string{0: {}, 1: {"key-000001", "key-000001"}, 700: {"key-000001", "key-000700"}} {
			data := ssttest.TableOf(t, sstable.WriterOptions{TableFormat: format, BlockSize: 256}, ssttest.SampleRecords(records + 1)[1:])
			smallest, largest, err := ssttest.MustOpen(t, data).Bounds(t.Context())
			if got := [2]string{string(smallest), string(largest)}; got != want || err != nil {
				t.Errorf("%v: Bounds = %q, %v; want %q", format, got, err, want)
			}
		}
	}
}

func TestKeysAreFoundInAnyOrderOfSeeks(t *testing.T) {
	data := ssttest.TableOf(t, sstable.WriterOptions{BlockSize: 256}, ssttest.SampleRecords(500))
	keys, err := ssttest.InMemory(data).OpenKeys(t.Context())
	ssttest.Check(t, err)
	for _, c := range [][2]string{{"key-000400", "key-000400"}, {"b", "key-000001"}, {"key-000001x", "key-000002"}, {"z", ""}, {"", "a"}} {
		got, found, err := keys.Ceiling([]byte(c[0]))
		if err != nil || found != (c[1] != "") || found && string(got) != c[1] {
			t.Errorf("Ceiling(%q) = %q, %v, %v; want %q", c[0], got, found, err, c[1])
		}
	}
	ssttest.Check(t, keys.Close())
}

func TestCockroachTables(t *testing.T) {
	opts := sstable.WriterOptions{TableFormat: sstable.TableFormatMax, FilterPolicy: ssttest.Bloom}
	data := ssttest.CockroachTable(t, opts, 100)
	ssttest.WantSound(t, data)
	prefixes, err := ssttest.InMemory(data).OpenKeys(t.Context())
	ssttest.Check(t, err)
	if n, comparer := len(prefixes.(survey.SortedKeys)), ssttest.MustOpen(t, data).Comparer; n != 100 || !comparer.Known {
		t.Errorf("%d prefixes under %q, want 100 under a known comparer", n, comparer.Name)
	}

	schema := cockroachkvs.KeySchema
	schema.Name = "homemade"
	opts.KeySchema = &schema
	_, err = ssttest.ReadAll(ssttest.TableOf(t, opts, nil))
	ssttest.WantUnsupported(t, err, "homemade")
}

func TestUnreadableFormatsAreNamed(t *testing.T) {
	sound := ssttest.TableOf(t, sstable.WriterOptions{TableFormat: sstable.TableFormatRocksDBv2}, ssttest.SampleRecords(50))
	first := ssttest.MustOpen(t, sound).Data[0].Handle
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
			ssttest.Reseal(data, first)
		},
	} {
		data := bytes.Clone(sound)
		change(data)
		_, err := ssttest.ReadAll(data)
		ssttest.WantUnsupported(t, err, name)
		_, err = ssttest.VerifyBytes(data)
		ssttest.WantUnsupported(t, err, name)
	}
}

func TestAnUnknownChecksumTypeIsDamageOnlyIfTheBlocksHaveAKnownOne(t *testing.T) {
	const footerBytes, unknownType = 53, 9
	data := ssttest.TableOf(t, sstable.WriterOptions{TableFormat: sstable.TableFormatRocksDBv2}, ssttest.SampleRecords(5))
	metaindex := ssttest.MustOpen(t, bytes.Clone(data)).Metaindex
	data[len(data)-footerBytes] = unknownType
	if _, err := ssttest.ReadAll(data); !errors.Is(err, sst.ErrDamaged) {
		t.Errorf("over blocks with a CRC: %v", err)
	}

	data[metaindex.End()-1] ^= 1
	_, err := ssttest.ReadAll(data)
	ssttest.WantUnsupported(t, err, "checksum type 9")
}

func TestHugeClaimsAreErrors(t *testing.T) {
	const huge = 4 << 40
	rows := sstable.WriterOptions{TableFormat: sstable.TableFormatPebblev1, Compression: sstable.NoCompression, IndexBlockSize: 1 << 20}
	compressed := sstable.WriterOptions{Compression: sstable.ZstdCompression}
	columnar := sstable.WriterOptions{Compression: sstable.NoCompression, TableFormat: sstable.TableFormatMax}
	overwrite := func(data []byte, h blocks.Handle, with ...byte) {
		copy(data[h.Offset:], with)
		ssttest.Reseal(data, h)
	}
	for name, c := range map[string]struct {
		opts   sstable.WriterOptions
		change func(data []byte, l *lsm.Table)
	}{
		"zstd length": {compressed, func(data []byte, l *lsm.Table) {
			overwrite(data, l.Data[0].Handle, binary.AppendUvarint(nil, huge)...)
		}},
		"snappy length": {sstable.WriterOptions{}, func(data []byte, l *lsm.Table) {
			overwrite(data, l.Data[0].Handle, binary.AppendUvarint(nil, 1<<31-1)...)
		}},
		"footer handle that overflows": {rows, func(data []byte, _ *lsm.Table) {
			binary.AppendUvarint(binary.AppendUvarint(data[:len(data)-rows.TableFormat.FooterSize()+1], 1<<64-huge), huge)
		}},
		"index handle": {rows, func(data []byte, l *lsm.Table) {
			// The first entry's handle takes over most of its key's bytes.
			keyBytes, valueBytes := data[l.Index.Offset+1], data[l.Index.Offset+2]
			overwrite(data, l.Index, binary.AppendUvarint([]byte{0, 1, keyBytes + valueBytes - 1, 'k', 0}, huge)...)
		}},
		"row key length": {rows, func(data []byte, l *lsm.Table) {
			overwrite(data, l.Data[0].Handle, binary.AppendUvarint([]byte{0}, 1<<32-1)...)
		}},
		"longest key": {columnar, func(data []byte, l *lsm.Table) { overwrite(data, l.Data[0].Handle, 0xff, 0xff, 0xff, 0xfe) }},
		"rows of a data block": {columnar, func(data []byte, l *lsm.Table) {
			data[l.Data[0].Offset+10] = 0xff
			ssttest.Reseal(data, l.Data[0].Handle)
		}},
	} {
		data := ssttest.TableOf(t, c.opts, ssttest.SampleRecords(200))
		c.change(data, ssttest.MustOpen(t, bytes.Clone(data)))
		var err error
		if n := testenv.AllocatedBytes(func() { _, err = ssttest.ReadAll(data) }); !errors.Is(err, sst.ErrDamaged) || n > 4<<20 {
			t.Errorf("%s: %v after allocating %d bytes", name, err, n)
		}
		if len(ssttest.PartsOf(t, data)) == 0 {
			t.Errorf("%s: Verify found nothing", name)
		}
	}
}

func TestFiltersAreProbedAsPebbleWould(t *testing.T) {
	const keys, trials = 5000, 100_000
	ribbon, err := pebblev2.NewPolicy(bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: 0.01})
	ssttest.Check(t, err)
	stored, _ := workload.SortedRecords(0, keys)
	for _, policy := range []sstable.FilterPolicy{nil, ssttest.Bloom, ribbon} {
		data := ssttest.BuildTable(t, sstable.WriterOptions{FilterPolicy: policy}, func(w *sstable.Writer) {
			for _, key := range stored {
				ssttest.Check(t, w.Set(key, nil))
			}
		})
		ssttest.WantSound(t, data)
		filter, err := ssttest.MustOpen(t, data).ReadFilter(t.Context())
		ssttest.Check(t, err)
		var passed uint64
		for i := range uint64(trials) {
			if filter.MayContain(workload.AbsentKey(nil, i)) {
				passed++
			}
		}
		switch {
		case policy == nil:
			if filter.Policy != "" || filter.Kind != "" || passed != trials {
				t.Errorf("no filter: %+v passed %d keys", filter, passed)
			}
		case filter.Policy != policy.Name() || filter.Kind == "" || filter.SizeBytes == 0:
			t.Errorf("%s: %+v", policy.Name(), filter)
		case filter.Ours != nil:
			testenv.CheckRate(t, passed, trials, filter.Rate(0))
		case filter.Hashes != 6 || passed < trials/200 || passed > trials/50 || filter.Occupancy < 0.4 || filter.Occupancy > 0.5:
			t.Errorf("10 bits a key: %d hashes at %g passed %d of %d keys", filter.Hashes, filter.Occupancy, passed, trials)
		}
	}
}
