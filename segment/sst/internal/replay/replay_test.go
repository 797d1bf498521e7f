package replay_test

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
	"github.com/skipstone/skipstone/segment/sst/internal/replay"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

// flushed returns an open database with a table in L0 for each of the first two layers.
func flushed(t *testing.T, opts *pebble.Options) (dir string, db *pebble.DB) {
	dir = t.TempDir()
	opts.FlushSplitBytes = 1 << 30
	opts.MemTableSize = 16 << 20
	db = ssttest.OpenDB(t, dir, opts)
	for _, l := range ssttest.Layers[:2] {
		batch := db.NewBatch()
		for _, r := range l.Records() {
			ssttest.Check(t, batch.Set([]byte(r.Key), nil, nil))
		}
		ssttest.Check(t, errors.Join(batch.Commit(pebble.NoSync), db.Flush()))
	}
	return dir, db
}

// wantVerdict wants one sentence that matches, and returns the pattern's groups.
func wantVerdict(t *testing.T, r *sst.ReplayReport, pattern string) []string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.Verdict)
	if match == nil || strings.Contains(r.Verdict, ". ") || !strings.HasSuffix(r.Verdict, ".") {
		t.Fatalf("the verdict is %q, want one sentence like %q", r.Verdict, pattern)
	}
	return match
}

// keysOf returns the keys of a layer, each after a change.
func keysOf(l ssttest.Layer, change func(key string) string) [][]byte {
	var keys [][]byte
	for _, r := range l.Records() {
		keys = append(keys, []byte(change(r.Key)))
	}
	return keys
}

func unchanged(key string) string { return key }

func withBloom() *pebble.Options {
	opts := &pebble.Options{FormatMajorVersion: pebble.FormatNewest}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	return opts
}

func TestOurKindsKeepTheMemoryOrTheRate(t *testing.T) {
	dir, _ := flushed(t, withBloom())
	r := ssttest.Replay(t, dir, sst.ReplayOptions{})
	today, none := r.Runs[0], r.Runs[1]
	if r.Misses != 100_000 || !r.Generated || r.Unfiltered != nil || len(r.Runs) != 10 || none.FilterBytes+none.FilterSkips > 0 {
		t.Fatalf("got %+v", r)
	}
	ssttest.WantNear(t, "unfiltered reads per miss and tables", none.ReadsPerMiss, 2, 0.01)
	for _, kind := range []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon} {
		if run := r.Run(replay.SameMemory, kind); run.FilterBytes > today.FilterBytes || !run.Adoptable {
			t.Errorf("%+v, against today's %d bytes", run, today.FilterBytes)
		}
		if run := r.Run(replay.SameRate, kind); run.ReadsPerMiss > 1.2*today.ReadsPerMiss || run.ReadsPerMiss < 0.5*today.ReadsPerMiss {
			t.Errorf("%+v, against today's %g reads", run, today.ReadsPerMiss)
		}
	}
	if run := r.Run(replay.SameMemory, bloomblock.Ribbon); run.ReadsPerMiss > today.ReadsPerMiss/5 {
		t.Errorf("%+v, against today's %g reads", run, today.ReadsPerMiss)
	}
}

func TestThePriceOfAFilterIsWhatItThenCosts(t *testing.T) {
	dir, _ := flushed(t, &pebble.Options{})
	r := ssttest.Replay(t, dir, sst.ReplayOptions{})
	if len(r.Runs) != 7 || r.Unfiltered.Tables != 2 || r.Runs[0].Cost != r.Runs[1].Cost {
		t.Fatalf("got %+v", r)
	}
	ssttest.WantText(t, r.Advice, "pebblev2.Install")

	opts := &pebble.Options{}
	ssttest.Check(t, pebblev2.Install(opts, bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: 0.01}))
	dir, _ = flushed(t, opts)
	promised, adopted := r.Run(replay.Added, bloomblock.Ribbon), ssttest.Replay(t, dir, sst.ReplayOptions{}).Runs[0]
	ssttest.WantNear(t, "a ribbon's bytes", float64(promised.FilterBytes), float64(adopted.FilterBytes), 0)
	ssttest.WantNear(t, "a ribbon's reads", promised.ReadsPerMiss, adopted.ReadsPerMiss, 0.1)

	dir, _ = flushed(t, withBloom())
	adopted = ssttest.Replay(t, dir, sst.ReplayOptions{}).Runs[0]
	ssttest.WantNear(t, "the bytes of Pebble's filter", float64(r.Unfiltered.OwnBytes), float64(adopted.FilterBytes), 0.01)
	ssttest.WantNear(t, "the reads with Pebble's filter", r.Unfiltered.OwnReadsPerMiss, adopted.ReadsPerMiss, 0.3)
}

