package store_test

import (
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

// Compaction keeps emptying the packs around a large filter, which must not
// make it look like a newcomer to every merge.
func TestSmallCommitsDoNotKeepCopyingALargeFilter(t *testing.T) {
	inEachMode(t, func(t *testing.T, opts store.Options) {
		const largeKeys = 50_000
		counter := storagetest.Count(storagetest.NewMem())
		s := openStore(t, counter, opts)
		put(t, s, testPairs(0, largeKeys)...)
		largeBytes := s.Stats().FilterBytes
		counter.Reset()
		for i := range 100 {
			put(t, s, testPairs(largeKeys+i, 1)...)
			compactStore(t, s, store.CompactOptions{Tiered: true})
		}
		if written := counter.Bytes("filters/", storagetest.Write); written > largeBytes {
			t.Errorf("small commits wrote %d bytes of packs beside a filter of %d", written, largeBytes)
		}
	})
}

func TestPacksStayFewWhateverTheirSizes(t *testing.T) {
	inEachMode(t, func(t *testing.T, opts store.Options) {
		mem := storagetest.NewMem()
		counter := storagetest.Count(mem)
		s := openStore(t, mem, opts)
		for i := range 215 {
			keys := 1
			if i%5 == 0 {
				keys = 20_000 >> (i / 5 % 15)
			}
			put(t, s, testPairs(0, keys)...)
		}
		openStore(t, counter, store.Options{})
		if requests := requestsOf(counter); requests > 20 {
			t.Errorf("opening took %d requests", requests)
		}
	})
}

func TestAFlippedPackVersionIsDamage(t *testing.T) {
	mem := storagetest.NewMem()
	put(t, openStore(t, mem, perSegment(store.Options{})), "k", "v")
	flipByte(mem, filesIn(mem, "filters/")[0], 4)
	var logged warnings
	wantValue(t, openStore(t, mem, store.Options{Logger: logged.logger()}), "k", "v")
	wantMention(t, logged.String(), "damaged: checksum mismatch")
}
