package lookup_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

// Keys come from a tiny alphabet, so that they collide, nest and share ends.
var keyGenerator = rapid.Custom(func(t *rapid.T) string {
	stem := rapid.SampledFrom([]string{"", "", "a-stem-past-eight-bytes"}).Draw(t, "stem")
	return stem + string(rapid.SliceOfN(rapid.SampledFrom([]byte{0, '/', 'a', 0xff}), 0, 4).Draw(t, "rest"))
})

func drawSegmentOptions(t *rapid.T) segment.Options {
	return segment.Options{
		Filter: bloomblock.Options{
			Kind:              rapid.SampledFrom([]bloomblock.Kind{0, 0, 0, bloomblock.Blocked, bloomblock.Ribbon}).Draw(t, "kind"),
			FalsePositiveRate: rapid.SampledFrom([]float64{0.5, 0.5, 0.01}).Draw(t, "rate"),
			Salt:              rapid.SampledFrom([]uint64{0, 0, 7}).Draw(t, "salt"),
		},
		PrefixRule: rapid.SampledFrom([]segment.PrefixRule{
			segment.NoPrefix(), segment.FixedPrefix(1), segment.FixedPrefix(3), segment.DelimitedPrefix('/'), segment.WithoutSuffix(1),
		}).Draw(t, "rule"),
	}
}

// drawChange adds some segments to a host and removes some. contents has the records of
// each segment, before and after.
func drawChange(t *rapid.T, h *host, contents []records) []records {
	values := rapid.SampledFrom([]string{"", "x", "y", strings.Repeat("long", 400), tombstone})
	for range rapid.IntRange(0, 24).Draw(t, "added") {
		added := rapid.MapOfN(keyGenerator, values, 0, 12).Draw(t, "records")
		contents = append(contents, added)
		h.add(t, drawSegmentOptions(t), added)
		if rapid.IntRange(0, 15).Draw(t, "filter lost") == 15 {
			h.segments[len(h.segments)-1].Summary.Filter = nil
		}
	}

	from := rapid.IntRange(0, len(contents)).Draw(t, "removed from")
	to := rapid.IntRange(from, min(from+4, len(contents))).Draw(t, "removed to")
	h.segments = slices.Delete(h.segments, from, to)
	return slices.Delete(contents, from, to)
}

// flatten returns the live records, and every key that has a record or a tombstone.
func flatten(oldestFirst []records) (model records, keys []string) {
	model = records{}
	for _, r := range oldestFirst {
		maps.Copy(model, r)
	}
	keys = slices.Sorted(maps.Keys(model))
	maps.DeleteFunc(model, func(_, v string) bool { return v == tombstone })
	return model, keys
}

func TestAgainstAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := &host{}
		readers := []*lookup.Reader{
			h.newReader(t, lookup.Options{}),
			h.newReader(t, lookup.Options{DisableFilters: true, MaxOpenFiles: 1, CacheBytes: 1}),
			h.newReader(t, lookup.Options{OverlapReads: 3, MaxOpenFiles: 2, CacheBytes: 16 << 10}),
		}

		var contents []records
		for range rapid.IntRange(1, 3).Draw(t, "rounds") {
			contents = drawChange(t, h, contents)
			model, keys := flatten(contents)
			keys = append(keys, rapid.SliceOfN(keyGenerator, 5, 10).Draw(t, "other keys")...)
			for _, r := range readers {
				must(t, r.Update(h.segments))
				if rapid.Bool().Draw(t, "sliced at once") {
					r.Slice()
				}
				checkLookups(t, r, model, keys)
				checkScan(t, r, model)
			}
			for i := range h.segments {
				h.segments[i].Summary.Filter = nil // the readers keep theirs
			}
		}

		for _, r := range readers {
			must(t, r.Close())
		}
		if h.open != 0 {
			t.Fatalf("%d files are still open", h.open)
		}
	})
}

type counts struct{ lookups, found, rangeSkips, filterSkips, positives, falsePositives, bypassed uint64 }

