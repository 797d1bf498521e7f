package store_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

func wantMention(t *testing.T, text, phrase string) {
	t.Helper()
	if !strings.Contains(text, phrase) {
		t.Errorf("%q does not say %q", text, phrase)
	}
}

// withoutManifest commits two segments, and loses the manifest and the files
// in the directories.
func withoutManifest(t *testing.T, dirs ...string) (mem *storagetest.Mem, manifest []byte) {
	whole := storagetest.NewMem()
	put(t, openStore(t, whole, store.Options{SegmentKeys: 1}), "a", "1", "b", "2")
	mem = storagetest.NewMem()
	for _, name := range whole.Names() {
		if dir, _, inDir := strings.Cut(name, "/"); inDir && !slices.Contains(dirs, dir) {
			mem.Put(name, whole.Bytes(name))
		}
	}
	mem.Age(24 * time.Hour)
	return mem, whole.Bytes(storagetest.ManifestName)
}

func TestAStoreCreatedOverALostManifestKeepsTheOldFiles(t *testing.T) {
	mem, manifest := withoutManifest(t)
	var logged warnings
	s := openStore(t, mem, store.Options{Logger: logged.logger()})
	wantMention(t, logged.String(), "MANIFEST seems to be lost")
	put(t, s, "c", "3")
	put(t, s, "d", "4")
	compactStore(t, s, store.CompactOptions{})

	later := openStore(t, mem, store.Options{Logger: logged.logger()})
	later.ShiftClock(1000 * time.Hour)
	wantCleaned(t, later, -1, 4, 0)
	wantCleaned(t, later, 0, 0, 0)
	wantMention(t, logged.String(), "keeping files from before")
	wantContents(t, later, modelOf("c", "3", "d", "4"))
	wantEqual(t, "faults", len(verifyFaults(t, mem)), 0)

	mem.Put(storagetest.ManifestName, manifest)
	wantContents(t, openStore(t, mem, store.Options{}), modelOf("a", "1", "b", "2"))
}

func TestSegmentsOfALaterEpochAreKeptWithoutTheirPacks(t *testing.T) {
	mem := storagetest.NewMem()
	mem.Put("segments/2-00000000000000ab-000001.seg", []byte("x"))
	mem.Put(abandonedName, []byte("x"))
	mem.Put("segments/1-00000000000000ab-000002.seg.tmp", []byte("x"))
	s := openStore(t, mem, store.Options{Logger: new(warnings).logger()})
	put(t, s)
	wantCleaned(t, s, -1, 1, 0)
}

func TestTheSegmentsOfAnUnfinishedFirstLoadAreCleanedUp(t *testing.T) {
	mem, _ := withoutManifest(t, "filters")
	var logged warnings
	s := openStore(t, mem, store.Options{Logger: logged.logger()})
	wantMention(t, logged.String(), "unfinished first load")
	put(t, s, "c", "3")
	wantCleaned(t, s, 0, 0, 2)
	wantMention(t, logged.String(), "never heard of")
	wantCleaned(t, s, time.Hour, 2, 0)
}

func TestReadersOfAFolderWithoutItsManifestAreToldOfItsSegments(t *testing.T) {
	for lost, want := range map[string]string{"": "MANIFEST seems to be lost", "filters": "a first load has not finished"} {
		mem, _ := withoutManifest(t, lost)
		_, openErr := store.Open(t.Context(), mem, store.Options{})
		_, verifyErr := store.Verify(t.Context(), mem, store.VerifyOptions{})
		for _, err := range []error{openErr, verifyErr} {
			wantErrorIs(t, err, store.ErrNoStore)
			wantMention(t, err.Error(), want)
		}
	}
}

func TestACreatorWhoseFilesWereTakenForOrphansStillCommits(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, beforeFirstSwap(mem, func() {
		put(t, openStore(t, mem, store.Options{Logger: new(warnings).logger()}), "a", "1")
	}), store.Options{})
	put(t, s, "b", "2")
	wantContents(t, openStore(t, mem, store.Options{}), modelOf("a", "1", "b", "2"))
	compactStore(t, s, store.CompactOptions{})
	wantCleaned(t, s, -1, 4, 0)
}

func TestOrphansDoNotProveACommit(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, onFirstSwap(mem, func(*storagetest.Call) error {
		rival := openStore(t, mem, store.Options{Logger: new(warnings).logger()})
		for range store.RecentCommits + 1 {
			put(t, rival)
		}
		return errStorageDown
	}), store.Options{})
	_, err := fillBatch(t, s, "b", "2").Commit(t.Context())
	wantErrorIs(t, err, store.ErrCommitUnknown)
}
