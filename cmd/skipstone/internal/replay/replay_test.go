package replay

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/enginetest"
)

// flushed returns an open database with a table in L0 for each of the first two layers.
func flushed(t *testing.T, opts *pebble.Options) (dir string, db *pebble.DB) {
	dir = t.TempDir()
	opts.DisableAutomaticCompactions, opts.FlushSplitBytes, opts.Logger = true, 1<<30, quietLogger{pebble.DefaultLogger}
	opts.MemTableSize = 16 << 20
	db, err := pebble.Open(dir, opts)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	for _, l := range layers[:2] {
		batch := db.NewBatch()
		for l.Next() {
			check(t, batch.Set(l.Key(), nil, nil))
		}
		check(t, errors.Join(batch.Commit(pebble.NoSync), db.Flush()))
	}
	return dir, db
}

func withBloom() *pebble.Options {
	opts := &pebble.Options{FormatMajorVersion: pebble.FormatNewest}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	return opts
}

func (r *Report) run(t *testing.T, v Variant) Run {
	t.Helper()
	i := slices.IndexFunc(r.Runs, func(run Run) bool { return run.Variant == v })
	if i < 0 {
		t.Fatalf("there is no run %+v", v)
	}
	return r.Runs[i]
}

func wantText(t *testing.T, lines []string, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(lines, "\n"), want) {
		t.Errorf("%q lacks %q", lines, want)
	}
}

func TestOurKindsKeepTheMemoryOrTheRate(t *testing.T) {
	dir, _ := flushed(t, withBloom())
	r := replayed(t, dir, Options{})
	today, none := r.Runs[todayRun], r.Runs[unfilteredRun]
	if r.Misses != defaultLookups || !r.Generated || r.Unfiltered != nil || len(r.Runs) != 8 || none.FilterBytes+none.FilterSkips > 0 {
		t.Fatalf("got %+v", r)
	}
	wantNear(t, "unfiltered reads per miss and tables", none.ReadsPerMiss, 2, 0.01)
	for _, kind := range []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon} {
		if run := r.run(t, Variant{SameMemory, kind}); run.FilterBytes > today.FilterBytes || !run.Adoptable {
			t.Errorf("%+v, against today's %d bytes", run, today.FilterBytes)
		}
		if run := r.run(t, Variant{SameRate, kind}); run.ReadsPerMiss > 1.2*today.ReadsPerMiss || run.ReadsPerMiss < 0.5*today.ReadsPerMiss {
			t.Errorf("%+v, against today's %g reads", run, today.ReadsPerMiss)
		}
	}
	if run := r.run(t, Variant{SameMemory, bloomblock.Ribbon}); run.ReadsPerMiss > today.ReadsPerMiss/5 {
		t.Errorf("%+v, against today's %g reads", run, today.ReadsPerMiss)
	}
}

func TestThePriceOfAFilterIsWhatItThenCosts(t *testing.T) {
	dir, _ := flushed(t, &pebble.Options{})
	r := replayed(t, dir, Options{})
	if len(r.Runs) != 5 || r.Unfiltered.Tables != 2 || r.Runs[todayRun].Cost != r.Runs[unfilteredRun].Cost {
		t.Fatalf("got %+v", r)
	}
	wantText(t, r.Advice, "pebblev2.Install")

	opts := &pebble.Options{}
	check(t, pebblev2.Install(opts, bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: addedRate}))
	dir, _ = flushed(t, opts)
	promised, adopted := r.run(t, Variant{Added, bloomblock.Ribbon}), replayed(t, dir, Options{}).Runs[todayRun]
	wantNear(t, "a ribbon's bytes", float64(promised.FilterBytes), float64(adopted.FilterBytes), 0)
	wantNear(t, "a ribbon's reads", promised.ReadsPerMiss, adopted.ReadsPerMiss, 0.1)

	dir, _ = flushed(t, withBloom())
	adopted = replayed(t, dir, Options{}).Runs[todayRun]
	wantNear(t, "the bytes of Pebble's filter", float64(r.Unfiltered.OwnBytes), float64(adopted.FilterBytes), 0.01)
	wantNear(t, "the reads with Pebble's filter", r.Unfiltered.OwnReadsPerMiss, adopted.ReadsPerMiss, 0.3)
}

