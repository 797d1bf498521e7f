package guard_test

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/guard"
)

func TestLookupsAreCountedByWhatDecidedThem(t *testing.T) {
	c := newCatalog(100)
	g := start(t, c.source(true), manual)
	checkFinds(t, g, 1) // before the first build: a bypass
	check(t, g.Rebuild(t.Context()))
	checkFinds(t, g, 1)
	write(t, g, 2, c.remove)
	if _, found, _ := g.Get(t.Context(), key(2)); found || !skips(t, g, c) {
		t.Error("a deletion through the guard was not followed")
	}
	if s := g.Stats(); !s.Current || s.Keys != 100 || s.FilterBytes == 0 || s.FilterOccupancy == 0 || s.FilterRate == 0 {
		t.Errorf("%+v", s)
	}
	c.set(500)
	checkFinds(t, g, 500) // the source is ahead: two more
	checkFinds(t, g, 1)
	s := g.Stats()
	if s.Lookups != 6 || s.FilterSkips != 1 || s.FilterPositives != 2 || s.FalsePositives != 1 || s.FiltersBypassed != 3 {
		t.Errorf("%+v", s)
	}
	if s.Builds != 1 || s.Current {
		t.Errorf("%+v", s)
	}
}

func TestRateIsAsPredicted(t *testing.T) {
	const lookups = 50_000
	c := newCatalog(5000)
	g := built(t, c.source(true), guard.Options{FalsePositiveRate: 0.05, CheckInterval: -1})
	for i := range uint64(lookups) {
		_, _, err := g.Get(t.Context(), workload.AbsentKey(nil, i))
		check(t, err)
	}
	s := g.Stats()
	testenv.CheckRate(t, c.gets.Load(), lookups, s.FilterRate)
	if s.FalsePositives != c.gets.Load() || s.FilterRate > 0.05 {
		t.Errorf("the source saw %d lookups: %+v", c.gets.Load(), s)
	}
}

func TestGetDoesNotAllocate(t *testing.T) {
	c := newCatalog(10)
	g := built(t, c.source(true), manual)
	present, absent := key(1), key(11)
	allocations := testing.AllocsPerRun(100, func() {
		_, _, _ = g.Get(t.Context(), present)
		_, _, _ = g.Get(t.Context(), absent)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAPartialScanIsNeverPublished(t *testing.T) {
	for name, stop := range map[string]struct {
		do   func(cancel func()) error
		want error
	}{
		"failed":             {func(func()) error { return errSource }, errSource},
		"cancelled silently": {func(cancel func()) error { cancel(); return nil }, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			c, broken := newCatalog(1000), false
			source := c.source(false)
			source.Keys = func(_ context.Context, add func([]byte)) error {
				for i := range uint64(1000) {
					if broken && i == 500 {
						return stop.do(cancel)
					}
					add(key(i))
				}
				return nil
			}
			var log strings.Builder
			opts := manual
			opts.Logger = slog.New(slog.NewTextHandler(&log, nil))
			g := built(t, source, opts)

			broken = true
			if err := g.Rebuild(ctx); !errors.Is(err, stop.want) {
				t.Errorf("got %v, want %v", err, stop.want)
			}
			checkFinds(t, g, 999)
			if s := g.Stats(); skips(t, g, c) || s.FailedBuilds != 1 || s.FiltersBypassed != 1 || !strings.Contains(log.String(), "WARN") {
				t.Errorf("after the failure: %+v, log %q", s, &log)
			}
			broken = false
			check(t, g.Rebuild(t.Context()))
			if !skips(t, g, c) {
				t.Error("the next build did not restore the filter")
			}
		})
	}
}

func TestSourceErrors(t *testing.T) {
	c := newCatalog(10)
	var getErr, versionErr error
	source := c.source(true)
	source.Get = func(context.Context, []byte) (uint64, bool, error) {
		c.gets.Add(1)
		return 0, false, getErr
	}
	source.Version = func(context.Context) (uint64, error) { return c.version.Load(), versionErr }
	g := built(t, source, manual)

	versionErr = errSource
	if skips(t, g, c) {
		t.Error("said no with the version unknown")
	}
	versionErr = nil
	if !skips(t, g, c) {
		t.Error("did not recover with the version")
	}
	getErr = errSource
	if _, _, err := g.Get(t.Context(), key(1)); !errors.Is(err, errSource) || g.Stats().FalsePositives != 0 {
		t.Errorf("a failed lookup gave %v: %+v", err, g.Stats())
	}
	versionErr = errSource
	if !errors.Is(g.Rebuild(t.Context()), errSource) {
		t.Error("built with the version unknown")
	}
}

func TestARestoredSourceIsNotTrustedAtItsOldVersion(t *testing.T) {
	c := newCatalog(10)
	g := built(t, c.source(true), manual)
	c.version.Store(9)
	if skips(t, g, c) {
		t.Error("said no for an older version")
	}
	c.set(77) // version 10 again
	checkFinds(t, g, 77)
}

func TestWritesThatReturnOutOfOrder(t *testing.T) {
	c := newCatalog(10)
	g := built(t, c.source(true), manual)
	write(t, g, 20, func(i uint64) (before, after uint64) {
		before, after = c.set(i)
		write(t, g, 21, c.set)
		if skips(t, g, c) {
			t.Error("said no across a gap")
		}
		return before, after
	})
	checkFinds(t, g, 20)
	checkFinds(t, g, 21)
	if !skips(t, g, c) {
		t.Error("the gap did not close")
	}
}

func TestAWriteCannotVouchForAnotherWritersChange(t *testing.T) {
	for name, report := range map[string]func(before, after uint64) (uint64, uint64){
		"exact":      func(before, after uint64) (uint64, uint64) { return before, after },
		"only after": func(_, after uint64) (uint64, uint64) { return 0, after },
		"nothing":    func(uint64, uint64) (uint64, uint64) { return 0, 0 },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCatalog(10)
			g := built(t, c.source(true), manual)
			c.set(20)
			write(t, g, 21, func(i uint64) (uint64, uint64) { return report(c.set(i)) })
			checkFinds(t, g, 20)
		})
	}
}

