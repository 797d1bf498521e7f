package lookup_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

func TestAMissOpensNothingAndAllocatesNothing(t *testing.T) {
	for _, segments := range []int{1, 16, 200} {
		h := interleaved(t, exact, segments, 20)
		r := h.reader(t, lookup.Options{})
		absent := []byte(key(10*segments + 1))
		for _, state := range []string{"unsliced", "sliced"} {
			allocations := testing.AllocsPerRun(50, func() {
				if _, found, err := r.Get(context.Background(), absent); found || err != nil {
					t.Fatal(found, err)
				}
			})
			if allocations != 0 || h.opens != 0 {
				t.Errorf("%d %s segments: %v allocations and %d opens", segments, state, allocations, h.opens)
			}
			r.Slice()
		}
		if s := r.Stats(); s.FilterSkips != s.Lookups*uint64(segments) || s.RangeSkips != 0 {
			t.Errorf("stats: %+v", s)
		}
	}
}

func TestReadsOfAHit(t *testing.T) {
	for _, c := range []struct {
		cacheBytes int64
		want       []int // reads so far after a first hit, one in another block, and that again
	}{{0, []int{2, 3, 3}}, {-1, []int{2, 3, 4}}} {
		h := interleaved(t, exact, 4, 1000)
		r := h.reader(t, lookup.Options{CacheBytes: c.cacheBytes})
		var got []int
		for _, n := range []int{0, 4000, 4000} {
			wantGet(t, r, key(n), value(n))
			got = append(got, h.reads)
		}
		if s := r.Stats(); !slices.Equal(got, c.want) || h.opens != 1 || s.BlockReads != uint64(h.reads) || s.SegmentsOpened != 1 {
			t.Errorf("cache %d: reads %v, want %v; %d opens; %+v", c.cacheBytes, got, c.want, h.opens, s)
		}

		dst := make([]byte, 0, 64)
		present := []byte(key(4000))
		n := testing.AllocsPerRun(20, func() { _, _, _ = r.AppendGet(context.Background(), dst, present) })
		if n != 0 && !testenv.Race {
			t.Errorf("cache %d: AppendGet made %v allocations", c.cacheBytes, n)
		}
	}
}

func TestTheCallerOwnsValuesAndSummaries(t *testing.T) {
	h := interleaved(t, exact, 1, 10)
	r := h.reader(t, lookup.Options{})
	s := &h.segments[0].Summary
	clear(s.Filter)
	clear(s.Largest)
	for range 3 {
		wantGet(t, r, key(4), value(4))
		got, _, _ := r.Get(t.Context(), []byte(key(4)))
		clear(got)
	}
}

func TestExplain(t *testing.T) {
	h := &host{}
	h.add(t, exact, records{"a": "", "m": "shadowed"})
	h.add(t, exact, records{"gone": "old", "m": "new"})
	h.add(t, exact, records{"gone": tombstone, "z": ""})
	h.add(t, exact, records{"a": "", "z": ""})
	h.add(t, exact, records{"x": ""})
	h.segments[3].Summary.Filter = nil
	r := h.reader(t, lookup.Options{})
	for k, want := range map[string]string{
		"m":    "4.seg out_of_range, 3.seg unfiltered_miss, 2.seg filter_negative, 1.seg found",
		"gone": "4.seg out_of_range, 3.seg unfiltered_miss, 2.seg deleted",
		"b":    "4.seg out_of_range, 3.seg unfiltered_miss, 2.seg out_of_range, 1.seg out_of_range, 0.seg filter_negative",
	} {
		e, err := r.Explain(t.Context(), []byte(k))
		must(t, err)
		var steps []string
		for _, step := range e.Steps {
			steps = append(steps, fmt.Sprint(step.Segment, " ", step.Outcome))
		}
		if got := strings.Join(steps, ", "); got != want || e.Found != (k == "m") {
			t.Errorf("%q: found is %v after %s; want %s", k, e.Found, got, want)
		}
	}
}

func TestAFilterWithAnyBitFlippedIsBypassed(t *testing.T) {
	h := interleaved(t, segment.Options{}, 1, 100)
	r := h.reader(t, lookup.Options{})
	filter := h.segments[0].Summary.Filter
	for bit := range 8 * len(filter) {
		filter[bit/8] ^= 1 << (bit % 8)
		must(t, r.Update(h.segments))
		wantGet(t, r, key(bit%100*2), value(bit%100*2))
		filter[bit/8] ^= 1 << (bit % 8)
	}
	if s := r.Stats(); s.FiltersBypassed != s.Lookups || s.UnfilteredSegments != 1 || h.warnings() != 8*len(filter) {
		t.Errorf("%d warnings; %+v", h.warnings(), s)
	}
	must(t, r.Update(h.segments))
	if s := r.Stats(); s.UnfilteredSegments != 0 {
		t.Errorf("a sound filter did not replace the bypassed one: %+v", s)
	}
}

