package commitqueue_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/lookup/store/internal/commitqueue"
	"github.com/skipstone/skipstone/lookup/store/internal/memtable"
)

const commitTime = 5 * time.Millisecond

// fakeStore takes commitTime for a commit, or an hour for one that has the key "slow".
type fakeStore struct {
	mu      sync.Mutex
	commits []string // each as "key=value key=value"
	failure error
}

func (s *fakeStore) commit(ctx context.Context, records *memtable.Table) (commitqueue.Commit, error) {
	var pairs []string
	takes := commitTime
	_ = records.Each(context.WithoutCancel(ctx), func(key, value []byte, _ bool) error {
		pairs = append(pairs, fmt.Sprintf("%s=%s", key, value))
		if string(key) == "slow" {
			takes = time.Hour
		}
		return nil
	})
	select {
	case <-time.After(takes):
	case <-ctx.Done():
		return commitqueue.Commit{}, fmt.Errorf("upload: %w", ctx.Err())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return commitqueue.Commit{}, s.failure
	}
	s.commits = append(s.commits, strings.Join(pairs, " "))
	return commitqueue.Commit{Generation: uint64(len(s.commits)), SizeBytes: 1000}, nil
}

func (s *fakeStore) wantCommits(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.commits, want) {
		t.Fatalf("the commits were %q, want %q", s.commits, want)
	}
}

func newQueue(maxRecords int) (*commitqueue.Queue, *fakeStore) {
	s := new(fakeStore)
	return commitqueue.New(commitqueue.Options{Commit: s.commit, MaxRecords: maxRecords, MaxBytes: 1 << 20}), s
}

// call is a Commit that is under way. Its fields are set once done is closed.
type call struct {
	commit commitqueue.Commit
	err    error
	took   time.Duration
	done   chan struct{}
}

// start returns once the call is waiting.
func start(ctx context.Context, q *commitqueue.Queue, key, value string) *call {
	c := &call{done: make(chan struct{})}
	records := new(memtable.Table)
	records.Add([]byte(key), []byte(value), false)
	go func() {
		defer close(c.done)
		began := time.Now()
		c.commit, c.err = q.Commit(ctx, records)
		c.took = time.Since(began)
	}()
	synctest.Wait()
	return c
}

func (c *call) want(t *testing.T, generation uint64, err error) {
	t.Helper()
	<-c.done
	if c.commit.Generation != generation || !errors.Is(c.err, err) {
		t.Fatalf("got generation %d and error %v, want %d and %v", c.commit.Generation, c.err, generation, err)
	}
}

func TestALoneBatchWaitsForNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, _ := newQueue(100)
		for generation := range uint64(3) {
			c := start(t.Context(), q, "a", "1")
			c.want(t, generation+1, nil)
			if c.took != commitTime || c.commit.SizeBytes != 1000 {
				t.Fatalf("it took %v and has %d bytes", c.took, c.commit.SizeBytes)
			}
		}
	})
}

func TestBatchesThatWaitShareTheNextCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, s := newQueue(100)
		first := start(t.Context(), q, "a", "1")
		others := []*call{start(t.Context(), q, "c", "1"), start(t.Context(), q, "b", "2"), start(t.Context(), q, "c", "3")}
		first.want(t, 1, nil)
		var sizeBytes int64
		for _, c := range others {
			c.want(t, 2, nil)
			sizeBytes += c.commit.SizeBytes
		}
		s.wantCommits(t, "a=1", "b=2 c=3")
		if sizeBytes != 1000 {
			t.Fatalf("the shares come to %d bytes", sizeBytes)
		}
	})
}

func TestAGroupKeepsToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, s := newQueue(2)
		var last *call
		for _, key := range []string{"a", "b", "c", "d"} {
			last = start(t.Context(), q, key, "")
		}
		last.want(t, 3, nil)
		s.wantCommits(t, "a=", "b= c=", "d=")
	})
}

func TestACancelledBatchFailsAlone(t *testing.T) {
	for _, after := range []time.Duration{commitTime / 2, commitTime * 3 / 2} { // while it waits; while its group commits
		synctest.Test(t, func(t *testing.T) {
			q, s := newQueue(100)
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			start(t.Context(), q, "a", "")
			cancelled := start(ctx, q, "b", "")
			other := start(t.Context(), q, "c", "")
			cancelled.want(t, 0, context.DeadlineExceeded)
			other.want(t, 2, nil)
			s.wantCommits(t, "a=", "c=")
			if cancelled.took != after {
				t.Fatalf("it returned after %v, with a deadline of %v", cancelled.took, after)
			}
		})
	}
}

func TestAFailureIsToldToTheWholeGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, s := newQueue(100)
		s.failure = errors.New("the outcome is unknown")
		for _, c := range []*call{start(t.Context(), q, "a", ""), start(t.Context(), q, "b", ""), start(t.Context(), q, "c", "")} {
			c.want(t, 0, s.failure)
		}
	})
}

func TestASlowGroupLosesItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, s := newQueue(100)
		slow := start(t.Context(), q, "slow", "")
		next := start(t.Context(), q, "a", "")
		next.want(t, 1, nil)
		if next.took > 10*commitTime {
			t.Fatalf("the next batch took %v", next.took)
		}
		later := start(t.Context(), q, "b", "")
		later.want(t, 2, nil)
		if later.took != commitTime {
			t.Fatalf("a later batch took %v", later.took)
		}
		slow.want(t, 3, nil)
		s.wantCommits(t, "a=", "b=", "slow=")
	})
}