func TestAWriteThatPanicsOrMisreportsIsUnsettled(t *testing.T) {
	c := newCatalog(0)
	g := built(t, c.source(false), manual)
	func() {
		defer func() { _ = recover() }()
		write(t, g, 1, func(uint64) (uint64, uint64) { panic("in the source") })
	}()
	err := g.Write(t.Context(), [][]byte{key(2)}, func(context.Context) (uint64, uint64, error) { return 5, 4, nil })
	if !errors.Is(err, guard.ErrInvalid) || g.Stats().UnsettledKeys != 2 {
		t.Errorf("got %v: %+v", err, g.Stats())
	}
	check(t, g.Rebuild(t.Context()))
	c.set(1)
	checkFinds(t, g, 1)
}

func TestBadSourcesAndOptionsAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*guard.Source[uint64], *guard.Options){
		"no Get":     func(s *guard.Source[uint64], _ *guard.Options) { s.Get = nil },
		"no Keys":    func(s *guard.Source[uint64], _ *guard.Options) { s.Keys = nil },
		"no Version": func(s *guard.Source[uint64], _ *guard.Options) { s.Version = nil },
		"both modes": func(s *guard.Source[uint64], _ *guard.Options) { s.SoleWriter = true },
		"rate of 1":  func(_ *guard.Source[uint64], o *guard.Options) { o.FalsePositiveRate = 1 },
		"rate NaN":   func(_ *guard.Source[uint64], o *guard.Options) { o.FalsePositiveRate = math.NaN() },
	} {
		source, opts := newCatalog(0).source(true), manual
		spoil(&source, &opts)
		if _, err := guard.New(source, opts); !errors.Is(err, guard.ErrInvalid) {
			t.Errorf("%s: got %v, want ErrInvalid", name, err)
		}
	}
}

func TestCloseStopsABuildAndEveryLaterCall(t *testing.T) {
	source, scanning := newCatalog(10).source(true), make(chan struct{})
	source.Keys = func(ctx context.Context, _ func([]byte)) error {
		close(scanning)
		<-ctx.Done()
		return ctx.Err()
	}
	g := start(t, source, manual)
	interrupted := make(chan error)
	go func() { interrupted <- g.Rebuild(t.Context()) }()
	<-scanning
	check(t, g.Close())

	_, _, getErr := g.Get(t.Context(), key(1))
	for i, err := range []error{<-interrupted, getErr, g.Rebuild(t.Context()), g.Write(t.Context(), nil, nil)} {
		if !errors.Is(err, guard.ErrClosed) {
			t.Errorf("call %d: got %v, want ErrClosed", i, err)
		}
	}
}
