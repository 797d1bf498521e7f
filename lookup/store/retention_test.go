package store_test

import (
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

// putAged commits as if that long ago.
func putAged(t *testing.T, storage store.Storage, age time.Duration, pairs ...string) {
	t.Helper()
	s := openStore(t, storage, store.Options{})
	s.ShiftClock(-age)
	put(t, s, pairs...)
}

func wantAfterDrop(t *testing.T, storage store.Storage, age time.Duration, pairs ...string) {
	t.Helper()
	s := openStore(t, storage, store.Options{})
	_, err := s.DropOlderThan(t.Context(), age)
	wantNoError(t, err)
	wantContents(t, s, modelOf(pairs...))
}

func TestDropOlderThanDropsWholeCommitsByTheirAge(t *testing.T) {
	mem := storagetest.NewMem()
	putAged(t, mem, 3*time.Hour, "a", "old", "b", "old", "gone", "old")
	putAged(t, mem, 2*time.Hour, "a", "new", "gone", deleteKey)
	putAged(t, mem, time.Hour, "c", "new")
	mem.Age(100 * time.Hour) // the files' times do not count

	wantAfterDrop(t, mem, 3*time.Hour+time.Minute, "a", "new", "b", "old", "c", "new")
	wantEqual(t, "generation after dropping nothing", openStore(t, mem, store.Options{}).Generation(), 3)
	wantAfterDrop(t, mem, 3*time.Hour-time.Minute, "a", "new", "c", "new")
	wantAfterDrop(t, mem, time.Minute)
	wantNoFaults(t, mem)
}

// Dropping the delete alone would bring the value back.
func TestDropOlderThanStopsAtTheFirstYoungSegment(t *testing.T) {
	mem := storagetest.NewMem()
	putAged(t, mem, 0, "a", "1", "b", "2")
	putAged(t, mem, 5*time.Hour, "a", deleteKey) // by a slow clock
	wantAfterDrop(t, mem, time.Hour, "b", "2")
}

func TestAMergedSegmentIsAsOldAsItsNewestInput(t *testing.T) {
	mem := storagetest.NewMem()
	putAged(t, mem, 5*time.Hour, "a", "1")
	putAged(t, mem, 2*time.Hour, "b", "2")
	putAged(t, mem, 4*time.Hour, "c", "3")
	s := openStore(t, mem, store.Options{})
	compactStore(t, s, store.CompactOptions{})
	_, err := s.Rebuild(t.Context(), store.RebuildOptions{})
	wantNoError(t, err)
	wantAfterDrop(t, mem, 3*time.Hour, "a", "1", "b", "2", "c", "3")
	wantAfterDrop(t, mem, time.Hour)
}

func TestDropOlderThanSparesWhatARivalHasMergedWithYoungerRecords(t *testing.T) {
	mem := storagetest.NewMem()
	putAged(t, mem, 5*time.Hour, "a", "1")
	putAged(t, mem, 0, "b", "2")
	racing := beforeFirstSwap(mem, func() { compactStore(t, openStore(t, mem, store.Options{}), store.CompactOptions{}) })
	wantAfterDrop(t, racing, time.Hour, "a", "1", "b", "2")
}

func TestAgesCountFromAnUpgrade(t *testing.T) {
	mem := goldenStore(t)
	s := openStore(t, mem, store.Options{})
	_, err := s.DropOlderThan(t.Context(), time.Hour)
	wantErrorIs(t, err, store.ErrInvalid)
	wantErrorIs(t, s.Maintain(t.Context(), store.MaintainOptions{MaxAge: time.Hour}), store.ErrInvalid)

	s.ShiftClock(-2 * time.Hour)
	_, err = s.Upgrade(t.Context(), store.UpgradeOptions{})
	wantNoError(t, err)
	for _, age := range []time.Duration{0, -time.Hour} {
		_, err = s.DropOlderThan(t.Context(), age)
		wantErrorIs(t, err, store.ErrInvalid)
	}
	wantAfterDrop(t, mem, 3*time.Hour, goldenPairs()...)
	wantAfterDrop(t, mem, time.Hour)
}
