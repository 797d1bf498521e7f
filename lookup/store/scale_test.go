package store_test

import (
	"errors"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

// Allocation stands in for time, which a test cannot assert: a step that was
// quadratic would grow a hundredfold.
func TestWorkIsLinearInSegments(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped: -short leaves out 10,240 segments")
	}
	small, large := bytesAllocatedByStep(t, 1024), bytesAllocatedByStep(t, 10_240)
	for step, bytes := range large {
		limit := 20.0
		if step == "compact" {
			limit *= 2 // so many inputs take a second pass
		}
		if growth := float64(bytes) / float64(small[step]); growth > limit {
			t.Errorf("%s: ten times the segments took %.1f times the memory", step, growth)
		}
	}
	t.Log(small, large)
}

func bytesAllocatedByStep(t *testing.T, segments int) map[string]uint64 {
	const segmentKeys = 20
	ctx, storage, allocated := t.Context(), storagetest.NewMem(), map[string]uint64{}
	step := func(name string, run func() error) {
		allocated[name] = testenv.AllocatedBytes(func() {
			if err := run(); err != nil {
				t.Fatalf("%s at %d segments: %v", name, segments, err)
			}
		})
	}
	keys, _ := workload.SortedRecords(0, segments*segmentKeys)
	step("load", func() error {
		s, err := store.Open(ctx, storage, store.Options{Create: true, SegmentKeys: segmentKeys})
		if err != nil {
			return err
		}
		batch := s.NewBatch(ctx)
		for i := range keys {
			err = errors.Join(err, batch.Set(workload.Key(nil, uint64(i)), nil))
		}
		_, commitErr := batch.Commit(ctx)
		return errors.Join(err, commitErr, s.Close())
	})
	var s *store.Store
	step("open", func() (err error) {
		s, err = store.Open(ctx, storage, store.Options{})
		return err
	})
	defer func() { _ = s.Close() }()
	step("get", func() error {
		for _, key := range keys[len(keys)/2:][:100] {
			if _, found, err := s.Get(ctx, key); !found {
				return errors.Join(err, errors.New("a key is missing"))
			}
		}
		return nil
	})
	step("scan", func() error {
		scanned, cursor := 0, s.Scan(ctx, lookup.ScanOptions{})
		for cursor.Next() {
			scanned++
		}
		wantEqual(t, "keys scanned", scanned, len(keys))
		return cursor.Err()
	})
	step("verify", func() error {
		_, err := store.Verify(ctx, storage, store.VerifyOptions{})
		return err
	})
	step("compact", func() error {
		_, err := s.Compact(ctx, store.CompactOptions{})
		return err
	})
	return allocated
}
