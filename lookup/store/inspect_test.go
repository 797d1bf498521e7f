package store_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/store"
)

func inspectStore(t testing.TB, s *store.Store, opts store.InspectOptions) *store.Inspection {
	t.Helper()
	in, err := s.Inspect(t.Context(), opts)
	wantNoError(t, err)
	return in
}

// sortedPairs are dense and ascending, so their segments do not overlap.
func sortedPairs(n int) (pairs []string) {
	for i := range n {
		pairs = append(pairs, fmt.Sprintf("user%06d", i), "v")
	}
	return pairs
}

// leakyStore has segments of 1,000 keys, and filters that waste so many reads per miss.
func leakyStore(t *testing.T, mem *storagetest.Mem, wastedReads float64, pairs []string) *store.Store {
	opts := withFilter(bloomblock.Options{FalsePositiveRate: 0.05})
	opts.SegmentKeys = 1000
	s := openStore(t, mem, opts)
	put(t, s, pairs...)
	rebuild(t, s, toWaste(wastedReads))
	return s
}

func TestInspectReadsOnlyTheFiltersOfSegmentsUnlessItMeasures(t *testing.T) {
	mem, _, _ := unevenStore(t)
	counter := storagetest.Count(mem)
	s := openStore(t, counter, store.Options{})
	in := inspectStore(t, s, store.InspectOptions{})
	_, err := in.Plan(store.RebuildOptions{Budget: bloomblock.Budget{MemoryBytes: 5000}})
	wantNoError(t, err)
	var ownFilterBytes int64
	for _, d := range in.Segments {
		ownFilterBytes += d.Summary.FilterBytes
	}
	wantEqual(t, "bytes read of segments", counter.Bytes("segments/", storagetest.Read), ownFilterBytes)
	wantEqual(t, "filter bytes", in.FilterBytes, uint64(s.Stats().FilterBytes))
	wantEqual(t, "overlap", in.MaxOverlap, 5)

	counter.Reset()
	advice, err := s.Advise(t.Context())
	if advice != nil || in.Advice != nil || err != nil || counter.Calls("") != 0 {
		t.Errorf("a sound store got advice %+v, %v in %d calls", advice, err, counter.Calls(""))
	}
}

func TestExpectedWasteIsWhatLookupsWaste(t *testing.T) {
	const misses = 20_000
	for name, c := range map[string]struct {
		pairs   []string
		absent  func(i int) string
		overlap float64
	}{
		"overlapping": {testPairs(0, 10_000), func(i int) string { return testKey(10_000 + i) }, 10},
		"disjoint":    {sortedPairs(10_000), func(i int) string { return fmt.Sprintf("user%06d-%d", i/2, i) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			routedAndUnrouted(t, func(t *testing.T, settle func(store.Storage)) {
				mem := storagetest.NewMem()
				leakyStore(t, mem, 0.08*c.overlap, c.pairs)
				settle(mem)
				s := openStore(t, mem, store.Options{})
				for i := range misses {
					wantAbsent(t, s, c.absent(i))
				}
				wasted := float64(s.Stats().FalsePositives) / misses
				in := inspectStore(t, s, store.InspectOptions{Measure: misses})
				if math.Abs(in.WastedReads/wasted-1) > 0.15 || math.Abs(in.MeasuredWastedReads/wasted-1) > 0.2 {
					t.Errorf("expected %g and measured %g, where lookups wasted %g", in.WastedReads, in.MeasuredWastedReads, wasted)
				}
				wantEqual(t, "absent keys", in.AbsentKeys, misses)
				wantEqual(t, "overlap", float64(in.MaxOverlap), c.overlap)
				wantEqual(t, "has advice", in.Advice != nil, c.overlap > 1)
				for _, d := range in.Segments {
					testenv.CheckRate(t, d.FalsePositives, misses, d.Rate)
				}
			})
		})
	}
}

func TestStoredAndDeletedKeysAreNoFalsePositives(t *testing.T) {
	mem, _, pairs := layeredStore(t, store.Options{})
	keys := [][]byte{[]byte("absent"), []byte("absent")}
	for pair := range slices.Chunk(pairs, 2) {
		keys = append(keys, []byte(pair[0]))
	}
	in := inspectStore(t, openStore(t, mem, store.Options{}), store.InspectOptions{AbsentKeys: keys})
	if in.AbsentKeys != 1 || in.PresentKeys != 21 || in.MeasuredWastedReads != 0 {
		t.Errorf("got %d absent and %d present keys, which waste %g reads", in.AbsentKeys, in.PresentKeys, in.MeasuredWastedReads)
	}
}

func TestFollowingTheAdviceEndsIt(t *testing.T) {
	routedAndUnrouted(t, func(t *testing.T, settle func(store.Storage)) {
		mem := storagetest.NewMem()
		leakyStore(t, mem, 0.5, testPairs(0, 8000))
		settle(mem)
		s := openStore(t, mem, store.Options{})
		advice, err := s.Advise(t.Context())
		if err != nil || advice == nil || advice.WastedReads != inspectStore(t, s, store.InspectOptions{}).WastedReads {
			t.Fatalf("got %+v, %v", advice, err)
		}
		rebuild(t, s, advice.Rebuild)
		if in := inspectStore(t, s, store.InspectOptions{}); in.WastedReads > 0.01 || in.Advice != nil || in.FilterBytes > advice.FilterBytes {
			t.Errorf("%g reads are still wasted, in %d bytes, with advice %+v", in.WastedReads, in.FilterBytes, in.Advice)
		}
	})
}

func TestInspectShowsTheFilterThatLookupsUse(t *testing.T) {
	mem, segments, _ := layeredStore(t, store.Options{})
	for _, name := range filesIn(mem, "filters") {
		wantNoError(t, mem.Delete(t.Context(), name))
	}
	flipByte(mem, segments[1].Name, segments[1].Summary.DataBytes+segments[1].Summary.IndexBytes)

	s := openStore(t, mem, unlogged)
	in := inspectStore(t, s, store.InspectOptions{Measure: 100})
	for i, want := range []bloomblock.Kind{bloomblock.Bloom, 0, bloomblock.Bloom} {
		wantEqual(t, "kind", in.Segments[i].Filter.Kind, want)
		wantErrorIs(t, in.Segments[i].FilterErr, store.ErrDamaged)
	}
	wantEqual(t, "filter bytes", in.FilterBytes, uint64(s.Stats().FilterBytes))
	wantEqual(t, "keys that pass no filter", in.Segments[1].FalsePositives, 100)
	if in.WastedReads < 0.5 || in.Advice == nil || !in.Advice.Rebuild.DamagedOnly {
		t.Fatalf("%g reads are wasted, with advice %+v", in.WastedReads, in.Advice)
	}
	rebuild(t, s, in.Advice.Rebuild)
	wantAllRouted(t, s)
	wantEqual(t, "unfiltered segments", s.Stats().UnfilteredSegments, 0)
}

func TestAPlanForNoKeysTakesNoMemory(t *testing.T) {
	s := openStore(t, storagetest.NewMem(), store.Options{})
	put(t, s)
	plan, err := inspectStore(t, s, store.InspectOptions{}).Plan(store.RebuildOptions{})
	wantNoError(t, err)
	wantEqual(t, "bytes", plan.FilterBytes, 0)
}
