package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

func TestAFailedSwapIsResolved(t *testing.T) {
	type scene struct {
		call   *storagetest.Call
		rivals func(commits int)
		cancel func()
	}
	for name, swap := range map[string]func(scene) error{
		"never sent":             func(scene) error { return errStorageDown },
		"never sent, rival wins": func(s scene) error { s.rivals(1); return errStorageDown },
		"conflict with nobody":   func(scene) error { return store.ErrConflict },
		"reply lost":             func(s scene) error { return errors.Join(s.call.Do(), errStorageDown) },
		"conflict with itself":   func(s scene) error { return errors.Join(s.call.Do(), store.ErrConflict) },
		"reply lost, caller gone": func(s scene) error {
			s.cancel()
			return errors.Join(s.call.Do(), context.Canceled)
		},
		"reply lost, rivals follow": func(s scene) error {
			defer s.rivals(3)
			return errors.Join(s.call.Do(), errStorageDown)
		},
		"reply lost, ID pushed out": func(s scene) error {
			defer s.rivals(store.RecentCommits + 1)
			return errors.Join(s.call.Do(), errStorageDown)
		},
	} {
		for _, existing := range []uint64{0, 1} {
			t.Run(fmt.Sprint(name, "/", existing), func(t *testing.T) {
				mem := storagetest.NewMem()
				rival, others := openStore(t, mem, store.Options{}), uint64(0)
				rivals := func(commits int) {
					for range commits {
						put(t, rival)
						others++
					}
				}
				rivals(int(existing))
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var request *storagetest.Call
				s := openStore(t, onFirstSwap(mem, func(call *storagetest.Call) error {
					request = call
					return swap(scene{call, rivals, cancel})
				}), store.Options{})

				info, err := fillBatch(t, s, "k", "v").Commit(ctx)
				wantNoError(t, err)
				wantEqual(t, "segments added", info.Segments, 1)
				wantValue(t, s, "k", "v")
				wantErrorIs(t, request.Do(), store.ErrConflict) // arriving late, it is fenced off

				wantEqual(t, "next generation", put(t, s, "next", "v").Generation, others+2)
				reopened := openStore(t, mem, store.Options{})
				wantEqual(t, "segments", len(reopened.Segments()), 2)
				wantContents(t, reopened, modelOf("k", "v", "next", "v"))
			})
		}
	}
}

func TestARequestThatLandsDuringResolutionCountsOnce(t *testing.T) {
	mem := storagetest.NewMem()
	var delayed *storagetest.Call
	swaps := 0
	s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
		if call.Op == storagetest.SwapManifest {
			swaps++
			switch swaps {
			case 1:
				delayed = call
				return context.DeadlineExceeded
			case 2: // after the read that found the commit absent
				wantNoError(t, delayed.Do())
			}
		}
		return call.Do()
	}), store.Options{})
	wantEqual(t, "generation", put(t, s, "k", "v").Generation, 1)
	wantEqual(t, "segments", len(openStore(t, mem, store.Options{}).Segments()), 1)
}

func TestAnOutcomeThatCannotBeResolvedIsUnknownAndKeepsItsFiles(t *testing.T) {
	for name, c := range map[string]struct{ lands, readsFail bool }{
		"absent, but may be on its way": {false, false},
		"visible, but not synced":       {true, false},
		"cannot be read back":           {true, true},
	} {
		t.Run(name, func(t *testing.T) {
			mem := storagetest.NewMem()
			var request *storagetest.Call
			s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
				switch {
				case call.Op == storagetest.ReadManifest && request != nil && c.readsFail:
					return context.Canceled
				case call.Op != storagetest.SwapManifest:
					return call.Do()
				case request == nil && c.lands:
					wantNoError(t, call.Do())
				}
				request = call
				return store.ErrConflict
			}), store.Options{})

			batch := fillBatch(t, s, "k", "v")
			_, err := batch.Commit(t.Context())
			wantErrorIs(t, err, store.ErrCommitUnknown)
			if errors.Is(err, store.ErrConflict) || errors.Is(err, context.Canceled) {
				t.Errorf("%v passes for a commit that failed", err)
			}
			wantNoError(t, batch.Abort())
			if !c.lands {
				wantNoError(t, request.Do())
			}
			reopened := openStore(t, mem, store.Options{})
			wantEqual(t, "generation", reopened.Generation(), 1)
			wantValue(t, reopened, "k", "v")
		})
	}
}

func TestACommitWithNoTraceLeftIsUnknown(t *testing.T) {
	mem := storagetest.NewMem()
	rival := openStore(t, mem, store.Options{})
	s := openStore(t, onFirstSwap(mem, func(*storagetest.Call) error {
		for range store.RecentCommits + 1 {
			put(t, rival)
		}
		return errStorageDown
	}), store.Options{})
	_, err := fillBatch(t, s, "k", "v").Commit(t.Context())
	wantErrorIs(t, err, store.ErrCommitUnknown)
	wantEqual(t, "segment files", len(filesIn(mem, "segments/")), 1)
}