func TestNoFilterHelpsInL6(t *testing.T) {
	dir, db := flushed(t, withBloom())
	check(t, db.Compact(t.Context(), []byte("a"), []byte("z"), false))
	r := replayed(t, dir, Options{Lookups: 5000})
	for _, run := range r.Runs {
		if run.ReadsPerMiss != 1 || run.FilterSkips > 0 {
			t.Errorf("got %+v", run)
		}
	}
	if b := r.Bypassed; b.FilterBytes != r.Runs[todayRun].FilterBytes || b.ReadsPerMissIfAsked > 0.03 {
		t.Errorf("got %+v", b)
	}
	wantText(t, r.Advice, "LeaveUnfiltered")
}

func TestExcisedKeysAreMisses(t *testing.T) {
	dir, db := flushed(t, withBloom())
	check(t, db.Excise(t.Context(), pebble.KeyRange{Start: []byte(key(100)), End: []byte(key(200))}))
	r := replayed(t, dir, Options{Keys: [][]byte{[]byte(key(60)), []byte(key(150)), []byte(key(240))}})
	if r.Misses != 1 || r.Runs[unfilteredRun].TableReads != 2 || r.Levels[0].Tables != 4 {
		t.Errorf("got %+v", r)
	}
}

func TestADamagedTableDoesNotEndTheReport(t *testing.T) {
	dir, _ := flushed(t, withBloom())
	tables, err := filepath.Glob(filepath.Join(dir, "*.sst"))
	check(t, errors.Join(err, os.Truncate(tables[0], 100)))
	r := replayed(t, dir, Options{Lookups: 1000})
	wantText(t, r.Warnings, filepath.Base(tables[0]))
	wantNear(t, "reads per miss and damaged tables", r.Runs[todayRun].ReadsPerMiss, 1, 0.05)

	check(t, os.Truncate(tables[1], 100))
	if _, err := Database(t.Context(), dir, Options{}); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("with no table left: %v", err)
	}
}

func TestComparersThatAreNotKnown(t *testing.T) {
	comparer, opts := *pebble.DefaultComparer, withBloom()
	comparer.Split, opts.Comparer = func(key []byte) int { return min(len(key), 9) }, &comparer
	opts.FormatMajorVersion = pebble.FormatDefault
	dir, _ := flushed(t, opts)
	r := replayed(t, dir, Options{Lookups: 100})
	if wantText(t, r.Warnings, "Split"); r.Runs[todayRun].FilterSkips > 0 {
		t.Errorf("a filter of unknown prefixes said no: %+v", r.Runs[todayRun])
	}

	named := *pebble.DefaultComparer
	named.Name = "custom"
	dir, _ = flushed(t, &pebble.Options{Comparer: &named})
	if _, err := Database(t.Context(), dir, Options{}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("an unknown comparer: %v", err)
	}
}

func TestLevelDB(t *testing.T) {
	dir := t.TempDir()
	enginetest.Build(t, enginetest.LevelDB).Run(t, dir, "10 1 4096", fillScript(layers[:1], "flush"))
	r := replayed(t, dir, Options{Lookups: 20_000})
	if today := r.Runs[todayRun]; today.ReadsPerMiss < 0.003 || today.ReadsPerMiss > 0.03 || r.run(t, Variant{SameRate, bloomblock.Ribbon}).Adoptable {
		t.Errorf("got %+v", r)
	}
	wantText(t, r.Advice, "LevelDB cannot load")
}

func TestColumnFamiliesAndRocksDBsOwnRibbon(t *testing.T) {
	driver := enginetest.Build(t, enginetest.RocksDB11)
	write := func(policy string) string {
		dir, options := t.TempDir(), "block_based_table_factory={filter_policy="+policy+"}"
		driver.Run(t, dir, options, fillScript(layers[:1], "flush").Add("second-family").Add("put", "a", "b").Add("flush"))
		return dir
	}
	dir := write("bloomfilter:10")
	r, second := replayed(t, dir, Options{Lookups: 100}), replayed(t, dir, Options{Family: "second", Keys: [][]byte{[]byte("a")}})
	if r.Family != "default" || r.Levels[0].Keys != keySpace/2-1 || second.Levels[0].Keys != 1 || second.Misses > 0 {
		t.Errorf("got %+v and %+v", r, second)
	}
	if _, err := Database(t.Context(), dir, Options{Family: "third"}); !errors.Is(err, fault.ErrInvalid) {
		t.Errorf("a family that does not exist: %v", err)
	}
	wantText(t, r.Advice, "ribbonfilter:BITS:-1")
	own := replayed(t, write("ribbonfilter:10:-1"), Options{Lookups: 100}).Runs[todayRun]
	wantNear(t, "the bytes of our ribbon and RocksDB's", float64(r.run(t, Variant{SameRate, bloomblock.Ribbon}).FilterBytes), float64(own.FilterBytes), 0.1)
}
