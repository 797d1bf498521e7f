package lookup_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

func TestAnUpdateKeepsUnchangedFilters(t *testing.T) {
	h := interleaved(t, segment.Options{}, 70, 2000)
	r := h.reader(t, lookup.Options{})
	r.Slice()
	h.add(t, segment.Options{}, numbered(1, 2, 10))
	allocated := testenv.AllocatedBytes(func() { must(t, r.Update(h.segments)) })
	if s := r.Stats(); s.SlicedSegments != 70 || s.Segments != 71 || allocated > uint64(s.FilterBytes)/4 {
		t.Errorf("allocated %d bytes; %+v", allocated, s)
	}
}

// wantFlatCost fails the test if work allocates much more among many segments than among few.
func wantFlatCost(t *testing.T, fill func(h *host, i int), work func(r *lookup.Reader)) {
	t.Helper()
	h := &host{}
	var costs []uint64
	for _, segments := range []int{20, 1000} {
		for i := len(h.segments); i < segments; i++ {
			fill(h, i)
		}
		r := h.reader(t, lookup.Options{})
		r.Slice()
		work(r)
		costs = append(costs, testenv.AllocatedBytes(func() { work(r) }))
		must(t, r.Close())
	}
	if costs[1] > 2*costs[0] && !testenv.Race {
		t.Errorf("allocated %d bytes among 20 segments, and %d among 1,000", costs[0], costs[1])
	}
}

func TestMultiGetTakesCandidatesLazily(t *testing.T) {
	var keys [][]byte
	for i := range 50 {
		keys = append(keys, keysOf(i)...)
	}
	wantFlatCost(t, func(h *host, _ int) { h.add(t, segment.Options{}, numbered(0, 1, 50)) }, func(r *lookup.Reader) {
		_, err := r.MultiGet(t.Context(), keys)
		must(t, err)
		if r.Stats().SegmentsOpened != 1 {
			t.Errorf("stats: %+v", r.Stats())
		}
	})
}

func TestAShortScanTakesOnlyTheSegmentsThatItNeeds(t *testing.T) {
	wantFlatCost(t, func(h *host, i int) { h.add(t, exact, numbered(4*i, 1, 4)) }, func(r *lookup.Reader) {
		scan := r.Snapshot().Scan(t.Context(), lookup.ScanOptions{Start: []byte(key(9))})
		for i := 9; i < 19; i++ {
			if !scan.Next() || string(scan.Key()) != key(i) {
				t.Fatalf("got %q, %v; want %s", scan.Key(), scan.Err(), key(i))
			}
		}
		if opened := r.Stats().SegmentsOpened; opened != 3 {
			t.Errorf("opened %d segments", opened)
		}
	})
}

func TestAPrefixScanThatIsRuledOutCostsLittle(t *testing.T) {
	options := exact
	options.PrefixRule = segment.FixedPrefix(4)
	fill := func(h *host, i int) {
		h.add(t, options, records{"aaaa": "", fmt.Sprintf("t%03d/", i): "", "zzzz": ""})
	}
	absent := lookup.ScanOptions{Prefix: []byte("none")}
	wantFlatCost(t, fill, func(r *lookup.Reader) {
		allocations := testing.AllocsPerRun(10, func() { r.Snapshot().Scan(t.Context(), absent).Next() })
		if s := r.Stats(); allocations > 2 || s.PrefixSkips == 0 || s.SegmentsOpened != 0 {
			t.Errorf("%v allocations; %+v", allocations, s)
		}
	})
}

func TestCandidatesComeNewestFirst(t *testing.T) {
	h := &host{}
	var want []int
	for i := range 300 {
		h.add(t, exact, numbered(0, 1+i%3, 5))
		if i%3 != 1 {
			want = slices.Insert(want, 0, i)
		}
	}
	r := h.reader(t, lookup.Options{})
	for range 2 {
		var got []int
		for at, name := range r.Snapshot().Candidates([]byte(key(3))) {
			got = append(got, at)
			if name != h.segments[at].Name {
				t.Errorf("position %d is named %s", at, name)
			}
		}
		if !slices.Equal(got, want) || h.opens != 0 {
			t.Errorf("got %v, with %d opens", got, h.opens)
		}
		r.Slice()
	}
}
