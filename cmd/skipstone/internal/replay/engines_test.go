package replay

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"testing"

	pebblev1 "github.com/cockroachdb/pebble"
	bloomv1 "github.com/cockroachdb/pebble/bloom"
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/test/enginetest"
	"github.com/skipstone/skipstone/segment/sst"
)

const keySpace = 60_000

func key(i int) string { return fmt.Sprintf("user%07d", i) }

// layer is a sorted run of keys. It is a segment.Source.
type layer struct{ from, to, step, at int }

func (l *layer) Next() bool    { l.at = max(l.from, l.at+l.step); return l.at < l.to }
func (l *layer) Key() []byte   { return []byte(key(l.at)) }
func (l *layer) Value() []byte { return l.Key() }
func (*layer) Deleted() bool   { return false }
func (*layer) Err() error      { return nil }

// layers are oldest first, and the later ones leave gaps. They hold only even keys.
var layers = []layer{
	{from: 2, to: keySpace, step: 2}, {from: 6, to: keySpace, step: 6}, {from: 20_000, to: 50_000, step: 10},
	{from: 10_000, to: 15_000, step: 14}, {from: 30_000, to: 40_000, step: 22},
}

// traffic is half hits, has repeats, and goes past both ends of the stored keys.
func traffic() (keys [][]byte) {
	for i := range 10_000 {
		keys = append(keys, []byte(key(i%9000*7)))
	}
	return append(keys, []byte("a"), nil)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replayed(t *testing.T, dir string, opts Options) *Report {
	t.Helper()
	r, err := Database(t.Context(), dir, opts)
	check(t, err)
	return r
}

func wantNear(t *testing.T, what string, ours, theirs, tolerance float64) {
	t.Helper()
	if t.Logf("%s: %.6g against %.6g", what, ours, theirs); theirs == 0 || math.Abs(ours-theirs) > tolerance*theirs {
		t.Errorf("%s differ by more than %g%%", what, 100*tolerance)
	}
}

// wantInspectToAgree gives inspect misses that are spread like the stored keys,
// as its estimate assumes.
func wantInspectToAgree(t *testing.T, dir string) {
	t.Helper()
	var misses [][]byte
	for i := 3; i < keySpace-2; i += 6 {
		misses = append(misses, []byte(key(i)))
	}
	database, err := target.Identify(t.Context(), target.Location{Place: report.Place{Path: dir}})
	check(t, err)
	in, err := database.Inspect(t.Context(), survey.Experiment{Keys: misses})
	check(t, err)
	replay := replayed(t, dir, Options{Keys: misses}).Runs[todayRun].ReadsPerMiss
	wantNear(t, "inspect's measured reads per miss and the replay's", in.Measured.WastedReads, replay, 0.01)
	wantNear(t, "inspect's expected reads per miss and the replay's", in.WastedReads, replay, 0.3)
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

// pebbleDB is what the tests need of either version.
type pebbleDB struct {
	ingest      func(paths []string) error
	set         func(key, value []byte) error
	deleteRange func(start, end []byte) error
	flush       func() error
	get         func(key []byte) ([]byte, io.Closer, error)
	skips       func() int64
}

// A tiny base level opens every level to ingestion.
func openPebbleV2(t *testing.T, dir string) pebbleDB {
	opts := &pebble.Options{LBaseMaxBytes: 1, DisableAutomaticCompactions: true, FormatMajorVersion: pebble.FormatNewest, Logger: quietLogger{pebble.DefaultLogger}}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	db, err := pebble.Open(dir, opts)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return pebbleDB{
		func(paths []string) error { return db.Ingest(t.Context(), paths) },
		func(key, value []byte) error { return db.Set(key, value, pebble.NoSync) },
		func(start, end []byte) error { return db.DeleteRange(start, end, pebble.NoSync) },
		db.Flush, db.Get, func() int64 { return db.Metrics().Filter.Hits },
	}
}

func openPebbleV1(t *testing.T, dir string) pebbleDB {
	db, err := pebblev1.Open(dir, &pebblev1.Options{
		LBaseMaxBytes: 1, DisableAutomaticCompactions: true, FormatMajorVersion: pebblev1.FormatNewest, Logger: quietLogger{pebble.DefaultLogger},
		Levels: []pebblev1.LevelOptions{{FilterPolicy: bloomv1.FilterPolicy(10)}},
	})
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return pebbleDB{
		db.Ingest,
		func(key, value []byte) error { return db.Set(key, value, pebblev1.NoSync) },
		func(start, end []byte) error { return db.DeleteRange(start, end, pebblev1.NoSync) },
		db.Flush, db.Get, func() int64 { return db.Metrics().Filter.Hits },
	}
}

// fill ingests each layer above the last, and flushes the newest ones again into L0.
func (db pebbleDB) fill(t *testing.T) {
	for _, l := range layers {
		tables, err := sst.Export(t.Context(), t.TempDir(), &l, sst.ExportOptions{TableBytes: 32 << 10})
		check(t, err)
		var paths []string
		for _, table := range tables {
			paths = append(paths, table.Path)
		}
		check(t, db.ingest(paths))
	}
	for _, l := range layers[2:] {
		for l.Next() {
			check(t, db.set(l.Key(), nil))
		}
		check(t, db.flush())
	}
}

func TestAgainstPebblesCounter(t *testing.T) {
	for name, open := range map[string]func(*testing.T, string) pebbleDB{"v1": openPebbleV1, "v2": openPebbleV2} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			db := open(t, dir)
			db.fill(t)
			wantInspectToAgree(t, dir)
			check(t, errors.Join(db.deleteRange([]byte(key(25_000)), []byte(key(35_000))), db.flush()))

			var misses uint64
			before := db.skips()
			for _, key := range traffic() {
				if _, closer, err := db.get(key); err == nil {
					check(t, closer.Close())
				} else {
					misses++
				}
			}
			r := replayed(t, dir, Options{Keys: traffic()})
			if len(r.Levels) < 4 || r.Misses != misses || r.Lookups != uint64(len(traffic())) {
				t.Errorf("%d of %d lookups missed in %v, and Pebble has %d misses", r.Misses, r.Lookups, r.Levels, misses)
			}
			wantNear(t, "filter skips", float64(r.Runs[todayRun].FilterSkips), float64(db.skips()-before), 0.001)
		})
	}
}

