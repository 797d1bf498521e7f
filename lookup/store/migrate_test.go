package store_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

// oldStores returns a store of each kind that the writers of formats 1 and 2 could make.
func oldStores(t *testing.T) []string {
	dirs, err := filepath.Glob("testdata/v[12]/kinds/*")
	wantNoError(t, err)
	wantEqual(t, "kinds of store", len(dirs), 13)
	return dirs
}

// oldStoreContents is what four commits left in each of them.
func oldStoreContents() map[string]string {
	contents := map[string]string{}
	for commit := range 4 {
		for i := range 60 {
			key := fmt.Sprintf("t%d/%03d", i%4, i)
			switch {
			case commit == 3 && i%7 == 0:
				delete(contents, key)
			case i%(commit+1) == 0:
				contents[key] = fmt.Sprintf("%d-%d", commit, i)
			}
		}
	}
	return contents
}

func eachOldStore(t *testing.T, test func(t *testing.T, mem *storagetest.Mem)) {
	for _, dir := range oldStores(t) {
		t.Run(strings.TrimPrefix(filepath.ToSlash(dir), "testdata/"), func(t *testing.T) { test(t, storagetest.CopyOf(t, dir)) })
	}
}

func TestAnOldStoreOpensWholeAndReadingWritesNothing(t *testing.T) {
	eachOldStore(t, func(t *testing.T, mem *storagetest.Mem) {
		counter := storagetest.Count(mem)
		for _, cacheBytes := range []int64{0, 1 << 20} {
			s := openStore(t, counter, store.Options{FilterCacheBytes: cacheBytes, Strict: true})
			wantEqual(t, "it is old", s.FormatVersion() < store.CurrentFormat, true)
			wantContents(t, s, oldStoreContents())
			wantAbsent(t, s, "t3/007")

			before := s.Stats()
			for i := range 200 {
				wantAbsent(t, s, fmt.Sprintf("t1/%03d-", i))
			}
			if stats := s.Stats(); stats.FalsePositives > before.FalsePositives+20 || stats.FiltersBypassed > 0 {
				t.Errorf("200 misses gave %+v", stats)
			}
			inspectStore(t, s, store.InspectOptions{Measure: 10})
		}
		wantNoFaults(t, counter)
		wantEqual(t, "writes", counter.Calls("", storagetest.Create, storagetest.SwapManifest, storagetest.Delete), 0)
	})
}

// migrations are the commits that may come first. None changes an answer.
var migrations = map[string]func(context.Context, *store.Store) error{
	"upgrade": func(ctx context.Context, s *store.Store) error {
		_, err := s.Upgrade(ctx, store.UpgradeOptions{})
		return err
	},
	"batch": func(ctx context.Context, s *store.Store) error { return commitPairs(ctx, s, "t1/001", "0-1") },
	"compaction": func(ctx context.Context, s *store.Store) error {
		_, err := s.Compact(ctx, store.CompactOptions{})
		return err
	},
	"rebuild": func(ctx context.Context, s *store.Store) error {
		_, err := s.Rebuild(ctx, store.RebuildOptions{})
		return err
	},
}

func wantMigrated(t testing.TB, mem *storagetest.Mem) {
	t.Helper()
	s := openStore(t, mem, store.Options{})
	wantEqual(t, "format", s.FormatVersion(), store.CurrentFormat)
	wantAllRouted(t, s)
	_, err := s.Clean(t.Context(), store.CleanOptions{Grace: -1})
	wantNoError(t, err)
	for _, name := range mem.Names() {
		wantEqual(t, name+" is a pack", strings.HasSuffix(name, ".pack"), false)
	}
	wantNoFaults(t, mem)
	wantContents(t, openStore(t, mem, store.Options{}), oldStoreContents())
}

func TestTheFirstCommitMigratesAndRoutesAnOldStore(t *testing.T) {
	eachOldStore(t, func(t *testing.T, old *storagetest.Mem) {
		for name, migrate := range migrations {
			t, mem := placedTB{t, name + ":"}, old.Clone()
			reader := openStore(t, mem, store.Options{Strict: true})
			s := openStore(t, mem, store.Options{})
			generation := s.Generation()
			wantNoError(t, migrate(t.Context(), s))
			wantEqual(t, "generation", s.Generation(), generation+1)
			wantContents(t, reader, oldStoreContents())
			wantMigrated(t, mem)

			info, err := s.Upgrade(t.Context(), store.UpgradeOptions{})
			wantNoError(t, err)
			wantNoError(t, s.Refresh(t.Context()))
			wantEqual(t, "generation after an upgrade with nothing to do", s.Generation(), info.Generation)
		}
	})
}

