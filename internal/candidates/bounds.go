package candidates

import (
	"bytes"
	"cmp"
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

// newBounds also returns the interval of each key.
func newBounds(keys [][]byte) (b bounds, intervals []int32) {
	if b.buckets = []int32{0}; len(keys) == 0 {
		return b, nil
	}
	b.prefix = keys[0]
	for _, key := range keys {
		for !bytes.HasPrefix(key, b.prefix) {
			b.prefix = b.prefix[:min(len(b.prefix)-1, len(key))]
		}
	}
	type sortKey struct {
		abbreviated uint64
		index       int
	}
	order := make([]sortKey, len(keys))
	for i, key := range keys {
		order[i] = sortKey{wire.Abbreviate(key[len(b.prefix):]), i}
	}
	compare := func(x, y sortKey) int {
		if x.abbreviated != y.abbreviated {
			return cmp.Compare(x.abbreviated, y.abbreviated)
		}
		return bytes.Compare(keys[x.index], keys[y.index])
	}
	slices.SortFunc(order, compare)
	b.keys, b.abbreviated, intervals = make([][]byte, 0, len(keys)), make([]uint64, 0, len(keys)), make([]int32, len(keys))
	for i, k := range order {
		if i == 0 || compare(order[i-1], k) != 0 {
			b.keys, b.abbreviated = append(b.keys, keys[k.index]), append(b.abbreviated, k.abbreviated)
		}
		intervals[k.index] = int32(len(b.keys))
	}
	n := len(b.keys)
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
	return b, intervals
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
