package testenv

import (
	"math"
	"testing"
)

// margin is 4.5 standard deviations of a binomial count. The constant covers
// its skew when few hits are expected.
func margin(trials uint64, rate float64) float64 {
	return 4.5*math.Sqrt(float64(trials)*rate*(1-rate)) + 2
}

// CheckRate fails the test unless hits in trials is within sampling error of rate.
func CheckRate(t testing.TB, hits, trials uint64, rate float64) {
	t.Helper()
	want, slack := float64(trials)*rate, margin(trials, rate)
	if !(math.Abs(float64(hits)-want) <= slack) {
		t.Errorf("%d hits in %d trials, want %.1f ± %.1f (rate %.3g)", hits, trials, want, slack, rate)
	}
}

// CheckRateAtMost fails the test if hits in trials is above rate by more than
// sampling error.
func CheckRateAtMost(t testing.TB, hits, trials uint64, rate float64) {
	t.Helper()
	if limit := float64(trials)*rate + margin(trials, rate); !(float64(hits) <= limit) {
		t.Errorf("%d hits in %d trials, want at most %.1f (rate %.3g)", hits, trials, limit, rate)
	}
}
