package store_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// withClock opens a store on a machine whose clock is so far ahead of the storage's.
func withClock(t *testing.T, storage store.Storage, ahead time.Duration) *store.Store {
	t.Helper()
	s := openStore(t, storage, store.Options{})
	s.ShiftClock(ahead)
	return s
}

// putThenWait commits, and lets fake time pass.
func putThenWait(t *testing.T, s *store.Store, wait time.Duration, pairs ...string) {
	t.Helper()
	put(t, s, pairs...)
	time.Sleep(wait)
}

func wantAfterDrop(t *testing.T, s *store.Store, age time.Duration, pairs ...string) {
	t.Helper()
	_, err := s.DropOlderThan(t.Context(), age)
	wantNoError(t, err)
	wantNoError(t, s.Refresh(t.Context()))
	wantContents(t, s, modelOf(pairs...))
}

func TestDropOlderThanDropsWholeCommitsByTheirAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := storagetest.NewMem()
		s := openStore(t, mem, store.Options{})
		putThenWait(t, s, time.Hour, "a", "old", "b", "old", "gone", "old")
		putThenWait(t, s, time.Hour, "a", "new", "gone", deleteKey)
		putThenWait(t, s, time.Hour, "c", "new")

		before := strings.Join(mem.Names(), " ")
		wantAfterDrop(t, s, 3*time.Hour+time.Minute, "a", "new", "b", "old", "c", "new")
		wantEqual(t, "files after dropping nothing", strings.Join(mem.Names(), " "), before)
		wantAfterDrop(t, s, 3*time.Hour-time.Minute, "a", "new", "c", "new")
		wantAfterDrop(t, s, time.Minute)
		wantNoFaults(t, mem)
	})
}

func TestWrongClocksNeitherHastenNorStopRetention(t *testing.T) {
	for name, ahead := range map[string]struct{ writer, maintainer time.Duration }{
		"a writer behind":     {writer: -60 * day},
		"a writer ahead":      {writer: 10 * year},
		"a maintainer ahead":  {maintainer: year},
		"a maintainer behind": {maintainer: -year},
	} {
		for _, merges := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				t.Log(name, "; merges:", merges)
				mem := storagetest.NewMem()
				writer, maintainer := withClock(t, mem, ahead.writer), withClock(t, mem, ahead.maintainer)
				put(t, writer, "a", "1")
				put(t, writer, "b", "2")
				if merges {
					compactStore(t, maintainer, store.CompactOptions{})
				}
				wantAfterDrop(t, maintainer, 30*day, "a", "1", "b", "2")
				time.Sleep(31 * day)
				put(t, writer, "c", "3")
				wantAfterDrop(t, maintainer, 30*day, "c", "3")
			})
		}
	}
}

func TestFilesThatLookOldDropNothingEarly(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{})
	put(t, s, "a", "1")
	mem.Age(50 * year) // as some archives restore them
	wantAfterDrop(t, s, day, "a", "1")
}

func TestALongBatchIsAsOldAsItsLastSegment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := storagetest.NewMem()
		s := openStore(t, mem, store.Options{SegmentKeys: 1})
		s.ShiftClock(-year)
		batch := fillBatch(t, s, "a", "1", "b", "2")
		time.Sleep(2 * day)
		_, err := batch.Commit(t.Context())
		wantNoError(t, err)
		wantAfterDrop(t, s, day, "a", "1", "b", "2")
	})
}

// In a directory, the writer's clock is the storage's too.
func TestACommitFromTheFutureGoesWithTheNextOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := storagetest.NewMem()
		put(t, withClock(t, mem, 10*year), "a", "1")
		mem.Age(-10 * year)
		var logged warnings
		s := openStore(t, mem, store.Options{Logger: logged.logger()})
		putThenWait(t, s, time.Hour, "b", "2")
		wantAfterDrop(t, s, day, "a", "1", "b", "2")
		if !strings.Contains(logged.String(), "dated in the future") {
			t.Errorf("the warnings were %q", logged.String())
		}
		time.Sleep(day)
		wantAfterDrop(t, s, day)
	})
}

