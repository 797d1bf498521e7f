package filter

import "math/bits"

// A blocked filter's body is a row of 64-byte lines, each of eight words. A
// key's probe word x chooses a line, and the top 48 bits of Next(x), six at a
// time from the top, choose one bit in each word.

const (
	lineBytes = 64
	lineWords = 8
)

type blockedDesign struct{}

func (blockedDesign) minBody() uint64 { return lineBytes }

func (blockedDesign) floorBody(n uint64) uint64 { return n &^ (lineBytes - 1) }

func (blockedDesign) shape(keys uint64, s Spec, maxBody uint64) Shape {
	var lines uint64
	if s.BitsPerKey != 0 {
		lines = max(1, ceil(mul(float64(keys), s.BitsPerKey)/(8*lineBytes)))
	} else {
		lines = linesFor(keys, s.bodyRate(keys))
	}
	lines = min(lines, maxBody/lineBytes)
	return Shape{lines * lineBytes, lineWords, blockedRate(keys, lines)}
}

// linesFor gives the fewest lines that reach the rate.
func linesFor(keys uint64, rate float64) uint64 {
	low, high := uint64(1), keys/4+1 // four keys a line are far below MinBlockedRate
	for low < high {
		if middle := (low + high) / 2; blockedRate(keys, middle) <= rate {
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

func (blockedDesign) appendBlock(dst []byte, hashes *hashList, s Spec, shape Shape) []byte {
	block, body := startBlock(dst, Header{Blocked, lineWords, s.Salt, hashes.count()}, int(shape.BodyBytes))
	for run := range hashes.runs() {
		fillBlocked(body, s.Salt, run)
	}
	return block
}

func lineOf(body []byte, x uint64) *[lineBytes]byte {
	return (*[lineBytes]byte)(body[Position(x, uint64(len(body))/lineBytes)*lineBytes:])
}

func fillBlockedGo(body []byte, salt uint64, run []uint64) {
	for _, hash := range run {
		x := Remix(hash, salt)
		line, choices := lineOf(body, x), Next(x)
		for i := 0; i < lineBytes; i += 8 {
			choices = bits.RotateLeft64(choices, 6)
			le.PutUint64(line[i:], le.Uint64(line[i:])|1<<(choices&63))
		}
	}
}

// probeBlockedGo needs a body of at least one line.
func probeBlockedGo(body []byte, x uint64) bool {
	line, c := lineOf(body, x), Next(x)
	return le.Uint64(line[0:])>>(c>>58)&
		(le.Uint64(line[8:])>>(c>>52&63))&
		(le.Uint64(line[16:])>>(c>>46&63))&
		(le.Uint64(line[24:])>>(c>>40&63))&
		(le.Uint64(line[32:])>>(c>>34&63))&
		(le.Uint64(line[40:])>>(c>>28&63))&
		(le.Uint64(line[48:])>>(c>>22&63))&
		(le.Uint64(line[56:])>>(c>>16&63))&1 != 0
}

func (blockedDesign) wellFormed(h Header, body []byte) bool {
	return h.Param == lineWords && len(body) > 0 && len(body)%lineBytes == 0
}

func (blockedDesign) occupancy(_ Header, body []byte) float64 { return setFraction(body) }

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
