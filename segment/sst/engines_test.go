package sst_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/enginetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

// engineCase is a way to write engineRecords, and what the table must say of itself.
type engineCase struct {
	name                      string
	options, tableOptions     string
	format, codec, filterKind string
}

const (
	bloom10    = "filter_policy=bloomfilter:10;"
	ribbon10   = "filter_policy=ribbonfilter:9.5:-1;"
	twoLevels  = "index_type=kTwoLevelIndexSearch;partition_filters=true;metadata_block_size=128;"
	dictionary = "compression_opts={max_dict_bytes=1024};"
)

var engineCases = map[enginetest.Engine][]engineCase{
	enginetest.LevelDB: {
		{"plain", "0 0 4096", "", "LevelDB", "NoCompression", ""},
		{"bloom", "10 1 256", "", "LevelDB", "Snappy", "leveldb-bloom"},
	},
	enginetest.RocksDB7: {
		{"default", "", "", "RocksDB v5", "Snappy", ""},
		{
			"v2-zlib", "compression=kZlibCompression", bloom10 + "format_version=2;checksum=kCRC32c",
			"RocksDB v2", "Zlib", "rocksdb-legacy-bloom",
		},
		{
			"v3-partitions", "", bloom10 + twoLevels + "format_version=3;checksum=kxxHash",
			"RocksDB v3", "Snappy", "rocksdb-legacy-bloom",
		},
		{"bzip2", "compression=kBZip2Compression", "block_size=8192", "RocksDB v5", "BZip2", ""},
		{
			"v4-lz4hc", "compression=kLZ4HCCompression", bloom10 + "format_version=4;checksum=kxxHash64;index_block_restart_interval=8",
			"RocksDB v4", "LZ4HC", "rocksdb-legacy-bloom",
		},
		{
			"first-keys", "", bloom10 + "index_type=kBinarySearchWithFirstKey;index_block_restart_interval=4",
			"RocksDB v5", "Snappy", "rocksdb-bloom",
		},
		{
			"hash-indexes", "prefix_extractor=capped:8", bloom10 + "index_type=kHashSearch;data_block_index_type=kDataBlockBinaryAndHash",
			"RocksDB v5", "Snappy", "rocksdb-bloom",
		},
		{
			"prefixes", "prefix_extractor=capped:9", bloom10 + twoLevels + "whole_key_filtering=false",
			"RocksDB v5", "Snappy", "rocksdb-bloom",
		},
		{"ribbon", "compression=kZSTD", ribbon10, "RocksDB v5", "ZSTD", "rocksdb-ribbon"},
		{"zstd-dictionary", "compression=kZSTD;" + dictionary, bloom10, "RocksDB v5", "ZSTD", "rocksdb-bloom"},
		{"zlib-dictionary", "compression=kZlibCompression;" + dictionary, bloom10, "RocksDB v5", "Zlib", "rocksdb-bloom"},
	},
	enginetest.RocksDB11: {
		{"default", "", "", "RocksDB v7", "LZ4", ""},
		{
			"v6-crc", "compression=kSnappyCompression", bloom10 + "format_version=6;checksum=kCRC32c",
			"RocksDB v6", "Snappy", "rocksdb-bloom",
		},
		{
			"partitions", "compression=kNoCompression", bloom10 + twoLevels + "index_block_restart_interval=4",
			"RocksDB v7", "NoCompression", "rocksdb-bloom",
		},
		{"ribbon", "", ribbon10 + "checksum=kxxHash64", "RocksDB v7", "LZ4", "rocksdb-ribbon"},
		{
			"prefixes", "prefix_extractor=fixed:9", bloom10 + twoLevels + "whole_key_filtering=false",
			"RocksDB v7", "LZ4", "rocksdb-bloom",
		},
		{
			"separate-values", "", bloom10 + "separate_key_value_in_data_block=true;data_block_index_type=kDataBlockBinaryAndHash",
			"RocksDB v7", "LZ4", "rocksdb-bloom",
		},
		{"lz4-dictionary", dictionary, bloom10, "RocksDB v7", "LZ4", "rocksdb-bloom"},
		{
			"trained-dictionary", "compression=kZSTD;compression_opts={max_dict_bytes=1024;zstd_max_train_bytes=65536}", bloom10,
			"RocksDB v7", "ZSTD", "rocksdb-bloom",
		},
	},
}

// kept are the cases whose tables are also in testdata, for machines without
// the engines. scripts/engine-tables writes them.
var kept = []string{
	"leveldb-bloom", "rocksdb7-v3-partitions", "rocksdb7-ribbon",
	"rocksdb11-default", "rocksdb11-partitions", "rocksdb11-trained-dictionary",
}

