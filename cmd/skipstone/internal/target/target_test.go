package target

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func identify(t *testing.T, path string) Target {
	return must(Identify(t.Context(), Location{Place: report.Place{Path: path}}))
}

func TestTenThousandSegmentsFitOnAScreen(t *testing.T) {
	found := &store.Inspection{AbsentKeys: 1000, Routing: &store.RoutingInspection{}}
	for i := range 10_000 {
		keys := uint64(1000 + i*17)
		smallest, largest := fmt.Appendf(nil, "%05d", i), fmt.Appendf(nil, "%05d", 2*i+1)
		kind := []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon}[i%3]
		found.Segments = append(found.Segments, store.SegmentInspection{
			Name:      fmt.Sprintf("segments/%d.seg", i),
			Summary:   segment.Summary{Keys: keys, SizeBytes: int64(70 * keys), Smallest: smallest, Largest: largest},
			Filter:    bloomblock.Info{Kind: kind, Bytes: 2 * keys, Bits: 16 * keys, Rate: 0.001},
			MissShare: 0.5, FalsePositives: uint64(i % 4),
		})
	}
	found.Segments[777].FilterErr = fault.Damaged("filters/a.pack", 8, "checksum mismatch")
	in := describeStore(report.Place{Path: "s"}, found)

	var text, html bytes.Buffer
	if err := errors.Join(in.Page(report.View{}).WriteText(&text), in.Page(report.View{HTML: true}).Write(&html)); err != nil {
		t.Fatal(err)
	}
	if lines := strings.Count(text.String(), "\n"); lines > 45 || !strings.Contains(text.String(), "segments/777.seg  fallback") {
		t.Errorf("%d lines, which must show the unhealthy filter:\n%s", lines, &text)
	}
	if html.Len() > 1<<20 || bytes.Contains(html.Bytes(), []byte("NaN")) {
		t.Errorf("the page has %d bytes, or a NaN", html.Len())
	}
	var decoded struct{ Segments []struct{ File string } }
	if err := json.Unmarshal(must(json.Marshal(in)), &decoded); err != nil || len(decoded.Segments) != 10_000 {
		t.Errorf("JSON has %d segments: %v", len(decoded.Segments), err)
	}
}

func TestANewerFilterIsNotCalledDamaged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "filter")
	if err := os.WriteFile(path, wire.Seal(filter.AppendHeader(nil, filter.Header{Kind: 99}), 0), 0o666); err != nil {
		t.Fatal(err)
	}
	v := must(identify(t, path).Verify(t.Context(), nil))
	if v.OK || !errors.Is(v.Faults.Class(), fault.ErrNewerVersion) || v.Faults[0].Repair != report.RepairUpgrade {
		t.Errorf("got %+v", v)
	}
}

// writeTable writes four versions of each key, under a comparer that splits
// the version off and that nothing here knows.
func writeTable(t *testing.T, keys int, policy pebble.FilterPolicy) string {
	comparer := *pebble.DefaultComparer
	comparer.Name, comparer.Split = "versions", func(key []byte) int { return max(len(key)-1, 0) }
	path := filepath.Join(t.TempDir(), "1.sst")
	file := objstorageprovider.NewFileWritable(must(vfs.Default.Create(path, vfs.WriteCategoryUnspecified)))
	w := sstable.NewWriter(file, sstable.WriterOptions{Comparer: &comparer, FilterPolicy: policy, TableFormat: sstable.TableFormatPebblev1})
	for i := range 4 * keys {
		if err := w.Set(fmt.Appendf(nil, "%06d%d", i/4, i%4), nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestATablesFilterAndSavingsReachTheReport(t *testing.T) {
	path := writeTable(t, 20_000, bloom.FilterPolicy(10))
	in := must(identify(t, path).Inspect(t.Context(), survey.Experiment{}))
	if f := in.Segments[0].Filter; math.Abs(f.BitsPerKey-10) > 0.5 || f.Predicted < 0.008 || f.Predicted > 0.015 {
		t.Errorf("got %+v", f)
	}
	if ribbon := in.Kinds[2]; ribbon.Saved < 0.25 || ribbon.Saved > 0.4 || ribbon.RateAtSameBytes > 0.002 {
		t.Errorf("got %+v", ribbon)
	}
	if v := must(identify(t, path).Verify(t.Context(), nil)); !v.OK || len(v.NotChecked) != 1 {
		t.Errorf("under an unknown comparer, got %+v", v)
	}
}

func TestTablesWithoutAFilterOrAKey(t *testing.T) {
	for _, keys := range []int{0, 10} {
		in := must(identify(t, writeTable(t, keys, nil)).Inspect(t.Context(), survey.Experiment{Generate: 10}))
		if f := in.Segments[0].Filter; f.Health != report.HealthMissing || *f.Measured != 1 || len(in.Kinds) > 0 {
			t.Errorf("got %+v", in)
		}
		must(json.Marshal(in))
	}
}

func TestAPartOfAStoreIsCalledThat(t *testing.T) {
	for name, start := range map[string]string{"a.pack": "SKPF", "a.route": "SKRF", "a.log": "SKCP", "MANIFEST": "SKPM"} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, append([]byte(start), make([]byte, 100)...), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Identify(t.Context(), Location{Place: report.Place{Path: path}})
		if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), "part of a store") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
