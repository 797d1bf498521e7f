package filter

import (
	"math"
	"math/bits"
)

// A classic Bloom filter's body is its m bits and nothing else. A key sets k of
// them, at the Position of its probe word and of each Next one. An absent key
// passes if others happen to have set all k of its bits.

// minBloomBytes keeps tiny filters near their predicted rate.
const minBloomBytes = 64

type bloomDesign struct{}

func (bloomDesign) minBody() uint64 { return minBloomBytes }

// classStep is the distance from the size class at or below n to the next.
// There are eight classes to a power of two, so that filters of similar key
// counts share a shape and can be sliced together.
func classStep(n uint64) uint64 { return 1 << (bits.Len64(n) - 4) }

// isSizeClass reports whether a body may have n bytes.
func isSizeClass(n uint64) bool { return n >= minBloomBytes && n&(classStep(n)-1) == 0 }

func (bloomDesign) floorBody(n uint64) uint64 { return n &^ (classStep(n) - 1) }

// ceilBody is the smallest size class of at least n bytes.
func (d bloomDesign) ceilBody(n uint64) uint64 {
	n = max(n, minBloomBytes)
	return d.floorBody(n + classStep(n) - 1)
}

func hashesForRate(rate float64) int { return clampParam(math.Round(-ln(rate) / math.Ln2)) }

func hashesForBits(bitsPerKey float64) int { return clampParam(math.Round(mul(bitsPerKey, math.Ln2))) }

func clampParam(k float64) int { return int(min(max(k, 1), maxParam)) }

func (d bloomDesign) size(keys uint64, opts Options, maxBody uint64) dimensions {
	var size uint64
	var k int
	if opts.BitsPerKey != 0 {
		k = hashesForBits(opts.BitsPerKey)
		size = d.ceilBody(ceil(mul(float64(keys), opts.BitsPerKey) / 8))
	} else {
		k = hashesForRate(opts.FalsePositiveRate)
		size = d.bodyFor(keys, k, opts.bodyRate(keys))
	}
	if size > maxBody {
		size = d.floorBody(maxBody)
		k = bestHashes(keys, size)
	}
	return dimensions{bodyBytes: size, param: k, rate: bloomRate(keys, size, k)}
}

// bodyFor gives the smallest class that reaches the rate with k hashes. The
// textbook size would not do: it assumes a fractional k, and at high rates one
// far below 1.
func (d bloomDesign) bodyFor(keys uint64, k int, rate float64) uint64 {
	empty := -expm1(ln(rate) / float64(k))
	size := d.ceilBody(uint64(mul(float64(keys), float64(k)) / -ln(empty) / 8))
	for bloomRate(keys, size, k) > rate {
		size += classStep(size)
	}
	return size
}

// bestHashes is the k that gives a body of that size its lowest rate.
func bestHashes(keys, bodyBytes uint64) int {
	return hashesForBits(float64(8*bodyBytes) / float64(max(keys, 1)))
}

// rateAt allows for a request's k, which follows from its rate and so may not be
// the best one for the size.
func (bloomDesign) rateAt(keys, bodyBytes uint64) float64 {
	k := bestHashes(keys, bodyBytes)
	rate := bloomRate(keys, bodyBytes, k)
	if asked := hashesForRate(max(rate, MinRate)); asked != k {
		return max(rate, bloomRate(keys, bodyBytes, asked))
	}
	return rate
}

// bloomRate is the mean of occupancy^k over all filters of a shape. The second
// factor allows for the spread of occupancy, which matters in small filters.
func bloomRate(keys, bodyBytes uint64, k int) float64 {
	if keys == 0 {
		return 0
	}
	m := float64(8 * bodyBytes)
	load := mul(mul(float64(keys), float64(k)), -ln1p(-1/m))
	full := -expm1(-load)
	empty := 1 - full
	variance := max(0, mul(empty, full-mul(load, empty))/m)
	pairs := float64(k * (k - 1) / 2)
	return min(1, mul(pow(full, k), exp(mul(pairs, variance)/mul(full, full))))
}

func (bloomDesign) appendBlock(dst []byte, hashes *hashList, opts Options, dims dimensions) []byte {
	h := Header{Kind: Bloom, Param: uint8(dims.param), Salt: opts.Salt, Keys: hashes.count()}
	block, body := startBlock(dst, h, int(dims.bodyBytes))
	for run := range hashes.runs() {
		fillBloom(body, dims.param, opts.Salt, run)
	}
	return block
}

// fillBloom makes k passes over the run, whose turns do not depend on each
// other, so that their cache misses overlap.
func fillBloom(body []byte, k int, salt uint64, run []uint64) {
	m := 8 * uint64(len(body))
	remixAll(run, salt)
	for range k {
		for i, x := range run {
			bit := Position(x, m)
			body[bit/8] |= 1 << (bit % 8)
			run[i] = Next(x)
		}
	}
}

// bloomBit has the bit that x selects as its lowest.
func bloomBit(body []byte, x uint64) uint32 {
	bit := Position(x, 8*uint64(len(body)))
	return uint32(body[bit/8]) >> (bit % 8)
}

// probeBloom needs a body that is not empty. It tests four bits to a branch:
// each one alone is a coin toss, which the processor would mispredict.
func probeBloom(body []byte, k int, x uint64) bool {
	for ; k >= 4; k -= 4 {
		x1 := Next(x)
		x2 := Next(x1)
		x3 := Next(x2)
		if bloomBit(body, x)&bloomBit(body, x1)&bloomBit(body, x2)&bloomBit(body, x3)&1 == 0 {
			return false
		}
		x = Next(x3)
	}
	all := uint32(1)
	for ; k > 0; k-- {
		all &= bloomBit(body, x)
		x = Next(x)
	}
	return all != 0
}

func (bloomDesign) wellFormed(h Header, body []byte) bool {
	return h.Param >= 1 && h.Param <= maxParam && isSizeClass(uint64(len(body)))
}

func (bloomDesign) occupancy(_ Header, body []byte) float64 { return setFraction(body) }

func (bloomDesign) predictedRate(h Header, body []byte) float64 {
	return pow(setFraction(body), int(h.Param))
}

// setFraction is the share of bits that are ones, in a whole number of words.
func setFraction(words []byte) float64 {
	var set uint64
	for rest := words; len(rest) >= 8; rest = rest[8:] {
		set += uint64(bits.OnesCount64(le.Uint64(rest)))
	}
	return float64(set) / (8 * float64(len(words)))
}