// write returns the engine's table, and the records as the engine scans them.
func (c engineCase) write(t *testing.T, engine enginetest.Engine, driver enginetest.Driver) (table []byte, scanned string) {
	// A snapshot keeps older versions in the table.
	script := new(enginetest.Script).Add("put", "a", "old").Add("put", "key-000007", "old").Add("snapshot")
	for _, r := range ssttest.EngineRecords() {
		if r.Deleted {
			script.Add("delete", r.Key)
		} else {
			script.Add("put", r.Key, r.Value)
		}
	}
	dir, options := t.TempDir(), c.options
	if engine != enginetest.LevelDB {
		options = "db_host_id=;block_based_table_factory={block_size=512;" + c.tableOptions + "};" + c.options
	}
	scanned = driver.Run(t, dir, options, script.Add("flush").Add("scan"))
	d, err := sst.ReadDir(t.Context(), dir)
	if err != nil || d.ManifestErr != nil || len(d.Tables) != 1 || !strings.HasPrefix(c.format, d.Engine) {
		t.Fatalf("ReadDir = %+v, %v", d, err)
	}
	ssttest.WantVerdict(t, dir)
	table, err = os.ReadFile(d.Tables[0].Path)
	ssttest.Check(t, err)
	return table, scanned
}

func (c engineCase) check(t *testing.T, data []byte) []ssttest.Record {
	got, err := load(data)
	if err != nil || !slices.Equal(got, ssttest.EngineRecords()) {
		t.Fatalf("read %d records, %v; want the %d written", len(got), err, len(ssttest.EngineRecords()))
	}
	ssttest.WantVerdict(t, ssttest.Saved(t, data))

	info := openTable(t, data).Info()
	if info.Format != c.format || info.Compression != c.codec || info.Entries != uint64(len(got)+2) || info.Tombstones != 42 {
		t.Errorf("Info = %+v", info)
	}
	filter, err := ssttest.MustOpen(t, data).ReadFilter(t.Context())
	ssttest.Check(t, err)
	for _, r := range got {
		if !filter.MayContain([]byte(r.Key)) {
			t.Errorf("the filter hides %.20q", r.Key)
		}
	}
	const trials = 2000
	passed := 0
	for i := range trials {
		if filter.MayContain(fmt.Appendf(nil, "key-%d absent", i)) {
			passed++
		}
	}
	if kind := filter.Kind; kind != c.filterKind || kind != "" && passed > trials/25 {
		t.Errorf("a filter of the kind %q passed %d of %d absent keys", kind, passed, trials)
	}
	ssttest.CheckFlips(t, data)
	return got
}

// asScanned prints records as the driver prints an engine's scan.
func asScanned(records []ssttest.Record) string {
	var text strings.Builder
	for _, r := range records {
		if !r.Deleted {
			fmt.Fprintf(&text, "%x\n%x\n", r.Key, r.Value)
		}
	}
	return text.String()
}

func TestTablesOfRealEngines(t *testing.T) {
	for engine, cases := range engineCases {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			driver := enginetest.Build(t, engine)
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) {
					data, scanned := c.write(t, engine, driver)
					if asScanned(c.check(t, data)) != scanned {
						t.Error("the records differ from the engine's own scan")
					}
					if name := string(engine) + "-" + c.name; slices.Contains(kept, name) && testenv.ShouldWrite(ssttest.KeptPath(name)) {
						testenv.Golden(t, ssttest.KeptPath(name), func() []byte { return data })
					}
				})
			}
		})
	}
}

func TestKeptTablesOfRealEngines(t *testing.T) {
	for _, name := range kept {
		engine, caseName, _ := strings.Cut(name, "-")
		cases := engineCases[enginetest.Engine(engine)]
		t.Run(name, func(t *testing.T) {
			cases[slices.IndexFunc(cases, func(c engineCase) bool { return c.name == caseName })].check(t, ssttest.KeptTable(t, name))
		})
	}
}

// RocksDB's C interface cannot write such a table, so only the kept one is read.
func TestEmbeddedBlobsAreNotCalledSound(t *testing.T) {
	data := testenv.Golden(t, ssttest.KeptPath("rocksdb11-embedded-blobs"), func() []byte { return enginetest.TableWithEmbeddedBlobs(t) })
	const notChecked = "not checked: .*embedded as blobs"
	ssttest.WantVerdict(t, ssttest.Saved(t, data), notChecked)

	data[bytes.Index(data, []byte("wwww"))] ^= 1 // in a wide column's value
	ssttest.WantVerdict(t, ssttest.Saved(t, data), notChecked)
}
