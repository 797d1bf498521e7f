package parallel_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/skipstone/skipstone/internal/parallel"
)

var errFailed = errors.New("failed")

func TestEachCallsEveryIndexOnce(t *testing.T) {
	for _, n := range []int{0, 1, 2, 1000} {
		for _, limit := range []int{0, 1, 3, 2000} {
			calls := make([]atomic.Int32, n)
			err := parallel.Each(t.Context(), n, limit, func(i int) error {
				calls[i].Add(1)
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			for i := range calls {
				if got := calls[i].Load(); got != 1 {
					t.Fatalf("%d of %d, on %d workers, was called %d times", i, n, limit, got)
				}
			}
		}
	}
}

func TestWorkThatWaitsReachesTheLimitAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		release := make(chan struct{})
		result := make(chan error)
		go func() {
			result <- parallel.Each(t.Context(), 20, 5, func(int) error {
				started.Add(1)
				<-release
				return nil
			})
		}()

		synctest.Wait()
		if got := started.Load(); got != 5 {
			t.Errorf("%d calls are under way, want 5", got)
		}
		close(release)
		if err := <-result; err != nil {
			t.Error(err)
		}
	})
}

func TestEachReturnsTheFirstErrorOnceAllCallsHaveEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		failFirst := make(chan struct{})
		failOthers := make(chan struct{})
		result := make(chan error, 1)
		go func() {
			result <- parallel.Each(t.Context(), 20, 3, func(i int) error {
				started.Add(1)
				if i == 1 {
					<-failFirst
					return errFailed
				}
				<-failOthers
				return errors.New("a later error")
			})
		}()

		synctest.Wait()
		close(failFirst)
		synctest.Wait()
		if len(result) != 0 {
			t.Error("Each returned while calls were running")
		}
		close(failOthers)
		if err := <-result; !errors.Is(err, errFailed) || started.Load() != 3 {
			t.Errorf("got %v after %d calls", err, started.Load())
		}
	})
}

func TestEachStopsWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	calls := 0
	err := parallel.Each(ctx, 10, 1, func(i int) error {
		calls++
		if i == 3 {
			cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) || calls != 4 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

// share calls Share on a new goroutine, and waits until that is blocked or done.
func share(ctx context.Context, f *parallel.Flight, load func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f.Share(ctx, load) }()
	synctest.Wait()
	return result
}

func TestFlightSharesOneLoad(t *testing.T) {
	for _, c := range []struct {
		name         string
		loadErr      error
		cancelRunner bool
		waiterGets   error
	}{
		{name: "success"},
		{name: "failure", loadErr: errFailed, waiterGets: errFailed},
		{name: "load is cancelled", loadErr: context.Canceled},
		{name: "runner is cancelled", loadErr: errFailed, cancelRunner: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var f parallel.Flight
				var loads atomic.Int32
				release := make(chan struct{})
				load := func() error {
					loads.Add(1)
					<-release
					return c.loadErr
				}
				runnerCtx, cancel := context.WithCancel(t.Context())
				defer cancel()

				runner := share(runnerCtx, &f, load)
				waiter := share(t.Context(), &f, load)
				if c.cancelRunner {
					cancel()
				}
				close(release)
				if err := <-runner; !errors.Is(err, c.loadErr) {
					t.Errorf("the runner got %v", err)
				}
				if err := <-waiter; !errors.Is(err, c.waiterGets) || loads.Load() != 1 {
					t.Errorf("the waiter got %v after %d loads", err, loads.Load())
				}

				if err := f.Share(t.Context(), load); !errors.Is(err, c.loadErr) || loads.Load() != 2 {
					t.Errorf("a later caller got %v after %d loads", err, loads.Load())
				}
			})
		})
	}
}

func TestAWaiterCanLeaveAFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f parallel.Flight
		release := make(chan struct{})
		load := func() error {
			<-release
			return nil
		}
		ctx, cancel := context.WithCancel(t.Context())
		runner := share(t.Context(), &f, load)
		waiter := share(ctx, &f, load)

		cancel()
		if err := <-waiter; !errors.Is(err, context.Canceled) {
			t.Errorf("the waiter got %v", err)
		}
		close(release)
		if err := <-runner; err != nil {
			t.Errorf("the runner got %v", err)
		}
	})
}

func TestProgressIsReportedInOrder(t *testing.T) {
	const steps = 500
	var reports []int64
	progress := parallel.NewProgress(func(done, total int64) {
		reports = append(reports, done)
		if total != 2*steps {
			t.Errorf("the total is %d", total)
		}
	}, 2*steps)
	silent := parallel.NewProgress(nil, 2*steps)

	err := parallel.OnCores(t.Context(), steps, func(int) error {
		progress.Add(2)
		silent.Add(2)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(reports) != steps || !slices.IsSorted(reports) || reports[steps-1] != 2*steps {
		t.Errorf("reports: %v", reports)
	}
}
