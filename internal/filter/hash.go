package filter

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

const (
	golden = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	// nextFactor is the multiplier of the generator behind Next.
	nextFactor = 0xd1342543de82ef95
)

// Hash is the only reading of a key's bytes: XXH64 with seed 0.
func Hash(key []byte) uint64 { return xxhash.Sum64(key) }

// Mix is a bijection in which each input bit flips each output bit half of
// the time: the SplitMix64 output function.
func Mix(x uint64) uint64 {
	x += golden
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Unmix returns the number that Mix turned into x.
func Unmix(x uint64) uint64 {
	x = (x ^ x>>31 ^ x>>62) * 0x319642b2d24d8ec3
	x = (x ^ x>>27 ^ x>>54) * 0x96de1b173f119089
	return (x ^ x>>30 ^ x>>60) - golden
}

// Remix gives a key's first probe word under a salt. A bare XOR would leave
// two salts with the same false positives.
func Remix(hash, salt uint64) uint64 { return Mix(hash ^ salt) }

// Next gives the probe word after x. Only the high bits of a word are strong.
func Next(x uint64) uint64 { return x*nextFactor + 1 }

// Position maps a probe word to [0, n) by its high bits.
func Position(x, n uint64) uint64 {
	hi, _ := bits.Mul64(x, n)
	return hi
}
