// Package parallel spreads work over goroutines, and shares a load among the
// callers that need it.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Requests is how many requests to a storage are worth having under way, where
// no option says.
const Requests = 8

// Each calls work for 0 to n−1 on up to limit goroutines, the caller's among
// them. It stops at the first error or when ctx ends, and returns that error
// once no call is running.
//
// Each worker starts the next only when it gets to run. Work that waits on
// storage so reaches the limit at once, and quick work starts few goroutines.
func Each(ctx context.Context, n, limit int, work func(i int) error) error {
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
			err := ctx.Err()
			if err == nil {
				err = work(i)
			}
			if err != nil {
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

// OnCores is Each with a goroutine for each core.
func OnCores(ctx context.Context, n int, work func(i int) error) error {
	return Each(ctx, n, runtime.GOMAXPROCS(0), work)
}
