package store_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

func withFilter(filter bloomblock.Options) store.Options {
	return store.Options{Segment: segment.Options{Filter: filter}}
}

// ownFilter describes the filter inside a segment.
func ownFilter(t *testing.T, mem *storagetest.Mem, seg lookup.Segment) bloomblock.Info {
	t.Helper()
	envelope := mem.Bytes(seg.Name)[seg.Summary.DataBytes+seg.Summary.IndexBytes:][:seg.Summary.FilterBytes]
	filter, err := table.OpenFilter(envelope, seg.Summary.ID)
	wantNoError(t, err)
	return filter.Info()
}

func newestFilter(t *testing.T, mem *storagetest.Mem, s *store.Store) bloomblock.Info {
	t.Helper()
	segments := s.Segments()
	return ownFilter(t, mem, segments[len(segments)-1])
}

func TestEveryWayOfFilteringAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		mem, model := storagetest.NewMem(), map[string]string{}
		keys := rapid.StringOfN(rapid.RuneFrom([]rune("ab\x00")), 0, 3, -1)
		opts := withFilter(bloomblock.Options{FalsePositiveRate: 0.3})
		opts.SegmentKeys = rapid.IntRange(1, 6).Draw(r, "segment keys")
		writer := openStore(t, mem, opts)
		for commit := range rapid.IntRange(1, 12).Draw(r, "commits") {
			if rapid.Bool().Draw(r, "reopen") {
				wantNoError(t, writer.Close())
				writer = openStore(t, mem, opts)
			}
			var pairs []string
			for i, key := range rapid.SliceOfN(keys, 0, 16).Draw(r, "keys") {
				value := rapid.SampledFrom([]string{"", deleteKey, fmt.Sprint(commit, i)}).Draw(r, "value")
				pairs = append(pairs, key, value)
				model[key] = value
				if value == deleteKey {
					delete(model, key)
				}
			}
			put(t, writer, pairs...)
		}

		routed := openStore(t, mem, store.Options{})
		onDemand := openStore(t, mem, store.Options{FilterCacheBytes: 1 << 20})
		unfiltered := openStore(t, mem, store.Options{DisableFilters: true})
		unroute(t, mem)
		unrouted := openStore(t, mem, store.Options{})
		probes := rapid.SliceOfN(keys, 20, 20).Draw(r, "probes")
		for _, s := range []*store.Store{writer, routed, onDemand, unfiltered, unrouted} {
			for _, key := range probes {
				value, found, err := s.Get(t.Context(), []byte(key))
				if want, ok := model[key]; err != nil || found != ok || string(value) != want {
					r.Fatalf("Get(%q) = %q, %v, %v; want %q, %v", key, value, found, err, want, ok)
				}
			}
			wantContents(t, s, model)
			wantNoError(t, s.Close())
		}
	})
}

func TestATombstoneAloneInANewSegmentHidesTheKey(t *testing.T) {
	s := openStore(t, storagetest.NewMem(), store.Options{})
	put(t, s, "", "empty key", "a", "", "b", "1")
	put(t, s, "b", deleteKey)
	wantAbsent(t, s, "b")
	wantContents(t, s, map[string]string{"": "empty key", "a": ""})

	explanation, err := s.Explain(t.Context(), []byte("b"))
	wantNoError(t, err)
	wantEqual(t, "steps", len(explanation.Steps), 1)
	wantEqual(t, "outcome", explanation.Steps[0].Outcome.String(), "deleted")
	wantEqual(t, "segment", explanation.Steps[0].Segment, s.Segments()[1].Name)

	value, found, err := s.AppendGet(t.Context(), []byte("> "), nil)
	wantNoError(t, err)
	wantEqual(t, "appended", fmt.Sprint(string(value), found), "> empty keytrue")
}