func TestNoTableFilterHelpsGetInL6(t *testing.T) {
	dir, db := flushed(t, withBloom())
	ssttest.Check(t, db.Compact(t.Context(), []byte("a"), []byte("z"), false))
	r := ssttest.Replay(t, dir, sst.ReplayOptions{Lookups: 5000})
	for _, run := range r.Runs {
		isGet := run.Filters != replay.L6 && run.Filters != replay.Front
		if isGet && (run.ReadsPerMiss != 1 || run.FilterSkips > 0) {
			t.Errorf("got %+v", run)
		}
	}
	if b := r.Bypassed; b.FilterBytes != r.Runs[0].FilterBytes || b.ReadsPerMissIfAsked > 0.03 {
		t.Errorf("got %+v", b)
	}
	ssttest.WantText(t, r.Advice, "LeaveUnfiltered")

	if l6 := r.Run(replay.L6, 0); l6.ReadsPerMiss != r.Bypassed.ReadsPerMissIfAsked || l6.FilterBytes != r.Runs[0].FilterBytes {
		t.Errorf("got %+v", l6)
	}
	front := r.Run(replay.Front, 0)
	if front.ReadsPerMiss != 0.001 || front.TableReads != 5 || !front.Adoptable {
		t.Errorf("got %+v", front)
	}
	wantVerdict(t, r, `^Open the database with pebblev2.Open: .* 99.9% of lookups .* from 1 to 0.001\.$`)
}

func TestHitsGainNothingFromAFilterInFront(t *testing.T) {
	dir, _ := flushed(t, withBloom())
	r := ssttest.Replay(t, dir, sst.ReplayOptions{Keys: keysOf(ssttest.Layers[0], unchanged)})
	if front := r.Run(replay.Front, 0); front.TableReads != r.Runs[0].TableReads || len(r.Warnings) > 0 {
		t.Errorf("got %+v and %q, against today's %d reads", front, r.Warnings, r.Runs[0].TableReads)
	}
	wantVerdict(t, r, "^No change of filters would pay on these keys: 0.0% of lookups miss")

	// Without table filters, a hit in the older table first reads the newer one.
	dir, _ = flushed(t, &pebble.Options{})
	r = ssttest.Replay(t, dir, sst.ReplayOptions{Keys: keysOf(ssttest.Layers[0], unchanged)})
	wantVerdict(t, r, `^Set each level's FilterPolicy .* from 1.67 to about 1.01, `)
}

func TestTheVerdictOnMemory(t *testing.T) {
	dir, opts := t.TempDir(), &pebble.Options{MemTableSize: 64 << 20}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(400) // which makes few keys take much memory
	db := ssttest.OpenDB(t, dir, opts)
	for _, r := range ssttest.Layers[0].Records() {
		ssttest.Check(t, db.Set([]byte(r.Key), nil, pebble.NoSync))
	}
	ssttest.Check(t, db.Flush())
	hits := sst.ReplayOptions{Keys: keysOf(ssttest.Layers[0], unchanged)}
	wantVerdict(t, ssttest.Replay(t, dir, hits), `^Call pebblev2.Install with the kind Ribbon .* from 1.43 MiB to about \d+.\d+ KiB`)

	ssttest.Check(t, db.Compact(t.Context(), []byte("a"), []byte("z"), false))
	wantVerdict(t, ssttest.Replay(t, dir, hits), `^Give L6 no filter policy.* from 1.43 MiB to about 0 B`)
}

func TestAPebbleThatIsNewerThanTheAdaptersCanAdoptNone(t *testing.T) {
	dir, _ := flushed(t, withBloom())
	newer := fmt.Sprintf("marker.format-version.000099.%03d", pebble.FormatNewest+1)
	ssttest.Check(t, os.WriteFile(filepath.Join(dir, newer), nil, 0o644))

	r := ssttest.Replay(t, dir, sst.ReplayOptions{Lookups: 1000})
	if r.Run(replay.Front, 0).Adoptable || r.Run(replay.SameRate, bloomblock.Ribbon).Adoptable {
		t.Errorf("got %+v", r.Runs)
	}
	wantVerdict(t, r, "^No change of filters would pay")
}

func TestASizedRunIsWhatThatFilterThenCosts(t *testing.T) {
	for name, filter := range map[string]bloomblock.Options{
		"bloom at 5%":               {FalsePositiveRate: 0.05},
		"blocked at 6 bits per key": {Kind: bloomblock.Blocked, BitsPerKey: 6},
	} {
		dir, _ := flushed(t, withBloom())
		promised := ssttest.Replay(t, dir, sst.ReplayOptions{TableFilter: filter}).Run(replay.Sized, cmp.Or(filter.Kind, bloomblock.Bloom))
		if promised.Name != name {
			t.Errorf("the run is %q, want %q", promised.Name, name)
		}

		opts := &pebble.Options{}
		ssttest.Check(t, pebblev2.Install(opts, filter))
		dir, _ = flushed(t, opts)
		adopted := ssttest.Replay(t, dir, sst.ReplayOptions{}).Runs[0]
		ssttest.WantNear(t, "bytes of "+name, float64(promised.FilterBytes), float64(adopted.FilterBytes), 0)
		ssttest.WantNear(t, "reads of "+name, promised.ReadsPerMiss, adopted.ReadsPerMiss, 0.1)
	}
}

