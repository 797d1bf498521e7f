package store_test

import (
	"testing"

	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

func TestLargeSegmentsHaveTheVersionOfTheirStore(t *testing.T) {
	for _, version := range []int{1, 2} {
		mem := storagetest.NewMem()
		// The option asks for the opposite, and must be ignored.
		s := openStore(t, mem, store.Options{FormatVersion: version, Segment: segment.Options{BlockBytes: 64, TwoLevelIndex: version == 1}})
		pairs := testPairs(0, 40_000)
		put(t, s, pairs[:len(pairs)/2]...)
		put(t, s, pairs[len(pairs)/2:]...)
		_, err := s.Compact(t.Context(), store.CompactOptions{})
		wantNoError(t, err)
		names := filesIn(mem, "segments/")
		wantEqual(t, "segment files", len(names), 3)
		for _, name := range names {
			data := mem.Bytes(name)
			wantEqual(t, "the version of "+name, int(data[len(data)-table.FooterBytes+4]), version)
		}
		wantContents(t, s, modelOf(pairs...))
		report, err := store.Verify(t.Context(), mem, store.VerifyOptions{})
		wantNoError(t, err)
		wantEqual(t, "faults", len(report.Faults), 0)
	}
}
