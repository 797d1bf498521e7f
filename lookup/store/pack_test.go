package store_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/store"
)

// requestsOf counts the calls that would be requests to a bucket that reads.
func requestsOf(counter *storagetest.Counter) int {
	defer counter.Reset()
	return counter.Calls("", storagetest.Read, storagetest.ReadManifest, storagetest.List)
}

func TestRequestsAndPackBytesAfterSingleCommits(t *testing.T) {
	commits := 1024
	if testenv.Long() {
		commits = 5000
	} else if testing.Short() {
		commits = 215
	}
	mem := storagetest.NewMem()
	written := storagetest.Count(mem)
	writer := openStore(t, written, withFilter(bloomblock.Options{FalsePositiveRate: 1e-9}))
	for i := range commits {
		put(t, writer, testPairs(4*i, 4)...)
	}
	// The smallest filters are the worst case, for the envelope weighs most.
	if packs, filters := written.Bytes("filters/", storagetest.Write), writer.Stats().FilterBytes; packs > 8*filters {
		t.Errorf("wrote %d bytes of packs for %d of filters", packs, filters)
	}

	counter := storagetest.Count(mem)
	s := openStore(t, counter, store.Options{CacheBytes: -1})
	for i := range 1000 {
		wantAbsent(t, s, testKey(-1-i))
	}
	wantEqual(t, "calls on segments, to open and to miss", counter.Calls("segments/"), 0)
	if requests := requestsOf(counter); requests > 32 {
		t.Errorf("opening took %d requests", requests)
	}
	wantValue(t, s, testKey(400), "value 400")
	wantEqual(t, "requests for a hit in a new segment", requestsOf(counter), 2)
	wantValue(t, s, testKey(401), "value 401")
	wantEqual(t, "requests for a hit in an open segment", requestsOf(counter), 1)
	wantNoError(t, s.Refresh(t.Context()))
	wantEqual(t, "requests for a refresh with nothing new", requestsOf(counter), 1)
}

func TestRefreshFetchesOnlyNewFilters(t *testing.T) {
	mem := storagetest.NewMem()
	counter := storagetest.Count(mem)
	writer, reader := openStore(t, mem, perSegment(store.Options{})), openStore(t, counter, store.Options{})
	const commitsBehind, headerBytes = 4, 8
	for round := range 18 { // through merges of two tiers
		for i := range commitsBehind {
			put(t, writer, testPairs(10*(commitsBehind*round+i), 10)...)
		}
		counter.Reset()
		wantNoError(t, reader.Refresh(t.Context()))
		if got, most := counter.Bytes("filters/", storagetest.Read), commitsBehind*(headerBytes+writer.Segments()[0].Summary.FilterBytes); got > most {
			t.Fatalf("round %d: read %d bytes, and the new filters take %d", round, got, most)
		}
	}
	wantEqual(t, "unfiltered segments", reader.Stats().UnfilteredSegments, 0)
	wantContents(t, reader, modelOf(testPairs(0, 10*commitsBehind*18)...))
}

// giveEverySegment replaces each segment's filter with one of the test keys
// below n, which must include all the store's keys.
func giveEverySegment(t *testing.T, s *store.Store, opts bloomblock.Options, n int) (blockBytes int64) {
	t.Helper()
	builder, err := bloomblock.NewBuilder(opts)
	wantNoError(t, err)
	for i := range n {
		builder.Add([]byte(testKey(i)))
	}
	block, err := builder.Finish(nil)
	wantNoError(t, err)
	wantNoError(t, s.SetFilters(t.Context(), block))
	return int64(len(block))
}

func TestLargePacksLoadInBatches(t *testing.T) {
	if testing.Short() {
		t.Skip("loads 40 MB of filters")
	}
	const segments = 48
	mem := storagetest.NewMem()
	writer := openStore(t, mem, perSegment(store.Options{SegmentKeys: 10}))
	put(t, writer, testPairs(0, 10*segments)...)
	running := openStore(t, mem, store.Options{})
	blockBytes := giveEverySegment(t, writer, bloomblock.Options{BitsPerKey: 64}, 100_000)

	counter := storagetest.Count(mem)
	opened := openStore(t, counter, store.Options{})
	wantEqual(t, "reads of checkpoints", counter.Calls("checkpoints/", storagetest.Read), 1)
	wantEqual(t, "requests: the manifest, that and three batches", requestsOf(counter), 5)
	wantNoError(t, running.Refresh(t.Context()))
	for _, s := range []*store.Store{opened, running} {
		wantEqual(t, "filter bytes", s.Stats().FilterBytes, segments*blockBytes)
		wantContents(t, s, modelOf(testPairs(0, 10*segments)...))
	}
}

func TestACancelledRefreshChangesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("loads 20 MB of filters")
	}
	mem := storagetest.NewMem()
	writer := openStore(t, mem, perSegment(store.Options{SegmentKeys: 10}))
	put(t, writer, testPairs(0, 40)...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	packReads := 0
	counter := storagetest.Count(storagetest.Intercept(mem, func(call *storagetest.Call) error {
		if call.Op == storagetest.Read && strings.HasPrefix(call.Name, "filters/") {
			if packReads++; packReads == 3 { // one to open, and the second of the refresh
				cancel()
			}
		}
		return call.Do()
	}))
	s := openStore(t, counter, store.Options{})
	wantValue(t, s, testKey(1), "value 1")
	before := s.Stats()
	compactStore(t, writer, store.CompactOptions{})
	put(t, writer, testPairs(40, 240)...)
	giveEverySegment(t, writer, bloomblock.Options{BitsPerKey: 64}, 100_000)

	wantErrorIs(t, s.Refresh(ctx), context.Canceled)
	wantEqual(t, "stats", fmt.Sprint(s.Stats()), fmt.Sprint(before))
	counter.Reset()
	wantValue(t, s, testKey(1), "value 1")
	wantEqual(t, "calls for a cached key", counter.Calls(""), 0)
}

