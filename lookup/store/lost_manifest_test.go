package store_test

import (
	"fmt"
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

// killedFirstLoad has the files of a first commit that got as far as its swap.
func killedFirstLoad(t *testing.T) *storagetest.Mem {
	whole := storagetest.NewMem()
	var killed *storagetest.Mem
	put(t, openStore(t, beforeFirstSwap(whole, func() { killed = whole.Clone() }), store.Options{SegmentKeys: 1}), "a", "1", "b", "2")
	killed.Age(24 * time.Hour)
	return killed
}

func wantRefusedAsLost(t *testing.T, mem *storagetest.Mem) {
	t.Helper()
	before := mem.Names()
	_, err := store.Open(t.Context(), mem, store.Options{Create: true})
	wantErrorIs(t, err, store.ErrDamaged)
	wantMention(t, err.Error(), "restore it")
	wantEqual(t, "files", fmt.Sprint(mem.Names()), fmt.Sprint(before))
}

func TestNoStoreIsCreatedOverOneThatLostItsManifest(t *testing.T) {
	for _, alsoLost := range []string{"", "filters"} {
		mem, manifest := withoutManifest(t, alsoLost)
		wantRefusedAsLost(t, mem)
		mem.Put(storagetest.ManifestName, manifest)
		wantContents(t, openStore(t, mem, unlogged), modelOf("a", "1", "b", "2"))
	}
	for _, dir := range oldStores(t) {
		mem := storagetest.CopyOf(t, dir)
		wantNoError(t, mem.Delete(t.Context(), storagetest.ManifestName))
		wantRefusedAsLost(t, mem)
	}
}

func TestAKilledFirstLoadExplainsOnlyItsOwnSegments(t *testing.T) {
	mem := killedFirstLoad(t)
	put(t, openStore(t, mem, store.Options{}), "c", "3")
	wantNoError(t, mem.Delete(t.Context(), storagetest.ManifestName))
	wantRefusedAsLost(t, mem)
}

func TestAFirstLoadThatFailsLeavesNothing(t *testing.T) {
	mem := storagetest.NewMem()
	batch := fillBatch(t, openStore(t, mem, store.Options{SegmentKeys: 1}), "a", "1", "b", "2", "c", "3")
	wantNoError(t, batch.Abort())
	wantEqual(t, "files", len(mem.Names()), 0)
}

func TestAStoreCanStartOnceTheOldSegmentsAreMovedAway(t *testing.T) {
	mem := storagetest.NewMem()
	old := openStore(t, mem, store.Options{})
	for i := range 3 {
		put(t, old, testPairs(i, 1)...)
	}
	for _, name := range append(filesIn(mem, "segments/"), storagetest.ManifestName) {
		wantNoError(t, mem.Delete(t.Context(), name))
	}
	s := openStore(t, mem, store.Options{})
	put(t, s, "c", "3")
	wantNoFaults(t, mem) // although the old filters are of later generations
	wantContents(t, s, modelOf("c", "3"))
}

func TestTheSegmentsOfAnUnfinishedFirstLoadAreCleanedUp(t *testing.T) {
	mem := killedFirstLoad(t)
	var logged warnings
	s := openStore(t, mem, store.Options{Logger: logged.logger()})
	put(t, s, "c", "3")
	wantEqual(t, "warnings", logged.String(), "")
	wantCleaned(t, s, 0, 2, 2) // its marker and its filter go at once
	wantMention(t, logged.String(), "never heard of")
	wantCleaned(t, s, time.Hour, 2, 0)
}

func TestReadersOfAFolderWithoutItsManifestAreToldOfItsSegments(t *testing.T) {
	lost, _ := withoutManifest(t)
	hints := map[*storagetest.Mem]string{lost: "MANIFEST seems to be lost", killedFirstLoad(t): "a first load has not finished"}
	for mem, want := range hints {
		_, openErr := store.Open(t.Context(), mem, store.Options{})
		_, verifyErr := store.Verify(t.Context(), mem, store.VerifyOptions{})
		for _, err := range []error{openErr, verifyErr} {
			wantErrorIs(t, err, store.ErrNoStore)
			wantMention(t, err.Error(), want)
		}
	}
}

func TestACreatorThatARivalOvertakesStillCommits(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, beforeFirstSwap(mem, func() {
		put(t, openStore(t, mem, store.Options{}), "a", "1")
	}), store.Options{})
	put(t, s, "b", "2")
	wantContents(t, openStore(t, mem, store.Options{}), modelOf("a", "1", "b", "2"))
	compactStore(t, s, store.CompactOptions{})
	wantCleaned(t, s, -1, 4, 0)
}

func TestOrphansDoNotProveACommit(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, onFirstSwap(mem, func(*storagetest.Call) error {
		rival := openStore(t, mem, store.Options{})
		for range store.RecentCommits + 1 {
			put(t, rival)
		}
		return errStorageDown
	}), store.Options{})
	_, err := fillBatch(t, s, "b", "2").Commit(t.Context())
	wantErrorIs(t, err, store.ErrCommitUnknown)
}
