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
	p := &pool{ctx: ctx, n: int64(n), work: work}
	p.run(limit - 1)
	p.workers.Wait()
	if err := p.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// OnCores calls work for 0 to n−1, on up to one goroutine for each core. It stops
// at the first error or when ctx ends, and returns that error once no call is running.
func OnCores(ctx context.Context, n int, work func(i int) error) error {
	return Each(ctx, n, runtime.GOMAXPROCS(0), work)
}

// A pool is the state that the workers of one Each share.
type pool struct {
	ctx     context.Context
	n       int64
	work    func(i int) error
	next    atomic.Int64          // the lowest index that no worker has taken
	failure atomic.Pointer[error] // the first
	workers sync.WaitGroup
}

// run is one worker, after which up to spare more may start.
func (p *pool) run(spare int) {
	enoughForTwo := p.next.Load()+1 < p.n
	if spare > 0 && enoughForTwo {
		p.workers.Go(func() { p.run(spare - 1) })
	}

	for p.failure.Load() == nil {
		i := p.next.Add(1) - 1
		if i >= p.n {
			return
		}
		if err := p.ctx.Err(); err != nil {
			p.fail(err)
			return
		}
		if err := p.work(int(i)); err != nil {
			p.fail(err)
		}
	}
}

func (p *pool) fail(err error) { p.failure.CompareAndSwap(nil, &err) }
