package store_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

func compactStore(t testing.TB, s *store.Store, opts store.CompactOptions) store.CommitInfo {
	t.Helper()
	info, err := s.Compact(t.Context(), opts)
	wantNoError(t, err)
	return info
}

func TestCompactMergesMoreInputsThanFitAtOnce(t *testing.T) {
	mem := storagetest.NewMem()
	var open, mostOpen atomic.Int64
	s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
		switch call.Op {
		case storagetest.Open:
			mostOpen.Store(max(mostOpen.Load(), open.Add(1)))
		case storagetest.Close:
			open.Add(-1)
		}
		return call.Do()
	}), store.Options{SegmentKeys: 10})
	s.LimitMerges(300<<10, 400) // four inputs at a time

	pairs := testPairs(0, 1200)
	for i := range 600 {
		pairs = append(pairs, testKey(2*i), []string{deleteKey, "second", "second"}[i%3])
	}
	inputs := put(t, s, pairs...).Segments
	var done, total int64
	info := compactStore(t, s, store.CompactOptions{Progress: func(d, all int64) { done, total = d, all }})

	wantEqual(t, "segments and keys", fmt.Sprint(info.Segments, info.Keys), "3 1000")
	wantEqual(t, "files open at once", mostOpen.Load(), 1)
	wantEqual(t, "segment files, scratch ones gone", len(filesIn(mem, "segments/")), inputs+3)
	if done != total || total <= 1800 {
		t.Errorf("progress ended at %d of %d", done, total)
	}
	wantContents(t, openStore(t, mem, store.Options{}), modelOf(pairs...))

	again := compactStore(t, s, store.CompactOptions{})
	wantEqual(t, "a second compaction", fmt.Sprint(again.Generation, again.Segments), fmt.Sprint(info.Generation, 0))
}

func TestCompactingOnlyTombstonesLeavesAnEmptyStore(t *testing.T) {
	s := openStore(t, storagetest.NewMem(), store.Options{})
	wantEqual(t, "generation", compactStore(t, s, store.CompactOptions{}).Generation, 0)
	put(t, s, "k", deleteKey)
	compactStore(t, s, store.CompactOptions{})
	wantEqual(t, "segments", len(s.Segments()), 0)
}

func TestTieredCompactionKeepsTheTombstonesThatOlderSegmentsNeed(t *testing.T) {
	s := openStore(t, storagetest.NewMem(), store.Options{})
	var old []string
	for i := range 2000 {
		old = append(old, "m"+testKey(i), "v")
	}
	old = append(old, "m", "smallest", "n", "largest")
	put(t, s, old...)
	for _, key := range []string{"a", "m", "n", "z"} {
		put(t, s, key, deleteKey)
	}
	info := compactStore(t, s, store.CompactOptions{Tiered: true})
	wantEqual(t, "tombstones kept", info.Keys, 2)
	wantEqual(t, "segments", len(s.Segments()), 2)
	wantContents(t, s, modelOf(old[:4000]...))
}

func TestTieredCompactionIsLogarithmic(t *testing.T) {
	const commits, keys = 200, 100
	s := openStore(t, storagetest.NewMem(), store.Options{})
	var rewritten uint64
	for i := range commits {
		put(t, s, testPairs(i*keys, keys)...)
		rewritten += compactStore(t, s, store.CompactOptions{Tiered: true}).Keys
		if n := len(s.Segments()); n > 10 {
			t.Fatalf("%d segments after %d commits", n, i+1)
		}
	}
	if rewritten > 6*commits*keys {
		t.Errorf("each key was rewritten %.1f times", float64(rewritten)/(commits*keys))
	}
	wantContents(t, s, modelOf(testPairs(0, commits*keys)...))
}

// compactAgainst compacts two segments, and lets a rival act just before the swap.
func compactAgainst(t *testing.T, mem *storagetest.Mem, act func(rival *store.Store)) (*store.Store, error) {
	rival := openStore(t, mem, store.Options{})
	put(t, rival, "a", "1", "k", "1")
	put(t, rival, "b", "2", "k", "2")
	s := openStore(t, beforeFirstSwap(mem, func() { act(rival) }), store.Options{})
	_, err := s.Compact(t.Context(), store.CompactOptions{})
	wantNoError(t, s.Refresh(t.Context()))
	return s, err
}

func TestACommitDuringACompactionStaysNewer(t *testing.T) {
	s, err := compactAgainst(t, storagetest.NewMem(), func(rival *store.Store) { put(t, rival, "k", "3", "a", deleteKey) })
	wantNoError(t, err)
	wantContents(t, s, modelOf("b", "2", "k", "3"))
}

func TestACompactionWhoseInputHasGoneFails(t *testing.T) {
	mem := storagetest.NewMem()
	s, err := compactAgainst(t, mem, func(rival *store.Store) {
		_, err := rival.DropOldest(t.Context(), 1)
		wantNoError(t, err)
	})
	wantErrorIs(t, err, store.ErrConflict)
	wantContents(t, s, modelOf("b", "2", "k", "2"))
	wantEqual(t, "segment files", len(filesIn(mem, "segments/")), 2)
}

func TestACompactionDoesNotUndoNewSettings(t *testing.T) {
	mem := storagetest.NewMem()
	s, err := compactAgainst(t, mem, func(*store.Store) {
		put(t, openStore(t, mem, withFilter(bloomblock.Options{Kind: bloomblock.Ribbon})))
	})
	wantNoError(t, err)
	wantEqual(t, "segments", len(s.Segments()), 1)
	put(t, s, "later", "v")
	wantEqual(t, "kind", newestFilter(t, mem, s).Kind, bloomblock.Ribbon)
}

func TestACancelledCompactionChangesNothing(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{SegmentKeys: 5000})
	s.LimitMerges(1<<30, 5000)
	put(t, s, testPairs(0, 20_000)...)
	before := strings.Join(mem.Names(), " ")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.Compact(ctx, store.CompactOptions{Progress: func(_, _ int64) { cancel() }})
	wantErrorIs(t, err, context.Canceled)
	wantEqual(t, "files", strings.Join(mem.Names(), " "), before)
}

func TestDropOldest(t *testing.T) {
	mem, ctx := storagetest.NewMem(), t.Context()
	s := openStore(t, mem, store.Options{SegmentKeys: 1})
	put(t, s, "a", "1", "b", "2", "c", "3")
	twin := openStore(t, mem, store.Options{})

	_, err := s.DropOldest(ctx, -1)
	wantErrorIs(t, err, store.ErrInvalid)
	_, err = s.DropOldest(ctx, 1)
	wantNoError(t, err)
	_, err = twin.DropOldest(ctx, 1) // meant the same segment
	wantErrorIs(t, err, store.ErrConflict)
	wantContents(t, s, modelOf("b", "2", "c", "3"))

	put(t, twin, "d", "4")
	_, err = s.DropOldest(ctx, 100) // all that it knows of
	wantNoError(t, err)
	wantContents(t, s, modelOf("d", "4"))
}
