package store_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/store"
)

// maintain runs Maintain until stop is called, which checks that nothing else ended it.
func maintain(t *testing.T, s *store.Store, opts store.MaintainOptions) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	result := make(chan error, 1)
	go func() { result <- s.Maintain(ctx, opts) }()
	return func() {
		t.Helper()
		cancel()
		wantErrorIs(t, <-result, context.Canceled)
	}
}

// inFakeTime runs a test with a clock that jumps whenever everything waits.
func inFakeTime(t *testing.T, test func(t *testing.T, mem *storagetest.Mem, opts store.Options)) {
	synctest.Test(t, func(t *testing.T) { test(t, storagetest.NewMem(), store.Options{}) })
}

func putEach(t *testing.T, s *store.Store, first, n int) {
	t.Helper()
	for i := first; i < first+n; i++ {
		put(t, s, testPairs(i, 1)...)
	}
}

func TestMaintainMergesAndLaterCleans(t *testing.T) {
	inFakeTime(t, func(t *testing.T, mem *storagetest.Mem, opts store.Options) {
		s := openStore(t, mem, opts)
		defer maintain(t, s, store.MaintainOptions{})()
		time.Sleep(time.Minute)
		wantEqual(t, "files before the first commit", len(mem.Names()), 0)

		putEach(t, openStore(t, mem, opts), 0, 8)
		time.Sleep(59 * time.Minute)
		wantEqual(t, "segments", len(s.Segments()), 1)
		wantEqual(t, "segment files within the grace", len(filesIn(mem, "segments/")), 9)
		time.Sleep(17 * time.Minute)
		wantEqual(t, "files", len(mem.Names()), 3)
		wantContents(t, s, modelOf(testPairs(0, 8)...))
	})
}

func TestMaintainLeavesOutWhatItIsToldTo(t *testing.T) {
	inFakeTime(t, func(t *testing.T, mem *storagetest.Mem, opts store.Options) {
		s := openStore(t, mem, opts)
		putEach(t, s, 0, 8)
		for _, c := range []struct {
			opts            store.MaintainOptions
			segments, files int
		}{
			{store.MaintainOptions{DisableCompaction: true, Grace: -1}, 8, 8},
			{store.MaintainOptions{DisableClean: true, Grace: -1}, 1, 9},
			{store.MaintainOptions{Grace: time.Second}, 1, 1},
		} {
			stop := maintain(t, s, c.opts)
			time.Sleep(time.Minute)
			stop()
			wantEqual(t, "segments and their files", fmt.Sprint(len(s.Segments()), len(filesIn(mem, "segments/"))), fmt.Sprint(c.segments, c.files))
		}
	})
}

func TestAnIdleMaintainerOnlyReadsTheManifest(t *testing.T) {
	inFakeTime(t, func(t *testing.T, mem *storagetest.Mem, opts store.Options) {
		counter := storagetest.Count(mem)
		s := openStore(t, counter, opts)
		putEach(t, s, 0, 2)
		defer maintain(t, s, store.MaintainOptions{})()
		time.Sleep(time.Minute)
		counter.Reset()
		time.Sleep(10 * time.Minute)
		reads := counter.Calls("", storagetest.ReadManifest)
		if other := counter.Calls("") - reads; other > 0 || reads < 600 || reads > 800 {
			t.Errorf("%d reads of the manifest and %d other calls in 600 intervals", reads, other)
		}
	})
}

func TestMaintainKeepsEachRecordForMaxAgeAndLittleLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const step, maxAgeSteps, steps = time.Minute, 80, 300
		mem := storagetest.NewMem()
		s := openStore(t, mem, store.Options{})
		defer maintain(t, s, store.MaintainOptions{Interval: step / 2, MaxAge: maxAgeSteps * step})()
		for now := range steps {
			putEach(t, s, now, 1)
			if i := now - maxAgeSteps; i >= 0 {
				wantValue(t, s, testKey(i), fmt.Sprint("value ", i))
			}
			if i := now - maxAgeSteps - maxAgeSteps/8 - 1; i >= 0 {
				wantAbsent(t, s, testKey(i))
			}
			time.Sleep(step)
		}
		if n := len(s.Segments()); n > maxAgeSteps/2 {
			t.Errorf("%d segments are left of %d commits", n, maxAgeSteps)
		}
	})
}

