package rig

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
)

// fake finds the keys that start with "p". Their value is the key, and costs a read.
type fake struct {
	sessions, closed int
	meter            *Meter
	// tamper, if set, may change an answer.
	tamper func(key, value []byte, found bool) ([]byte, bool)
}

func (f *fake) engine() Engine {
	return Engine{Name: "fake", Open: func(ctx context.Context, meter *Meter) (Session, error) {
		f.sessions++
		f.meter = meter
		meter.Opened()
		return f, meter.Read(ctx, 1000)
	}}
}

func (f *fake) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	found = key[0] == 'p'
	if found {
		value = key
		err = f.meter.Read(ctx, 10)
	}
	if f.tamper != nil {
		value, found = f.tamper(key, value, found)
	}
	return append(dst, value...), found, err
}

func (f *fake) Filters() Filters { return Filters{} }

func (f *fake) Close() error {
	f.closed++
	return nil
}

func alternating(n int) []Lookup {
	var lookups []Lookup
	for i := range n / 2 {
		present := fmt.Appendf(nil, "p%d", i)
		lookups = append(lookups, NewLookup(present, present, true), NewLookup(fmt.Appendf(nil, "a%d", i), nil, false))
	}
	return lookups
}

func TestCountsCoverOnePassOfLookups(t *testing.T) {
	var f fake
	r, err := Measure(t.Context(), f.engine(), alternating(2000), Conditions{})
	if err != nil || r.Lookups != 2000 || r.Reads != 1000 || r.BytesRead != 10_000 || r.Opens != 1 {
		t.Errorf("%+v, %v", r, err)
	}
	if f.sessions < 3 || f.closed != f.sessions {
		t.Errorf("%d sessions, %d closed: a quick pass is to be repeated without the clock", f.sessions, f.closed)
	}
}

func TestEveryPassChecksEveryAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		key, value string
		found      bool
	}{
		"hidden": {"p999", "", false}, "invented": {"a999", "", true}, "changed": {"p300", "p301", true},
	} {
		for session := 1; session <= 3; session++ {
			var f fake
			f.tamper = func(key, value []byte, found bool) ([]byte, bool) {
				if f.sessions == session && string(key) == c.key {
					return []byte(c.value), c.found
				}
				return value, found
			}
			_, err := Measure(t.Context(), f.engine(), alternating(2000), Conditions{})
			if !errors.Is(err, fault.ErrDamaged) || f.closed != session {
				t.Errorf("a key %s in pass %d: %v, with %d sessions closed", name, session, err, f.closed)
			}
		}
	}
}

// A wait is never short, so these bounds hold on a machine of any speed.
func TestLimitAndLatency(t *testing.T) {
	for _, latency := range []time.Duration{200 * time.Microsecond, 2 * time.Millisecond} {
		var f fake
		r, err := Measure(t.Context(), f.engine(), alternating(2000), Conditions{Limit: 10 * latency, Latency: latency})
		if err != nil || r.Lookups < 1 || r.Lookups > 19 || r.Reads != uint64(r.Lookups+1)/2 || r.P99 < latency-clockCost() {
			t.Errorf("at %v: %+v, %v", latency, r, err)
		}
	}
}

func TestCancelEndsAWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(time.Millisecond, cancel).Stop()
	if err := wait(ctx, time.Hour); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestPercentile(t *testing.T) {
	var sorted []time.Duration
	for i := range 200 {
		sorted = append(sorted, time.Duration(i+1))
	}
	for _, c := range []struct{ n, percent, want int }{{200, 50, 100}, {200, 99, 198}, {1, 50, 1}, {1, 99, 1}, {3, 50, 2}, {10, 99, 10}} {
		if got := percentile(sorted[:c.n], int64(c.percent)); int(got) != c.want {
			t.Errorf("p%d of 1 to %d is %d, want %d", c.percent, c.n, got, c.want)
		}
	}
}
