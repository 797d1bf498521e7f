package storebench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/store"
)

// exact has no false positive in a test, so that counts are certain.
var exact = bloomblock.Options{FalsePositiveRate: 1e-12}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func text(t *testing.T, r *Report) string {
	t.Helper()
	var out bytes.Buffer
	if err := r.WriteText(&out); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in: %.3000s", part, got)
		}
	}
}

// privateTempDir returns a check that nothing is left in the temporary folder.
func privateTempDir(t *testing.T) func() {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
	return func() {
		t.Helper()
		if left := must(os.ReadDir(dir))(t); len(left) > 0 {
			t.Fatalf("left behind: %v", left)
		}
	}
}

func TestStandardCounts(t *testing.T) {
	wantClean := privateTempDir(t)
	opts := Options{
		Selection:   Selection{Lookups: 400, MissRatio: new(0.75)},
		Segments:    6,
		SegmentKeys: 5000,
		Filter:      exact,
	}
	r := must(Standard(t.Context(), opts))(t)
	wantClean()
	if len(r.Runs) != 3 || len(r.Warnings) > 0 {
		t.Fatalf("runs %+v, warnings %q", r.Runs, r.Warnings)
	}
	routed, off, on := r.Runs[0], r.Runs[1], r.Runs[2]
	for _, c := range []struct {
		what      string
		got, want uint64
	}{
		{"lookups", uint64(on.Lookups), 400},
		{"lookups without filters", uint64(off.Lookups), 400},
		{"misses", uint64(on.Absent.Lookups), 300},
		{"hits", uint64(off.Present.Lookups), 100},
		{"reads by misses", on.Absent.BlockReads + on.Absent.BytesRead, 0},
		{"opens by misses", on.Absent.SegmentsOpened, 0},
		{"opens by misses without filters", off.Absent.SegmentsOpened, 6},
		{"searches", on.filters.Searched, 100},
		{"reads", on.BlockReads, on.Present.BlockReads},
		{"searches with routing", routed.filters.Searched, 100 + routed.filters.FalsePositives},
		{"filter bytes", uint64(routed.FilterBytes), uint64(r.setup.FilterBytes)},
		{"filter bytes without filters", uint64(off.FilterBytes), 0},
	} {
		if c.got != c.want {
			t.Errorf("%s: %d, want %d", c.what, c.got, c.want)
		}
	}
	// A key is now and then outside a segment's range, and a block is read once.
	if n := off.Absent.filters.Searched; n < 1780 || n > 1800 {
		t.Errorf("300 misses searched %d segments without filters, want nearly 1,800", n)
	}
	if n := on.BlockReads; n < 6+80 || n > 6+100 {
		t.Errorf("100 hits made %d reads, want 6 indexes and nearly 100 blocks", n)
	}
	if on.NsPerLookup <= 0 || on.P50 > on.P99 {
		t.Errorf("mean %v, p50 %v, p99 %v", on.NsPerLookup, on.P50, on.P99)
	}
	wantText(t, text(t, r), "6 segments, 30,000 keys", "75% for absent keys",
		"Absent keys mean", "Present keys mean", "Mixed mean", "Every answer was checked")
}

func TestRoutingBesideAFilterForEachSegment(t *testing.T) {
	const segments, misses = 40, 2000
	opts := Options{
		Selection:   Selection{Lookups: misses, MissRatio: new(1.0)},
		Segments:    segments,
		SegmentKeys: 500,
		Filter:      bloomblock.Options{Kind: bloomblock.Bloom},
	}
	r := must(Standard(t.Context(), opts))(t)
	if len(r.Runs) != 3 || r.Runs[2].Name != filtersNew || len(r.Warnings) > 0 {
		t.Fatalf("runs %+v, warnings %q", r.Runs, r.Warnings)
	}
	// Routing wastes at most 0.002 reads per miss, and each segment's filter about 0.001.
	if routed, own := r.Runs[0].filters.Searched, r.Runs[2].filters.Searched; routed > 20 || own < 20 || own > 4*segments {
		t.Errorf("%d searches with routing, and %d with per-segment filters", routed, own)
	}
	wantText(t, text(t, r), "1 routing filter,")
}

func TestMixedSegmentsAndSmallCaches(t *testing.T) {
	opts := Options{Selection: Selection{Lookups: 2000, MissRatio: new(1.0)}, Segments: 3, Mixed: true}
	ample := must(Standard(t.Context(), opts))(t)
	if want := rig.Mixed(3).Records(); ample.setup.Keys != want || ample.setup.Segments != 3 {
		t.Errorf("%d keys in %d segments, want %d in 3", ample.setup.Keys, ample.setup.Segments, want)
	}
	opts.CacheBytes, opts.FilterCacheBytes = 64<<10, 32<<10
	small := must(Standard(t.Context(), opts))(t)
	if loaded, onDemand := ample.Runs[0].BlockReads, small.Runs[0].BlockReads; loaded > 50 || onDemand < 500 {
		t.Errorf("misses made %d reads with the filters loaded, and %d on demand", loaded, onDemand)
	}
	if large, little := ample.Runs[1].BlockReads, small.Runs[1].BlockReads; little < 2*large {
		t.Errorf("without filters, %d reads behind a large cache and %d behind a small one", large, little)
	}
	wantText(t, text(t, small), "the mixed workload: 3 segments", "on demand in 32 KiB", "Cache 64 KiB")
}