func TestMaintainOutlastsAFailingStorage(t *testing.T) {
	for _, op := range []storagetest.Op{
		storagetest.ReadManifest, storagetest.List, storagetest.Read,
		storagetest.Create, storagetest.Commit, storagetest.SwapManifest, storagetest.Delete,
	} {
		t.Run(string(op), func(t *testing.T) {
			inFakeTime(t, func(t *testing.T, mem *storagetest.Mem, opts store.Options) {
				putEach(t, openStore(t, mem, opts), 0, 8)
				var down atomic.Bool
				var logged warnings
				opts.Logger = logged.logger()
				s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
					if call.Op == op && down.Load() {
						return errStorageDown
					}
					return call.Do()
				}), opts)
				down.Store(true)
				defer maintain(t, s, store.MaintainOptions{Grace: time.Second})()
				time.Sleep(5 * time.Minute)
				if n := strings.Count(logged.String(), "upkeep failed"); n == 0 || n > 20 {
					t.Errorf("%d warnings in 300 intervals", n)
				}
				down.Store(false)
				time.Sleep(time.Minute)
				wantEqual(t, "segments", len(s.Segments()), 1)
				wantEqual(t, "retired bytes", inspectStore(t, s, store.InspectOptions{}).RetiredBytes, 0)
				wantContents(t, s, modelOf(testPairs(0, 8)...))
			})
		})
	}
}

func TestMaintainEndsForWhatNeedsAnOperator(t *testing.T) {
	inFakeTime(t, func(t *testing.T, mem *storagetest.Mem, opts store.Options) {
		s := openStore(t, mem, opts)
		putEach(t, s, 0, 8)
		for _, bad := range []store.MaintainOptions{{Interval: -1}, {MaxAge: -1}} {
			wantErrorIs(t, s.Maintain(t.Context(), bad), store.ErrInvalid)
		}
		wantNoError(t, mem.Delete(t.Context(), s.Segments()[0].Name))
		before := fmt.Sprint(mem.Names())
		wantErrorIs(t, s.Maintain(t.Context(), store.MaintainOptions{Grace: -1}), store.ErrDamaged)
		wantEqual(t, "files", fmt.Sprint(mem.Names()), before)

		time.AfterFunc(time.Minute, func() { _ = s.Close() })
		wantErrorIs(t, s.Maintain(t.Context(), store.MaintainOptions{DisableCompaction: true, DisableClean: true}), store.ErrClosed)
	})
}

func TestAShortGraceOfMaintainFailsNoSlowWriter(t *testing.T) {
	inFakeTime(t, func(t *testing.T, mem *storagetest.Mem, opts store.Options) {
		s := openStore(t, mem, opts)
		put(t, s, "a", "1")
		defer maintain(t, s, store.MaintainOptions{Grace: -1, Interval: time.Minute})()
		put(t, openStore(t, beforeFirstSwap(mem, func() { time.Sleep(30 * time.Minute) }), opts), "b", "2")
		wantContents(t, openStore(t, mem, opts), modelOf("a", "1", "b", "2"))
	})
}

// With no grace, each maintainer removes files under the others, and under the reader.
func TestMaintainersBesideWritersAndAReader(t *testing.T) {
	const writers, maintainers = 2, 3
	commits := 100
	if testenv.Long() {
		commits = 3000
	}
	var opts store.Options
	mem := storagetest.NewMem()
	put(t, openStore(t, mem, opts))
	var logged warnings
	var stops []func()
	for range maintainers {
		opts := opts
		opts.Logger, opts.DisableFilters = logged.logger(), true
		stops = append(stops, maintain(t, openStore(t, mem, opts), store.MaintainOptions{Interval: time.Millisecond, Grace: -1}))
	}
	opts.Strict = true
	reader := openStore(t, mem, opts)
	var group errgroup.Group
	for w := range writers {
		s := openStore(t, mem, opts)
		group.Go(func() error { return commitAndReadBack(t.Context(), s, reader, w*commits, commits) })
	}
	err := group.Wait()
	for _, stop := range stops {
		stop()
	}
	wantNoError(t, err)
	if strings.Contains(logged.String(), "upkeep failed") || strings.Contains(logged.String(), "keeping") {
		t.Errorf("warnings:\n%s", logged.String())
	}
	wantContents(t, reader, modelOf(testPairs(0, writers*commits)...))
	wantNoFaults(t, mem)
	wantEqual(t, "unlisted segments", len(inspectStore(t, reader, store.InspectOptions{}).Unlisted), 0)
}

func commitAndReadBack(ctx context.Context, writer, reader *store.Store, first, n int) error {
	for i := first; i < first+n; i++ {
		if err := commitPairs(ctx, writer, testPairs(i, 1)...); err != nil {
			return err
		}
		for _, key := range []string{testKey(i), testKey((first + i) / 2)} {
			if _, found, err := reader.Get(ctx, []byte(key)); !found {
				return errors.Join(fmt.Errorf("%s was not found", key), err)
			}
		}
	}
	return nil
}
