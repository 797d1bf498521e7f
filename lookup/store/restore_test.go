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

// restoreCase is a store of one commit, and a backup of it.
type restoreCase struct {
	*testing.T
	opts        store.Options
	mem, backup *storagetest.Mem
	logged      warnings
}

func inRestoreCase(t *testing.T, test func(c *restoreCase)) {
	c := &restoreCase{T: t, mem: storagetest.NewMem()}
	c.opts.Logger = c.logged.logger()
	put(t, c.open(), "a", "1")
	c.backup = c.mem.Clone()
	test(c)
}

// open is what each run of the command does.
func (c *restoreCase) open() *store.Store { return openStore(c, c.mem, c.opts) }

// later opens the store once the default grace has passed for all of its files.
func (c *restoreCase) later() *store.Store {
	s := c.open()
	s.ShiftClock(2 * time.Hour)
	return s
}

func copyFiles(to, from *storagetest.Mem, prefix string) {
	for _, name := range filesIn(from, prefix) {
		to.Put(name, from.Bytes(name))
	}
}

func (c *restoreCase) restoreManifest() { copyFiles(c.mem, c.backup, storagetest.ManifestName) }

func (c *restoreCase) remove(prefix string) {
	for _, name := range filesIn(c.mem, prefix) {
		wantNoError(c, c.mem.Delete(c.Context(), name))
	}
}

// commit returns the name of the segment that it adds.
func (c *restoreCase) commit(pairs ...string) string {
	s := c.open()
	put(c, s, pairs...)
	return s.Segments()[len(s.Segments())-1].Name
}

func (c *restoreCase) wantFiles(names ...string) {
	c.Helper()
	for _, name := range names {
		if c.mem.Bytes(name) == nil {
			c.Fatalf("%s was removed", name)
		}
	}
}

// wantRefusal checks that a Clean with no grace reports damage, and removes nothing.
func (c *restoreCase) wantRefusal(phrase string) {
	c.Helper()
	before := c.mem.Names()
	_, err := c.later().Clean(c.Context(), store.CleanOptions{Grace: -1})
	wantErrorIs(c, err, store.ErrDamaged)
	wantMention(c.T, err.Error(), phrase)
	c.wantFiles(before...)
}

func (c *restoreCase) clean(grace time.Duration) store.CleanInfo {
	c.Helper()
	info, err := c.later().Clean(c.Context(), store.CleanOptions{Grace: grace})
	wantNoError(c, err)
	return info
}

func (c *restoreCase) wantUnlisted(names ...string) {
	c.Helper()
	verified, err := store.Verify(c.Context(), c.mem, store.VerifyOptions{})
	wantNoError(c, err)
	inspected, err := c.open().Inspect(c.Context(), store.InspectOptions{})
	wantNoError(c, err)
	for _, files := range [][]store.FileInfo{verified.Unlisted, inspected.Unlisted} {
		var got []string
		for _, f := range files {
			got = append(got, f.Name)
			wantEqual(c, "size", f.SizeBytes, int64(len(c.mem.Bytes(f.Name))))
		}
		wantEqual(c, "unlisted", fmt.Sprint(slices.Sorted(slices.Values(got))), fmt.Sprint(slices.Sorted(slices.Values(names))))
	}
}

func TestAManifestRestoredAfterACompactionLosesNoFile(t *testing.T) {
	inRestoreCase(t, func(c *restoreCase) {
		c.commit("b", "2")
		compactAndClean(c.T, c.mem)
		merged, newest := c.open().Segments()[0].Name, c.mem.Clone()
		c.restoreManifest()

		c.wantRefusal("the manifest lists it")
		c.wantRefusal("the manifest lists it")
		c.commit("c", "3")
		_, err := c.later().Compact(c.Context(), store.CompactOptions{})
		wantErrorIs(c, err, store.ErrDamaged)
		c.wantUnlisted(merged)

		// Retention takes the sign away, and the only copy of "a" and "b" still stays.
		_, err = c.open().DropOldest(c.Context(), 1)
		wantNoError(c, err)
		c.clean(-1)
		c.wantFiles(merged)
		copyFiles(c.mem, newest, storagetest.ManifestName)
		wantContents(c, c.open(), modelOf("a", "1", "b", "2"))
	})
}

