package survey

import "math"

// Wilson returns the 95% Wilson score interval of a rate seen as hits in
// trials. Unlike the normal approximation, it has a width when hits is zero.
func Wilson(hits, trials uint64) (low, high float64) {
	if trials == 0 {
		return 0, 1
	}
	const z = 1.959963984540054 // the normal distribution's 97.5th percentile
	k, n := float64(hits), float64(trials)
	centre := (k + z*z/2) / (n + z*z)
	radius := z / (n + z*z) * math.Sqrt(k*(n-k)/n+z*z/4)
	low, high = centre-radius, centre+radius
	if hits == 0 {
		low = 0
	}
	if hits == trials {
		high = 1
	}
	return low, high
}
