package filter

import (
	"math"

	"github.com/skipstone/skipstone/internal/fault"
)

// Sizing is what a filter would cost and achieve. Users know the type as
// bloomblock.Sizing, whose comment must list every field.
type Sizing struct {
	// Bits is the size of the body, and Bytes the size of the whole filter.
	Bits, Bytes uint64
	// Hashes is the number of bits that a key must match.
	Hashes int
	// Rate is the predicted false-positive rate, hash collisions included.
	Rate float64
}

// Estimate returns the figures of the block that a Builder would write: exactly
// for Bloom and Blocked, and as an upper bound for Ribbon.
func Estimate(keys uint64, opts Options) (Sizing, error) {
	if err := opts.Validate(); err != nil {
		return Sizing{}, err
	}
	if err := checkKeys(keys); err != nil {
		return Sizing{}, err
	}

	opts = opts.withDefaults()
	dims := designOf(opts.Kind).size(keys, opts, opts.maxBody())
	return Sizing{
		Bits:   8 * dims.bodyBytes,
		Bytes:  dims.bodyBytes + FrameBytes,
		Hashes: dims.param,
		Rate:   withCollisions(dims.rate, keys),
	}, nil
}

// Textbook sizes a classic Bloom filter by the usual formulas, with no frame,
// and no rounding but to whole bits and hashes.
func Textbook(keys uint64, rate float64) (Sizing, error) {
	if err := checkRate(rate); err != nil {
		return Sizing{}, err
	}
	if keys == 0 {
		return Sizing{Hashes: hashesForRate(rate)}, nil
	}

	n := float64(keys)
	m := math.Ceil(mul(n, -ln(rate)) / (math.Ln2 * math.Ln2))
	if m >= 1<<63 {
		return Sizing{}, fault.Invalid("%d keys at a rate of %g need more than 2^63 bits", keys, rate)
	}
	k := max(1, math.Round(mul(m/n, math.Ln2)))
	occupancy := -expm1(-mul(k, n) / m)
	return Sizing{
		Bits:   uint64(m),
		Bytes:  ceilDiv(uint64(m), 8),
		Hashes: int(k),
		Rate:   withCollisions(pow(occupancy, int(k)), keys),
	}, nil
}

// collisionRate is the chance that an absent key has a present key's hash.
func collisionRate(keys uint64) float64 { return mul(float64(keys), 0x1p-64) }

func withCollisions(rate float64, keys uint64) float64 { return min(1, rate+collisionRate(keys)) }

func ceil(x float64) uint64 { return uint64(math.Ceil(x)) }

func ceilDiv(a, b uint64) uint64 { return (a + b - 1) / b }
