package tablecache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
)

const firstKey = "000000"

// addSmall adds n segments that have firstKey, named by their numbers.
func (f *fixture) addSmall(t *testing.T, n int) []*Table {
	tables := make([]*Table, n)
	for i := range tables {
		tables[i] = f.add(t, fmt.Sprint(i), shortKeys(1))
	}
	return tables
}

func (f *fixture) getFromEach(t *testing.T, tables []*Table) {
	t.Helper()
	for _, tbl := range tables {
		must(t, get(t.Context(), tbl, firstKey))
	}
}

func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func TestOpenFilesKeepToTheCap(t *testing.T) {
	f := newFixture(t, -1, 3)
	tables := f.addSmall(t, 10)
	for range 2 {
		f.getFromEach(t, tables[:3])
	}
	wantCount(t, "opens within the cap", f.attempts.Load(), 3)

	for i := 3; i < len(tables); i++ {
		f.getFromEach(t, tables[i:i+1])
		wantCount(t, "open files", f.open.Load(), 3)
	}
	wantCount(t, "opens", f.Stats().Opens, 10)
	wantCount(t, "open files in the stats", f.Stats().OpenFiles, 3)
}

func TestAFileInUseIsWaitedForAndNotClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 0, 1)
		tables := f.addSmall(t, 3)
		release := make(chan struct{})
		f.beforeRead = gate("0", release)
		reading := startGet(t.Context(), tables[0], firstKey)
		synctest.Wait()

		ctx, cancel := context.WithCancel(t.Context())
		patient := startGet(t.Context(), tables[1], firstKey)
		impatient := startGet(ctx, tables[2], firstKey)
		synctest.Wait()
		cancel()
		wantError(t, "a cancelled wait", <-impatient, context.Canceled)
		wantCount(t, "opens while the only file is in use", f.attempts.Load(), 1)

		close(release)
		must(t, <-reading)
		must(t, <-patient)
		wantCount(t, "open files", f.open.Load(), 1)
	})
}

func TestCallersShareOneOpenAndOneReadOfTheIndex(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers = 8
		f := newFixture(t, -1, 4)
		tbl := f.addSmall(t, 1)[0]
		release := make(chan struct{})
		f.beforeOpen = gate("0", release)
		var results []<-chan error
		for range callers {
			results = append(results, startGet(t.Context(), tbl, firstKey))
		}
		synctest.Wait()

		close(release)
		for _, result := range results {
			must(t, <-result)
		}
		wantCount(t, "opens", f.attempts.Load(), 1)
		wantCount(t, "reads", f.Stats().Reads, 1+callers)
	})
}

func TestACancelledOpenFailsOnlyItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 0, 4)
		tbl := f.addSmall(t, 1)[0]
		release := make(chan struct{})
		f.beforeOpen = gate("0", release)
		ctx, cancel := context.WithCancel(t.Context())
		opener := startGet(ctx, tbl, firstKey)
		synctest.Wait()
		waiter := startGet(t.Context(), tbl, firstKey)
		synctest.Wait()

		cancel()
		wantError(t, "the opener", <-opener, context.Canceled)
		close(release)
		must(t, <-waiter)
		wantCount(t, "attempts", f.attempts.Load(), 2)
		wantCount(t, "places taken", f.Stats().OpenFiles, 1)
	})
}

func TestAFailedOpenIsTriedAgainAndKeepsNoPlace(t *testing.T) {
	f := newFixture(t, 0, 1)
	tbl := f.addSmall(t, 1)[0]
	proceed := f.beforeOpen
	f.beforeOpen = func(context.Context, string) error { return fs.ErrPermission }
	err := get(t.Context(), tbl, firstKey)
	wantError(t, "the class", err, fault.ErrIO)
	wantError(t, "the cause", err, fs.ErrPermission)
	wantCount(t, "places taken", f.Stats().OpenFiles, 0)

	f.beforeOpen = proceed
	must(t, get(t.Context(), tbl, firstKey))
}

func TestTheCapShrinksInAShortageAndGrowsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, -1, 6)
		tables := f.addSmall(t, 10)
		descriptors := int64(4)
		f.beforeOpen = func(context.Context, string) error {
			if f.open.Load() >= descriptors {
				return syscall.EMFILE
			}
			return nil
		}
		f.getFromEach(t, tables)
		wantCount(t, "open files in the shortage", f.open.Load(), 3)
		wantCount(t, "attempts", f.attempts.Load(), 11)

		descriptors = 100
		time.Sleep(regrowInterval)
		f.getFromEach(t, tables)
		wantCount(t, "open files after it", f.open.Load(), 6)
	})
}

func TestPoolsEvenOutOneAllowance(t *testing.T) {
	shared := newAllowance()
	first, second := newFixture(t, -1, 0), newFixture(t, -1, 0)
	first.files = newFilePool(first.openFile, 4, shared, 4)
	second.files = newFilePool(second.openFile, 4, shared, 4)
	first.getFromEach(t, first.addSmall(t, 4))
	second.getFromEach(t, second.addSmall(t, 2))
	wantCount(t, "the first pool's files", first.open.Load(), 2)
	wantCount(t, "the second pool's files", second.open.Load(), 2)
}

func TestAFirstFileDoesNotWaitForAnotherPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := newAllowance()
		hung, other := newFixture(t, -1, 0), newFixture(t, -1, 0)
		hung.files = newFilePool(hung.openFile, 1, shared, 1)
		other.files = newFilePool(other.openFile, 1, shared, 1)
		release := make(chan struct{})
		hung.beforeRead = gate("0", release)
		reading := startGet(t.Context(), hung.addSmall(t, 1)[0], firstKey)
		synctest.Wait()

		other.getFromEach(t, other.addSmall(t, 3))
		wantCount(t, "the other pool's files", other.open.Load(), 1)
		close(release)
		must(t, <-reading)
	})
}

func TestARetiredTableIsCachedOnlyWhileItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 0, 4)
		tables := f.addSmall(t, 2)
		f.getFromEach(t, tables[:1])
		oneTable := f.Stats().CacheBytes
		f.getFromEach(t, tables[1:])
		wantHeld := func(when string, n int64) {
			t.Helper()
			wantCount(t, "open files "+when, f.open.Load(), n)
			wantCount(t, "cached bytes "+when, f.Stats().CacheBytes, n*oneTable)
		}

		f.Retire(tables[1:])
		wantHeld("after Retire", 1)

		for range 10 { // an older snapshot
			f.getFromEach(t, tables[1:])
			time.Sleep(sweepInterval * 3 / 4)
		}
		wantHeld("while it is read", 2)
		wantCount(t, "opens", f.attempts.Load(), 3)

		time.Sleep(2 * sweepInterval)
		synctest.Wait()
		wantHeld("once it is idle", 1)
	})
}

func TestCloseLeavesAFileToItsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 0, 4)
		tbl := f.addSmall(t, 1)[0]
		release := make(chan struct{})
		f.beforeRead = gate("0", release)
		reading := startGet(t.Context(), tbl, firstKey)
		synctest.Wait()

		must(t, f.Close())
		wantCount(t, "files open during the read", f.open.Load(), 1)
		close(release)
		wantError(t, "the next read", <-reading, fault.ErrClosed)
		wantCount(t, "files open after it", f.open.Load(), 0)
	})
}
