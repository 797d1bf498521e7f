package store_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

func TestAStoreStaysAtItsGenerationUntilItRefreshesOrCommits(t *testing.T) {
	mem := storagetest.NewMem()
	writer, s := openStore(t, mem, store.Options{}), openStore(t, mem, store.Options{SegmentKeys: 1})
	put(t, writer, "a", "1")
	wantNoError(t, fillBatch(t, s, testPairs(0, 3)...).Abort()) // has read the manifest
	wantAbsent(t, s, "a")
	wantNoError(t, s.Refresh(t.Context()))
	wantValue(t, s, "a", "1")

	put(t, writer, "b", "2")
	wantEqual(t, "generation", s.Generation(), 1)
	put(t, s, "c", "3")
	wantEqual(t, "generation", s.Generation(), 3)
	wantContents(t, s, modelOf("a", "1", "b", "2", "c", "3"))
}

func TestAStoreFollowsAManifestRestoredFromABackup(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{})
	put(t, s, "a", "1")
	backup := mem.Bytes("MANIFEST")
	put(t, s, "b", "2")
	put(t, s, "c", "3")
	mem.Put("MANIFEST", backup)
	put(t, s, "d", "4")
	wantContents(t, s, modelOf("a", "1", "d", "4"))
}

func TestMaxStalenessCountsFromTheStartOfACheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := storagetest.NewMem()
		writer := openStore(t, mem, store.Options{})
		put(t, writer)
		counter := storagetest.Count(storagetest.Intercept(mem, func(call *storagetest.Call) error {
			if call.Op == storagetest.ReadManifest {
				defer time.Sleep(4 * time.Second) // a slow reply
			}
			return call.Do()
		}))
		s := openStore(t, counter, store.Options{MaxStaleness: 10 * time.Second})
		for _, key := range []string{"after open", "after a check"} {
			put(t, writer, key, "v")
			counter.Reset()
			time.Sleep(5 * time.Second)
			wantAbsent(t, s, key)
			wantEqual(t, "requests within the bound", counter.Calls(""), 0)
			time.Sleep(2 * time.Second)
			wantValue(t, s, key, "v")
		}
	})
}

func TestStrictIgnoresACheckThatBeganBeforeTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := storagetest.NewMem()
		writer := openStore(t, mem, store.Options{})
		put(t, writer)
		counter := storagetest.Count(storagetest.Intercept(mem, func(call *storagetest.Call) error {
			defer time.Sleep(time.Second)
			return call.Do()
		}))
		s := openStore(t, counter, store.Options{Strict: true})
		counter.Reset()

		var group sync.WaitGroup
		group.Go(func() { wantAbsent(t, s, "k") })
		time.Sleep(time.Second / 2) // its check has read the old manifest, and waits to say so
		put(t, writer, "k", "v")
		for range 20 {
			group.Go(func() { wantValue(t, s, "k", "v") })
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second/4)
		defer cancel()
		_, _, err := s.Get(impatient, []byte("k"))
		wantErrorIs(t, err, context.DeadlineExceeded)
		group.Wait()
		wantEqual(t, "checks, which waiting readers share", counter.Calls("", storagetest.ReadManifest), 2)
	})
}

func TestAManifestThatCannotBeCheckedFailsTheRead(t *testing.T) {
	mem, ctx := storagetest.NewMem(), t.Context()
	put(t, openStore(t, mem, store.Options{}), "k", "v")
	var down atomic.Bool
	s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
		if down.Load() {
			return errStorageDown
		}
		return call.Do()
	}), store.Options{Strict: true})

	check := func(want error) {
		t.Helper()
		_, _, getErr := s.Get(ctx, []byte("absent"))
		_, _, appendErr := s.AppendGet(ctx, nil, []byte("absent"))
		_, multiErr := s.MultiGet(ctx, [][]byte{[]byte("absent")})
		_, explainErr := s.Explain(ctx, []byte("absent"))
		_, snapshotErr := s.Snapshot(ctx)
		for _, err := range []error{getErr, appendErr, multiErr, explainErr, snapshotErr, s.Scan(ctx, lookup.ScanOptions{}).Err()} {
			wantErrorIs(t, err, want)
		}
	}
	down.Store(true)
	check(store.ErrIO)
	down.Store(false)
	flipByte(mem, "MANIFEST", 20)
	check(store.ErrDamaged)
	wantNoError(t, mem.Delete(ctx, "MANIFEST"))
	check(store.ErrNoStore)
}

func TestReadsOfASegmentThatWasCompactedAway(t *testing.T) {
	synctest.Test(t, testReadsOfASegmentThatWasCompactedAway)
}

func testReadsOfASegmentThatWasCompactedAway(t *testing.T) {
	mem, ctx, key := storagetest.NewMem(), t.Context(), []byte("k")
	writer := openStore(t, mem, store.Options{})
	put(t, writer, "k", "old")
	var stale [5]*store.Store
	for i := range stale {
		stale[i] = openStore(t, mem, store.Options{CacheBytes: -1})
	}
	snapshot, err := stale[4].Snapshot(ctx)
	wantNoError(t, err)

	put(t, writer, "k", "new")
	_, err = writer.Compact(ctx, store.CompactOptions{})
	wantNoError(t, err)
	wantNoError(t, stale[4].Refresh(ctx))
	value, _, err := snapshot.Get(ctx, key)
	wantNoError(t, err)
	wantEqual(t, "the snapshot's value", string(value), "old")
	wantEqual(t, "the snapshot's generation", snapshot.Generation(), 1)
	_, err = writer.Clean(ctx, store.CleanOptions{Grace: -1})
	wantNoError(t, err)

	wantValue(t, stale[0], "k", "new")
	value, _, err = stale[1].AppendGet(ctx, []byte("is "), key)
	wantNoError(t, err)
	wantEqual(t, "AppendGet", string(value), "is new")
	results, err := stale[2].MultiGet(ctx, [][]byte{key})
	wantNoError(t, err)
	wantEqual(t, "MultiGet", string(results[0].Value), "new")
	explanation, err := stale[3].Explain(ctx, key)
	wantNoError(t, err)
	wantEqual(t, "Explain", string(explanation.Value), "new")

	time.Sleep(time.Minute) // the snapshot lets go of the file that it has read
	_, _, getErr := snapshot.Get(ctx, key)
	_, _, appendErr := snapshot.AppendGet(ctx, nil, key)
	_, multiErr := snapshot.MultiGet(ctx, [][]byte{key})
	_, explainErr := snapshot.Explain(ctx, key)
	cursor := snapshot.Scan(ctx, lookup.ScanOptions{})
	wantEqual(t, "Next", cursor.Next(), false)
	for _, err := range []error{getErr, appendErr, multiErr, explainErr, cursor.Err()} {
		wantErrorIs(t, err, store.ErrSnapshotExpired)
	}
}
