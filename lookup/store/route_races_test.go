package store_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

// mergeAway commits enough to fold every routing filter into one, and removes the old files.
func mergeAway(t *testing.T, mem *storagetest.Mem, pairs ...string) {
	t.Helper()
	old, s := filesIn(mem, "filters/"), openStore(t, mem, store.Options{})
	put(t, s, pairs...)
	_, err := s.Clean(t.Context(), store.CleanOptions{Grace: -1})
	wantNoError(t, err)
	if left := filesIn(mem, "filters/"); len(left) != 1 || slices.Contains(old, left[0]) {
		t.Fatalf("%q were not merged: %q", old, left)
	}
}

func TestAFilterThatIsMergedAwayUnderAReader(t *testing.T) {
	loadedAndOnDemand(t, func(t *testing.T, opts store.Options) {
		mem, _, pairs := routedStore(t, 8000)
		counter, model := storagetest.Count(mem), modelOf(pairs...)
		s := openStore(t, counter, opts) // which must not warn
		wantValue(t, s, testKey(1), "value 1")
		for round, first := 0, 10_000; round < 2; round++ { // the second takes the successor away too
			mergeAway(t, mem, append(testPairs(first, 2*first), testKey(1), "too new")...)
			first *= 3
			counter.Reset()
			for i := range 500 {
				wantAbsent(t, s, testKey(10_000+500*round+i))
			}
			// Only the entries of later segments match those keys.
			if reads := counter.Calls("segments/", storagetest.Read); reads > 7 || s.Stats().UnfilteredSegments > 0 {
				t.Errorf("round %d: %d reads of segments, of which %d are unfiltered", round, reads, s.Stats().UnfilteredSegments)
			}
			wantValue(t, s, testKey(1), "value 1")
		}
		wantContents(t, s, model)
		wantEqual(t, "generation", s.Generation(), 1)
	})
}

func TestAFilterThatIsMergedAwayAsAReaderOpens(t *testing.T) {
	mem, route, pairs := routedStore(t, 800)
	var once sync.Once
	s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
		if call.Name == route {
			once.Do(func() { mergeAway(t, mem, testPairs(1000, 3000)...) })
		}
		return call.Do()
	}), store.Options{})
	wantEqual(t, "unfiltered segments", s.Stats().UnfilteredSegments, 0)
	wantContents(t, s, modelOf(pairs...))
}

func TestTwoWritersMergeTheSameFilters(t *testing.T) {
	for name, before := range map[string]func(*storagetest.Call) bool{
		"reads them": func(c *storagetest.Call) bool { return strings.HasSuffix(c.Name, ".route") },
		"commits":    func(c *storagetest.Call) bool { return c.Op == storagetest.SwapManifest },
	} {
		t.Run("before the loser "+name, func(t *testing.T) {
			mem, _, pairs := routedStore(t, 800)
			winner, loser := append(testPairs(1000, 3000), testKey(1), "won"), append(testPairs(4000, 3000), testKey(1), "lost, so later")
			var raced atomic.Bool
			s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
				if before(call) && !raced.Swap(true) {
					put(t, openStore(t, mem, store.Options{}), winner...)
				}
				return call.Do()
			}), store.Options{DisableFilters: true})
			put(t, s, loser...)
			wantEqual(t, "generation", s.Generation(), 3)
			wantWellRouted(t, mem, modelOf(slices.Concat(pairs, winner, loser)...), 2)
		})
	}
}

// wantWellRouted also checks that clean-up leaves no filter that lost a race.
func wantWellRouted(t *testing.T, storage store.Storage, model map[string]string, mostFilters int) {
	t.Helper()
	s := openStore(t, storage, store.Options{})
	_, err := s.Clean(t.Context(), store.CleanOptions{Grace: -1})
	wantNoError(t, err)
	wantContents(t, s, model)
	wantNoFaults(t, storage)
	files, err := storage.List(t.Context(), "filters")
	wantNoError(t, err)
	in := inspectStore(t, s, store.InspectOptions{})
	if in.Routing.Filters > mostFilters || in.Routing.Filters != len(files) || in.WastedReads > 0.002 {
		t.Errorf("%d filters in %d files waste %g reads", in.Routing.Filters, len(files), in.WastedReads)
	}
}

