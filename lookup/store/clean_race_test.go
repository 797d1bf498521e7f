package store_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

// afterListing runs rival once, between a clean-up's listing and its read of the manifest.
func afterListing(storage store.Storage, rival func()) store.Storage {
	var once sync.Once
	return storagetest.Intercept(storage, func(call *storagetest.Call) error {
		err := call.Do()
		if call.Op == storagetest.List && call.Name == "checkpoints" {
			once.Do(rival)
		}
		return err
	})
}

func TestCommitsAfterTheListingRaiseNoAlarmAndLeaveNoFile(t *testing.T) {
	var opts store.Options
	mem := storagetest.NewMem()
	rival := openStore(t, mem, opts)
	put(t, rival, "a", "1")
	cleaner := openStore(t, afterListing(mem, func() {
		put(t, rival, "b", "2")
		compactStore(t, rival, store.CompactOptions{})
	}), opts)
	_, err := cleaner.Clean(t.Context(), store.CleanOptions{Grace: -1})
	wantNoError(t, err)
	wantEqual(t, "segment files", len(filesIn(mem, "segments/")), 1)
	wantContents(t, openStore(t, mem, opts), modelOf("a", "1", "b", "2"))
}

func TestASegmentRetiredDuringACleanIsNotAbsent(t *testing.T) {
	var opts store.Options
	mem := storagetest.NewMem()
	rival := openStore(t, mem, opts)
	put(t, rival, "a", "1")
	opts.DisableFilters = true
	storage := onceBefore(afterListing(mem, func() { put(t, rival, "b", "2") }), storagetest.Open, func() { compactAndClean(t, mem) })
	_, err := openStore(t, storage, opts).Clean(t.Context(), store.CleanOptions{})
	wantNoError(t, err)
	wantEqual(t, "segment files", len(filesIn(mem, "segments/")), 1)
}

// A Clean with no grace comes before each call that a commit makes to its directory.
func TestAWriterThatCleanOvertakesGetsAConflict(t *testing.T) {
	var opts store.Options
	opts.Logger, opts.SegmentKeys = silentLogger, 2
	for name, write := range map[string]func(*store.Store) error{
		"batch": func(s *store.Store) error {
			batch := s.NewBatch(t.Context())
			batch.OnDuplicate(store.Reject)
			if err := writePairs(batch, testPairs(4, 3)...); err != nil {
				return err
			}
			_, err := batch.Commit(t.Context())
			return err
		},
		"compaction": func(s *store.Store) error { _, err := s.Compact(t.Context(), store.CompactOptions{}); return err },
		"rebuild":    func(s *store.Store) error { _, err := s.Rebuild(t.Context(), store.RebuildOptions{}); return err },
	} {
		start := storagetest.NewDisk()
		put(t, openStore(t, storagetest.DirOn(start.Mount(nil), "store"), opts), testPairs(0, 4)...)
		conflicts := 0
		for step := int64(1); ; step++ {
			disk := start.Clone()
			overtaken, err := overtakeAt(t, disk, step, opts, write)
			if !overtaken {
				break
			}
			records := 4
			if err != nil {
				wantErrorIs(t, fmt.Errorf("%s, call %d: %w", name, step, err), store.ErrConflict)
				conflicts++
			} else if name == "batch" {
				records = 7
			}
			wantContents(t, openStore(t, storagetest.DirOn(disk.Mount(nil), "store"), opts), modelOf(testPairs(0, records)...))
			wantNoFaults(t, storagetest.DirOn(disk.Mount(nil), "store"))
		}
		if conflicts == 0 && name != "rebuild" { // which writes its filters again
			t.Errorf("no %s was overtaken", name)
		}
	}
}

func overtakeAt(
	t *testing.T, disk *storagetest.Disk, step int64, opts store.Options, write func(*store.Store) error,
) (overtaken bool, err error) {
	cleaner := openStore(t, storagetest.DirOn(disk.Mount(nil), "store"), opts)
	var calls atomic.Int64
	var locked atomic.Bool
	writer := openStore(t, storagetest.DirOn(disk.Mount(func(call *storagetest.Call) error {
		if !locked.Load() && strings.Contains(call.Name, "store") && calls.Add(1) == step {
			if _, err := cleaner.Clean(t.Context(), store.CleanOptions{Grace: -1}); err != nil {
				t.Error(err)
			}
		}
		if call.Op == storagetest.Lock { // from here the cleaner would wait for the writer
			locked.Store(true)
		}
		return call.Do()
	}), "store"), opts)
	err = write(writer)
	return calls.Load() >= step, err
}

func TestCleanFreesAFullDisk(t *testing.T) {
	var opts store.Options
	for _, failing := range []storagetest.Op{storagetest.Create, storagetest.Write, storagetest.Sync, storagetest.Rename} {
		disk := storagetest.NewDisk()
		s := openStore(t, storagetest.DirOn(disk.Mount(nil), "store"), opts)
		put(t, s, "a", "1")
		put(t, s, "b", "2")
		compactStore(t, s, store.CompactOptions{})
		before, err := s.Inspect(t.Context(), store.InspectOptions{})
		wantNoError(t, err)

		var freed atomic.Bool
		full := storagetest.DirOn(disk.Mount(func(call *storagetest.Call) error {
			if call.Op == failing && !freed.Load() {
				return &fs.PathError{Op: string(call.Op), Path: call.Name, Err: syscall.ENOSPC}
			}
			if call.Op == storagetest.Delete && strings.HasSuffix(call.Name, ".seg") {
				freed.Store(true)
			}
			return call.Do()
		}), "store")
		info, err := openStore(t, full, opts).Clean(t.Context(), store.CleanOptions{Grace: -1})
		wantNoError(t, err)
		wantEqual(t, "files removed", info.Files, 4)
		wantEqual(t, "bytes removed", info.SizeBytes, before.RetiredBytes)
		after, err := s.Inspect(t.Context(), store.InspectOptions{})
		wantNoError(t, err)
		wantEqual(t, "retired bytes", after.RetiredBytes, 0)
		wantContents(t, openStore(t, full, opts), modelOf("a", "1", "b", "2"))
	}
}

func TestFirstLoadsAtOnceDrawNoWarning(t *testing.T) {
	const loads = 16
	mem := storagetest.NewMem()
	var others errgroup.Group
	startOthers := func() {
		var stores []*store.Store
		for range loads - 1 {
			stores = append(stores, openStore(t, mem, store.Options{}))
		}
		for i, s := range stores {
			others.Go(func() error { return commitPairs(t.Context(), s, testPairs(1+i, 1)...) })
		}
	}
	put(t, openStore(t, beforeFirstSwap(mem, startOthers), store.Options{}), testPairs(0, 1)...)
	wantNoError(t, others.Wait())
	wantContents(t, openStore(t, mem, store.Options{}), modelOf(testPairs(0, loads)...))
}

// commitPairs is put for any goroutine.
func commitPairs(ctx context.Context, s *store.Store, pairs ...string) error {
	batch := s.NewBatch(ctx)
	err := writePairs(batch, pairs...)
	if err == nil {
		_, err = batch.Commit(ctx)
	}
	return err
}
