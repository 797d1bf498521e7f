package filter

import "math/bits"

// Keys of 16 bytes, such as UUIDs and truncated digests, are common, and so
// short that calling the library's assembly is a third of the cost of hashing
// them. So the two hottest callers spell out XXH64 for that one length, as
// avalanche(absorb16(key)). Both halves are small enough to be inlined.

const (
	prime1 = 0x9e3779b185ebca87
	prime2 = 0xc2b2ae3d27d4eb4f
	prime3 = 0x165667b19e3779f9
	prime4 = 0x85ebca77c2b2ae63
	prime5 = 0x27d4eb2f165667c5
)

func absorb16(key []byte) uint64 {
	return absorb(absorb(prime5+16, le.Uint64(key)), le.Uint64(key[8:16]))
}

func absorb(h, word uint64) uint64 {
	return bits.RotateLeft64(h^bits.RotateLeft64(word*prime2, 31)*prime1, 27)*prime1 + prime4
}

func avalanche(h uint64) uint64 {
	h = (h ^ h>>33) * prime2
	h = (h ^ h>>29) * prime3
	return h ^ h>>32
}