func TestAPackMergeDoesNotBringBackReplacedFilters(t *testing.T) {
	mem := storagetest.NewMem()
	rebuilder := openStore(t, mem, perSegment(store.Options{}))
	for i := range 5 {
		put(t, rebuilder, testPairs(i, 1)...)
	}
	smallBytes := rebuilder.Stats().FilterBytes / 5
	var largeBytes int64
	merger := openStore(t, beforeFirstSwap(mem, func() {
		largeBytes = giveEverySegment(t, rebuilder, bloomblock.Options{}, 1000)
	}), store.Options{})
	put(t, merger, testPairs(5, 1)...) // the sixth pack, which takes in the other five

	for _, s := range []*store.Store{merger, openStore(t, mem, store.Options{})} {
		wantEqual(t, "filter bytes", s.Stats().FilterBytes, 5*largeBytes+smallBytes)
		wantContents(t, s, modelOf(testPairs(0, 6)...))
	}
}

// packDamages each spoil a pack, or at least its last filter.
var packDamages = map[string]func(mem *storagetest.Mem, pack string){
	"missing": func(mem *storagetest.Mem, pack string) { _ = mem.Delete(context.Background(), pack) },
	"cut":     func(mem *storagetest.Mem, pack string) { mem.Put(pack, mem.Bytes(pack)[:20]) },
	"flipped": func(mem *storagetest.Mem, pack string) { flipByte(mem, pack, int64(len(mem.Bytes(pack))-30)) },
	"magic":   func(mem *storagetest.Mem, pack string) { flipByte(mem, pack, 0) },
	"version": func(mem *storagetest.Mem, pack string) { flipByte(mem, pack, 4) },
	"filters swapped": func(mem *storagetest.Mem, pack string) {
		data := mem.Bytes(pack)
		middle := 8 + (len(data)-8)/2
		mem.Put(pack, append(append(data[:8:8], data[middle:]...), data[8:middle]...))
	},
}

func TestADamagedPackGivesRightAnswersAndAWarning(t *testing.T) {
	for name, damage := range packDamages {
		for _, ownDamaged := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				mem := storagetest.NewMem()
				writer := openStore(t, mem, perSegment(store.Options{SegmentKeys: 50}))
				put(t, writer, testPairs(0, 100)...)
				pack, last := filesIn(mem, "filters/")[0], writer.Segments()[1]
				damage(mem, pack)
				if ownDamaged {
					flipByte(mem, last.Name, last.Summary.DataBytes+last.Summary.IndexBytes+60)
				}

				var logged warnings
				s := openStore(t, mem, store.Options{Logger: logged.logger()})
				wantContents(t, s, modelOf(testPairs(0, 100)...))
				wantEqual(t, "the warning names the pack", strings.Contains(logged.String(), pack), true)
				wantEqual(t, "a filter is bypassed", s.Stats().FiltersBypassed > 0, ownDamaged)

				// It blocks no commit, not even those that would merge it.
				for i := range 12 {
					put(t, s, testPairs(100+i, 1)...)
				}
				wantContents(t, openStore(t, mem, store.Options{Logger: logged.logger()}), modelOf(testPairs(0, 112)...))
				if !ownDamaged {
					openStore(t, mem, store.Options{}) // the merge has healed it, so there is no warning
				}
			})
		}
	}
}

func TestAFilterThatCouldNotBeReadIsFetchedLater(t *testing.T) {
	inEachMode(t, func(t *testing.T, opts store.Options) {
		mem := storagetest.NewMem()
		writer := openStore(t, mem, opts)
		put(t, writer, "a", "1")
		down := true
		s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
			if down && call.Op == storagetest.Read {
				return errStorageDown
			}
			return call.Do()
		}), store.Options{Logger: new(warnings).logger()})
		wantEqual(t, "unfiltered segments", s.Stats().UnfilteredSegments, 1)
		_, _, err := s.Get(t.Context(), []byte("a"))
		wantErrorIs(t, err, store.ErrIO)

		down = false
		wantNoError(t, s.Refresh(t.Context()))
		wantEqual(t, "unfiltered segments", s.Stats().UnfilteredSegments, 0)
	})
}

func TestMostlyDeadPacksAreRewritten(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, perSegment(store.Options{SegmentKeys: 10}))
	put(t, s, testPairs(0, 1000)...)
	before := len(mem.Bytes(filesIn(mem, "filters/")[0]))
	_, err := s.DropOldest(t.Context(), 90)
	wantNoError(t, err)
	_, err = s.Clean(t.Context(), store.CleanOptions{Grace: -1})
	wantNoError(t, err)

	packs := filesIn(mem, "filters/")
	if len(packs) != 1 || len(mem.Bytes(packs[0])) > before/9 {
		t.Errorf("packs %v, the first of %d bytes; there were %d", packs, len(mem.Bytes(packs[0])), before)
	}
	wantContents(t, openStore(t, mem, store.Options{}), modelOf(testPairs(900, 100)...))
}
