package filter

import (
	"math"

	"github.com/skipstone/skipstone/internal/fault"
)

// Limits on what may be asked for.
const (
	MinRate = 1e-12
	// At MinBlockedRate a blocked filter is nearly twice a classic one's size.
	MinBlockedRate = 1e-6
	MinBitsPerKey  = 1
	MaxBitsPerKey  = 64
	// MaxKeys leaves room for a full segment's keys and their prefixes.
	MaxKeys = 1 << 36

	// DefaultRate applies when neither a rate nor bits are given.
	DefaultRate = 0.001
	// maxParam bits, of a Bloom filter or of a fingerprint, reach MinRate.
	maxParam = 40
)

// Spec is a request for a filter. Zero fields take their defaults.
type Spec struct {
	Kind             Kind
	Rate, BitsPerKey float64
	Salt, MaxBytes   uint64
}

// Shape is the size and strength of a block.
type Shape struct {
	BodyBytes uint64
	Param     int
	Rate      float64
}

// design is what differs between the kinds, apart from probing, which is
// dispatched by hand for speed.
type design interface {
	// shape sizes a block. Its body is at most maxBody, which is at least minBody.
	shape(keys uint64, s Spec, maxBody uint64) Shape
	minBody() uint64
	// floorBody is the largest possible body of at most n ≥ minBody bytes.
	floorBody(n uint64) uint64
	// rateAt is the lowest rate that can be requested of a body of that size.
	rateAt(keys, bodyBytes uint64) float64
	// appendBlock appends a header and a body. It may overwrite the hashes.
	appendBlock(dst []byte, hashes *hashList, s Spec, shape Shape) []byte
	// wellFormed reports whether a writer could have made such a body.
	wellFormed(h Header, body []byte) bool
	occupancy(h Header, body []byte) float64
	// predictedRate is the rate of this very body, hash collisions aside.
	predictedRate(h Header, body []byte) float64
}

// designOf returns nil for an unknown kind.
func designOf(kind Kind) design {
	switch kind {
	case Bloom:
		return bloomDesign{}
	case Blocked:
		return blockedDesign{}
	case Ribbon:
		return ribbonDesign{}
	}
	return nil
}

func (s Spec) withDefaults() Spec {
	if s.Kind == 0 {
		s.Kind = Bloom
	}
	if s.Rate == 0 && s.BitsPerKey == 0 {
		s.Rate = DefaultRate
	}
	return s
}

// Validate refuses a request that could not be built for every key count.
func (s Spec) Validate() error {
	s = s.withDefaults()
	d := designOf(s.Kind)
	switch {
	case d == nil:
		return fault.Invalid("unknown filter kind %d", s.Kind)
	case s.Rate != 0 && s.BitsPerKey != 0:
		return fault.Invalid("give a false-positive rate or bits per key, not both")
	case s.MaxBytes != 0 && s.MaxBytes < FrameBytes+d.minBody():
		return fault.Invalid("a cap of %d bytes is below the smallest filter of this kind, %d bytes",
			s.MaxBytes, FrameBytes+d.minBody())
	case s.BitsPerKey != 0:
		if s.BitsPerKey >= MinBitsPerKey && s.BitsPerKey <= MaxBitsPerKey {
			return nil
		}
		return fault.Invalid("bits per key must be from %d to %d, not %g", MinBitsPerKey, MaxBitsPerKey, s.BitsPerKey)
	case s.Kind == Blocked && s.Rate > 0 && s.Rate < MinBlockedRate:
		return fault.Invalid("a blocked filter wastes memory below a false-positive rate of %g: use bloom or ribbon for %g",
			MinBlockedRate, s.Rate)
	}
	return checkRate(s.Rate)
}

func checkRate(rate float64) error {
	if rate >= MinRate && rate < 1 { // NaN fails both
		return nil
	}
	return fault.Invalid("the false-positive rate must be at least %g and below 1, not %g", MinRate, rate)
}

func checkKeys(keys uint64) error {
	if keys > MaxKeys {
		return fault.Invalid("%d keys are more than the %d that one filter can hold", keys, uint64(MaxKeys))
	}
	return nil
}

// Estimate gives the shape that a Builder would write: exactly for Bloom and
// Blocked, and as an upper bound for Ribbon.
func Estimate(keys uint64, s Spec) (Shape, error) {
	if err := s.Validate(); err != nil {
		return Shape{}, err
	}
	if err := checkKeys(keys); err != nil {
		return Shape{}, err
	}
	s = s.withDefaults()
	shape := designOf(s.Kind).shape(keys, s, s.maxBody())
	shape.Rate = withCollisions(shape.Rate, keys)
	return shape, nil
}

func (s Spec) maxBody() uint64 {
	const unlimited = 1 << 56 // leaves room to count in bits
	if s.MaxBytes == 0 {
		return unlimited
	}
	return min(s.MaxBytes-FrameBytes, unlimited)
}

// bodyRate is the rate that the body must reach for the filter to reach
// s.Rate. Where hash collisions alone exceed half of that, more bits are futile.
func (s Spec) bodyRate(keys uint64) float64 {
	return max(s.Rate-collisionRate(keys), s.Rate/2)
}

// collisionRate is the chance that an absent key has a present key's hash.
func collisionRate(keys uint64) float64 { return mul(float64(keys), 0x1p-64) }

func withCollisions(rate float64, keys uint64) float64 { return min(1, rate+collisionRate(keys)) }

func ceil(x float64) uint64 { return uint64(math.Ceil(x)) }

func ceilDiv(a, b uint64) uint64 { return (a + b - 1) / b }

// Textbook sizes a classic Bloom filter by the usual formulas, with no
// rounding but to whole bits and hashes.
func Textbook(keys uint64, rate float64) (bits uint64, hashes int, predicted float64, err error) {
	if err := checkRate(rate); err != nil {
		return 0, 0, 0, err
	}
	if keys == 0 {
		return 0, hashesForRate(rate), 0, nil
	}
	n := float64(keys)
	m := math.Ceil(mul(n, -ln(rate)) / (math.Ln2 * math.Ln2))
	if m >= 1<<63 {
		return 0, 0, 0, fault.Invalid("%d keys at a rate of %g need more than 2^63 bits", keys, rate)
	}
	k := max(1, math.Round(mul(m/n, math.Ln2)))
	return uint64(m), int(k), withCollisions(pow(-expm1(-mul(k, n)/m), int(k)), keys), nil
}
