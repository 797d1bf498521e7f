package store_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

func TestSegmentsAreCutInInputOrder(t *testing.T) {
	s := openStore(t, storagetest.NewMem(), store.Options{SegmentKeys: 2})
	batch := fillBatch(t, s, "z", "", "y", "", "a", "", "m", deleteKey, "b", "")
	wantAbsent(t, s, "z")
	info, err := batch.Commit(t.Context())
	wantNoError(t, err)

	var ranges []string
	var sizeBytes int64
	for _, seg := range s.Segments() {
		ranges = append(ranges, string(seg.Summary.Smallest)+string(seg.Summary.Largest))
		sizeBytes += seg.Summary.SizeBytes
	}
	wantEqual(t, "ranges", strings.Join(ranges, " "), "yz am bb")
	wantEqual(t, "info", fmt.Sprint(info.Generation, info.Segments, info.Keys, info.SizeBytes), fmt.Sprint(1, 3, 5, sizeBytes))
}

func TestABatchSpillsAtItsMemoryBudget(t *testing.T) {
	const batchBytes = 64 << 10
	opts := store.Options{BatchBytes: batchBytes, Segment: segment.Options{Compression: segment.NoCompression}}
	s := openStore(t, storagetest.NewMem(), opts)
	pairs := append(testPairs(0, 10_000), "large", strings.Repeat("v", 3*batchBytes), "small", "")
	put(t, s, pairs...)
	for _, seg := range s.Segments() {
		if seg.Summary.Keys > 1 && seg.Summary.DataBytes > batchBytes/2 {
			t.Errorf("a segment of %d keys has %d bytes", seg.Summary.Keys, seg.Summary.DataBytes)
		}
	}
	wantContents(t, s, modelOf(pairs...))
}

func TestDuplicatePoliciesHoldAcrossSegments(t *testing.T) {
	pairs := slices.Concat([]string{"", "first", "gone", deleteKey}, testPairs(0, 40), []string{"", "second", "gone", "back", "", "third"})
	for _, segmentKeys := range []int{1, 3, 1000} {
		for policy, want := range map[store.DuplicatePolicy][]string{
			store.KeepLast:  {"", "third", "gone", "back"},
			store.KeepFirst: {"", "first"},
		} {
			s := openStore(t, storagetest.NewMem(), store.Options{SegmentKeys: segmentKeys})
			put(t, s, "", "earlier commit", "gone", "earlier commit")
			batch := s.NewBatch(t.Context())
			batch.OnDuplicate(policy)
			wantNoError(t, writePairs(batch, pairs...))
			_, err := batch.Commit(t.Context())
			wantNoError(t, err)
			wantContents(t, s, modelOf(append(testPairs(0, 40), want...)...))
		}
	}
}

func TestRejectFindsADuplicateAnywhere(t *testing.T) {
	const keys = 60
	for _, segmentKeys := range []int{1, 4, 1000} {
		for repeated := -1; repeated < keys; repeated += 5 {
			mem := storagetest.NewMem()
			s := openStore(t, mem, store.Options{SegmentKeys: segmentKeys})
			s.LimitMerges(200<<10, 7) // three inputs at a time
			batch := s.NewBatch(t.Context())
			batch.OnDuplicate(store.Reject)
			wantNoError(t, writePairs(batch, append(testPairs(0, keys), testKey(repeated), deleteKey)...))
			info, err := batch.Commit(t.Context())
			if repeated < 0 {
				wantNoError(t, err)
				wantContents(t, s, modelOf(testPairs(0, keys)...))
				wantEqual(t, "segment files", len(filesIn(mem, "segments/")), info.Segments)
				continue
			}
			duplicate, ok := errors.AsType[*store.DuplicateError](err)
			if !ok || string(duplicate.Key) != testKey(repeated) {
				t.Fatalf("%d keys a segment, key %d repeated: got %v", segmentKeys, repeated, err)
			}
			wantErrorIs(t, err, store.ErrInvalid)
			wantEqual(t, "files", len(mem.Names()), 0)
		}
	}
}

func TestRejectReadsNothingBackFromSortedInput(t *testing.T) {
	counter := storagetest.Count(storagetest.NewMem())
	batch := openStore(t, counter, store.Options{SegmentKeys: 2}).NewBatch(t.Context())
	batch.OnDuplicate(store.Reject)
	wantNoError(t, writePairs(batch, "a", "", "b", "", "c", "", "d", "", "e", ""))
	_, err := batch.Commit(t.Context())
	wantNoError(t, err)
	wantEqual(t, "reads", counter.Calls("", storagetest.Read), 0)
}

