package replay_test

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/enginetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/replay"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

func openPebble(t *testing.T) (ssttest.PebbleDB, *pebble.DB) {
	dir, opts := t.TempDir(), withBloom()
	opts.LBaseMaxBytes = 1
	db := ssttest.OpenDB(t, dir, opts)
	return ssttest.PebbleDB{
		Dir:         dir,
		Ingest:      func(paths []string) error { return db.Ingest(t.Context(), paths) },
		Set:         func(key, value []byte) error { return db.Set(key, value, pebble.NoSync) },
		DeleteRange: func(start, end []byte) error { return db.DeleteRange(start, end, pebble.NoSync) },
		Flush:       db.Flush,
		Get:         db.Get,
		Skips:       func() int64 { return db.Metrics().Filter.Hits },
	}, db
}

func TestAgainstPebblesCounter(t *testing.T) {
	layered, _ := openPebble(t)
	layered.WantReplayToMatch(t)
}

func TestTheL6RunAgainstPebblesIterators(t *testing.T) {
	layered, db := openPebble(t)
	layered.Fill(t)

	keys := ssttest.Traffic()
	if testenv.Race { // turns on a check in Pebble that ends the program at an empty prefix
		keys = slices.DeleteFunc(keys, func(key []byte) bool { return len(key) == 0 })
	}
	before := layered.Skips()
	for _, key := range keys {
		it, err := db.NewIter(&pebble.IterOptions{UseL6Filters: true})
		ssttest.Check(t, err)
		it.SeekPrefixGE(key)
		ssttest.Check(t, it.Close())
	}
	run := ssttest.Replay(t, layered.Dir, sst.ReplayOptions{Keys: keys}).Run(replay.L6, 0)
	ssttest.WantNear(t, "filter skips", float64(run.FilterSkips), float64(layered.Skips()-before), 0.01)
}

func TestAgainstRocksDBsCounters(t *testing.T) {
	const (
		bloom10 = "block_based_table_factory={filter_policy=bloomfilter:10};"
		ribbon  = "block_based_table_factory={filter_policy=ribbonfilter:10:-1;" +
			"index_type=kTwoLevelIndexSearch;partition_filters=true;metadata_block_size=512};"
		shape = "compression=kNoCompression;level_compaction_dynamic_level_bytes=false;level0_file_num_compaction_trigger=1;" +
			"max_bytes_for_level_base=65536;max_bytes_for_level_multiplier=3;target_file_size_base=32768;"
		still = "disable_auto_compactions=true;"
	)
	for _, engine := range []enginetest.Engine{enginetest.RocksDB7, enginetest.RocksDB11} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			driver := enginetest.Build(t, engine)
			for _, c := range []struct {
				name, options string
				compacted     []ssttest.Layer
			}{
				{"bloom", bloom10, ssttest.Layers},
				{"ribbon partitions", ribbon, ssttest.Layers},
				{"no filter", "", ssttest.Layers},
				{"for hits", bloom10 + "optimize_filters_for_hits=true;", ssttest.Layers},
				{"only L0", bloom10, nil},
			} {
				t.Run(c.name, func(t *testing.T) {
					dir := t.TempDir()
					driver.Run(t, dir, shape+c.options, ssttest.FillScript(c.compacted, "flush", "wait"))
					driver.Run(t, dir, still+c.options, ssttest.FillScript(ssttest.Layers[3:], "flush"))
					if c.compacted != nil {
						ssttest.WantInspectToAgree(t, dir)
					}
					script := new(enginetest.Script).Add("delete-range", ssttest.Key(31_000), ssttest.Key(35_000)).Add("flush")
					for _, key := range ssttest.Traffic() {
						script.Add("get", string(key))
					}
					statistics := driver.Run(t, dir, still+c.options, script.Add("statistics"))
					counter := func(name string) float64 {
						match := regexp.MustCompile(`rocksdb\.` + name + ` COUNT : (\d+)`).FindStringSubmatch(statistics)
						n, err := strconv.ParseFloat(match[1], 64)
						ssttest.Check(t, err)
						return n
					}
					r := ssttest.Replay(t, dir, sst.ReplayOptions{Keys: ssttest.Traffic()})
					if c.compacted != nil && len(r.Levels) < 3 {
						t.Errorf("too few levels: %v", r.Levels)
					}
					if c.options != "" {
						ssttest.WantNear(t, "filter skips", float64(r.Runs[0].FilterSkips), counter("bloom.filter.useful"), 0.001)
					}
					dataBlocks := counter("block.cache.data.hit") + counter("block.cache.data.miss")
					ssttest.WantNear(t, "table reads and data blocks", float64(r.Runs[0].TableReads), dataBlocks, 0.02)
				})
			}
		})
	}
}

