package filter

import (
	"math"
	"math/bits"
)

// A ribbon filter (BuRR: Dillinger, Hübschle-Schneider, Sanders and Walzer,
// 2022) stores the solution of a system of XOR equations, one to a key. The
// key's hash gives a start slot, 64 coefficients and a fingerprint, and the
// slots from the start on that the coefficients select must XOR to the
// fingerprint. An absent key's do so by chance, once in 2^columns.
//
// Starts are grouped in buckets, and buckets in layers. A layer is given more
// keys than it has slots, so that hardly a slot stays empty. Each bucket's cut
// tells which of its starts did not fit: their keys are bumped, rehashed into
// the next layer. The last layer bumps nothing, and tries seeds until it fits.
// All layers lie end to end in one ribbon, each spilling into the next, so
// only the very end has slack.
//
// Slots are stored 64 to a group, as one word for each column. The first
// groups are narrow, a column short, which gives fractional bits a key.

const (
	groupSlots  = 64
	bucketSlots = 128

	// The body is this header, a uint32 count of buckets for each bumping
	// layer, two bits of cut for each bucket, and the groups.
	narrowOffset      = 0  // uint32: how many groups are narrow
	groupsOffset      = 4  // uint32: where the groups are in the body
	lastLayerOffset   = 8  // uint16: the last layer's starts, in groups; 0 if there is no key
	layersOffset      = 10 // uint8: how many layers bump
	seedOffset        = 11 // uint8: the last layer's seed
	ribbonHeaderBytes = 12

	coefficientFactor = 0xa0761d6478bd642f
	fingerprintFactor = 0xe7037ed1a0b428db

	// A bucket's two bits choose a byte of cuts. Starts below it are bumped.
	cuts = 0 | 17<<8 | 38<<16 | bucketSlots<<24
)

func cutOf(code uint8) uint64 { return uint64(cuts) >> (8 * (code & 3)) & 0xff }

func fold(x, factor uint64) uint64 {
	hi, lo := bits.Mul64(x, factor)
	return hi ^ lo
}

// row is an equation. Its lowest coefficient is that of its first slot.
type row struct{ coefficients, fingerprint uint64 }

func rowOf(x uint64) row {
	return row{fold(x, coefficientFactor) | 1, fold(x, fingerprintFactor)}
}

// lastLayerWord rehashes a probe word for the last layer.
func lastLayerWord(x uint64, seed uint8) uint64 { return Mix(x ^ uint64(seed)) }

// locate follows a probe word down the layers, and returns its start slot and
// the word that gives its equation. The body must hold its table of layers.
func locate(body []byte, x uint64) (start, word uint64, ok bool) {
	table := body[ribbonHeaderBytes:][:4*int(body[layersOffset])]
	codes := body[ribbonHeaderBytes+len(table):]
	var base uint64
	for ; len(table) >= 4; table = table[4:] {
		starts := uint64(le.Uint32(table)) * bucketSlots
		start = base + Position(x, starts)
		bucket := start / bucketSlots
		if bucket/4 >= uint64(len(codes)) {
			return 0, 0, false
		}
		if start%bucketSlots >= cutOf(codes[bucket/4]>>(bucket%4*2)) {
			return start, x, true
		}
		base, x = base+starts, Mix(x)
	}
	x = lastLayerWord(x, body[seedOffset])
	return base + Position(x, uint64(le.Uint16(body[lastLayerOffset:]))*groupSlots), x, true
}

// groupAt gives a group's first word and its width.
func groupAt(group, columns, narrow uint64) (word, width uint64) {
	return group*columns - min(group, narrow), columns - (group-narrow)>>63
}

// probeRibbon is safe on any bytes, and answers true where they make no sense.
func probeRibbon(body []byte, columns, x uint64) bool {
	if columns-1 >= maxParam || len(body) < ribbonHeaderBytes ||
		len(body) < ribbonHeaderBytes+4*int(body[layersOffset]) {
		return true
	}
	if le.Uint16(body[lastLayerOffset:]) == 0 {
		return string(body) != emptyRibbon
	}
	start, x, ok := locate(body, x)
	word, width := groupAt(start/groupSlots, columns, uint64(le.Uint32(body[narrowOffset:])))
	at := uint64(le.Uint32(body[groupsOffset:])) + 8*word
	if !ok || at+16*width > uint64(len(body)) {
		return true
	}
	return satisfies(body[at:at+8*width], body[at+8*width:at+16*width], start%groupSlots, rowOf(x))
}

// emptyRibbon is the body of a filter of no keys.
const emptyRibbon = "\x00\x00\x00\x00\x0c\x00\x00\x00\x00\x00\x00\x00"

