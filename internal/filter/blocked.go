package filter

import "math/bits"

// A blocked filter's body is a row of 64-byte lines, each of eight words. A key
// sets one bit in each word of one line.
//
// This kind exists to be fast, and Remix would be a third of a probe. So here
// it is the salt that goes through Mix, once, and the hash is XORed with that
// and multiplied. Two salts then differ in about 32 bits, and keys that share a
// line under one are strangers under the other.

const (
	lineBytes = 64
	lineWords = 8

	// lineFactor is close to 2^64, so that a product's high word is uniform.
	lineFactor = 0xff51afd7ed558ccd
)

type blockedDesign struct{}

func (blockedDesign) minBody() uint64 { return lineBytes }

func (blockedDesign) floorBody(n uint64) uint64 { return n &^ (lineBytes - 1) }

func (blockedDesign) size(keys uint64, opts Options, maxBody uint64) dimensions {
	var lines uint64
	if opts.BitsPerKey != 0 {
		lines = max(1, ceil(mul(float64(keys), opts.BitsPerKey)/(8*lineBytes)))
	} else {
		lines = linesFor(keys, opts.bodyRate(keys))
	}
	lines = min(lines, maxBody/lineBytes)
	return dimensions{bodyBytes: lines * lineBytes, param: lineWords, rate: blockedRate(keys, lines)}
}

// linesFor gives the fewest lines that reach the rate.
func linesFor(keys uint64, rate float64) uint64 {
	low, high := uint64(1), keys/4+1 // four keys a line are far below MinBlockedRate
	for low < high {
		middle := (low + high) / 2
		if blockedRate(keys, middle) <= rate {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func (blockedDesign) rateAt(keys, bodyBytes uint64) float64 {
	return blockedRate(keys, bodyBytes/lineBytes)
}

// blockedRate is the mean of (1 − q^J)^8, where q = 63/64 and a line's load J
// is binomial. Expanding the power leaves nine terms, each a value of the
// binomial's generating function.
func blockedRate(keys, lines uint64) float64 {
	sum := 0.0
	for i, weight := range [...]float64{1, -8, 28, -56, 70, -56, 28, -8, 1} {
		hit := (1 - pow(63.0/64, i)) / float64(lines)
		sum += mul(weight, expm1(mul(float64(keys), ln1p(-hit))))
	}
	return min(max(sum, 0), 1)
}

func (blockedDesign) appendBlock(dst []byte, hashes *hashList, opts Options, dims dimensions) []byte {
	h := Header{Kind: Blocked, Param: lineWords, Salt: opts.Salt, Keys: hashes.count()}
	block, body := startBlock(dst, h, int(dims.bodyBytes))
	for run := range hashes.runs() {
		if hasAVX2 {
			fillBlockedAVX2(&body[0], len(body), Mix(opts.Salt), &run[0], len(run))
		} else {
			fillBlockedGo(body, Mix(opts.Salt), run)
		}
	}
	return block
}

// placeInLine takes a hash XORed with Mix(salt). It gives the offset of the
// key's line, and a byte for each word whose low six bits are the key's bit.
func placeInLine(body []byte, salted uint64) (at, choices uint64) {
	hi, lo := bits.Mul64(salted, lineFactor)
	return Position(lo, uint64(len(body))) &^ (lineBytes - 1), hi ^ lo
}

func fillBlockedGo(body []byte, mixedSalt uint64, run []uint64) {
	for _, hash := range run {
		at, choices := placeInLine(body, hash^mixedSalt)
		line := (*[lineBytes]byte)(body[at:])
		for i := 0; i < lineBytes; i += 8 {
			le.PutUint64(line[i:], le.Uint64(line[i:])|1<<(choices&63))
			choices >>= 8
		}
	}
}

// probeBlocked needs a body of whole lines, and at least one.
func probeBlocked(body []byte, salted uint64) bool {
	if hasAVX2 {
		return probeBlockedAVX2(&body[0], len(body), salted)
	}
	return probeBlockedGo(body, salted)
}

func probeBlockedGo(body []byte, salted uint64) bool {
	at, choices := placeInLine(body, salted)
	line := (*[lineBytes]byte)(body[at:])
	// Word i starts at byte 8i of the line, and its choice at bit 8i of choices.
	bit := func(at uint) uint64 { return le.Uint64(line[at:]) >> (choices >> at & 63) }
	return bit(0)&bit(8)&bit(16)&bit(24)&bit(32)&bit(40)&bit(48)&bit(56)&1 != 0
}

func (blockedDesign) wellFormed(h Header, body []byte) bool {
	return h.Param == lineWords && len(body) > 0 && len(body)%lineBytes == 0
}

func (blockedDesign) occupancy(_ Header, body []byte) float64 { return setFraction(body) }

// predictedRate is the mean over the lines of the share of the 2^48 choices of
// eight bits that find them all set.
func (blockedDesign) predictedRate(_ Header, body []byte) float64 {
	sum := 0.0
	for line := body; len(line) > 0; line = line[lineBytes:] {
		passing := uint64(1)
		for i := 0; i < lineBytes; i += 8 {
			passing *= uint64(bits.OnesCount64(le.Uint64(line[i:])))
		}
		sum += float64(passing)
	}
	return sum * 0x1p-48 / float64(len(body)/lineBytes)
}
