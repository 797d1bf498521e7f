package store_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/internal/test/crowdtest"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

func TestACrowdLosesNothing(t *testing.T) {
	t.Parallel()
	crowdtest.Run(t, t.TempDir, store.Dir)
}

// slowSwaps makes each swap take a millisecond, so that commits pile up.
func slowSwaps(storage store.Storage) store.Storage {
	return storagetest.Intercept(storage, func(call *storagetest.Call) error {
		if call.Op == storagetest.SwapManifest {
			time.Sleep(time.Millisecond)
		}
		return call.Do()
	})
}

// commitCall is a Commit that is under way.
type commitCall struct {
	info store.CommitInfo
	err  error
	done sync.WaitGroup
}

// startCommit returns once the commit is waiting. It is for fake time.
func startCommit(ctx context.Context, batch *store.Batch) *commitCall {
	c := new(commitCall)
	c.done.Go(func() { c.info, c.err = batch.Commit(ctx) })
	synctest.Wait()
	return c
}

func (c *commitCall) wait() (store.CommitInfo, error) {
	c.done.Wait()
	return c.info, c.err
}

func TestManyWritersShareSegmentsAndSwaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const writers, commits = 64, 10
		counter := storagetest.Count(storagetest.NewMem())
		s := openStore(t, slowSwaps(counter), store.Options{})
		var keys, sizeBytes atomic.Int64
		var group sync.WaitGroup
		for w := range writers {
			group.Go(func() {
				for i := w * commits; i < (w+1)*commits; i++ {
					info := put(t, s, testPairs(i, 1)...)
					wantValue(t, s, testKey(i), fmt.Sprint("value ", i))
					keys.Add(int64(info.Keys))
					sizeBytes.Add(info.SizeBytes)
				}
			})
		}
		group.Wait()

		swaps := counter.Calls("", storagetest.SwapManifest)
		if swaps > 2*commits+1 {
			t.Errorf("%d commits took %d swaps", writers*commits, swaps)
		}
		wantEqual(t, "segments", len(s.Segments()), swaps)
		wantEqual(t, "keys reported", keys.Load(), writers*commits)
		wantEqual(t, "bytes reported", sizeBytes.Load(), counter.Bytes("segments/", storagetest.Write))
		wantContents(t, s, modelOf(testPairs(0, writers*commits)...))
	})
}

func TestBatchesOfOneCommitKeepTheirOrderAndTheirPolicies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openStore(t, slowSwaps(storagetest.NewMem()), store.Options{})
		withPolicy := func(policy store.DuplicatePolicy, pairs ...string) *store.Batch {
			batch := s.NewBatch(t.Context())
			batch.OnDuplicate(policy)
			batch.CountReplaced()
			wantNoError(t, writePairs(batch, pairs...))
			return batch
		}
		cancelled, cancel := context.WithTimeout(t.Context(), 1500*time.Microsecond) // while its group's swap is under way
		defer cancel()

		startCommit(t.Context(), fillBatch(t, s, "old", "1"))
		first := startCommit(t.Context(), withPolicy(store.KeepFirst, "a", "first", "a", "second", "b", "1", "c", "1"))
		rejected := startCommit(t.Context(), withPolicy(store.Reject, "bad", "1", "bad", "2"))
		impatient := startCommit(cancelled, fillBatch(t, s, "impatient", "1"))
		last := startCommit(t.Context(), withPolicy(store.Reject, "b", "2", "c", deleteKey, "old", deleteKey))

		_, err := rejected.wait()
		if _, isDuplicate := errors.AsType[*store.DuplicateError](err); !isDuplicate {
			t.Errorf("the batch with a duplicate got %v", err)
		}
		firstInfo, err := first.wait()
		wantNoError(t, err)
		lastInfo, err := last.wait()
		wantNoError(t, err)
		wantEqual(t, "generations", fmt.Sprint(firstInfo.Generation, lastInfo.Generation), "2 2")
		wantEqual(t, "keys and replaced", fmt.Sprint(firstInfo.Keys, firstInfo.Replaced, lastInfo.Keys, lastInfo.Replaced), "3 1 3 0")

		want := modelOf("a", "first", "b", "2")
		if _, err := impatient.wait(); err == nil { // too late to be stopped
			want["impatient"] = "1"
		}
		wantContents(t, s, want)
	})
}

func TestACancelledBatchLeavesItsSharedCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := storagetest.NewMem()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var segments atomic.Int64
		s := openStore(t, storagetest.Intercept(slowSwaps(mem), func(call *storagetest.Call) error {
			if call.Op == storagetest.Commit && strings.HasPrefix(call.Name, "segments/") && segments.Add(1) == 2 {
				cancel()
				time.Sleep(time.Millisecond)
			}
			return call.Do()
		}), store.Options{})

		startCommit(t.Context(), fillBatch(t, s, "a", "1"))
		cancelled := startCommit(ctx, fillBatch(t, s, "b", "2"))
		other := startCommit(t.Context(), fillBatch(t, s, "c", "3"))
		_, err := cancelled.wait()
		wantErrorIs(t, err, context.Canceled)
		_, err = other.wait()
		wantNoError(t, err)
		wantContents(t, s, modelOf("a", "1", "c", "3"))
		wantEqual(t, "segment files", len(filesIn(mem, "segments/")), 2)
	})
}

func TestAnUnknownOutcomeIsToldToEveryBatchThatItConcerns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var swaps atomic.Int64
		s := openStore(t, storagetest.Intercept(slowSwaps(storagetest.NewMem()), func(call *storagetest.Call) error {
			if call.Op == storagetest.SwapManifest && swaps.Add(1) > 1 {
				return errStorageDown
			}
			return call.Do()
		}), store.Options{})

		before := startCommit(t.Context(), fillBatch(t, s, "a", "1"))
		concerned := []*commitCall{
			startCommit(t.Context(), fillBatch(t, s, "b", "2")),
			startCommit(t.Context(), fillBatch(t, s, "c", "3")),
		}
		_, err := before.wait()
		wantNoError(t, err)
		for _, c := range concerned {
			_, err := c.wait()
			wantErrorIs(t, err, store.ErrCommitUnknown)
		}
	})
}
