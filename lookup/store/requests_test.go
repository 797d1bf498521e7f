package store_test

import (
	"context"
	"strings"
	"sync/atomic"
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

func TestRequestsAfterSingleCommits(t *testing.T) {
	commits := 1024
	if testenv.Long() {
		commits = 5000
	} else if testing.Short() {
		commits = 215
	}
	mem := storagetest.NewMem()
	writer := openStore(t, mem, store.Options{})
	put(t, writer)
	rebuild(t, writer, store.RebuildOptions{Budget: bloomblock.Budget{WastedReads: 1e-7}})
	for i := range commits {
		put(t, writer, testPairs(4*i, 4)...)
	}

	counter := storagetest.Count(mem)
	s := openStore(t, counter, store.Options{CacheBytes: -1})
	for i := range 1000 {
		wantAbsent(t, s, testKey(-1-i))
	}
	wantEqual(t, "calls on segments, to open and to miss", counter.Calls("segments/"), 0)
	if requests := requestsOf(counter); requests > 12 {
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
	writer := openStore(t, mem, store.Options{})
	put(t, writer, testPairs(0, 5000)...)
	large := filesIn(mem, "filters/")[0]
	reader := openStore(t, counter, store.Options{})
	counter.Reset()
	for round := range 10 {
		put(t, writer, testPairs(5000+10*round, 10)...)
		wantNoError(t, reader.Refresh(t.Context()))
	}
	wantEqual(t, "calls on the filter that it had", counter.Calls(large), 0)
	wantEqual(t, "calls on segments", counter.Calls("segments/"), 0)
	wantContents(t, reader, modelOf(testPairs(0, 5100)...))
}

func TestTheOwnFiltersOfUnroutedSegmentsAreReadOnce(t *testing.T) {
	mem, segments, pairs := layeredStore(t, store.Options{})
	unroute(t, mem)
	counter := storagetest.Count(mem)
	s := openStore(t, counter, store.Options{})
	wantEqual(t, "reads of segments to open", counter.Calls("segments/", storagetest.Read), len(segments))

	counter.Reset()
	unroute(t, mem) // another generation of the same segments
	wantNoError(t, s.Refresh(t.Context()))
	for i := range 100 {
		wantAbsent(t, s, testKey(1000+i))
	}
	wantEqual(t, "calls on segments, to refresh and to miss", counter.Calls("segments/"), 0)
	wantContents(t, s, modelOf(pairs...))
}

func TestACancelledRefreshChangesNothing(t *testing.T) {
	routedAndUnrouted(t, func(t *testing.T, settle func(store.Storage)) {
		mem := storagetest.NewMem()
		writer := openStore(t, mem, store.Options{SegmentKeys: 10})
		put(t, writer, testPairs(0, 40)...)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var refreshing atomic.Bool
		counter := storagetest.Count(storagetest.Intercept(mem, func(call *storagetest.Call) error {
			if refreshing.Load() && call.Op == storagetest.Open && !strings.HasPrefix(call.Name, "checkpoints/") {
				cancel()
			}
			return call.Do()
		}))
		s := openStore(t, counter, store.Options{})
		wantValue(t, s, testKey(1), "value 1")
		generation := s.Generation()
		compactStore(t, writer, store.CompactOptions{})
		settle(mem)

		refreshing.Store(true)
		wantErrorIs(t, s.Refresh(ctx), context.Canceled)
		wantEqual(t, "generation", s.Generation(), generation)
		counter.Reset()
		wantValue(t, s, testKey(1), "value 1")
		wantEqual(t, "calls for a cached key", counter.Calls(""), 0)
	})
}

// routedAndUnrouted runs a test twice. settle leaves a store as it is, or unroutes it.
func routedAndUnrouted(t *testing.T, test func(t *testing.T, settle func(store.Storage))) {
	t.Run("routed", func(t *testing.T) { test(t, func(store.Storage) {}) })
	t.Run("unrouted", func(t *testing.T) { test(t, func(storage store.Storage) { unroute(t, storage) }) })
}

func TestAFilterThatCouldNotBeReadIsFetchedLater(t *testing.T) {
	routedAndUnrouted(t, func(t *testing.T, settle func(store.Storage)) {
		mem := storagetest.NewMem()
		put(t, openStore(t, mem, store.Options{}), "a", "1")
		settle(mem)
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

func TestMostlyDeadFiltersAreRewritten(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{SegmentKeys: 10})
	put(t, s, testPairs(0, 1000)...)
	before := len(mem.Bytes(filesIn(mem, "filters/")[0]))
	_, err := s.DropOldest(t.Context(), 90)
	wantNoError(t, err)
	_, err = s.Clean(t.Context(), store.CleanOptions{Grace: -1})
	wantNoError(t, err)

	filters := filesIn(mem, "filters/")
	if len(filters) != 1 || len(mem.Bytes(filters[0])) > before/8 {
		t.Errorf("filters %v, the first of %d bytes; there were %d", filters, len(mem.Bytes(filters[0])), before)
	}
	wantContents(t, openStore(t, mem, store.Options{}), modelOf(testPairs(900, 100)...))
}
