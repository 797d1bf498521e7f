package inspect_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/internal/test/enginetest"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/inspect"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

// versionedTable writes four versions of each key, under a comparer that splits the version off.
func versionedTable(t *testing.T, comparerName string, keys int, policy pebble.FilterPolicy) string {
	comparer := *pebble.DefaultComparer
	comparer.Name = comparerName
	comparer.Split = func(key []byte) int { return max(len(key)-1, 0) }
	opts := sstable.WriterOptions{Comparer: &comparer, FilterPolicy: policy, TableFormat: sstable.TableFormatPebblev1}
	return ssttest.Saved(t, ssttest.BuildTable(t, opts, func(w *sstable.Writer) {
		for i := range 4 * keys {
			ssttest.Check(t, w.Set(fmt.Appendf(nil, "%06d%d", i/4, i%4), nil))
		}
	}))
}

func TestSavingsCountKeysAndNotTheirVersions(t *testing.T) {
	in := ssttest.Inspect(t, versionedTable(t, "versions", 20_000, ssttest.Bloom), sst.InspectOptions{})
	f := in.Tables[0].Filter
	ssttest.WantNear(t, "bits per key", float64(8*f.SizeBytes)/float64(f.Keys), 10, 0.05)
	if f.Rate < 0.008 || f.Rate > 0.015 {
		t.Errorf("got %+v", f)
	}

	ribbon := in.Alternatives[2]
	saved := 1 - float64(ribbon.BytesAtSameRate)/float64(in.Today.BytesAtSameRate)
	if saved < 0.25 || saved > 0.4 || ribbon.RateAtSameBytes > 0.002 {
		t.Errorf("got %+v", ribbon)
	}
}

func TestAFilterOfUnknownPrefixesIsGivenNoRate(t *testing.T) {
	in := ssttest.Inspect(t, versionedTable(t, lsm.Bytewise, 1000, ssttest.Bloom), sst.InspectOptions{})
	if f := in.Tables[0].Filter; f.Health != inspect.Unknown || f.Rate != 1 || !errors.Is(f.Problem, lsm.ErrHiddenKey) {
		t.Errorf("got %+v", f)
	}
}

func TestATinyTableDoesNotSwayTheRates(t *testing.T) {
	table := func(records int) []byte {
		return ssttest.TableOf(t, sstable.WriterOptions{FilterPolicy: ssttest.Bloom}, ssttest.SampleRecords(records))
	}
	dir := filepath.Dir(ssttest.Saved(t, table(50_000)))
	alone := ssttest.Inspect(t, dir, sst.InspectOptions{})
	ssttest.Check(t, os.WriteFile(filepath.Join(dir, "000002.sst"), table(2), 0o644))
	both := ssttest.Inspect(t, dir, sst.InspectOptions{})

	if len(alone.Alternatives) != 3 || len(both.Alternatives) != 3 {
		t.Fatalf("got %v and %v", alone.Alternatives, both.Alternatives)
	}
	ssttest.WantNear(t, "today's rate", both.Today.RateAtSameBytes, alone.Today.RateAtSameBytes, 0.05)
	for i, want := range alone.Alternatives {
		ssttest.WantNear(t, want.Kind, both.Alternatives[i].RateAtSameBytes, want.RateAtSameBytes, 0.05)
	}
}

func TestOnlyTheLiveKeysOfAVirtualTableCount(t *testing.T) {
	dir := t.TempDir()
	db := ssttest.OpenDB(t, dir, &pebble.Options{FormatMajorVersion: pebble.FormatNewest})
	for i := range 100 {
		ssttest.Check(t, db.Set(fmt.Appendf(nil, "%03d", i), nil, pebble.NoSync))
	}
	ssttest.Check(t, errors.Join(db.Flush(), db.Excise(t.Context(), pebble.KeyRange{Start: []byte("010"), End: []byte("090")})))

	table := ssttest.FilesOf(t, dir, "*.sst")[0]
	for _, path := range []string{dir, table} {
		if in := ssttest.Inspect(t, path, sst.InspectOptions{}); in.Keys != 20 || len(in.Tables[0].Virtual) != 2 {
			t.Errorf("%s: got %+v", path, in)
		}
	}
	ssttest.WithChange(t, ssttest.FilesOf(t, dir, "MANIFEST-*")[0], func([]byte) []byte { return nil }, func() {
		ssttest.WantText(t, ssttest.Inspect(t, table, sst.InspectOptions{}).Warnings, "live or not")
	})
}