func countsOf(r *lookup.Reader) counts {
	s := r.Stats()
	return counts{s.Lookups, s.Found, s.RangeSkips, s.FilterSkips, s.FilterPositives, s.FalsePositives, s.FiltersBypassed}
}

// countsDuring returns how much the counters rose while run ran.
func countsDuring(r *lookup.Reader, run func()) counts {
	a := countsOf(r)
	run()
	b := countsOf(r)
	return counts{b.lookups - a.lookups, b.found - a.found, b.rangeSkips - a.rangeSkips, b.filterSkips - a.filterSkips,
		b.positives - a.positives, b.falsePositives - a.falsePositives, b.bypassed - a.bypassed}
}

// checkLookups checks that Get, Explain and MultiGet agree with the model, and
// that all three count what Explain shows.
func checkLookups(t *rapid.T, r *lookup.Reader, model records, keys []string) {
	check := func(k string, got []byte, found bool) {
		if want, exists := model[k]; found != exists || string(got) != want {
			t.Fatalf("%q: got %q, %v; want %q, %v", k, got, found, want, exists)
		}
	}
	var batch [][]byte
	single := countsDuring(r, func() {
		for _, k := range keys {
			got, found, err := r.Get(context.Background(), []byte(k))
			must(t, err)
			check(k, got, found)
			batch = append(batch, []byte(k))
		}
	})
	batched := countsDuring(r, func() {
		results, err := r.MultiGet(context.Background(), batch)
		must(t, err)
		for i, k := range keys {
			check(k, results[i].Value, results[i].Found)
		}
	})
	seen := map[lookup.Outcome]uint64{}
	explained := countsDuring(r, func() {
		for _, k := range keys {
			e, err := r.Explain(context.Background(), []byte(k))
			must(t, err)
			check(k, e.Value, e.Found)
			for _, step := range e.Steps {
				seen[step.Outcome]++
			}
		}
	})
	if single != batched || single != explained || single.lookups != uint64(len(keys)) || !single.agreeWith(seen) {
		t.Fatalf("Get counted %v, MultiGet %v and Explain %v, for steps %v", single, batched, explained, seen)
	}
}

// agreeWith reports whether the counts are those of lookups that had so many steps of each outcome.
func (c counts) agreeWith(steps map[lookup.Outcome]uint64) bool {
	reads := steps[lookup.FalsePositive] + steps[lookup.UnfilteredMiss] + steps[lookup.Found] + steps[lookup.Deleted]
	return c.found == steps[lookup.Found] &&
		c.rangeSkips == steps[lookup.OutOfRange] &&
		c.filterSkips == steps[lookup.FilterNegative] &&
		c.falsePositives == steps[lookup.FalsePositive] &&
		c.positives+c.bypassed == reads
}

// chooses reports whether a scan should give a live key.
func chooses(opts lookup.ScanOptions, key string) bool {
	inRange := key >= string(opts.Start) && (len(opts.End) == 0 || key < string(opts.End))
	rightLength := opts.SuffixBytes == 0 || len(key) == len(opts.Prefix)+opts.SuffixBytes
	return inRange && rightLength && strings.HasPrefix(key, string(opts.Prefix))
}

func checkScan(t *rapid.T, r *lookup.Reader, model records) {
	optional := rapid.OneOf(rapid.Just(""), keyGenerator)
	for range 4 {
		opts := lookup.ScanOptions{
			Prefix:      []byte(optional.Draw(t, "prefix")),
			Start:       []byte(optional.Draw(t, "start")),
			End:         []byte(optional.Draw(t, "end")),
			SuffixBytes: rapid.IntRange(0, 2).Draw(t, "suffix"),
		}
		var want []string
		for _, k := range slices.Sorted(maps.Keys(model)) {
			if chooses(opts, k) {
				want = append(want, k, model[k])
			}
		}

		var got []string
		c := r.Snapshot().Scan(context.Background(), opts)
		for c.Next() {
			got = append(got, string(c.Key()), string(c.Value()))
		}
		must(t, c.Err())
		if !slices.Equal(got, want) {
			t.Fatalf("scanned %.20q, want %.20q", got, want)
		}
	}
}
