package routing

import "math/bits"

const (
	// loadBits is how many bits one load gives from any bit position.
	loadBits = 56
	loadMask = 1<<loadBits - 1
	// padBytes follow every buffer of bits, so that loads may run past its end.
	padBytes = 48
)

func bytesFor(bits uint64) uint64 { return (bits + 7) / 8 }

// lowBits is a mask of n < 64 bits.
func lowBits(n uint64) uint64 { return 1<<(n&63) - 1 }

// load returns at least loadBits bits from a position on.
func load(data []byte, bit uint64) uint64 { return le.Uint64(data[bit/8:]) >> (bit % 8) }

func ones(x uint64) uint64 { return uint64(bits.OnesCount64(x)) }

// countOnes counts the ones among the bits [from, to).
func countOnes(data []byte, from, to uint64) (n uint64) {
	for ; to-from > loadBits; from += loadBits {
		n += ones(load(data, from) & loadMask)
	}
	return n + ones(load(data, from)&lowBits(to-from))
}

// findZero returns the position of zero number k, from 0, among the bucketSlots
// zeros in [from, to). It closes in from both ends, so one long run of ones, as
// a key in every member makes, is never crossed.
func findZero(data []byte, from, to, k uint64) uint64 {
	left := uint64(bucketSlots) // zeros in [from, to)
	for {
		zeros := ^load(data, from) & loadMask
		n := ones(zeros)
		if k < n {
			return from + nthOne(zeros, k)
		}
		from += loadBits
		k -= n
		left -= n

		if to-from > 2*loadBits {
			to -= loadBits
			zeros = ^load(data, to) & loadMask
			left -= ones(zeros)
			if k >= left {
				return to + nthOne(zeros, k-left)
			}
		}
	}
}

// nthOne returns the position of one number k, from 0, without a branch.
func nthOne(x, k uint64) uint64 {
	const eachByte, topBits = 0x0101010101010101, 0x8080808080808080

	// Count the ones in pairs of bits, in nibbles and in bytes. The product then
	// leaves in byte i the count of bytes 0 to i.
	sums := x - x>>1&(0x55*eachByte)
	sums = sums&(0x33*eachByte) + sums>>2&(0x33*eachByte)
	sums = (sums + sums>>4) & (0x0f * eachByte) * eachByte

	// The wanted one is in the first byte whose count is above k. Adding 127 − k
	// to each count sets the top bit of just such bytes.
	skip := uint64(bits.TrailingZeros64((sums+(127-k)*eachByte)&topBits)) & 56
	inByte := (k - sums<<8>>skip) & 7 // k, less the ones in the bytes before
	return skip + uint64(onesOfByte[uint8(x>>skip)]>>(inByte*4)&7)
}

// onesOfByte lists the positions of a byte's ones, lowest first, in nibbles.
var onesOfByte = func() (table [256]uint32) {
	for b := 1; b < len(table); b++ {
		table[b] = table[b&(b-1)]<<4 | uint32(bits.TrailingZeros(uint(b)))
	}
	return table
}()
