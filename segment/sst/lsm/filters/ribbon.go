package filters

import "math/bits"

// RocksDB's ribbon solves a system of equations, one per key, each 128 slots
// wide. The solution is stored in blocks of 128 slots, a block having one
// 128-bit word per result bit. For a fractional size, the first blocks have a
// word fewer than the rest.
const (
	ribbonWordBytes = 16
	maxResultBits   = 32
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
		bits: solution, lines: blocks, ribbonMix: uint64(uint32(mix)),
	}
}

func (f *Filter) probeRibbon(hash uint64) bool {
	h := (hash ^ f.ribbonMix) * 0x6193d459236a3a0d
	start, _ := bits.Mul64(h, 128*uint64(f.lines)-127)
	block, shift := int(start/128), uint(start%128)

	columns := f.Hashes
	shortBlocks := max(columns*int(f.lines)-len(f.bits)/ribbonWordBytes, 0)
	first := block*columns - min(block, shortBlocks)
	if block < shortBlocks {
		columns--
	}

	high := h * 0xc28f82822b650bed
	low, expected := (high^0xc367844a6e52731d)|1, bits.ReverseBytes64(high)
	// The coefficients, moved to their slots in this block and the next. A
	// shift by 64 or more gives zero, as does one whose count wraps around.
	mask := [4]uint64{
		low << shift,
		high<<shift | low>>(64-shift) | low<<(shift-64),
		high>>(64-shift) | high<<(shift-64) | low>>(128-shift),
		high >> (128 - shift),
	}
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