func TestACommitThatARestoreUndidIsKeptAndReported(t *testing.T) {
	inRestoreCase(t, func(c *restoreCase) {
		undone := c.commit("b", "2")
		c.restoreManifest()
		wantNoFaults(c, c.mem) // a writer that died before its swap leaves the same
		for run := 1; run <= 2; run++ {
			info := c.clean(0)
			wantEqual(c, "files waiting", info.Waiting, 1)
			wantEqual(c, "unlisted segments", len(info.Unlisted), 1)
			wantEqual(c, "warnings", strings.Count(c.logged.String(), fmt.Sprintf("file=%s bytes=%d", undone, len(c.mem.Bytes(undone)))), run)
			c.wantUnlisted(undone)
		}
		wantEqual(c, "unlisted segments after a grace was given", len(c.clean(time.Hour).Unlisted), 0)
		c.wantUnlisted()
		wantContents(c, c.open(), modelOf("a", "1"))
	})
}

func TestTheFilesThatShowARollbackAreKeptForGood(t *testing.T) {
	for _, commitsSince := range []int{0, 1, 5} {
		t.Run(fmt.Sprint(commitsSince, " commits since"), func(t *testing.T) {
			inRestoreCase(t, func(c *restoreCase) {
				undone := []string{c.commit("b", "2")}
				undone = append(undone, c.commit("c", "3"))
				c.restoreManifest()
				for range commitsSince {
					c.commit("d", "4")
				}
				wantEqual(c, "faults", fmt.Sprint(verifyFaults(c, c.mem)[0].File), "MANIFEST")
				c.wantRefusal("gone back in time")

				c.clean(-1)
				c.wantUnlisted(undone...)
				wantMention(c.T, c.logged.String(), fmt.Sprint("segments=2 bytes=", len(c.mem.Bytes(undone[0]))+len(c.mem.Bytes(undone[1]))))
				wantValue(c, c.open(), "a", "1")
			})
		})
	}
}

func TestACompactionMergesNothingAfterARollback(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{SegmentKeys: 1, Logger: silentLogger})
	put(t, s, "a", "1", "b", "2")
	backup := mem.Clone()
	put(t, s, "c", "3")
	put(t, s, "d", "4")
	copyFiles(mem, backup, storagetest.ManifestName)
	before := filesIn(mem, "segments/")
	_, err := openStore(t, mem, store.Options{}).Compact(t.Context(), store.CompactOptions{})
	wantErrorIs(t, err, store.ErrDamaged)
	wantEqual(t, "segments", fmt.Sprint(filesIn(mem, "segments/")), fmt.Sprint(before))
}

func TestAManifestFromBeforeAMigrationLosesNoFile(t *testing.T) {
	for _, dir := range []string{"testdata/v1/kinds/default", "testdata/v2/kinds/per-segment"} {
		c := &restoreCase{T: t, opts: store.Options{Logger: silentLogger}, mem: storagetest.CopyOf(t, dir), backup: storagetest.CopyOf(t, dir)}
		undone := []string{c.commit("a", "1"), c.commit("b", "2")}
		c.restoreManifest()
		c.wantRefusal("gone back in time")
		c.clean(-1)
		c.wantUnlisted(undone...)
		wantContents(t, c.open(), oldStoreContents())
	}
}

func TestALoadThatComesBeforeTheRestoredFilesRemovesNone(t *testing.T) {
	inRestoreCase(t, func(c *restoreCase) {
		old := []string{c.open().Segments()[0].Name, c.commit("b", "2")}
		c.backup, c.mem = c.mem, storagetest.NewMem()
		c.commit("c", "3")
		copyFiles(c.mem, c.backup, "segments/")
		copyFiles(c.mem, c.backup, "filters/")
		c.wantRefusal("gone back in time")
		c.clean(0)
		c.wantUnlisted(old...)
	})
}

