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
	widest      gap
}

// gap is the abbreviations strictly between those of two neighbouring bounds. Where keys
// are hashes, every file spans nearly all of them, and one gap has nearly every key.
type gap struct {
	first, count uint64
	interval     int
}

// newBounds sorts keys and drops repeats. It also returns the interval of each key.
func newBounds(keys [][]byte) (b bounds, intervals []int32) {
	if len(keys) == 0 {
		return bounds{buckets: []int32{0}}, nil
	}
	b.prefix = commonPrefix(keys)

	type sortKey struct {
		abbreviated uint64
		given       int // its place in keys
	}
	order := make([]sortKey, len(keys))
	for i, key := range keys {
		order[i] = sortKey{abbreviated: wire.Abbreviate(key[len(b.prefix):]), given: i}
	}
	compare := func(x, y sortKey) int {
		if x.abbreviated != y.abbreviated {
			return cmp.Compare(x.abbreviated, y.abbreviated)
		}
		return bytes.Compare(keys[x.given], keys[y.given])
	}
	slices.SortFunc(order, compare)

	b.keys = make([][]byte, 0, len(keys))
	b.abbreviated = make([]uint64, 0, len(keys))
	intervals = make([]int32, len(keys))
	for i, k := range order {
		if i == 0 || compare(order[i-1], k) != 0 {
			b.keys = append(b.keys, keys[k.given])
			b.abbreviated = append(b.abbreviated, k.abbreviated)
		}
		intervals[k.given] = int32(len(b.keys))
	}
	b.fillBuckets()
	b.findWidestGap()
	return b, intervals
}

// commonPrefix returns the longest prefix of all the keys, of which there must be one.
func commonPrefix(keys [][]byte) []byte {
	prefix := keys[0]
	for _, key := range keys {
		for !bytes.HasPrefix(key, prefix) {
			prefix = prefix[:min(len(prefix)-1, len(key))]
		}
	}
	return prefix
}

// fillBuckets makes about as many buckets as there are keys.
func (b *bounds) fillBuckets() {
	const minBucketBits = 6
	b.lowest = b.abbreviated[0]
	spread := b.abbreviated[len(b.keys)-1] - b.lowest
	bucketBits := max(minBucketBits, bits.Len(uint(len(b.keys))))
	b.shift = uint(max(0, bits.Len64(spread)-bucketBits))

	// Count each bucket's keys in the place after its own, and then sum the counts.
	b.buckets = make([]int32, spread>>b.shift+2)
	for _, a := range b.abbreviated {
		b.buckets[(a-b.lowest)>>b.shift+1]++
	}
	for i := 1; i < len(b.buckets); i++ {
		b.buckets[i] += b.buckets[i-1]
	}
}

func (b *bounds) findWidestGap() {
	for i := 1; i < len(b.abbreviated); i++ {
		below, above := b.abbreviated[i-1], b.abbreviated[i]
		if above > below && above-below-1 > b.widest.count {
			b.widest = gap{first: below + 1, count: above - below - 1, interval: i}
		}
	}
}

// interval returns the interval of a key, which is the number of bounds at or below it.
func (b *bounds) interval(key []byte) int {
	if len(b.prefix) > 0 && !bytes.HasPrefix(key, b.prefix) {
		if bytes.Compare(key, b.prefix) < 0 {
			return 0
		}
		return len(b.keys)
	}

	a := wire.Abbreviate(key[len(b.prefix):])
	if a-b.widest.first < b.widest.count {
		return b.widest.interval
	}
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
		bound := b.abbreviated[middle]
		if bound < a || (bound == a && bytes.Compare(b.keys[middle], key) <= 0) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}