func TestAMigrationKeepsPrefixRules(t *testing.T) {
	s := openStore(t, storagetest.CopyOf(t, "testdata/v1/kinds/prefixes"), store.Options{})
	wantNoError(t, migrations["upgrade"](t.Context(), s))
	count := func(prefix string) int {
		keys := 0
		cursor := s.Scan(t.Context(), lookup.ScanOptions{Prefix: []byte(prefix)})
		for cursor.Next() {
			keys++
		}
		wantNoError(t, cursor.Err())
		return keys
	}
	wantEqual(t, "keys under t1/", count("t1/"), 13)
	wantEqual(t, "segments skipped, for the one that has only even keys and spans t1/", s.Stats().PrefixSkips, 1)
}

// The process dies before each call in turn, so that none of the later ones happens.
func TestAMigrationThatIsKilledAtAnyStepLeavesAWholeStore(t *testing.T) {
	for _, dir := range []string{"v1/kinds/compacted", "v2/kinds/per-segment", "v2/kinds/routed-with-pack"} {
		for _, name := range []string{"upgrade", "batch"} {
			for step, killed := 1, true; killed; step++ {
				t := placedTB{t, fmt.Sprintf("%s of %s, killed at write %d:", name, dir, step)}
				mem := storagetest.CopyOf(t, "testdata/"+dir)
				var left *storagetest.Mem
				writes := 0
				var oneAtATime sync.Mutex // files are deleted in parallel
				s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
					oneAtATime.Lock()
					defer oneAtATime.Unlock()
					switch call.Op {
					case storagetest.Create, storagetest.Commit, storagetest.SwapManifest, storagetest.Delete:
						writes++
						if writes == step {
							left = mem.Clone()
						}
					}
					return call.Do()
				}), store.Options{})
				wantNoError(t, migrations[name](t.Context(), s))
				killed = left != nil
				if !killed {
					wantEqual(t, "steps were tried", step > 3, true)
					left = mem
				}

				survivor := openStore(t, left, store.Options{})
				wantContents(t, survivor, oldStoreContents())
				wantNoFaults(t, left)
				wantNoError(t, migrations["upgrade"](t.Context(), survivor))
				wantMigrated(t, left)
			}
		}
	}
}

func TestTwoMigrationsAtOnce(t *testing.T) {
	eachOldStore(t, func(t *testing.T, mem *storagetest.Mem) {
		rival := func() { wantNoError(t, migrations["upgrade"](t.Context(), openStore(t, mem, store.Options{}))) }
		wantNoError(t, migrations["batch"](t.Context(), openStore(t, beforeFirstSwap(mem, rival), store.Options{})))
		wantMigrated(t, mem)
	})
}

func TestAnUpgradeWritesOneFilterBesideAWriterThatNeverRests(t *testing.T) {
	mem := storagetest.NewMem()
	rival := openStore(t, mem, store.Options{SegmentKeys: 100})
	put(t, rival, testPairs(0, 1000)...)
	unroute(t, mem)
	swaps := 0
	counter := storagetest.Count(storagetest.Intercept(mem, func(call *storagetest.Call) error {
		if call.Op == storagetest.SwapManifest && swaps < 5 { // each brings one more unrouted segment
			put(t, rival, testPairs(1000+swaps, 1)...)
			unroute(t, mem)
			swaps++
		}
		return call.Do()
	}))
	s := openStore(t, counter, store.Options{})
	wantNoError(t, migrations["upgrade"](t.Context(), s))
	wantEqual(t, "filters written", counter.Calls("filters/", storagetest.Create), 1)
	wantContents(t, s, modelOf(testPairs(0, 1005)...))
}

func TestADamagedSegmentStopsAnUpgradeButNotACommit(t *testing.T) {
	mem := storagetest.CopyOf(t, "testdata/v1/kinds/default")
	var logged warnings
	s := openStore(t, mem, store.Options{Logger: logged.logger()})
	damaged := s.Segments()[1].Name
	sound := mem.Bytes(damaged)
	flipByte(mem, damaged, 1)
	if err := migrations["upgrade"](t.Context(), s); !errors.Is(err, store.ErrDamaged) || s.FormatVersion() != 1 {
		t.Fatalf("got %v, and format %d", err, s.FormatVersion())
	}

	s = openStore(t, mem, store.Options{Logger: logged.logger()})
	wantNoError(t, migrations["batch"](t.Context(), s))
	wantMention(t, logged.String(), damaged)
	for _, d := range inspectStore(t, s, store.InspectOptions{}).Segments {
		wantEqual(t, d.Name+" is routed", d.Routed, d.Name != damaged)
	}
	mem.Put(damaged, sound)
	wantNoError(t, migrations["upgrade"](t.Context(), s))
	wantMigrated(t, mem)
}