func TestAMergedSegmentIsAsOldAsItsNewestInput(t *testing.T) {
	for _, writerAhead := range []time.Duration{0, -year} {
		synctest.Test(t, func(t *testing.T) {
			mem := storagetest.NewMem()
			writer := withClock(t, mem, writerAhead)
			putThenWait(t, writer, 3*time.Hour, "a", "1")
			putThenWait(t, writer, 2*time.Hour, "b", "2")
			s := openStore(t, mem, store.Options{})
			compactStore(t, s, store.CompactOptions{})
			rebuild(t, s, store.RebuildOptions{})

			reopened := openStore(t, mem, store.Options{})
			wantAfterDrop(t, reopened, 3*time.Hour, "a", "1", "b", "2")
			wantAfterDrop(t, reopened, time.Hour)
		})
	}
}

func TestAMergeOfSegmentsNewerThanItsListingIsAsOldAsItsFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := withClock(t, storagetest.NewMem(), -year)
		put(t, s, "a", "1")
		putThenWait(t, s, 2*day, "b", "2")
		compactStore(t, s, store.CompactOptions{})
		put(t, s, "c", "3")
		compactStore(t, s, store.CompactOptions{})
		wantAfterDrop(t, s, day, "a", "1", "b", "2", "c", "3")
	})
}

func TestDropOlderThanSparesWhatARivalHasMergedWithYoungerRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := storagetest.NewMem()
		rival := openStore(t, mem, store.Options{})
		putThenWait(t, rival, 5*time.Hour, "a", "1")
		put(t, rival, "b", "2")
		racing := beforeFirstSwap(mem, func() { compactStore(t, rival, store.CompactOptions{}) })
		wantAfterDrop(t, openStore(t, racing, store.Options{}), time.Hour, "a", "1", "b", "2")
	})
}

func TestAgesCountFromAnUpgrade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := goldenStore(t)
		s := openStore(t, mem, store.Options{})
		_, err := s.DropOlderThan(t.Context(), time.Hour)
		wantErrorIs(t, err, store.ErrInvalid)
		wantErrorIs(t, s.Maintain(t.Context(), store.MaintainOptions{MaxAge: time.Hour}), store.ErrInvalid)

		time.Sleep(year)
		_, err = s.Upgrade(t.Context(), store.UpgradeOptions{})
		wantNoError(t, err)
		time.Sleep(2 * time.Hour)
		for _, age := range []time.Duration{0, -time.Hour} {
			_, err = s.DropOlderThan(t.Context(), age)
			wantErrorIs(t, err, store.ErrInvalid)
		}
		wantAfterDrop(t, s, 3*time.Hour, goldenPairs()...)
		wantAfterDrop(t, s, time.Hour)
	})
}

func TestRetentionFreesACompletelyFullDisk(t *testing.T) {
	// With so many commits, some drop finds the manifest due for a checkpoint.
	for commits := 2; commits < 80; commits += 3 {
		synctest.Test(t, func(t *testing.T) {
			disk := storagetest.NewDisk()
			dir := func() store.Storage { return storagetest.DirOn(disk.Mount(nil), "store") }
			s := openStore(t, dir(), store.Options{})
			putEach(t, s, 0, commits-1)
			time.Sleep(2 * day)
			put(t, s, "young", "1")
			_, err := s.Clean(t.Context(), store.CleanOptions{Grace: -1})
			wantNoError(t, err)

			disk.Fill()
			_, err = fillBatch(t, s, "refused", "1").Commit(t.Context())
			wantErrorIs(t, err, store.ErrIO)
			maintainer := openStore(t, dir(), store.Options{})
			wantAfterDrop(t, maintainer, day, "young", "1")
			cleaned, err := openStore(t, dir(), store.Options{}).Clean(t.Context(), store.CleanOptions{Grace: -1})
			wantNoError(t, err)
			if cleaned.Files < commits-1 {
				t.Errorf("of %d segments, %d files were removed", commits-1, cleaned.Files)
			}
			wantNoFaults(t, dir())
		})
	}
}