func TestBadOptions(t *testing.T) {
	dir, _ := flushed(t, withBloom())
	for _, opts := range []sst.ReplayOptions{{Lookups: -1}, {TableFilter: bloomblock.Options{FalsePositiveRate: 2}}} {
		if _, err := sst.Replay(t.Context(), dir, opts); !errors.Is(err, sst.ErrInvalid) {
			t.Errorf("%+v: %v", opts, err)
		}
	}
}

func TestKeysThatAreUnlikeTheStoredOnes(t *testing.T) {
	dir, _ := flushed(t, withBloom())
	for want, change := range map[string]func(string) string{
		"in hexadecimal":        func(key string) string { return hex.EncodeToString([]byte(key)) },
		"hexadecimal.":          func(key string) string { return fmt.Sprintf("0x%X", key) },
		"far longer or shorter": func(key string) string { return key + ",with,the,rest,of,its,row" },
		"outside every table":   func(key string) string { return `"` + key + `"` },
	} {
		r := ssttest.Replay(t, dir, sst.ReplayOptions{Keys: keysOf(ssttest.Layers[3], change)})
		ssttest.WantText(t, r.Warnings, want)
		if r.KeysLookHex != strings.Contains(want, "hexadecimal") || r.KeysLookHex != strings.Contains(r.Verdict, "no verdict") {
			t.Errorf("%s: got %+v", want, r)
		}
	}

	absent := keysOf(ssttest.Layers[3], func(key string) string { return key + "x" })
	if r := ssttest.Replay(t, dir, sst.ReplayOptions{Keys: absent}); r.Misses != r.Lookups || len(r.Warnings) > 0 {
		t.Errorf("of absent keys that look right: %+v", r)
	}
}

func TestTablesThatAreCompactedAwayDoNotChangeTheFigures(t *testing.T) {
	dir, db := flushed(t, withBloom())
	opts := sst.ReplayOptions{Keys: ssttest.Traffic()}
	want := ssttest.Replay(t, dir, opts).Runs
	held, err := lsm.OpenDatabase(t.Context(), dir)
	ssttest.Check(t, err)
	defer held.Close()
	unheld, err := lsm.ReadDatabase(t.Context(), dir)
	ssttest.Check(t, err)

	ssttest.Check(t, db.Compact(t.Context(), []byte("a"), []byte("z"), false))
	for _, file := range held.Files {
		ssttest.Check(t, os.RemoveAll(file.Path)) // in case Pebble has yet to
	}
	got, err := replay.Database(t.Context(), held, opts)
	if err != nil || !reflect.DeepEqual(got.Runs, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
	if _, err := replay.Database(t.Context(), unheld, opts); !errors.Is(err, sst.ErrIO) || !strings.Contains(err.Error(), "replaced") {
		t.Errorf("with tables that were not held: %v", err)
	}
}

func TestExcisedKeysAreMisses(t *testing.T) {
	dir, db := flushed(t, withBloom())
	ssttest.Check(t, db.Excise(t.Context(), pebble.KeyRange{Start: []byte(ssttest.Key(100)), End: []byte(ssttest.Key(200))}))
	keys := keysOf(ssttest.Layer{From: 60, To: 241, Step: 90}, unchanged)
	r := ssttest.Replay(t, dir, sst.ReplayOptions{Keys: keys})
	if r.Misses != 1 || r.Runs[1].TableReads != 2 || r.Levels[0].Tables != 4 {
		t.Errorf("got %+v", r)
	}
}

func TestADamagedTableDoesNotEndTheReport(t *testing.T) {
	dir, _ := flushed(t, withBloom())
	tables, err := filepath.Glob(filepath.Join(dir, "*.sst"))
	ssttest.Check(t, errors.Join(err, os.Truncate(tables[0], 100)))
	r := ssttest.Replay(t, dir, sst.ReplayOptions{Lookups: 1000})
	ssttest.WantText(t, r.Warnings, filepath.Base(tables[0]))
	ssttest.WantNear(t, "reads per miss and damaged tables", r.Runs[0].ReadsPerMiss, 1, 0.05)
	wantVerdict(t, r, "^There is no verdict")

	ssttest.Check(t, os.Truncate(tables[1], 100))
	if _, err := sst.Replay(t.Context(), dir, sst.ReplayOptions{}); !errors.Is(err, sst.ErrDamaged) {
		t.Errorf("with no table left: %v", err)
	}
}

func TestComparersThatAreNotKnown(t *testing.T) {
	comparer, opts := *pebble.DefaultComparer, withBloom()
	comparer.Split, opts.Comparer = func(key []byte) int { return min(len(key), 9) }, &comparer
	opts.FormatMajorVersion = pebble.FormatDefault
	dir, _ := flushed(t, opts)
	r := ssttest.Replay(t, dir, sst.ReplayOptions{Lookups: 100})
	ssttest.WantText(t, r.Warnings, "Split")
	if r.Runs[0].FilterSkips > 0 {
		t.Errorf("a filter of unknown prefixes said no: %+v", r.Runs[0])
	}

	named := *pebble.DefaultComparer
	named.Name = "custom"
	dir, _ = flushed(t, &pebble.Options{Comparer: &named})
	if _, err := sst.Replay(t.Context(), dir, sst.ReplayOptions{}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("an unknown comparer: %v", err)
	}
}