func TestAWriterFarBehindKnowsItsOutcome(t *testing.T) {
	mem := storagetest.NewMem()
	rival, s := openStore(t, mem, store.Options{}), openStore(t, mem, store.Options{SegmentKeys: 1})
	batch := fillBatch(t, s, "a", "1", "b", "2", "c", "3")
	for range store.RecentCommits + 1 {
		put(t, rival)
	}
	info, err := batch.Commit(t.Context())
	wantNoError(t, err)
	wantEqual(t, "generation", info.Generation, store.RecentCommits+2)
}

func TestAWriterThatFallsBehindWhileWritingItsFilterKnowsItsOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := storagetest.NewMem()
		rival := openStore(t, mem, store.Options{})
		put(t, rival)
		counter := storagetest.Count(storagetest.Intercept(mem, func(call *storagetest.Call) error {
			if call.Op == storagetest.Commit && strings.HasPrefix(call.Name, "filters/") {
				for range store.RecentCommits + 1 {
					put(t, rival)
					time.Sleep(time.Millisecond)
				}
			}
			return call.Do()
		}))
		put(t, openStore(t, counter, store.Options{}), "k", "v")
		wantEqual(t, "filters written", counter.Calls("filters/", storagetest.Create), 1)
	})
}

func TestARefusedSwapIsAPlainFailure(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, onFirstSwap(mem, func(*storagetest.Call) error { return fault.NotBegun(errStorageDown) }), store.Options{})
	_, err := fillBatch(t, s, "k", "v").Commit(t.Context())
	wantErrorIs(t, err, store.ErrIO)
	wantEqual(t, "files", len(mem.Names()), 0)
}

func TestRacingCreators(t *testing.T) {
	race := func(winnerSalt, loserSalt uint64) (*store.Store, error) {
		mem := storagetest.NewMem()
		winner := openStore(t, mem, withFilter(bloomblock.Options{Salt: winnerSalt}))
		loser := openStore(t, beforeFirstSwap(mem, func() { put(t, winner, "a", "winner", "both", "winner") }),
			withFilter(bloomblock.Options{Salt: loserSalt}))
		_, err := fillBatch(t, loser, "b", "loser", "both", "loser").Commit(t.Context())
		return openStore(t, mem, store.Options{}), err
	}
	s, err := race(0, 0)
	wantNoError(t, err)
	wantContents(t, s, modelOf("a", "winner", "b", "loser", "both", "loser"))

	s, err = race(1, 2)
	wantErrorIs(t, err, store.ErrInvalid)
	wantContents(t, s, modelOf("a", "winner", "both", "winner"))
}

func TestABatchIsNotCommittedToAStoreThatReplacedItsOwn(t *testing.T) {
	for _, salt := range []uint64{0, 7} { // drawn at random, or the same in both
		mem, other := storagetest.NewMem(), storagetest.NewMem()
		put(t, openStore(t, mem, withFilter(bloomblock.Options{Salt: salt})))
		put(t, openStore(t, other, withFilter(bloomblock.Options{Salt: salt})))
		s := openStore(t, beforeFirstSwap(mem, func() { mem.Put("MANIFEST", other.Bytes("MANIFEST")) }), store.Options{})
		_, err := fillBatch(t, s, "k", "v").Commit(t.Context())
		wantErrorIs(t, err, store.ErrConflict)
	}
}

const (
	writerDirVariable = "SKIPSTONE_TEST_WRITER_DIR"
	commitsPerWriter  = 20
)

// commitInTwoGoroutines commits a writer's share of the test keys, one by one.
func commitInTwoGoroutines(t *testing.T, dir string, writer int) {
	// One that opens during another's first commit is warned of its segment.
	s := openStore(t, store.Dir(dir), store.Options{Logger: new(warnings).logger()})
	var group sync.WaitGroup
	for half := range 2 {
		group.Go(func() {
			for i := half; i < commitsPerWriter; i += 2 {
				batch := s.NewBatch(t.Context())
				err := writePairs(batch, testPairs(writer*commitsPerWriter+i, 1)...)
				if _, commitErr := batch.Commit(t.Context()); err != nil || commitErr != nil {
					t.Error(err, commitErr)
				}
			}
		})
	}
	group.Wait()
}

func TestWritingProcessesLoseNoCommit(t *testing.T) {
	if dir := os.Getenv(writerDirVariable); dir != "" {
		writer, err := strconv.Atoi(os.Args[len(os.Args)-1])
		wantNoError(t, err)
		commitInTwoGoroutines(t, dir, writer)
		return
	}
	const writers = 3
	dir := t.TempDir()
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", strconv.Itoa(writer))
			child.Env = append(os.Environ(), writerDirVariable+"="+dir, "GORACE=atexit_sleep_ms=0")
			if output, err := child.CombinedOutput(); err != nil {
				t.Errorf("writer %d: %v\n%s", writer, err, output)
			}
		})
	}
	group.Wait()
	// Nearly every commit merged routing filters that a rival was merging too.
	wantWellRouted(t, store.Dir(dir), modelOf(testPairs(0, writers*commitsPerWriter)...), 8)
}