func TestOpeningCreatesAndChangesNothing(t *testing.T) {
	root := filepath.Join(t.TempDir(), "a", "b")
	_, err := store.Open(t.Context(), store.Dir(root), store.Options{})
	wantErrorIs(t, err, store.ErrNoStore)

	s := openStore(t, store.Dir(root), store.Options{Strict: true})
	wantAbsent(t, s, "k")
	wantEqual(t, "generation", s.Generation(), 0)
	_, err = os.Stat(filepath.Dir(root))
	wantErrorIs(t, err, fs.ErrNotExist)

	wantEqual(t, "generation of an empty commit", put(t, s).Generation, 1)
	put(t, s, "k", "v")
	wantNoError(t, os.Remove(filepath.Join(root, "LOCK")))
	counter := storagetest.Count(store.Dir(root))
	wantValue(t, openStore(t, counter, withFilter(bloomblock.Options{Kind: bloomblock.Ribbon})), "k", "v")
	wantEqual(t, "writes", counter.Calls("", storagetest.Create, storagetest.SwapManifest, storagetest.Delete), 0)
	_, err = os.Stat(filepath.Join(root, "LOCK"))
	wantErrorIs(t, err, fs.ErrNotExist)
}

func TestBadOptionsAreRefusedAtOpen(t *testing.T) {
	mem := storagetest.NewMem()
	put(t, openStore(t, mem, withFilter(bloomblock.Options{Salt: 7, FalsePositiveRate: 1e-10})))
	for name, opts := range map[string]store.Options{
		"segment keys":                 {SegmentKeys: -1},
		"batch bytes":                  {BatchBytes: -1},
		"staleness":                    {MaxStaleness: -1},
		"open files":                   {MaxOpenFiles: -1},
		"rate":                         withFilter(bloomblock.Options{FalsePositiveRate: math.NaN()}),
		"rate and bits":                withFilter(bloomblock.Options{FalsePositiveRate: 0.1, BitsPerKey: 8}),
		"another salt":                 withFilter(bloomblock.Options{Salt: 8}),
		"kind against the stored rate": withFilter(bloomblock.Options{Kind: bloomblock.Blocked}),
	} {
		if _, err := store.Open(t.Context(), mem, opts); !errors.Is(err, store.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, storage := range []store.Storage{nil, store.Dir("")} {
		_, err := store.Open(t.Context(), storage, store.Options{Create: true})
		wantErrorIs(t, err, store.ErrInvalid)
	}
}

func TestSettingsPersistAndZeroOptionsInherit(t *testing.T) {
	mem := storagetest.NewMem()
	first := openStore(t, mem, withFilter(bloomblock.Options{Kind: bloomblock.Ribbon, BitsPerKey: 30}))
	put(t, first, testPairs(0, 2000)...)
	original := newestFilter(t, mem, first)

	heir := openStore(t, mem, store.Options{})
	put(t, heir, testPairs(2000, 2000)...)
	inherited := newestFilter(t, mem, heir)
	wantEqual(t, "kind", inherited.Kind, bloomblock.Ribbon)
	wantEqual(t, "salt", inherited.Salt, original.Salt)
	if inherited.Rate > 1e-7 {
		t.Errorf("rate %g is not that of 30 bits per key", inherited.Rate)
	}

	// A rate replaces the bits and keeps the kind. The first Store's options
	// have had their turn, and do not come back.
	put(t, openStore(t, mem, withFilter(bloomblock.Options{FalsePositiveRate: 0.05})))
	put(t, first, testPairs(4000, 2000)...)
	if info := newestFilter(t, mem, first); info.Kind != bloomblock.Ribbon || info.Rate < 0.01 {
		t.Errorf("after the change: %+v", info)
	}
}

func TestEachStoreDrawsItsOwnSalt(t *testing.T) {
	store.DrawSalts(t)
	salt := func() uint64 {
		mem := storagetest.NewMem()
		s := openStore(t, mem, store.Options{})
		put(t, s, "k", "v")
		return newestFilter(t, mem, s).Salt
	}
	if a, b := salt(), salt(); a == b || a == 0 {
		t.Errorf("salts %#x and %#x", a, b)
	}
}

func TestAMissAllocatesNothing(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector allocates")
	}
	opts := withFilter(bloomblock.Options{FalsePositiveRate: 1e-9})
	opts.SegmentKeys, opts.MaxStaleness = 50, math.MaxInt64
	s := openStore(t, storagetest.NewMem(), opts)
	put(t, s, testPairs(0, 2000)...)
	ctx := t.Context()
	allocations := testing.AllocsPerRun(100, func() {
		key := [...]byte{'8', '0', 'z'}
		if _, found, err := s.Get(ctx, key[:]); found || err != nil {
			t.Fatal(found, err)
		}
	})
	wantEqual(t, "allocations", allocations, 0)
	if s.Stats().FilterSkips == 0 {
		t.Error("no filter was probed")
	}
}

func TestAnUnreadableSegmentIsAnErrorThatNamesIt(t *testing.T) {
	for name, damage := range map[string]func(mem *storagetest.Mem, older, newer string){
		"flipped": func(mem *storagetest.Mem, _, newer string) { flipByte(mem, newer, 3) },
		"cut":     func(mem *storagetest.Mem, _, newer string) { mem.Put(newer, mem.Bytes(newer)[:5]) },
		"swapped": func(mem *storagetest.Mem, older, newer string) { mem.Put(newer, mem.Bytes(older)) },
		"missing": func(mem *storagetest.Mem, _, newer string) { _ = mem.Delete(context.Background(), newer) },
	} {
		t.Run(name, func(t *testing.T) {
			mem, ctx, key := storagetest.NewMem(), t.Context(), []byte("k")
			s := openStore(t, mem, store.Options{})
			put(t, s, "k", "old")
			put(t, s, "k", "new")
			newer := s.Segments()[1].Name
			damage(mem, s.Segments()[0].Name, newer)

			_, _, getErr := s.Get(ctx, key)
			_, multiErr := s.MultiGet(ctx, [][]byte{key})
			_, explainErr := s.Explain(ctx, key)
			_, compactErr := s.Compact(ctx, store.CompactOptions{})
			cursor := s.Scan(ctx, lookup.ScanOptions{})
			wantEqual(t, "Next", cursor.Next(), false)
			for _, err := range []error{getErr, multiErr, explainErr, compactErr, cursor.Err()} {
				if !errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrIO) || !strings.Contains(err.Error(), newer) {
					t.Errorf("got %v, want damage in %s", err, newer)
				}
			}
		})
	}
}

