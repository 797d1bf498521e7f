package lookup_test

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/lookup"
)

// reporter lets a goroutine other than the test's own use the checks.
type reporter struct{ *testing.T }

func (r reporter) Fatal(args ...any)                 { r.Error(args...) }
func (r reporter) Fatalf(format string, args ...any) { r.Errorf(format, args...) }

func waitFor(gate <-chan struct{}) func(context.Context, string) error {
	return func(ctx context.Context, _ string) error {
		select {
		case <-gate:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestColdLookupsShareOneOpenAndSurviveACancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := interleaved(t, exact, 1, 64)
		gate := make(chan struct{})
		h.beforeOpen = waitFor(gate)
		r := h.reader(t, lookup.Options{CacheBytes: -1})
		ctx, cancel := context.WithCancel(t.Context())
		var lookups sync.WaitGroup
		lookups.Go(func() {
			if _, _, err := r.Get(ctx, []byte(key(0))); !errors.Is(err, context.Canceled) {
				t.Errorf("the cancelled lookup gave %v", err)
			}
		})
		synctest.Wait() // it is now the one that opens the file
		for i := range 64 {
			lookups.Go(func() { wantGet(reporter{t}, r, key(2*i), value(2*i)) })
		}
		synctest.Wait()
		cancel()
		synctest.Wait()
		close(gate)
		lookups.Wait()
		if h.opens != 1 || h.reads != 1+64 {
			t.Errorf("%d opens and %d reads, want 1 open, 1 index read and 64 block reads", h.opens, h.reads)
		}
	})
}

func readEverything(t *testing.T, r *lookup.Reader, keys int) {
	var readers sync.WaitGroup
	for g := range 8 {
		readers.Go(func() {
			for i := range keys {
				n := (i*7 + g*31) % keys * 2
				wantGet(reporter{t}, r, key(n), value(n))
			}
		})
	}
	readers.Wait()
}

func TestTheCapOnOpenFilesHolds(t *testing.T) {
	for _, limit := range []int{1, 3} {
		h := interleaved(t, exact, 50, 10)
		readEverything(t, h.reader(t, lookup.Options{MaxOpenFiles: limit, CacheBytes: -1}), 500)
		if h.maxOpen != limit {
			t.Errorf("%d files were open at once under a cap of %d", h.maxOpen, limit)
		}
	}
}

func TestRunningOutOfDescriptorsLowersTheCap(t *testing.T) {
	h := interleaved(t, exact, 50, 10)
	spare := 5
	h.beforeOpen = func(context.Context, string) error {
		if h.open >= spare {
			return &fs.PathError{Op: "open", Err: syscall.EMFILE}
		}
		return nil
	}
	r := h.reader(t, lookup.Options{CacheBytes: -1})
	for i := range 500 {
		wantGet(t, r, key(2*i), value(2*i))
	}
	must(t, r.Close())

	spare = 0
	r = h.reader(t, lookup.Options{})
	if _, _, err := r.Get(t.Context(), []byte(key(0))); !errors.Is(err, syscall.EMFILE) {
		t.Errorf("with no descriptor at all: %v", err)
	}
}