func TestSwappedFiltersAreBypassed(t *testing.T) {
	h := interleaved(t, exact, 2, 10)
	a, b := &h.segments[0].Summary, &h.segments[1].Summary
	a.Filter, b.Filter = b.Filter, a.Filter
	r := h.reader(t, lookup.Options{})
	wantGet(t, r, key(4), value(4))
	wantGet(t, r, key(6), value(6))
	if s := r.Stats(); s.UnfilteredSegments != 2 || h.warnings() != 2 {
		t.Errorf("%d warnings; %+v", h.warnings(), s)
	}
}

func TestAnUnreadableSegmentNeverYieldsAnOlderValue(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(h *host)
		want  []error
	}{
		"missing": {func(h *host) { h.remove("1.seg") }, []error{lookup.ErrIO, fs.ErrNotExist}},
		"flipped": {func(h *host) { h.files["1.seg"][3] ^= 1 }, []error{lookup.ErrDamaged}},
		"cut":     {func(h *host) { h.files["1.seg"] = h.files["1.seg"][:9] }, []error{lookup.ErrDamaged}},
		"swapped": {func(h *host) { h.files["1.seg"] = h.files["0.seg"] }, []error{lookup.ErrDamaged}},
	} {
		for _, overlap := range []int{1, 4} {
			h := &host{}
			h.add(t, exact, records{"k": "old", "l": "old"})
			h.add(t, exact, records{"k": "new", "l": "mid"})
			h.add(t, exact, records{"l": "new"})
			c.spoil(h)
			r := h.reader(t, lookup.Options{OverlapReads: overlap})
			wantGet(t, r, "l", "new") // decided before the spoiled segment matters
			_, _, getErr := r.Get(t.Context(), []byte("k"))
			_, multiErr := r.MultiGet(t.Context(), [][]byte{[]byte("k")})
			_, explainErr := r.Explain(t.Context(), []byte("k"))
			scan := r.Snapshot().Scan(t.Context(), lookup.ScanOptions{})
			if scan.Next() {
				t.Errorf("%s: the scan gave %q", name, scan.Value())
			}
			for _, err := range []error{getErr, multiErr, explainErr, scan.Err()} {
				for _, want := range c.want {
					if !errors.Is(err, want) || !strings.Contains(err.Error(), "1.seg") {
						t.Errorf("%s: got %v, want %v naming the file", name, err, want)
					}
				}
			}
		}
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	h := interleaved(t, exact, 2, 10)
	for _, options := range []lookup.Options{{MaxOpenFiles: -1}, {Concurrency: -1}, {OverlapReads: -1}} {
		if _, err := lookup.New(h.openFile, options); !errors.Is(err, lookup.ErrInvalid) {
			t.Errorf("%+v: %v", options, err)
		}
	}
	if _, err := lookup.New(nil, lookup.Options{}); !errors.Is(err, lookup.ErrInvalid) {
		t.Errorf("no open function: %v", err)
	}
	r := h.reader(t, lookup.Options{})
	for name, spoil := range map[string]func(*segment.Summary){
		"zero":           func(s *segment.Summary) { *s = segment.Summary{} },
		"repeated":       func(s *segment.Summary) { *s = h.segments[0].Summary },
		"no key count":   func(s *segment.Summary) { s.Keys = 0 },
		"no key range":   func(s *segment.Summary) { s.Smallest, s.Largest = nil, nil },
		"range reversed": func(s *segment.Summary) { s.Smallest, s.Largest = s.Largest, s.Smallest },
		"index outside":  func(s *segment.Summary) { s.IndexBytes = 1 << 60 },
	} {
		segments := slices.Clone(h.segments)
		spoil(&segments[1].Summary)
		if err := r.Update(segments); !errors.Is(err, lookup.ErrInvalid) {
			t.Errorf("%s: %v", name, err)
		}
		wantGet(t, r, key(2), value(2))
	}
}