func TestUseAfterClose(t *testing.T) {
	mem, ctx := storagetest.NewMem(), t.Context()
	s := openStore(t, mem, store.Options{SegmentKeys: 1})
	put(t, s, "k", "v")
	snapshot, err := s.Snapshot(ctx)
	wantNoError(t, err)
	batch := fillBatch(t, s, "a", "1", "b", "2", "c", "3")
	wantNoError(t, s.Close())

	_, _, getErr := s.Get(ctx, []byte("k"))
	_, _, snapshotErr := snapshot.Get(ctx, []byte("k"))
	_, commitErr := batch.Commit(ctx)
	_, compactErr := s.Compact(ctx, store.CompactOptions{})
	_, dropErr := s.DropOldest(ctx, 1)
	_, cleanErr := s.Clean(ctx, store.CleanOptions{})
	scanErr := s.Scan(ctx, lookup.ScanOptions{}).Err()
	for _, err := range []error{getErr, snapshotErr, commitErr, compactErr, dropErr, cleanErr, scanErr, s.Refresh(ctx)} {
		wantErrorIs(t, err, store.ErrClosed)
	}
	wantEqual(t, "segment files", len(filesIn(mem, "segments/")), 1)
}

func TestAPrefixScanOpensOnlyTheSegmentsThatMayHoldIt(t *testing.T) {
	const segments = 1024
	mem := storagetest.NewMem()
	writer := openStore(t, mem, store.Options{SegmentKeys: 3, Segment: segment.Options{PrefixRule: segment.DelimitedPrefix('/')}})
	var pairs []string
	for i := range segments {
		pairs = append(pairs, "a/first", "", fmt.Sprintf("m%04d/object", i), "v", "z/last", "")
	}
	put(t, writer, pairs...)

	// The rule that counts is each segment's, not the store's present one.
	counter := storagetest.Count(mem)
	s := openStore(t, counter, store.Options{Segment: segment.Options{PrefixRule: segment.FixedPrefix(2)}})
	cursor := s.Scan(t.Context(), lookup.ScanOptions{Prefix: []byte("m0500/")})
	wantEqual(t, "Next", cursor.Next(), true)
	wantEqual(t, "key", string(cursor.Key()), "m0500/object")
	wantEqual(t, "Next", cursor.Next(), false)
	wantNoError(t, cursor.Err())
	if opens := counter.Calls("segments/", storagetest.Open); opens < 1 || opens > 4 {
		t.Errorf("opened %d of %d segments", opens, segments)
	}
}
