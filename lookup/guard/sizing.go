package guard

import (
	"math"
	"math/rand/v2"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
)

const (
	defaultSpareKeys = 1024
	maxCapacity      = math.MaxUint32
)

// sizing decides how many keys a layer has room for. At the default rate, room
// for a key takes just under 16 bits, so a layer that has just grown takes just
// under 24 for each key that it holds, and the spare.
type sizing struct {
	rate  float64
	spare uint64
}

// roomy returns the capacity for a set of keys that may be growing.
func (s sizing) roomy(keys uint64) uint64 {
	keys = min(keys, maxCapacity)
	return min(s.spare+keys+keys/2, maxCapacity)
}

// snug returns the capacity for a set that has shrunk. It is well under roomy,
// so that a set that goes on shrinking is not rebuilt at every check.
func (s sizing) snug(keys uint64) uint64 {
	keys = min(keys, maxCapacity)
	return min(max(s.spare, keys+keys/4), maxCapacity)
}

// oversized reports whether a layer is worth replacing by a smaller one even
// while the source is busy, and its count goes up and down.
func (s sizing) oversized(l *layer, keys uint64) bool {
	return l.capacity > s.roomy(keys+keys/3)
}

// loose reports whether a layer is larger than growth would have made it, by
// more than the error in counting keys.
func (s sizing) loose(l *layer, keys uint64) bool {
	return l.capacity > s.roomy(keys+keys/128)
}

// full reports whether a layer needs replacing by a larger one. The count omits
// keys that passed by chance, which at a high rate are many, so the layer's
// bits are looked at too.
func (s sizing) full(l *layer) bool {
	return l.capacity < maxCapacity && (l.crowded() || l.filter.SampledInfo().Rate > s.rate)
}

// saturated reports whether a layer is so far past its capacity that it is of
// little use, and has lost count of its keys.
func (s sizing) saturated(l *layer) bool {
	return l.capacity < maxCapacity && l.filter.SampledInfo().Rate > min(16*s.rate, (1+s.rate)/2)
}

// newLayer returns an empty layer. It has a new salt, so that an absent key
// that is often asked for does not stay a false positive.
func (s sizing) newLayer(capacity uint64) (*layer, error) {
	bloom, err := dynamic.NewBloom(dynamic.Options{Capacity: capacity, FalsePositiveRate: s.rate, Salt: rand.Uint64()})
	if err != nil {
		return nil, err
	}
	return &layer{filter: bloom, capacity: capacity}, nil
}

// fits reports whether a layer takes so many keys within its rate. The margin
// is for the keys that arrive before a build has begun, and for the luck that
// decides the rate of a small filter.
func (l *layer) fits(keys uint64) bool {
	margin := l.capacity/32 + 4*uint64(math.Sqrt(float64(l.capacity)))
	return keys <= l.capacity-min(margin, l.capacity/4) || l.capacity == maxCapacity
}

// crowded reports, by its count alone, whether a layer is nearly full.
func (l *layer) crowded() bool { return !l.fits(l.keys.Load()) }
