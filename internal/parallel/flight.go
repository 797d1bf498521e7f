package parallel

import (
	"context"
	"errors"
	"sync/atomic"
)

// Flight shares one attempt at a load among all the callers that need it. The zero
// value is ready.
type Flight struct {
	running atomic.Pointer[attempt]
}

type attempt struct {
	done chan struct{}
	err  error // for those who waited; set before done is closed
}

// Share runs load, or waits for the run under way. After a nil error the caller
// must look for the result again, and call Share again if it is not there: the
// runner may have been cancelled, which is no reason for others to fail.
func (f *Flight) Share(ctx context.Context, load func() error) error {
	mine := &attempt{done: make(chan struct{})}
	if f.running.CompareAndSwap(nil, mine) {
		return f.run(ctx, mine, load)
	}

	theirs := f.running.Load()
	if theirs == nil { // it has just ended
		return nil
	}
	select {
	case <-theirs.done:
		return theirs.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run makes an attempt, and passes its error on to those who wait, unless the
// runner was cancelled.
func (f *Flight) run(ctx context.Context, a *attempt, load func() error) error {
	defer close(a.done)
	defer f.running.Store(nil)

	err := load()
	cancelled := ctx.Err() != nil || errors.Is(err, context.Canceled)
	if !cancelled {
		a.err = err
	}
	return err
}