func TestJSONKeys(t *testing.T) {
	opts := Options{
		Selection:   Selection{Lookups: 10, MissRatio: new(0.0)},
		Segments:    2,
		SegmentKeys: 50,
		Latency:     time.Microsecond,
	}
	r := must(Standard(t.Context(), opts))(t)
	var got struct {
		Runs    []map[string]any
		Latency int `json:"simulated_latency_ns"`
	}
	if err := json.Unmarshal(must(json.Marshal(r))(t), &got); err != nil {
		t.Fatal(err)
	}
	for i, name := range []string{"filters-on", "filters-off"} {
		run := got.Runs[i]
		if run["name"] != name || run["lookups"] != 10.0 || run["absent"] != nil {
			t.Errorf("run %d is %v", i, run)
		}
		for _, key := range []string{"ns_per_lookup", "p50_ns", "p99_ns", "block_reads", "bytes_read", "segments_opened"} {
			if _, ok := run[key].(float64); !ok {
				t.Errorf("%s of %s is %v", key, name, run[key])
			}
		}
	}
	if got.Latency != 1000 {
		t.Errorf("the simulated latency is %d", got.Latency)
	}
	wantText(t, text(t, r), "Latency simulated")
}

func TestBadOptions(t *testing.T) {
	defer privateTempDir(t)()
	for i, opts := range []Options{
		{Segments: -1},
		{Segments: maxSegments + 1},
		{SegmentKeys: -1},
		{SegmentKeys: maxSegmentKeys + 1},
		{Mixed: true, SegmentKeys: 5},
		{Selection: Selection{Lookups: -1}},
		{Selection: Selection{Lookups: maxLookups + 1}},
		{Selection: Selection{MissRatio: new(-0.1)}},
		{Selection: Selection{MissRatio: new(1.1)}},
		{Selection: Selection{MissRatio: new(math.NaN())}},
		{Latency: -1},
		{Latency: time.Hour},
		{Filter: bloomblock.Options{FalsePositiveRate: 2}},
		{CacheBytes: -1},
		{FilterCacheBytes: -1},
	} {
		if _, err := Standard(t.Context(), opts); !errors.Is(err, store.ErrInvalid) {
			t.Errorf("options %d: %v", i, err)
		}
	}
	if _, err := Store(t.Context(), nil, Options{}); !errors.Is(err, store.ErrInvalid) {
		t.Errorf("no storage: %v", err)
	}
	if _, err := Store(t.Context(), store.Dir("x"), Options{Segments: 2}); !errors.Is(err, store.ErrInvalid) {
		t.Errorf("a number of segments for a store: %v", err)
	}
}

func TestCancelInEachStage(t *testing.T) {
	wantClean := privateTempDir(t)
	stages := []string{
		"writing records", "filters-on", "filters-off, present keys", "reading keys for the charts", "sweeping the number of segments",
	}
	for _, stage := range stages {
		ctx, cancel := context.WithCancel(t.Context())
		opts := Options{Selection: Selection{Lookups: 20}, Segments: 3, SegmentKeys: 100, Sweeps: true}
		opts.Progress = func(now string, _, _ int64) {
			if now == stage {
				cancel()
			}
		}
		_, err := Standard(ctx, opts)
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled while %s: %v", stage, err)
		}
		wantClean()
	}
}

func TestSweeps(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes millions of lookups")
	}
	opts := Options{
		Selection:   Selection{Lookups: 20},
		Segments:    4,
		SegmentKeys: 3000,
		Sweeps:      true,
	}
	r := must(Standard(t.Context(), opts))(t)
	var got []string
	for _, p := range r.sweeps.BySegments {
		got = append(got, fmt.Sprint(p.Name, " ", p.Segments, " ", math.Round(p.Searched)))
	}
	want := []string{
		"filters-new 1 0", "filters-new 2 0", "filters-new 4 0",
		"filters-off 1 1", "filters-off 2 2", "filters-off 4 4",
		"filters-on 4 0",
	}
	if !slices.Equal(got, want) {
		t.Errorf("name, segments and reads are %q, want %q", got, want)
	}
	if len(r.sweeps.ByBits) != len(sweepKinds)*len(sweepBits) {
		t.Fatalf("%d points by bits", len(r.sweeps.ByBits))
	}
	for i, p := range r.sweeps.ByBits {
		if asked := sweepBits[i%len(sweepBits)]; p.BitsPerKey < 0.95*asked || p.BitsPerKey > 1.2*asked {
			t.Errorf("%s has %v bits per key, want about %v", p.Name, p.BitsPerKey, asked)
		}
		testenv.CheckRate(t, p.FalsePositives, p.Probes, p.PredictedRate)
	}

	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	wantText(t, page.String(), "Reads against segments", "Latency against segments",
		"Reads against bits per key", "Latency against bits per key", "Predicted against measured rate")
	for _, bad := range []string{"NaN", "Inf", "<script", "http"} {
		if strings.Contains(strings.ReplaceAll(page.String(), "http-equiv", ""), bad) {
			t.Errorf("the page has %q", bad)
		}
	}
}