func TestUseAfterClose(t *testing.T) {
	h := interleaved(t, exact, 2, 10)
	r := h.reader(t, lookup.Options{})
	snapshot := r.Snapshot()
	scan := snapshot.Scan(t.Context(), lookup.ScanOptions{})
	scan.Next()
	must(t, r.Close())
	scan.Next()
	_, _, getErr := snapshot.Get(t.Context(), []byte(key(1)))
	_, multiErr := r.MultiGet(t.Context(), nil)
	_, explainErr := r.Explain(t.Context(), nil)
	for i, err := range []error{getErr, multiErr, explainErr, scan.Err(), r.Update(nil)} {
		if !errors.Is(err, lookup.ErrClosed) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	if s := r.Stats(); s.CacheBytes != 0 || s.OpenFiles != 0 {
		t.Errorf("still held: %+v", s)
	}
}

func TestSlicingWaitsForEnoughLookups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := interleaved(t, segment.Options{}, 70, 2000)
		r := h.reader(t, lookup.Options{})
		for _, c := range []struct{ lookups, sliced int }{{10, 0}, {200, 70}} {
			for i := range c.lookups {
				wantGet(t, r, key(2*i), value(2*i))
			}
			synctest.Wait()
			if s := r.Stats(); s.SlicedSegments != c.sliced || float64(s.FilterMemoryBytes) > 1.1*float64(s.FilterBytes) {
				t.Errorf("after %d lookups: %+v", c.lookups, s)
			}
		}
	})
}

func TestWastedReadsFollowTheRate(t *testing.T) {
	const segments, rate, misses = 64, 0.01, 10_000
	h := interleaved(t, segment.Options{Filter: bloomblock.Options{FalsePositiveRate: rate}}, segments, 1000)
	r := h.reader(t, lookup.Options{})
	r.Slice()
	for i := range misses {
		wantGet(t, r, key(2*segments+2*i+1), tombstone)
	}
	s := r.Stats()
	testenv.CheckRateAtMost(t, s.FalsePositives, segments*misses, rate)
	if s.FalsePositives != s.FilterPositives || s.FalsePositives < segments*misses*rate/2 {
		t.Errorf("stats: %+v", s)
	}
}

func TestTheCacheKeepsItsBoundAndItsHotBlocks(t *testing.T) {
	const segments, keys, bound = 8, 4000, 100 << 10
	h := interleaved(t, exact, segments, keys)
	r := h.reader(t, lookup.Options{CacheBytes: bound})
	hotReads := 0
	for i := range 4000 {
		n := i * 7919 % (segments * keys) * 2
		wantGet(t, r, key(n), value(n))
		if used := r.Stats().CacheBytes; used > bound {
			t.Fatalf("the cache holds %d bytes", used)
		}
		if i > 1000 {
			before := h.reads
			wantGet(t, r, key(30_000), value(30_000))
			hotReads += h.reads - before
		}
	}
	if used := r.Stats().CacheBytes; hotReads > 400 || used < bound*3/4 {
		t.Errorf("the hot block was read %d times in 3,000, with %d bytes cached", hotReads, used)
	}
	must(t, r.Update(nil))
	if s := r.Stats(); s.CacheBytes != 0 || s.OpenFiles != 0 {
		t.Errorf("held for removed segments: %+v", s)
	}
}

func TestAPrefixScanOpensOnlyWhatMayHoldThePrefix(t *testing.T) {
	options := exact
	options.PrefixRule = segment.FixedPrefix(4)
	h := &host{}
	for i := range 100 {
		h.add(t, options, records{"aaaa": "", fmt.Sprintf("t%03d/object", i): "v", "zzzz": ""})
	}
	for _, c := range []struct {
		prefix      string
		keys, opens int
	}{{"t042", 1, 1}, {"t042/ob", 1, 1}, {"t999", 0, 0}, {"t04", 10, 100}} {
		h.opens = 0
		r := h.newReader(t, lookup.Options{})
		r.Slice()
		keys := 0
		scan := r.Snapshot().Scan(t.Context(), lookup.ScanOptions{Prefix: []byte(c.prefix)})
		for scan.Next() && bytes.HasPrefix(scan.Key(), []byte(c.prefix)) {
			keys++
		}
		must(t, errors.Join(scan.Err(), r.Close()))
		if skips := r.Stats().PrefixSkips; keys != c.keys || h.opens != c.opens || skips != uint64(100-c.opens) {
			t.Errorf("%q: %d keys, %d opens and %d skips", c.prefix, keys, h.opens, skips)
		}
	}
}
