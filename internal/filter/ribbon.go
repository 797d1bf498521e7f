package filter

import "math/bits"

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
// groups are narrow, a column short, which gives fractional bits per key.
//
// This file probes. Building has three steps: ribbon_build.go gives each equation
// a slot, ribbon_size.go chooses the columns, and ribbon_solve.go solves them.

const (
	groupSlots  = 64
	bucketSlots = 128

	// A bumping layer's span is the range of its starts, in units. It has as
	// many buckets as fit in the span, and bumps the starts beyond them, so
	// that even a layer of one bucket gets the load that suits it.
	unitSlots   = 16
	bucketUnits = bucketSlots / unitSlots

	// The body is this header, a uint32 span for each bumping layer, two bits
	// of cut for each bucket, and the groups.
	narrowOffset      = 0  // uint32: how many groups are narrow
	groupsOffset      = 4  // uint32: where the groups are in the body
	lastLayerOffset   = 8  // uint16: the last layer's starts, in groups; 0 if there is no key
	layersOffset      = 10 // uint8: how many layers bump
	seedOffset        = 11 // uint8: the last layer's seed
	ribbonHeaderBytes = 12

	coefficientFactor = 0xa0761d6478bd642f
	fingerprintFactor = 0xe7037ed1a0b428db

	// A bucket's code, of two bits, chooses a byte of cuts. Starts below that cut
	// are bumped: none for code 0, and all for bumpAll.
	bumpAll = 3
	cuts    = 0 | 17<<8 | 38<<16 | bucketSlots<<24
)

// cutOf returns the cut that the lowest two bits of code choose.
func cutOf(code uint8) uint64 { return uint64(cuts) >> (8 * (code & 3)) & 0xff }

// fold XORs the two halves of a 128-bit product, so that all its bits are strong.
func fold(x, factor uint64) uint64 {
	hi, lo := bits.Mul64(x, factor)
	return hi ^ lo
}

// row is an equation. Its lowest coefficient is that of its first slot.
type row struct{ coefficients, fingerprint uint64 }

// rowOf returns the equation of a probe word.
func rowOf(x uint64) row {
	return row{coefficients: fold(x, coefficientFactor) | 1, fingerprint: fold(x, fingerprintFactor)}
}

// lastLayerWord rehashes a probe word for the last layer.
func lastLayerWord(x uint64, seed uint8) uint64 { return Mix(x ^ uint64(seed)) }

// locate follows a probe word down the layers, and returns its start slot and
// the word that gives its equation. The body must hold its header.
func locate(body []byte, x uint64) (start, word uint64, ok bool) {
	codesAt := ribbonHeaderBytes + 4*uint64(body[layersOffset])
	if codesAt > uint64(len(body)) {
		return 0, 0, false
	}

	var base uint64 // the first slot of the layer, and then of the next
	for at := uint64(ribbonHeaderBytes); at < codesAt; at += 4 {
		span := uint64(le.Uint32(body[at:at+4])) * unitSlots
		start = base + Position(x, span)
		base += span &^ (bucketSlots - 1)
		if start < base {
			bucket := start / bucketSlots
			codeAt := codesAt + bucket/4
			if codeAt >= uint64(len(body)) {
				return 0, 0, false
			}
			code := body[codeAt] >> (bucket % 4 * 2)
			if start%bucketSlots >= cutOf(code) {
				return start, x, true
			}
		}
		x = Mix(x) // bumped
	}

	x = lastLayerWord(x, body[seedOffset])
	starts := uint64(le.Uint16(body[lastLayerOffset:])) * groupSlots
	return base + Position(x, starts), x, true
}

// groupAt gives a group's first word and its width, where the first narrow groups
// are a column short.
func groupAt(group, columns, narrow uint64) (word, width uint64) {
	isNarrow := (group - narrow) >> 63 // 1 if group < narrow, without a branch
	return group*columns - min(group, narrow), columns - isNarrow
}

// probeRibbon is safe on any bytes, and answers true where they make no sense.
func probeRibbon(body []byte, columns, x uint64) bool {
	if columns == 0 || columns > maxParam || len(body) < ribbonHeaderBytes {
		return true
	}
	if le.Uint16(body[lastLayerOffset:]) == 0 {
		return string(body) != emptyRibbon
	}
	if hasAVX2 {
		if passes, decided := probeRibbonAVX2(&body[0], len(body), columns, x); decided {
			return passes
		}
	}
	return probeRibbonGo(body, columns, x)
}

// probeRibbonGo needs a body that holds its header.
func probeRibbonGo(body []byte, columns, x uint64) bool {
	start, x, ok := locate(body, x)
	at, width := groupsOf(body, columns, start)
	if !ok || at+16*width > uint64(len(body)) {
		return true
	}
	return satisfies(body[at:], width, start%groupSlots, x)
}

// groupsOf gives the offset in a body, and the width, of the group of a slot.
func groupsOf(body []byte, columns, slot uint64) (at, width uint64) {
	word, width := groupAt(slot/groupSlots, columns, uint64(le.Uint32(body[narrowOffset:])))
	return uint64(le.Uint32(body[groupsOffset:])) + 8*word, width
}

// emptyRibbon is the body of a filter of no keys.
const emptyRibbon = "\x00\x00\x00\x00\x0c\x00\x00\x00\x00\x00\x00\x00"

// satisfies checks x's equation, which starts at a slot of the first of two
// groups, in the first group's columns.
func satisfies(groups []byte, width, slot, x uint64) bool {
	r := rowOf(x)
	first, second := groups[:8*width], groups[8*width:16*width]
	low := r.coefficients << (slot & 63)        // the coefficients that fall in the first group
	high := r.coefficients >> 1 >> (^slot & 63) // and those in the second
	parity := func(at int) uint64 {
		selected := le.Uint64(first[at:])&low ^ le.Uint64(second[at:])&high
		return uint64(bits.OnesCount64(selected) & 1)
	}

	// Each column is a coin toss, so five go to a branch.
	want := r.fingerprint
	for len(first) >= 40 && len(second) >= 40 {
		if parity(0)|parity(8)<<1|parity(16)<<2|parity(24)<<3|parity(32)<<4 != want&31 {
			return false
		}
		first, second = first[40:], second[40:]
		want >>= 5
	}

	var wrong uint64
	for len(first) >= 8 && len(second) >= 8 {
		wrong |= parity(0) ^ want
		first, second = first[8:], second[8:]
		want >>= 1
	}
	return wrong&1 == 0
}
