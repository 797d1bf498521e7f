package candidates

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/skipstone/skipstone/internal/wire"
)

// bounds is a sorted list of keys, searched mostly without touching them: past
// their common prefix each is abbreviated to eight bytes, and the top bits of
// an abbreviation pick a bucket. Evenly spread keys take one or two steps, and
// the worst take a binary search.
type bounds struct {
	keys        [][]byte
	prefix      []byte
	abbreviated []uint64
	lowest      uint64
	shift       uint
	buckets     []int32 // where each starts in keys, and then the end
}

func newBounds(keys [][]byte) bounds {
	slices.SortFunc(keys, bytes.Compare)
	b := bounds{keys: slices.CompactFunc(keys, bytes.Equal), buckets: []int32{0}}
	n := len(b.keys)
	if n == 0 {
		return b
	}
	for b.prefix = b.keys[0]; !bytes.HasPrefix(b.keys[n-1], b.prefix); {
		b.prefix = b.prefix[:min(len(b.prefix)-1, len(b.keys[n-1]))]
	}
	b.abbreviated = make([]uint64, n)
	for i, key := range b.keys {
		b.abbreviated[i] = wire.Abbreviate(key[len(b.prefix):])
	}
	b.lowest = b.abbreviated[0]
	spread := b.abbreviated[n-1] - b.lowest
	b.shift = uint(max(0, bits.Len64(spread)-max(6, bits.Len(uint(n)))))
	b.buckets = make([]int32, spread>>b.shift+2)
	for _, a := range b.abbreviated {
		b.buckets[(a-b.lowest)>>b.shift+1]++
	}
	for i := 1; i < len(b.buckets); i++ {
		b.buckets[i] += b.buckets[i-1]
	}
	return b
}

// interval counts the bounds that are at or below key.
func (b *bounds) interval(key []byte) int {
	if len(b.prefix) > 0 && !bytes.HasPrefix(key, b.prefix) {
		if bytes.Compare(key, b.prefix) < 0 {
			return 0
		}
		return len(b.keys)
	}
	a := wire.Abbreviate(key[len(b.prefix):])
	if a < b.lowest {
		return 0
	}
	bucket := (a - b.lowest) >> (b.shift & 63)
	if bucket >= uint64(len(b.buckets)-1) {
		return len(b.keys)
	}
	low, high := int(b.buckets[bucket]), int(b.buckets[bucket+1])
	for low < high {
		middle := int(uint(low+high) / 2)
		if bound := b.abbreviated[middle]; bound < a || bound == a && bytes.Compare(b.keys[middle], key) <= 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}