func TestUpgradeBesideReadersAndWriters(t *testing.T) {
	const writers, commits, each = 2, 24, 50
	mem := storagetest.NewMem()
	put(t, openStore(t, mem, store.Options{SegmentKeys: 100}), testPairs(0, 1000)...)
	unroute(t, mem)
	var group errgroup.Group
	acknowledged := make(chan int, writers*commits)
	var writing sync.WaitGroup
	for writer := range writers {
		s := openStore(t, mem, store.Options{})
		writing.Add(1)
		group.Go(func() error {
			defer writing.Done()
			for commit := range commits {
				first, batch := 1000+each*(commit*writers+writer), s.NewBatch(t.Context())
				_ = writePairs(batch, testPairs(first, each)...) // Commit has the error
				if _, err := batch.Commit(t.Context()); err != nil {
					return err
				}
				acknowledged <- first
			}
			return nil
		})
	}
	go func() { writing.Wait(); close(acknowledged) }()

	stale, upgrader := openStore(t, mem, store.Options{}), openStore(t, mem, store.Options{})
	readers := []*store.Store{
		openStore(t, mem, store.Options{Strict: true}),
		openStore(t, mem, store.Options{Strict: true, FilterCacheBytes: 8 << 10}),
	}
	seen := 0
	for first := range acknowledged {
		seen++
		if seen == 4 {
			group.Go(func() error {
				_, err := upgrader.Upgrade(t.Context(), store.UpgradeOptions{})
				return err
			})
		}
		for _, s := range readers {
			wantValue(t, s, testKey(first), fmt.Sprint("value ", first))
			wantValue(t, s, testKey(first%1000), fmt.Sprint("value ", first%1000))
		}
		wantValue(t, stale, testKey(seen), fmt.Sprint("value ", seen))
	}
	wantNoError(t, group.Wait())
	put(t, upgrader)
	wantWellRouted(t, mem, modelOf(testPairs(0, 1000+writers*commits*each)...), 8)
}

func TestPagesOnDemand(t *testing.T) {
	mem := storagetest.NewMem()
	writer, keys := openStore(t, mem, store.Options{}), 0
	for _, n := range []int{150_000, 30_000, 6000} {
		put(t, writer, testPairs(keys, n)...)
		keys += n
	}
	const filters, misses = 3, 2000
	counter, budget := storagetest.Count(mem), writer.Stats().FilterBytes/20
	s := openStore(t, counter, store.Options{FilterCacheBytes: budget})
	snapshot, err := s.Snapshot(t.Context())
	wantNoError(t, err)
	wantEqual(t, "an unread filter may contain a key", snapshot.MayContain([]byte(testKey(keys))), true)
	wantEqual(t, "reads to open", counter.Calls("", storagetest.Read), 0)
	wantAbsent(t, s, testKey(keys))
	if stats := s.Stats(); stats.RoutingFilters != filters || stats.FilterReads != 2*filters || stats.FilterBytesRead > filters*8<<10 {
		t.Errorf("after one miss: %+v", stats)
	}
	for i := range misses {
		wantAbsent(t, s, testKey(keys+i))
		if s.Stats().FilterMemoryBytes > budget {
			t.Fatalf("%d bytes are held, of %d", s.Stats().FilterMemoryBytes, budget)
		}
	}
	stats := s.Stats()
	wantEqual(t, "reads of filters", int(stats.FilterReads), counter.Calls("filters/", storagetest.Read))
	wantEqual(t, "their bytes", int64(stats.FilterBytesRead), counter.Bytes("filters/", storagetest.Read))
	if stats.FilterReads > filters*(misses+2) {
		t.Errorf("%d reads for %d misses", stats.FilterReads, misses)
	}

	// Loaded, a miss needs neither I/O nor memory.
	key, before := []byte(testKey(keys)), writer.Stats()
	for i := keys; writer.Stats().FalsePositives > before.FalsePositives || i == keys; i++ {
		key, before = []byte(testKey(i)), writer.Stats()
		wantAbsent(t, writer, string(key))
	}
	wantEqual(t, "allocations", testing.AllocsPerRun(100, func() { _, _, _ = writer.Get(t.Context(), key) }), 0)
	wantEqual(t, "reads", writer.Stats().FilterReads, before.FilterReads)
}

func TestAPausedFilterWriteHoldsUpNoOtherCommit(t *testing.T) {
	mem, _, pairs := routedStore(t, 800)
	paused, resume := make(chan struct{}), make(chan struct{})
	var first atomic.Bool
	s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
		if call.Op == storagetest.Commit && strings.HasSuffix(call.Name, ".route") && !first.Swap(true) {
			close(paused)
			<-resume
		}
		return call.Do()
	}), store.Options{})
	var merging errgroup.Group
	merging.Go(func() error { return commitPairs(t.Context(), s, testPairs(1000, 3000)...) })
	<-paused
	for i := range 20 {
		put(t, s, testPairs(5000+i, 1)...)
	}
	wantValue(t, s, testKey(5019), "value 5019")
	close(resume)
	wantNoError(t, merging.Wait())
	wantWellRouted(t, mem, modelOf(slices.Concat(pairs, testPairs(1000, 3000), testPairs(5000, 20))...), 5)
}