func TestLevelDB(t *testing.T) {
	driver := enginetest.Build(t, enginetest.LevelDB)
	replayWith := func(options string) *sst.ReplayReport {
		dir := t.TempDir()
		driver.Run(t, dir, options, ssttest.FillScript(ssttest.Layers[:1], "flush"))
		return ssttest.Replay(t, dir, sst.ReplayOptions{Lookups: 20_000})
	}

	filtered := replayWith("10 1 4096")
	today := filtered.Runs[0]
	if today.ReadsPerMiss < 0.003 || today.ReadsPerMiss > 0.03 || filtered.Run(replay.SameRate, bloomblock.Ribbon).Adoptable {
		t.Errorf("got %+v", filtered)
	}
	ssttest.WantText(t, filtered.Advice, "LevelDB cannot load")
	wantVerdict(t, filtered, "^No change of filters would pay")

	bare := replayWith("0 1 4096")
	wantVerdict(t, bare, `^Set filter_policy to NewBloomFilterPolicy\(10\): .* from (1|0\.99\d*) to about 0\.0(1|099)`)
	ssttest.WantNear(t, "the bytes of LevelDB's filter", float64(bare.Unfiltered.OwnBytes), float64(today.FilterBytes), 0.01)
	wantVerdict(t, replayWith("3 1 4096"), "^Set filter_policy")
}

func TestColumnFamiliesAndRocksDBsOwnRibbon(t *testing.T) {
	driver := enginetest.Build(t, enginetest.RocksDB11)
	write := func(policy string) string {
		dir, options := t.TempDir(), "block_based_table_factory={filter_policy="+policy+"}"
		driver.Run(t, dir, options, ssttest.FillScript(ssttest.Layers[:1], "flush").Add("second-family").Add("put", "a", "b").Add("flush"))
		return dir
	}
	dir := write("bloomfilter:10")
	r := ssttest.Replay(t, dir, sst.ReplayOptions{Lookups: 100})
	second := ssttest.Replay(t, dir, sst.ReplayOptions{Family: "second", Keys: [][]byte{[]byte("a")}})
	if r.Family != "default" || r.Levels[0].Keys != ssttest.KeySpace/2-1 || second.Levels[0].Keys != 1 || second.Misses > 0 {
		t.Errorf("got %+v and %+v", r, second)
	}
	if _, err := sst.Replay(t.Context(), dir, sst.ReplayOptions{Family: "third"}); !errors.Is(err, sst.ErrInvalid) {
		t.Errorf("a family that does not exist: %v", err)
	}
	ssttest.WantText(t, r.Advice, "ribbonfilter:BITS:-1")
	own := ssttest.Replay(t, write("ribbonfilter:10:-1"), sst.ReplayOptions{Lookups: 100}).Runs[0]
	ours := r.Run(replay.SameRate, bloomblock.Ribbon)
	ssttest.WantNear(t, "the bytes of our ribbon and RocksDB's", float64(ours.FilterBytes), float64(own.FilterBytes), 0.1)
}

// Each verdict's setting is then made, and must bring the reads that were promised.
func TestRocksDBGainsWhatTheVerdictSays(t *testing.T) {
	const bloom10 = "block_based_table_factory={filter_policy=bloomfilter:10"
	driver := enginetest.Build(t, enginetest.RocksDB11)
	replayWith := func(options string) *sst.ReplayReport {
		dir := t.TempDir()
		driver.Run(t, dir, options, ssttest.FillScript(ssttest.Layers[:1], "flush"))
		return ssttest.Replay(t, dir, sst.ReplayOptions{Lookups: 20_000})
	}

	mended := replayWith(bloom10 + "}")
	wantVerdict(t, mended, "^No change of filters would pay")
	if mended.Run(replay.Front, 0) != nil || mended.Run(replay.L6, 0) != nil {
		t.Errorf("RocksDB has Pebble's runs: %+v", mended.Runs)
	}
	for options, setting := range map[string]string{
		"": "filter_policy=bloomfilter:10",
		bloom10 + "};optimize_filters_for_hits=true":                     "optimize_filters_for_hits=false",
		bloom10 + ";whole_key_filtering=false};prefix_extractor=fixed:9": "whole_key_filtering=true",
	} {
		match := wantVerdict(t, replayWith(options), `^Set .*`+setting+`.* to about ([\d.]+), `)
		promised, err := strconv.ParseFloat(match[1], 64)
		ssttest.Check(t, err)
		ssttest.WantNear(t, setting, promised, mended.Runs[0].ReadsPerMiss, 0.25)
	}
}
