package parallel

import (
	"context"
	"errors"
	"sync/atomic"
)

// Flight shares one attempt at a load among all the callers that need it.
type Flight struct {
	running atomic.Pointer[attempt]
}

type attempt struct {
	done chan struct{}
	err  error
}

// Share runs load, or waits for the run under way. After a nil error the caller
// must look for the result again, and call Share again if it is not there: the
// runner may have been cancelled, which is no reason for others to fail.
func (f *Flight) Share(ctx context.Context, load func() error) error {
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
