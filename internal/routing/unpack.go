package routing

import (
	"math"
	"math/bits"

	"github.com/skipstone/skipstone/internal/filter"
)

// These are the decoder's loops over every entry. Each has a twin in assembly,
// which knows the order of the fields of the structs here.

// A joiner holds what is needed to put entries together.
type joiner struct {
	valueBits, valueMask uint64
	remainders, numbers  uint64
	reciprocal           uint64 // of numbers, to divide by multiplying
	// The hashes per fingerprint, in fixed point.
	spanWhole, spanFraction uint64
	hashBits, hashMask      uint64 // of the hash's part of a rest
	groups                  []groupCode
	members                 []memberTally

	rest             []byte // the stripe's, padded
	restBit, restEnd uint64 // the next bit to read, and the end of the last

	zeroBits uint64 // the low bits of a rest that are not stored. Only joinGo knows of them
}

// A groupCode has a group's first member, and the width of its entries' rests.
type groupCode struct{ first, restBits uint32 }

// A memberTally has what a member becomes, and its entries so far.
type memberTally struct{ renamed, count uint64 }

func newJoiner(shape *Shape, renamed renaming) joiner {
	spanWhole, carry := bits.Div64(0, math.MaxUint64, shape.fingerprints())
	spanFraction, _ := bits.Div64(carry, math.MaxUint64, shape.fingerprints())
	hashBits := shape.restBits()
	zeroBits := shape.zeroRestBits()

	groups := make([]groupCode, shape.numbers)
	for number := range shape.Numbers() {
		groups[number] = groupCode{first: shape.firsts[number], restBits: uint32(hashBits - zeroBits + shape.groupBits(number))}
	}

	// A damaged rest can name a place beyond the last group, which must have
	// somewhere to be counted.
	members := make([]memberTally, len(renamed)+1<<shape.maxGroupBits())
	for member := range members {
		members[member].renamed = droppedMember
		if member < len(renamed) {
			members[member].renamed = uint64(renamed[member])
		}
	}

	return joiner{
		valueBits:    shape.valueBits,
		valueMask:    lowBits(shape.valueBits),
		remainders:   shape.remainders,
		numbers:      shape.numbers,
		reciprocal:   math.MaxUint64 / shape.numbers,
		spanWhole:    spanWhole,
		spanFraction: spanFraction,
		hashBits:     hashBits,
		hashMask:     lowBits(hashBits),
		groups:       groups,
		members:      members,
		zeroBits:     zeroBits,
	}
}

// unpackSlotsGo puts each entry's slot in place of its hash. That is the page's
// first slot, and the number of zeros before the entry's one in the unary code.
func unpackSlotsGo(entries []entry, unary []byte, slot uint64) {
	i := 0
	for i < len(entries) {
		for word := le.Uint64(unary); word != 0 && i < len(entries); word &= word - 1 {
			entries[i].hash = slot + uint64(bits.TrailingZeros64(word)-i)
			i++
		}
		unary = unary[8:]
		slot += 64
	}
}

// joinGo turns slots into whole entries, and counts them. It moves those that
// are not dropped to the front, and returns how many they are. It stops early
// if it runs past the end of the rest.
func joinGo(j *joiner, entries []entry, values []byte) (kept int) {
	bit := j.restBit
	for i := 0; i < len(entries) && bit <= j.restEnd; i++ {
		value := load(values, uint64(i)*j.valueBits) & j.valueMask
		remainder := filter.Position(value+1, j.reciprocal) // value / numbers
		group := j.groups[value-remainder*j.numbers]
		rest := load(j.rest, bit) & lowBits(uint64(group.restBits)) << (j.zeroBits & 63)
		bit += uint64(group.restBits)

		// The hash is the first, from the fingerprint's lowest on, that ends in the
		// rest's bits.
		fingerprint := entries[i].hash*j.remainders + remainder
		lowest := fingerprint*j.spanWhole + filter.Position(fingerprint, j.spanFraction)
		hash := lowest + (rest-lowest)&j.hashMask

		place := rest >> (j.hashBits & 63)
		tally := &j.members[uint64(group.first)+place]
		tally.count++
		entries[kept] = entry{hash: hash, member: tally.renamed}
		if tally.renamed != droppedMember {
			kept++
		}
	}
	j.restBit = bit
	return kept
}
