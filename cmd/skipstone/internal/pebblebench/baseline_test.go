package pebblebench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/bench/storebench"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/store"
)

func withPebble(segments, segmentKeys, lookups int) storebench.Options {
	return storebench.Options{
		Selection:   storebench.Selection{Lookups: lookups},
		Segments:    segments,
		SegmentKeys: segmentKeys,
		Baseline:    Baseline,
	}
}

// The reads of misses show which runs use their filters.
func TestBaselineRuns(t *testing.T) {
	report, err := storebench.Standard(t.Context(), withPebble(4, 5000, 400))
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	runs := map[string]storebench.Run{}
	for _, run := range report.Runs {
		names = append(names, run.Name)
		runs[run.Name] = run
	}
	wantNames := []string{"filters-on", "filters-off", "pebble", "pebble-seek", "pebble-compacted", "pebble-compacted-seek"}
	if !slices.Equal(names, wantNames) {
		t.Fatalf("the runs are %q", names)
	}
	for name, want := range map[string]struct{ opened, minReads, maxReads uint64 }{
		"pebble":                {4, 50, 210}, // the oldest table is in L6
		"pebble-seek":           {4, 0, 10},
		"pebble-compacted":      {1, 100, 200},
		"pebble-compacted-seek": {1, 0, 5},
	} {
		run := runs[name]
		misses := run.Absent
		if misses.SegmentsOpened != want.opened || misses.BlockReads < want.minReads || misses.BlockReads > want.maxReads {
			t.Errorf("%s: 200 misses opened %d tables and made %d reads, want %+v",
				name, misses.SegmentsOpened, misses.BlockReads, want)
		}
		if ratio := float64(run.FilterBytes) / float64(runs["filters-on"].FilterBytes); ratio < 0.95 || ratio > 1.05 {
			t.Errorf("%s has %.2f times the store's filter bytes", name, ratio)
		}
	}
}

// Every run is checked against the store, so no error means the same answers.
func TestCopyKeepsDeletesAndPrecedence(t *testing.T) {
	storage := storagetest.NewMem()
	s, err := store.Open(t.Context(), storage, store.Options{Create: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	keys := [][]byte{{}, []byte("a"), []byte("a\x00"), []byte("b"), []byte("\xff\xff")}
	if testenv.Race { // turns on an assertion in Pebble 2.1 that takes an empty first key for a repeated one
		keys[0] = []byte{0}
	}
	for round := range 3 {
		batch := s.NewBatch(t.Context())
		for i, key := range keys {
			switch (i + round) % 3 {
			case 0:
				err = errors.Join(err, batch.Delete(key))
			case 2:
				err = errors.Join(err, batch.Set(key, []byte(strings.Repeat("v", round))))
			}
		}
		if _, commitErr := batch.Commit(t.Context()); err != nil || commitErr != nil {
			t.Fatal(err, commitErr)
		}
	}
	opts := storebench.Options{Selection: storebench.Selection{Keys: keys}, Baseline: Baseline}
	report, err := storebench.Store(t.Context(), storage, opts)
	if err != nil {
		t.Fatal(err)
	}
	if last := report.Runs[5]; last.Absent.Lookups != 3 || last.Present.Lookups != 2 {
		t.Errorf("%d absent and %d present keys", last.Absent.Lookups, last.Present.Lookups)
	}
}

func TestCompactionEndsInTheLastLevel(t *testing.T) {
	dir := t.TempDir()
	if err := build(t.Context(), dir, standardData(rig.Dataset{Segments: 3, SegmentKeys: 100}), rig.Silent); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{overlappingDir: "[2 0 0 0 0 0 1]", compactedDir: "[0 0 0 0 0 0 1]"} {
		db, err := openReadOnly(filepath.Join(dir, name), standardSizes, vfs.Default)
		if err != nil {
			t.Fatal(err)
		}
		var tables []int64
		for _, level := range db.Metrics().Levels {
			tables = append(tables, level.TablesCount)
		}
		if err := db.Close(); err != nil || fmt.Sprint(tables) != want {
			t.Errorf("%s has %v tables by level, want %v (%v)", name, tables, want, err)
		}
	}
}

func TestCancelWhileBuilding(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	for _, stage := range []string{"writing Pebble", "ingesting", "compacting", "pebble-seek"} {
		ctx, cancel := context.WithCancel(t.Context())
		opts := withPebble(3, 1000, 2)
		opts.Progress = func(now string, _, _ int64) {
			if strings.HasPrefix(now, stage) {
				cancel()
			}
		}
		_, err := storebench.Standard(ctx, opts)
		cancel()
		if left, _ := os.ReadDir(temp); !errors.Is(err, context.Canceled) || len(left) > 0 {
			t.Errorf("cancelled at %q: %v, leaving %v", stage, err, left)
		}
	}
}
