package lookup

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// forEach calls work for 0 to n−1 on up to limit goroutines, the caller's among
// them. It stops at the first error, and returns that once no call is running.
//
// Each worker starts the next only when it gets to run. Work that waits on
// storage so reaches the limit at once, and quick work starts few goroutines.
func forEach(n, limit int, work func(i int) error) error {
	var (
		next    atomic.Int64
		failure atomic.Pointer[error]
		workers sync.WaitGroup
		run     func(spare int)
	)
	run = func(spare int) {
		if spare > 0 && next.Load()+1 < int64(n) {
			workers.Go(func() { run(spare - 1) })
		}
		for failure.Load() == nil {
			i := int(next.Add(1)) - 1
			if i >= n {
				return
			}
			if err := work(i); err != nil {
				first := err // declared here so that only a failure allocates
				failure.CompareAndSwap(nil, &first)
			}
		}
	}
	run(limit - 1)
	workers.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// flight shares one attempt at a load among all the callers that need it.
type flight struct {
	running atomic.Pointer[attempt]
}

type attempt struct {
	done chan struct{}
	err  error
}

// share runs load, or waits for the run under way. After a nil error the caller
// must look for the result again, and call share again if it is not there: the
// runner may have been cancelled, which is no reason for others to fail.
func (f *flight) share(ctx context.Context, load func() error) error {
	mine := &attempt{done: make(chan struct{})}
	if f.running.CompareAndSwap(nil, mine) {
		defer close(mine.done)
		defer f.running.Store(nil)
		err := load()
		if ctx.Err() == nil && !errors.Is(err, context.Canceled) {
			mine.err = err
		}
		return err
	}
	theirs := f.running.Load()
	if theirs == nil {
		return nil
	}
	select {
	case <-theirs.done:
		return theirs.err
	case <-ctx.Done():
		return ctx.Err()
	}
}
