package filters

import (
	"math"
	"math/bits"
)

// RocksDB's ribbon solves a system of equations, one per key, each 128 slots
// wide. The solution is stored in blocks of 128 slots, a block having one
// 128-bit word per result bit. For a fractional size, the first blocks have a
// word fewer than the rest.
const (
	ribbonBlockSlots = 128
	ribbonWordBytes  = 16
	maxResultBits    = 32
)

func openRibbon(solution []byte, seed byte, blocks uint32) Filter {
	if blocks < 2 {
		return Filter{}
	}
	mix := uint64(seed) * 0xc78219a23eeadd03
	mix ^= mix & 0xf0f0f0f0f0f0f0f0 >> 4
	words := uint32(len(solution) / ribbonWordBytes)
	return Filter{
		Algorithm: Ribbon, Hashes: int(min((words+blocks-1)/blocks, maxResultBits)),
		bits: solution, ribbonBlocks: blocks, ribbonMix: uint64(uint32(mix)),
	}
}

func (f *Filter) probeRibbon(hash uint64) bool {
	h := (hash ^ f.ribbonMix) * 0x6193d459236a3a0d
	start, _ := bits.Mul64(h, ribbonBlockSlots*uint64(f.ribbonBlocks-1)+1)
	block := int(start / ribbonBlockSlots)
	shift := uint(start % ribbonBlockSlots)

	// Find the block's first word, and how many it has.
	columns := f.Hashes
	shortBlocks := max(columns*int(f.ribbonBlocks)-len(f.bits)/ribbonWordBytes, 0)
	first := block*columns - min(block, shortBlocks)
	if block < shortBlocks {
		columns--
	}

	high := h * 0xc28f82822b650bed
	low := (high ^ 0xc367844a6e52731d) | 1
	expected := bits.ReverseBytes64(high)

	// The coefficients, moved to their slots in this block and the next. A
	// shift by 64 or more gives zero, as does one whose count wraps around.
	mask := [4]uint64{
		low << shift,
		high<<shift | low>>(64-shift) | low<<(shift-64),
		high>>(64-shift) | high<<(shift-64) | low>>(128-shift),
		high >> (128 - shift),
	}

	// In each column, the parity of the chosen slots must be the expected bit.
	for j := range columns {
		word := f.bits[(first+j)*ribbonWordBytes:]
		sum := le.Uint64(word)&mask[0] ^ le.Uint64(word[8:])&mask[1]
		if shift != 0 {
			word = word[columns*ribbonWordBytes:]
			sum ^= le.Uint64(word)&mask[2] ^ le.Uint64(word[8:])&mask[3]
		}
		if uint64(bits.OnesCount64(sum)&1) != expected>>j&1 {
			return false
		}
	}
	return true
}

// ribbonSlots returns about how many slots RocksDB gives a ribbon of so many keys.
func ribbonSlots(keys float64) float64 {
	const slotsPerKey, leastBlocks = 1.04, 2
	return ribbonBlockSlots * max(math.Ceil(slotsPerKey*keys/ribbonBlockSlots), leastBlocks)
}

// RibbonBytes estimates the size of RocksDB's ribbon for so many keys at that
// false-positive rate.
func RibbonBytes(keys, rate float64) float64 {
	// A share of the slots has one bit more than the rest, and so half of their rate.
	wholeBits := math.Floor(-math.Log2(rate))
	shareWithMore := 2 * (1 - rate*math.Exp2(wholeBits))
	return tailBytes + ribbonSlots(keys)*(wholeBits+shareWithMore)/8
}

// RibbonRate estimates the false-positive rate of RocksDB's ribbon for so many
// keys in that size.
func RibbonRate(keys, sizeBytes float64) float64 {
	bitsPerSlot := min(8*max(sizeBytes-tailBytes, 0)/ribbonSlots(keys), maxResultBits)
	wholeBits, shareWithMore := math.Modf(bitsPerSlot)
	return (1 - shareWithMore/2) / math.Exp2(wholeBits)
}