func TestTheCapGrowsBackAfterAShortageOfDescriptors(t *testing.T) {
	h := interleaved(t, exact, 20, 2)
	synctest.Test(t, func(t *testing.T) {
		r := h.reader(t, lookup.Options{CacheBytes: -1, MaxOpenFiles: 12})
		wantGet(t, r, key(0), value(0))
		h.beforeOpen = func(context.Context, string) error { return syscall.EMFILE }
		if _, _, err := r.Get(t.Context(), []byte(key(2))); !errors.Is(err, syscall.EMFILE) {
			t.Fatalf("during the shortage: %v", err)
		}
		h.beforeOpen = nil
		for _, want := range []int{1, 2, 4, 8, 12, 12} {
			for i := range 20 {
				wantGet(t, r, key(2*i), value(2*i))
			}
			if open := r.Stats().OpenFiles; open != want {
				t.Fatalf("%d files are open, want %d", open, want)
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestSegmentsComeAndGoUnderReaders(t *testing.T) {
	const segments, keys = 12, 20
	h := interleaved(t, exact, segments, keys)
	r := h.reader(t, lookup.Options{MaxOpenFiles: 4, CacheBytes: 8 << 10})
	var done atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		// Each turn rewrites the oldest segment as the newest, and deletes its file.
		for turn := 0; !done.Load() || turn < segments; turn++ {
			h.add(reporter{t}, exact, numbered(turn%segments*2, 2*segments, keys))
			oldest := h.segments[0].Name
			h.segments = slices.Clone(h.segments[1:])
			must(reporter{t}, r.Update(h.segments))
			h.remove(oldest)
			if turn%5 == 0 {
				r.Slice()
			}
		}
	})
	for range 10 {
		readEverything(t, r, segments*keys)
	}
	done.Store(true)
	writer.Wait()
}

func TestASnapshotKeepsItsSegmentsWhileTheirFilesLast(t *testing.T) {
	h := &host{}
	h.add(t, exact, records{"k": "old"})
	h.add(t, exact, records{"k": "new"})
	synctest.Test(t, func(t *testing.T) {
		r := h.reader(t, lookup.Options{CacheBytes: -1})
		must(t, r.Update(h.segments[:1]))
		old := r.Snapshot()
		wantGet(t, old, "k", "old")
		must(t, r.Update(h.segments[1:]))
		h.opens, h.reads = 0, 0
		for range 100 {
			wantGet(t, old, "k", "old")
			time.Sleep(100 * time.Millisecond)
		}
		if h.opens != 1 || h.reads != 1+100 {
			t.Errorf("%d opens and %d reads for 100 gets, want one open and one read of the index", h.opens, h.reads)
		}
		time.Sleep(5 * time.Second)
		if s := r.Stats(); s.OpenFiles != 0 || s.CacheBytes != 0 {
			t.Errorf("held for a removed segment that nobody reads: %+v", s)
		}
		h.remove("0.seg")
		if _, _, err := old.Get(t.Context(), []byte("k")); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after its file went: %v", err)
		}
		wantGet(t, r, "k", "new")
	})
}

// slow makes each read take a second of the bubble's simulated time, so that
// the time that passes counts round trips.
func slow(context.Context, string) error {
	time.Sleep(time.Second)
	return nil
}

func TestOverlappedReadsTakeOneRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{beforeRead: slow}
		for _, r := range []records{{"k": "old"}, {"k": "new"}, {"a": "", "z": ""}, {"a": "", "z": ""}} {
			h.add(t, exact, r)
		}
		for overlap, want := range map[int]time.Duration{1: 6 * time.Second, 4: 2 * time.Second} {
			r := h.newReader(t, lookup.Options{DisableFilters: true, OverlapReads: overlap})
			start := time.Now()
			wantGet(t, r, "k", "new")
			if took := time.Since(start); took != want {
				t.Errorf("%d at once: %v of index and block reads, want %v", overlap, took, want)
			}
			must(t, r.Close())
		}
	})
}

func TestMultiGetOverlapsReadsUpToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := interleaved(t, exact, 40, 5)
		h.beforeRead = slow
		r := h.reader(t, lookup.Options{Concurrency: 10, CacheBytes: -1})
		var keys [][]byte
		for i := range 400 {
			keys = append(keys, keysOf(i)...)
		}
		start := time.Now()
		_, err := r.MultiGet(t.Context(), keys)
		must(t, err)
		if h.reads != 80 || time.Since(start) != 8*time.Second {
			t.Errorf("%d reads in %v, want 40 indexes and 40 blocks, ten at a time", h.reads, time.Since(start))
		}
	})
}

func TestMultiGetReadsABlockOnceAcrossRounds(t *testing.T) {
	h := &host{}
	h.add(t, exact, numbered(0, 1, 10))
	h.add(t, exact, numbered(5, 2, 2))
	r := h.reader(t, lookup.Options{DisableFilters: true, CacheBytes: -1})
	// Key 0 needs the older block at once, and key 6 only after the newer.
	results, err := r.MultiGet(t.Context(), keysOf(0, 6, 6))
	must(t, err)
	if h.reads != 4 || string(results[1].Value) != value(6) || &results[1].Value[0] == &results[2].Value[0] {
		t.Errorf("%d reads gave %v", h.reads, results)
	}
}

func TestAVeryLargeMultiGet(t *testing.T) {
	const segments, keys = 8, 100
	r := interleaved(t, exact, segments, keys).reader(t, lookup.Options{DisableFilters: true})
	var batch [][]byte
	for i := range 70_000 {
		batch = append(batch, keysOf(i%(2*segments*keys))...)
	}
	results, err := r.MultiGet(t.Context(), batch)
	must(t, err)
	if len(results) != len(batch) {
		t.Fatalf("%d results for %d keys", len(results), len(batch))
	}
	for i, got := range results {
		n := i % (2 * segments * keys)
		present := n%2 == 0
		if got.Found != present || (present && string(got.Value) != value(n)) {
			t.Fatalf("key %d: %+v", i, got)
		}
	}
}