// The retired inputs of a merge are the last copy while its output is not whole.
func TestAHalfCopiedSegmentStopsCleanUp(t *testing.T) {
	inRestoreCase(t, func(c *restoreCase) {
		c.commit("b", "2")
		compactStore(c, c.open(), store.CompactOptions{})
		name := c.open().Segments()[0].Name
		whole := c.mem.Bytes(name)
		for _, size := range []int{0, len(whole) / 2, len(whole) - 1} {
			c.mem.Put(name, whole[:size])
			c.wantRefusal(name)
		}
		c.mem.Put(name, whole)
		c.clean(0)
		wantEqual(c, "segments", fmt.Sprint(filesIn(c.mem, "segments/")), fmt.Sprint([]string{name}))
	})
}

func TestAHalfCopiedManifestStartsNoNewStore(t *testing.T) {
	inRestoreCase(t, func(c *restoreCase) {
		c.opts.SegmentKeys, c.opts.Create = 1, true
		c.commit(testPairs(0, 200)...)
		c.backup = c.mem.Clone()
		parts := filesIn(c.mem, "checkpoints/")
		wantEqual(c, "has checkpoints", len(parts) > 0, true)
		wantDamage := func() {
			_, err := store.Open(c.Context(), c.mem, c.opts)
			wantErrorIs(c, err, store.ErrDamaged)
		}
		for _, name := range append(parts, storagetest.ManifestName) {
			whole := c.mem.Bytes(name)
			for _, size := range []int{0, 8, len(whole) / 2, len(whole) - 1} {
				c.mem.Put(name, whole[:size])
				wantDamage()
				wantEqual(c, "the file at fault", verifyFaults(c, c.mem)[0].File, name)
			}
			if name != storagetest.ManifestName {
				c.remove(name)
				wantDamage()
			}
			c.mem.Put(name, whole)
		}
		wantNoFaults(c, c.mem)
	})
}

func TestAFreshReaderNoticesThatItsStoreWasReplaced(t *testing.T) {
	for name, replace := range map[string]func(*restoreCase){
		"restored":              (*restoreCase).restoreManifest,
		"restored, and written": func(c *restoreCase) { c.restoreManifest(); c.commit("x", "1"); c.commit("y", "2") },
		"made anew":             func(c *restoreCase) { c.remove(""); c.commit("x", "1"); c.commit("y", "2") },
	} {
		t.Run(name, func(t *testing.T) {
			inRestoreCase(t, func(c *restoreCase) {
				c.commit("b", "2")
				c.opts.Strict = true
				strict := c.open()
				c.opts.Strict, c.opts.MaxStaleness = false, time.Hour
				bounded := c.open()
				replace(c)
				_, _, err := strict.Get(c.Context(), []byte("b"))
				wantErrorIs(c, err, store.ErrConflict)

				for _, s := range []*store.Store{strict, bounded} {
					put(c, s, "z", "3") // as Maintain might, without the caller's knowledge
					_, _, err = s.Get(c.Context(), []byte("b"))
					wantErrorIs(c, err, store.ErrConflict)
					wantNoError(c, s.Refresh(c.Context()))
					wantAbsent(c, s, "b")
					wantValue(c, s, "z", "3")
				}
			})
		})
	}
}

// A Store that is already open has read its checkpoints, and would not miss one.
func TestCleanNoticesALostCheckpoint(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{})
	put(t, s, strings.Repeat("long", 2000), "1")
	put(t, s, "a", "2")
	compactStore(t, s, store.CompactOptions{})
	for _, name := range filesIn(mem, "checkpoints/") {
		wantNoError(t, mem.Delete(t.Context(), name))
	}
	before := len(mem.Names())
	_, err := s.Clean(t.Context(), store.CleanOptions{Grace: -1})
	wantErrorIs(t, err, store.ErrDamaged)
	wantMention(t, err.Error(), "checkpoints/")
	wantEqual(t, "files", len(mem.Names()), before)
}
