package duel

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyTheOperationsAreOnTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns []int
		side := func(cost time.Duration, ops int) Side {
			pause := func() { time.Sleep(time.Hour) }
			return Side{Ops: ops, Before: pause, After: pause, Do: func(n int) {
				turns = append(turns, n)
				time.Sleep(time.Duration(n) * cost)
			}}
		}
		times := Time(Rounds(2), side(time.Millisecond, 0), side(3*time.Millisecond, 7))
		if last := turns[len(turns)-4:]; !slices.Equal(last, []int{100, 7, 100, 7}) {
			t.Errorf("the last turns had %v operations", last)
		}
		if ratios := times[1].Over(times[0]); times[0].Median() != 1e6 || !slices.Equal(ratios, Samples{3, 3}) {
			t.Errorf("the times are %v, and the ratios %v", times, ratios)
		}
	})
}

func TestQuantiles(t *testing.T) {
	s := Samples{8, 1, 4, 2}
	if s.Quantile(0) != 1 || s.Median() != 3 || s.Quantile(1) != 8 || s[0] != 8 {
		t.Errorf("%v has quantiles %v, %v and %v", s, s.Quantile(0), s.Median(), s.Quantile(1))
	}
}
