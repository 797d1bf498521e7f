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

	abbreviated := make([]uint64, len(keys))
	for i, key := range keys {
		abbreviated[i] = wire.Abbreviate(key[len(b.prefix):])
	}

	b.keys = make([][]byte, 0, len(keys))
	b.abbreviated = make([]uint64, 0, len(keys))
	intervals = make([]int32, len(keys))
	for _, i := range sortedOrder(keys, abbreviated) {
		last := len(b.keys) - 1
		if last < 0 || abbreviated[i] != b.abbreviated[last] || !bytes.Equal(keys[i], b.keys[last]) {
			b.keys = append(b.keys, keys[i])
			b.abbreviated = append(b.abbreviated, abbreviated[i])
		}
		intervals[i] = int32(len(b.keys))
	}
	b.fillBuckets()
	b.findWidestGap()
	return b, intervals
}

// sortedOrder returns the places of the keys, lowest key first. Sorting plain integers is
// several times as fast as calling a comparison. So it sorts the abbreviations, each with
// its place in its low bits, and compares keys only where the other bits tie.
func sortedOrder(keys [][]byte, abbreviated []uint64) []uint64 {
	placeMask := uint64(1)<<bits.Len(uint(len(keys))) - 1
	order := make([]uint64, len(keys))
	for i, a := range abbreviated {
		order[i] = a&^placeMask | uint64(i)
	}
	slices.Sort(order)

	byKey := func(x, y uint64) int { return bytes.Compare(keys[x], keys[y]) }
	for start := 0; start < len(order); {
		tie := order[start] &^ placeMask
		end := start
		for end < len(order) && order[end]&^placeMask == tie {
			order[end] &= placeMask
			end++
		}
		if end-start > 1 {
			slices.SortFunc(order[start:end], byKey)
		}
		start = end
	}
	return order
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