func fillScript(layers []layer, afterEach ...string) *enginetest.Script {
	script := new(enginetest.Script)
	for _, l := range layers {
		for l.Next() {
			script.Add("put", key(l.at), key(l.at))
		}
		for _, command := range afterEach {
			script.Add(command)
		}
	}
	return script
}

func TestAgainstRocksDBsCounters(t *testing.T) {
	const (
		bloom10 = "block_based_table_factory={filter_policy=bloomfilter:10};"
		ribbon  = "block_based_table_factory={filter_policy=ribbonfilter:10:-1;index_type=kTwoLevelIndexSearch;partition_filters=true;metadata_block_size=512};"
		shape   = "compression=kNoCompression;level_compaction_dynamic_level_bytes=false;level0_file_num_compaction_trigger=1;" +
			"max_bytes_for_level_base=65536;max_bytes_for_level_multiplier=3;target_file_size_base=32768;"
		still = "disable_auto_compactions=true;"
	)
	for _, engine := range []enginetest.Engine{enginetest.RocksDB7, enginetest.RocksDB11} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			driver := enginetest.Build(t, engine)
			for _, c := range []struct {
				name, options string
				compacted     []layer
			}{
				{"bloom", bloom10, layers}, {"ribbon partitions", ribbon, layers}, {"no filter", "", layers},
				{"for hits", bloom10 + "optimize_filters_for_hits=true;", layers}, {"only L0", bloom10, nil},
			} {
				t.Run(c.name, func(t *testing.T) {
					dir := t.TempDir()
					driver.Run(t, dir, shape+c.options, fillScript(c.compacted, "flush", "wait"))
					driver.Run(t, dir, still+c.options, fillScript(layers[3:], "flush"))
					if c.compacted != nil {
						wantInspectToAgree(t, dir)
					}
					script := new(enginetest.Script).Add("delete-range", key(31_000), key(35_000)).Add("flush")
					for _, key := range traffic() {
						script.Add("get", string(key))
					}
					statistics := driver.Run(t, dir, still+c.options, script.Add("statistics"))
					counter := func(name string) float64 {
						n, err := strconv.ParseFloat(regexp.MustCompile(`rocksdb\.` + name + ` COUNT : (\d+)`).FindStringSubmatch(statistics)[1], 64)
						check(t, err)
						return n
					}
					r := replayed(t, dir, Options{Keys: traffic()})
					if c.compacted != nil && len(r.Levels) < 3 {
						t.Errorf("too few levels: %v", r.Levels)
					}
					if c.options != "" {
						wantNear(t, "filter skips", float64(r.Runs[todayRun].FilterSkips), counter("bloom.filter.useful"), 0.001)
					}
					wantNear(t, "table reads and data blocks", float64(r.Runs[todayRun].TableReads), counter("block.cache.data.hit")+counter("block.cache.data.miss"), 0.02)
				})
			}
		})
	}
}