// satisfies checks an equation that starts at a slot of the first of two groups.
func satisfies(first, second []byte, slot uint64, r row) bool {
	low, high := r.coefficients<<(slot&63), r.coefficients>>1>>(^slot&63)
	parity := func(at int) uint64 {
		return uint64(bits.OnesCount64(le.Uint64(first[at:])&low^le.Uint64(second[at:])&high) & 1)
	}
	want := r.fingerprint
	// Each column is a coin toss, so several go to a branch.
	for ; len(first) >= 40 && len(second) >= 40; first, second, want = first[40:], second[40:], want>>5 {
		if parity(0)|parity(8)<<1|parity(16)<<2|parity(24)<<3|parity(32)<<4 != want&31 {
			return false
		}
	}
	var wrong uint64
	for ; len(first) >= 8 && len(second) >= 8; first, second, want = first[8:], second[8:], want>>1 {
		wrong |= parity(0) ^ want
	}
	return wrong&1 == 0
}

// ribbonLayout is a body without its groups.
type ribbonLayout struct {
	layers     []uint64 // buckets in each bumping layer
	codes      []byte
	lastGroups uint64 // starts in the last layer, in groups
	seed       uint8
	columns    uint64
	narrow     uint64
}

func (l *ribbonLayout) buckets() (n uint64) {
	for _, buckets := range l.layers {
		n += buckets
	}
	return n
}

// groups counts one more than there are starts for, which the last ones spill into.
func (l *ribbonLayout) groups() uint64 { return 2*l.buckets() + l.lastGroups + 1 }

func (l *ribbonLayout) groupsAt() uint64 {
	return ribbonHeaderBytes + 4*uint64(len(l.layers)) + ceilDiv(l.buckets(), 4)
}

func (l *ribbonLayout) bodyBytes() uint64 { return l.groupsAt() + 8*(l.groups()*l.columns-l.narrow) }

func (l *ribbonLayout) put(body []byte) {
	le.PutUint32(body[narrowOffset:], uint32(l.narrow))
	le.PutUint32(body[groupsOffset:], uint32(l.groupsAt()))
	le.PutUint16(body[lastLayerOffset:], uint16(l.lastGroups))
	body[layersOffset], body[seedOffset] = uint8(len(l.layers)), l.seed
	for i, buckets := range l.layers {
		le.PutUint32(body[ribbonHeaderBytes+4*i:], uint32(buckets))
	}
	copy(body[ribbonHeaderBytes+4*len(l.layers):], l.codes)
}

// parseRibbon reads the body of a filter that has keys.
func parseRibbon(h Header, body []byte) (l ribbonLayout, ok bool) {
	if len(body) < ribbonHeaderBytes {
		return l, false
	}
	codesAt := ribbonHeaderBytes + 4*int(body[layersOffset])
	if len(body) < codesAt {
		return l, false
	}
	for at := ribbonHeaderBytes; at < codesAt; at += 4 {
		buckets := uint64(le.Uint32(body[at:]))
		if buckets == 0 {
			return l, false
		}
		l.layers = append(l.layers, buckets)
	}
	l.lastGroups, l.seed = uint64(le.Uint16(body[lastLayerOffset:])), body[seedOffset]
	l.columns, l.narrow = uint64(h.Param), uint64(le.Uint32(body[narrowOffset:]))
	if l.lastGroups == 0 || l.narrow > l.groups() || l.bodyBytes() != uint64(len(body)) ||
		l.groupsAt() != uint64(le.Uint32(body[groupsOffset:])) {
		return l, false
	}
	l.codes = body[codesAt:l.groupsAt()]
	return l, true
}

// shares yields, group by group, the chance that an absent key starts there.
func (l *ribbonLayout) shares(yield func(group uint64, share float64) bool) {
	reach, bucket := 1.0, uint64(0)
	for _, buckets := range l.layers {
		perStart, bumped := reach/float64(buckets*bucketSlots), uint64(0)
		for end := bucket + buckets; bucket < end; bucket++ {
			cut := cutOf(l.codes[bucket/4] >> (bucket % 4 * 2))
			bumped += cut
			first := min(cut, groupSlots)
			if !yield(2*bucket, mul(perStart, float64(groupSlots-first))) ||
				!yield(2*bucket+1, mul(perStart, float64(groupSlots-(cut-first)))) {
				return
			}
		}
		reach = mul(perStart, float64(bumped))
	}
	for i := range l.lastGroups {
		if !yield(2*bucket+i, reach/float64(l.lastGroups)) {
			return
		}
	}
}

type ribbonDesign struct{}

func (ribbonDesign) wellFormed(h Header, body []byte) bool {
	if h.Param < 1 || h.Param > maxParam {
		return false
	}
	if h.Keys == 0 {
		return string(body) == emptyRibbon
	}
	_, ok := parseRibbon(h, body)
	return ok
}

func (ribbonDesign) occupancy(h Header, body []byte) float64 {
	l, ok := parseRibbon(h, body)
	if !ok {
		return 0
	}
	return min(1, float64(h.Keys)/float64(l.groups()*groupSlots))
}

func (ribbonDesign) predictedRate(h Header, body []byte) float64 {
	l, ok := parseRibbon(h, body)
	if !ok {
		return 0
	}
	narrowShare := 0.0
	for group, share := range l.shares {
		if group >= l.narrow {
			break
		}
		narrowShare += share
	}
	return math.Ldexp(1+narrowShare, -int(l.columns))
}
