package dynamic

import "github.com/skipstone/skipstone/internal/filter"

const bucketSlots = 4

// buckets is a cuckoo filter's table: fingerprints of width bits, packed with
// no padding, four to a bucket. Zero is an empty slot. One goroutine at a time
// may write.
type buckets struct {
	words words
	count uint64 // even
	width uint64
}

func (b *buckets) slots() uint64 { return b.count * bucketSlots }

// fingerprints is the number of values that a full slot can hold.
func (b *buckets) fingerprints() uint64 { return 1<<b.width - 1 }

// locate returns a key's first bucket and its fingerprint. The second mix
// keeps the two independent even when they need more than 64 bits together.
func (b *buckets) locate(x uint64) (bucket, fingerprint uint64) {
	return filter.Position(x, b.count), 1 + filter.Position(filter.Mix(x), b.fingerprints())
}

// other maps either bucket of a fingerprint to the other. The two sum to an
// odd number that depends on the fingerprint alone, so they never coincide,
// and the number of buckets need not be a power of two.
func (b *buckets) other(bucket, fingerprint uint64) uint64 {
	sum := filter.Position(filter.Mix(fingerprint), b.count) | 1
	if sum < bucket {
		sum += b.count
	}
	return sum - bucket
}

// field reads up to 64 bits. Above them, the result holds whatever follows.
func (b *buckets) field(offset, length uint64) uint64 {
	low := b.words[offset/wordBits].Load()
	high := b.words[(offset+length-1)/wordBits].Load()
	shift := offset % wordBits
	return low>>shift | high<<1<<(wordBits-1-shift)
}

// get returns the fingerprint in a slot, or zero if it is empty.
func (b *buckets) get(slot uint64) uint64 { return b.field(slot*b.width, b.width) & b.fingerprints() }

// set puts a fingerprint in a slot, which may lie across two words. Every
// other slot is readable throughout.
func (b *buckets) set(slot, fingerprint uint64) {
	mask := b.fingerprints()
	word := slot * b.width / wordBits
	shift := slot * b.width % wordBits

	low := &b.words[word]
	low.Store(low.Load()&^(mask<<shift) | fingerprint<<shift)

	if written := wordBits - shift; written < b.width {
		high := &b.words[word+1]
		high.Store(high.Load()&^(mask>>written) | fingerprint>>written)
	}
}

// find returns a slot of the bucket that holds the fingerprint, which may be zero.
func (b *buckets) find(bucket, fingerprint uint64) (slot uint64, ok bool) {
	for i := range uint64(bucketSlots) {
		slot = bucket*bucketSlots + i
		if b.get(slot) == fingerprint {
			return slot, true
		}
	}
	return 0, false
}

// holds reports whether the bucket has the fingerprint. Where a bucket fits a
// word, it compares the four slots at once: subtracting one from each borrows
// only from a slot of zero.
func (b *buckets) holds(bucket, fingerprint uint64) bool {
	length := bucketSlots * b.width
	if length > wordBits {
		_, ok := b.find(bucket, fingerprint)
		return ok
	}
	ones := uint64(1) | 1<<b.width
	ones |= ones << (2 * b.width)
	difference := b.field(bucket*length, length) ^ fingerprint*ones
	return (difference-ones)&^difference&(ones<<(b.width-1)) != 0
}