func TestALateOrUnknownPolicyFailsTheBatch(t *testing.T) {
	s := openStore(t, storagetest.NewMem(), store.Options{})
	late, unknown := fillBatch(t, s, "k", "v"), fillBatch(t, s)
	late.OnDuplicate(store.Reject)
	unknown.OnDuplicate(9)
	for _, batch := range []*store.Batch{late, unknown} {
		_, err := batch.Commit(t.Context())
		wantErrorIs(t, err, store.ErrInvalid)
	}
}

func TestRecordLimits(t *testing.T) {
	s := openStore(t, storagetest.NewMem(), store.Options{})
	batch := s.NewBatch(t.Context())
	large := make([]byte, segment.MaxValueBytes+1)
	wantErrorIs(t, batch.Set(nil, large), store.ErrInvalid)
	wantErrorIs(t, batch.Delete(large[:segment.MaxKeyBytes+1]), store.ErrInvalid)

	key, value := large[:segment.MaxKeyBytes], large[:1<<20]
	wantNoError(t, batch.Set(key, value))
	want := map[string]string{string(key): string(value)}
	large[0] = 1 // the batch has its own copy
	_, err := batch.Commit(t.Context())
	wantNoError(t, err)
	wantContents(t, s, want)
}

func TestAnEndedBatchStaysEnded(t *testing.T) {
	s := openStore(t, storagetest.NewMem(), store.Options{})
	batch := fillBatch(t, s, "k", "v")
	_, err := batch.Commit(t.Context())
	wantNoError(t, err)
	wantNoError(t, batch.Abort())
	wantErrorIs(t, batch.Set(nil, nil), store.ErrClosed)
	_, err = batch.Commit(t.Context())
	wantErrorIs(t, err, store.ErrClosed)
	wantContents(t, s, modelOf("k", "v"))
}

func TestAFirstBatchThatFailsLeavesNoDirectory(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, end := range map[string]func(*testing.T, *store.Batch, context.CancelFunc){
		"abort": func(t *testing.T, batch *store.Batch, _ context.CancelFunc) { wantNoError(t, batch.Abort()) },
		"cancelled batch": func(t *testing.T, batch *store.Batch, cancel context.CancelFunc) {
			cancel()
			wantErrorIs(t, batch.Set(nil, nil), context.Canceled)
		},
		"cancelled commit": func(t *testing.T, batch *store.Batch, _ context.CancelFunc) {
			_, err := batch.Commit(cancelled)
			wantErrorIs(t, err, context.Canceled)
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := filepath.Join(t.TempDir(), "new")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			batch := openStore(t, store.Dir(filepath.Join(root, "store")), store.Options{SegmentKeys: 2}).NewBatch(ctx)
			wantNoError(t, writePairs(batch, testPairs(0, 7)...))
			_, err := os.Stat(root)
			wantNoError(t, err)
			end(t, batch, cancel)
			_, err = os.Stat(root)
			wantErrorIs(t, err, fs.ErrNotExist)
		})
	}
}

func TestAFailedSpillPublishesNothingAndRemovesItsFiles(t *testing.T) {
	mem, uploads := storagetest.NewMem(), 0
	failing := storagetest.Intercept(mem, func(call *storagetest.Call) error {
		err := call.Do()
		if call.Op == storagetest.Commit {
			uploads++
			if uploads == 5 {
				return errStorageDown
			}
		}
		return err
	})
	batch := openStore(t, failing, store.Options{SegmentKeys: 100}).NewBatch(t.Context())
	wantErrorIs(t, writePairs(batch, testPairs(0, 1000)...), errStorageDown)
	_, err := batch.Commit(t.Context())
	wantErrorIs(t, err, errStorageDown)
	wantErrorIs(t, err, store.ErrIO)
	wantEqual(t, "files", len(mem.Names()), 0)
}

func TestReplacedWritesAreCountedOnceEach(t *testing.T) {
	for _, policy := range []store.DuplicatePolicy{store.KeepLast, store.KeepFirst} {
		s := openStore(t, storagetest.NewMem(), store.Options{SegmentKeys: 50})
		s.LimitMerges(256<<10, 40) // so that counting takes several passes
		batch := s.NewBatch(t.Context())
		batch.OnDuplicate(policy)
		batch.CountReplaced()
		distinct := map[int]bool{}
		for i := range 1000 {
			distinct[i*i%331] = true
			wantNoError(t, batch.Set([]byte(testKey(i*i%331)), nil))
		}
		info, err := batch.Commit(t.Context())
		wantNoError(t, err)
		wantEqual(t, "replaced", info.Replaced, uint64(1000-len(distinct)))
	}
}
