package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

func wantCleaned(t *testing.T, s *store.Store, grace time.Duration, files, waiting int) {
	t.Helper()
	info, err := s.Clean(t.Context(), store.CleanOptions{Grace: grace})
	wantNoError(t, err)
	wantEqual(t, "files removed and waiting", fmt.Sprint(info.Files, info.Waiting), fmt.Sprint(files, waiting))
}

// abandonedName is what a writer that died in the first epoch might leave.
const abandonedName = "segments/1-00000000000000ab-000001.seg"

func TestRetiredFilesWaitFromTheirRetirement(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{})
	put(t, s, "a", "1")
	put(t, s, "b", "2")
	mem.Age(24 * time.Hour)
	generation := compactStore(t, s, store.CompactOptions{}).Generation
	wantCleaned(t, s, 0, 0, 4)
	wantEqual(t, "generation after a Clean with nothing to do", s.Generation(), generation)

	s.ShiftClock(61 * time.Minute)
	wantCleaned(t, s, 0, 4, 0)
	wantEqual(t, "files", len(mem.Names()), 3)
	wantContents(t, openStore(t, mem, store.Options{}), modelOf("a", "1", "b", "2"))
}

func TestRemovingRetiredFilesDisturbsNoWriter(t *testing.T) {
	mem := storagetest.NewMem()
	cleaner := openStore(t, mem, store.Options{})
	put(t, cleaner, "a", "1")
	_, err := cleaner.DropOldest(t.Context(), 1)
	wantNoError(t, err)
	s := openStore(t, beforeFirstSwap(mem, func() {
		mem.Age(-2 * time.Hour)
		cleaner.ShiftClock(2 * time.Hour)
		wantCleaned(t, cleaner, 0, 2, 2)
	}), store.Options{})
	put(t, s, "b", "2")
	wantContents(t, openStore(t, mem, store.Options{}), modelOf("b", "2"))
}

func TestAbandonedFilesGoAfterTheGraceAndOthersStay(t *testing.T) {
	mem := storagetest.NewMem()
	s, idle := openStore(t, mem, store.Options{}), openStore(t, mem, store.Options{})
	put(t, s, "k", "v")
	strangers := []string{"segments/notes.txt", "segments/1-ab-1.seg", "filters/1-00000000000000ab-000001.seg", abandonedName + ".bak"}
	for _, name := range append(strangers, abandonedName) {
		mem.Put(name, []byte("x"))
	}
	wantCleaned(t, s, time.Hour, 0, 1)
	mem.Age(2 * time.Hour)
	wantCleaned(t, s, time.Hour, 1, 0)
	wantEqual(t, "files", len(mem.Names()), 3+len(strangers))

	put(t, idle, "later", "v") // learns of the new epoch before it writes
	wantContents(t, idle, modelOf("k", "v", "later", "v"))
}

func TestAWriterTakenForDeadCannotCommit(t *testing.T) {
	mem := storagetest.NewMem()
	cleaner := openStore(t, mem, store.Options{})
	put(t, cleaner, "a", "1")
	s := openStore(t, beforeFirstSwap(mem, func() { wantCleaned(t, cleaner, -1, 2, 0) }), store.Options{})
	_, err := fillBatch(t, s, "b", "2").Commit(t.Context())
	wantErrorIs(t, err, store.ErrConflict)
	wantContents(t, openStore(t, mem, store.Options{}), modelOf("a", "1"))
}

func TestAWriterThatCommitsDuringACleanKeepsItsFiles(t *testing.T) {
	mem := storagetest.NewMem()
	put(t, openStore(t, mem, store.Options{}), "a", "1")
	// The writer's files are listed as garbage, but its swap lands first.
	s := openStore(t, onFirstSwap(mem, func(call *storagetest.Call) (err error) {
		cleaner := openStore(t, beforeFirstSwap(mem, func() { err = call.Do() }), store.Options{})
		wantCleaned(t, cleaner, -1, 1, 0) // the filter that the writer merged into its own
		return err
	}), store.Options{})
	put(t, s, "b", "2")
	wantContents(t, openStore(t, mem, store.Options{}), modelOf("a", "1", "b", "2"))
}

func TestCleanWaitsForAWriterAtWork(t *testing.T) {
	mem := storagetest.NewMem()
	cleaner := openStore(t, mem, store.Options{})
	put(t, cleaner)
	mem.Put(abandonedName, nil)
	mem.Age(2 * time.Hour)
	put(t, openStore(t, beforeFirstSwap(mem, func() { wantCleaned(t, cleaner, time.Hour, 0, 3) }), store.Options{}), "k", "v")
	wantCleaned(t, cleaner, time.Hour, 1, 0)
}

func TestCleanRemovesUnfinishedUploads(t *testing.T) {
	dir := t.TempDir()
	s := openStore(t, store.Dir(dir), store.Options{})
	put(t, s, "k", "v")
	wantNoError(t, os.WriteFile(filepath.Join(dir, abandonedName+".tmp"), []byte("half"), 0o600))
	info, err := s.Clean(t.Context(), store.CleanOptions{Grace: -1})
	wantNoError(t, err)
	wantEqual(t, "bytes removed", info.SizeBytes, 4)
	left, err := os.ReadDir(filepath.Join(dir, "segments"))
	wantNoError(t, err)
	wantEqual(t, "segment files", len(left), 1)
}

func TestCommitsRemoveFiltersThatWereMergedLongAgo(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{})
	for i := range 4 {
		put(t, s, testPairs(i, 1)...)
	}
	wantEqual(t, "filter files", len(filesIn(mem, "filters/")), 4)
	s.ShiftClock(61 * time.Minute)
	put(t, s)
	wantEqual(t, "filter files", len(filesIn(mem, "filters/")), 1)
	wantContents(t, openStore(t, mem, store.Options{}), modelOf(testPairs(0, 4)...))
}

func TestMergedFiltersStayFewAndSmallWithNoUpkeep(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{})
	keys := 0
	for commit := range 150 {
		n := 1 + commit%5*1000
		put(t, s, testPairs(keys, n)...)
		keys += n

		files, err := mem.List(t.Context(), "filters")
		wantNoError(t, err)
		var allBytes uint64
		for _, f := range files {
			allBytes += uint64(f.SizeBytes)
		}
		if len(files) > 60 {
			t.Fatalf("commit %d left %d filter files", commit, len(files))
		}
		if keys > 200_000 && commit%5 == 0 {
			if live := inspectStore(t, s, store.InspectOptions{}).Routing.FileBytes; 2*allBytes > 5*live {
				t.Fatalf("commit %d left %d bytes of filters, of which %d are live", commit, allBytes, live)
			}
		}
	}
}
