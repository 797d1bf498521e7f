package filter

import "math"

// Sizes decide stored bytes, so they must come out the same everywhere. The
// logarithm and exponential of package math do not: some ports have their own
// assembly, and some compilers fuse a multiplication with an addition. These
// use only operations that IEEE 754 defines exactly. Here and in every sizing
// formula, a product that feeds a sum goes through mul.

// mul is a product that cannot be fused: the conversion forces it to be rounded.
func mul(a, b float64) float64 { return float64(a * b) }

// ln is the natural logarithm of x > 0.
func ln(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction = mul(fraction, 2)
		exponent--
	}
	return mul(float64(exponent), math.Ln2) + lnRatio((fraction-1)/(fraction+1))
}

// ln1p is ln(1+x), accurate for x near zero.
func ln1p(x float64) float64 {
	if math.Abs(x) > 0.25 {
		return ln(1 + x)
	}
	return lnRatio(x / (2 + x))
}

// lnRatio is ln((1+z)/(1−z)) for |z| < 0.18, by its power series.
func lnRatio(z float64) float64 {
	square := mul(z, z)
	sum := 0.0
	for d := 23.0; d >= 1; d -= 2 {
		sum = mul(sum, square) + 1/d
	}
	return mul(mul(2, z), sum)
}

// exp is e to the power of x < 700.
func exp(x float64) float64 {
	if x < -700 {
		return 0
	}
	halvings := math.Round(x / math.Ln2)
	return math.Ldexp(1+expm1Series(x-mul(halvings, math.Ln2)), int(halvings))
}

// expm1 is exp(x) − 1, accurate for x near zero.
func expm1(x float64) float64 {
	if math.Abs(x) > 0.35 {
		return exp(x) - 1
	}
	return expm1Series(x)
}

// expm1Series is exp(x) − 1 for |x| ≤ 0.35, by its power series.
func expm1Series(x float64) float64 {
	sum := 0.0
	for d := 14.0; d >= 1; d-- {
		sum = mul(x/d, 1+sum)
	}
	return sum
}

// pow is x to the power of k ≥ 0.
func pow(x float64, k int) float64 {
	result := 1.0
	for ; k > 0; k >>= 1 {
		if k&1 != 0 {
			result = mul(result, x)
		}
		x = mul(x, x)
	}
	return result
}