// written returns a database in which a real engine has flushed the layers.
func written(t *testing.T, driver enginetest.Driver, options string, layers ...ssttest.Layer) string {
	dir := t.TempDir()
	driver.Run(t, dir, options, ssttest.FillScript(layers, "flush"))
	return dir
}

func TestAFilterOfPrefixesCostsWhatAReplayFinds(t *testing.T) {
	driver := enginetest.Build(t, enginetest.RocksDB11)
	const options = "block_based_table_factory={filter_policy=bloomfilter:10;whole_key_filtering=false};prefix_extractor=fixed:"
	for prefixBytes, layer := range map[string]ssttest.Layer{
		"9":  ssttest.Layers[0],                // every miss shares a prefix
		"10": {From: 0, To: 600_000, Step: 37}, // and here few do
	} {
		dir := written(t, driver, options+prefixBytes, layer)
		in := ssttest.Inspect(t, dir, sst.InspectOptions{})
		replayed := ssttest.Replay(t, dir, sst.ReplayOptions{Lookups: 20_000}).Runs[0]
		ssttest.WantNear(t, "reads per miss", in.WastedReads, replayed.ReadsPerMiss, 0.05)
		ssttest.WantText(t, in.Notes, "only prefixes")
		if !in.Tables[0].Filter.OnlyPrefixes {
			t.Errorf("got %+v", in.Tables[0].Filter)
		}
	}
}

func TestRocksDBIsOfferedItsOwnRibbonAtItsRealSize(t *testing.T) {
	driver := enginetest.Build(t, enginetest.RocksDB11)
	const partitions = ";index_type=kTwoLevelIndexSearch;partition_filters=true"
	for _, form := range []string{"", partitions} {
		inspectWith := func(policy string) *sst.Inspection {
			dir := written(t, driver, "block_based_table_factory={filter_policy="+policy+form+"}", ssttest.Layers[0])
			return ssttest.Inspect(t, dir, sst.InspectOptions{})
		}
		offered, adopted := inspectWith("bloomfilter:10").Alternatives, inspectWith("ribbonfilter:10:-1")
		if len(offered) != 1 || offered[0].Kind != lsm.RibbonKind || len(adopted.Alternatives) > 0 {
			t.Fatalf("offered %+v, and then %+v", offered, adopted.Alternatives)
		}
		ssttest.WantNear(t, "the ribbon's bytes", float64(offered[0].BytesAtSameRate), float64(adopted.FilterBytes), 0.05)
	}
}

func TestLevelDBIsOfferedNothing(t *testing.T) {
	in := ssttest.Inspect(t, ssttest.KeptPath("leveldb-bloom"), sst.InspectOptions{})
	if len(in.Alternatives) > 0 || in.Today.BytesAtSameRate == 0 {
		t.Errorf("got %+v against %+v", in.Alternatives, in.Today)
	}
	ssttest.WantText(t, in.Notes, "LevelDB can load no other")
}

func TestAnUnknownOrderIsNamedAndIsOfferedNoReplay(t *testing.T) {
	for name, known := range map[string]bool{lsm.Bytewise: true, "custom": false} {
		comparer := *pebble.DefaultComparer
		comparer.Name = name
		dir := t.TempDir()
		db := ssttest.OpenDB(t, dir, &pebble.Options{Comparer: &comparer})
		ssttest.Check(t, errors.Join(db.Set([]byte("a"), nil, nil), db.Flush()))

		in := ssttest.Inspect(t, dir, sst.InspectOptions{})
		if in.CanReplay != known || known && len(in.Warnings) > 0 {
			t.Errorf("%s: CanReplay is %v, with the warnings %q", name, in.CanReplay, in.Warnings)
		}
		if !known {
			ssttest.WantText(t, in.Warnings, `"custom" is unknown`)
		}
	}
}
