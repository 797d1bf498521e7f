package store_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// writeGolden3 leaves a checkpoint and edits after it, a merged segment from the year
// 2000, retired files, routes that were taken away and given again, and several filters.
func writeGolden3(t *testing.T, mem *storagetest.Mem) {
	synctest.Test(t, func(t *testing.T) {
		s := openStore(t, mem, store.Options{Segment: segment.Options{PrefixRule: segment.DelimitedPrefix('/')}})
		commits := goldenRoutedCommits()
		put(t, s, commits[0]...)
		put(t, s, commits[1]...)
		compactStore(t, s, store.CompactOptions{})
		put(t, s, commits[2]...)
		wantNoError(t, s.Unroute(t.Context()))
		put(t, s, commits[3]...)
		put(t, s, commits[4]...)
	})
}

func TestGoldenStoreOfFormat3(t *testing.T) {
	mem := storagetest.Golden(t, "testdata/v3/store", func(mem *storagetest.Mem) { writeGolden3(t, mem) })
	wantNoFaults(t, mem)
	s := openStore(t, mem, store.Options{})
	stats := s.Stats()
	got := fmt.Sprint(s.FormatVersion(), s.Generation(), stats.Segments, stats.RoutingFilters)
	wantEqual(t, "format, generation, segments and filters", got, "3 7 4 2")
	wantAllRouted(t, s)
	wantContents(t, s, modelOf(slices.Concat(goldenRoutedCommits()...)...))

	var storedBytes int64
	for _, name := range mem.Names() {
		storedBytes += int64(len(mem.Bytes(name)))
	}
	if retired := inspectStore(t, s, store.InspectOptions{}).RetiredBytes; retired == 0 || retired >= storedBytes {
		t.Errorf("%d bytes of %d are retired", retired, storedBytes)
	}

	// The copy's files are new, so only the merged segment is known to be old.
	_, err := s.DropOlderThan(t.Context(), time.Hour)
	wantNoError(t, err)
	wantContents(t, s, modelOf(slices.Concat(goldenRoutedCommits()[2:]...)...))
	put(t, s, testPairs(1000, 1000)...)
	wantNoFaults(t, mem)
}
