package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
	"github.com/skipstone/skipstone/segment"
)

// Package lookup tests gets and scans against a model. These tests are of edits, which
// its Reader makes in only one way.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is an engine over segments in memory.
type fixture struct {
	*Engine
	t     *testing.T
	files map[string][]byte
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, files: map[string][]byte{}}
	open := func(_ context.Context, name string) (segment.File, error) {
		return segment.NewFile(bytes.NewReader(f.files[name])), nil
	}
	f.Engine = New(tablecache.New(open, 0, 0, slog.Default()), Config{})
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

// write returns a segment with its filter. It has the keys "a" and "z" and those
// given, each with the segment's name for its value.
func (f *fixture) write(name string, keys ...string) Entry {
	var file bytes.Buffer
	w, err := segment.NewWriter(&file, segment.Options{Filter: bloomblock.Options{FalsePositiveRate: 1e-12}})
	must(f.t, err)
	for _, key := range slices.Concat([]string{"a"}, keys, []string{"z"}) {
		must(f.t, w.Set([]byte(key), []byte(name)))
	}
	summary, err := w.Finish()
	must(f.t, err)
	f.files[name] = file.Bytes()

	own, err := table.OpenFilter(summary.Filter, summary.ID)
	must(f.t, err)
	return Entry{Name: name, Summary: &summary, Filter: new(candidates.OwnFilter(own.Filter, own.Rule))}
}

func (f *fixture) apply(start, end int, insert ...Entry) *Snapshot {
	f.t.Helper()
	s, err := f.Apply(Edit{Start: start, End: end, Insert: insert})
	must(f.t, err)
	return s
}

// wantSteps checks a lookup, in the form "new filter_negative, old found".
func (f *fixture) wantSteps(s *Snapshot, key, want string) {
	f.t.Helper()
	explanation, err := s.Explain(f.t.Context(), []byte(key))
	must(f.t, err)
	var got []byte
	for i, step := range explanation.Steps {
		if i > 0 {
			got = append(got, ", "...)
		}
		got = fmt.Append(got, step.Segment, " ", step.Outcome)
	}
	if string(got) != want {
		f.t.Errorf("%q: got %s, want %s", key, got, want)
	}
}

func keepingItsFilter(e Entry) Entry {
	e.Filter = nil
	return e
}

func TestAnEditReplacesARunAndLeavesOlderSnapshotsAlone(t *testing.T) {
	f := newFixture(t)
	first := f.apply(0, 0, f.write("0", "k"), f.write("1", "k"), f.write("2", "l"), f.write("3"))
	appended := f.apply(4, 4, f.write("4"))
	if first.Outdated() {
		t.Error("an append outdated a snapshot")
	}

	merged := f.apply(1, 3, f.write("merged", "k", "l"))
	f.wantSteps(merged, "k", "4 filter_negative, 3 filter_negative, merged found")
	f.wantSteps(first, "k", "3 filter_negative, 2 filter_negative, 1 found")
	if !first.Outdated() || !appended.Outdated() || merged.Outdated() {
		t.Error("only the snapshots that have the removed segments should be outdated")
	}
}

func TestASegmentThatComesBackKeepsItsFileCacheAndFilter(t *testing.T) {
	f := newFixture(t)
	older, newer := f.write("older", "k"), f.write("newer", "l")
	f.wantSteps(f.apply(0, 0, older, newer), "k", "newer filter_negative, older found")
	before := f.Stats()

	swapped := f.apply(0, 2, keepingItsFilter(newer), keepingItsFilter(older))
	f.wantSteps(swapped, "k", "older found")
	f.wantSteps(swapped, "m", "older filter_negative, newer filter_negative")
	if after := f.Stats(); after.SegmentsOpened != before.SegmentsOpened || after.BlockReads != before.BlockReads {
		t.Errorf("the counts went from %+v to %+v", before, after)
	}
}

func TestARenamedSegmentIsOpenedAgainAndKeepsItsFilter(t *testing.T) {
	f := newFixture(t)
	entry := f.write("first", "k")
	old := f.apply(0, 0, entry)
	f.wantSteps(old, "k", "first found")

	f.files["second"] = f.files["first"]
	renamed := f.apply(0, 1, Entry{Name: "second", Summary: entry.Summary})
	f.wantSteps(renamed, "k", "second found")
	f.wantSteps(renamed, "m", "second filter_negative")
	if stats := f.Stats(); stats.SegmentsOpened != 2 || stats.OpenFiles != 1 || !old.Outdated() {
		t.Errorf("outdated is %v, with %+v", old.Outdated(), stats)
	}
}

func TestAnEntrySaysWhatFiltersItsSegment(t *testing.T) {
	f := newFixture(t)
	entry := f.write("s")
	f.wantSteps(f.apply(0, 0, keepingItsFilter(entry)), "m", "s unfiltered_miss")
	f.wantSteps(f.apply(0, 1, entry), "m", "s filter_negative")

	entry.Filter = new(candidates.Filter)
	f.wantSteps(f.apply(0, 1, entry), "m", "s unfiltered_miss")
}

func TestAnEditThatChangesNothingKeepsTheSnapshot(t *testing.T) {
	f := newFixture(t)
	older, newer := f.write("older"), f.write("newer")
	s := f.apply(0, 0, older, newer)
	if f.apply(0, 2, keepingItsFilter(older), keepingItsFilter(newer)) != s || f.apply(1, 1) != s {
		t.Error("there is a new snapshot")
	}
}

func TestAClosedEngineRefusesEditsAndLookups(t *testing.T) {
	f := newFixture(t)
	s := f.apply(0, 0, f.write("s"))
	must(t, f.Close())

	_, editErr := f.Apply(Edit{End: 1})
	_, _, getErr := s.AppendGet(t.Context(), nil, []byte("m"))
	cursor := s.Scan(t.Context(), ScanOptions{})
	if cursor.Next() || cursor.Key() != nil || cursor.Value() != nil {
		t.Error("a scan has a record")
	}
	for i, err := range []error{editErr, getErr, cursor.Err()} {
		if !errors.Is(err, fault.ErrClosed) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestAScanEndsAfterTheLastKeyWithItsPrefix(t *testing.T) {
	for _, c := range []struct{ prefix, end, want string }{
		{"", "", ""},
		{"ab", "", "ac"},
		{"a\xff\xff", "", "b"},
		{"\xff", "", ""},
		{"\xff", "\xff\x01", "\xff\x01"},
		{"ab", "abc", "abc"},
		{"ab", "b", "ac"},
	} {
		prefix := []byte(c.prefix)
		span := ScanOptions{Prefix: prefix, End: []byte(c.end)}.span()
		if string(span.End) != c.want || (span.End == nil) != (c.want == "") || string(prefix) != c.prefix {
			t.Errorf("the prefix %q and the end %q gave the end %q, want %q", c.prefix, c.end, span.End, c.want)
		}
	}
}
