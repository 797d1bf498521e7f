package filter

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// keysPerBucket overfills a layer by a sixteenth.
	keysPerBucket = 136
	// lastLayerKeys is few enough for some seed to fill nearly every slot.
	lastLayerKeys = 192
	seedsPerSize  = 16

	pageRows = pageWords / 2
)

// bander brings the equations to echelon form, at most one starting in each
// slot. It works on a window of one bucket and its spill, and moves finished
// rows to pages that the hashes no longer need, so that it holds about two
// words a key at any time.
type bander struct {
	layout ribbonLayout
	window [bucketSlots + groupSlots]row
	filled []uint8 // the slots that the current bucket's keys took
	rows   []*page // coefficients and fingerprints, by turns
	slots  int
	free   []*page
}

func (ribbonDesign) appendBlock(dst []byte, hashes *hashList, s Spec, _ Shape) []byte {
	for run := range hashes.runs() {
		for i, hash := range run {
			run[i] = Remix(hash, s.Salt)
		}
	}
	words := sortDistinct(hashes.runs(), int(hashes.count()))
	keys := uint64(len(words))
	shape := ribbonDesign{}.shape(keys, s, s.maxBody())
	if keys == 0 {
		return append(AppendHeader(dst, Header{Ribbon, uint8(shape.Param), s.Salt, 0}), emptyRibbon...)
	}

	b := &bander{free: slices.Clone(hashes.pages)}
	b.band(words)
	l := &b.layout
	if !l.chooseWidths(ribbonRate(keys, s), shape.BodyBytes) {
		// Groups of no columns, which every key passes.
		l = &ribbonLayout{lastGroups: 1, columns: 1, narrow: 2}
	}
	block, body := startBlock(dst, Header{Ribbon, uint8(l.columns), s.Salt, keys}, int(l.bodyBytes()))
	l.put(body)
	solve(body[l.groupsAt():], l, b.rows)
	return block
}

// band takes the keys' probe words, ascending and distinct.
func (b *bander) band(words []uint64) {
	for len(words) > lastLayerKeys && len(b.layout.layers) < math.MaxUint8 {
		bumped := b.bandLayer(words)
		words = sortDistinct(slices.Values([][]uint64{bumped}), len(bumped))
	}
	b.bandLastLayer(words)
}

// bandLayer returns the words of the bumped keys, for the next layer.
func (b *bander) bandLayer(words []uint64) (bumped []uint64) {
	buckets := uint64(len(words) / keysPerBucket)
	starts, first := buckets*bucketSlots, b.layout.buckets()
	b.layout.layers = append(b.layout.layers, buckets)
	b.layout.codes = append(b.layout.codes, make([]byte, ceilDiv(first+buckets, 4)-ceilDiv(first, 4))...)
	bumped = make([]uint64, 0, len(words)/14+bucketSlots)
	next, recycled := 0, 0
	for bucket := range buckets {
		from := next
		for next < len(words) && Position(words[next], buckets) == bucket {
			next++
		}
		code, lost := b.bandBucket(words[from:next], starts)
		b.layout.codes[(first+bucket)/4] |= code << ((first + bucket) % 4 * 2)
		for _, x := range words[from:][:lost] {
			bumped = append(bumped, Mix(x))
		}
		for ; recycled+pageWords <= next; recycled += pageWords {
			b.free = append(b.free, (*page)(words[recycled:]))
		}
		b.keep(b.window[:bucketSlots])
		copy(b.window[:], b.window[bucketSlots:])
		clear(b.window[groupSlots:])
	}
	return bumped
}

// bandBucket inserts a bucket's keys from the highest start down, since it is
// the lowest that compete with the previous bucket's spill. It returns the
// bucket's cut, and how many of the first words that bumps.
func (b *bander) bandBucket(words []uint64, starts uint64) (code uint8, lost int) {
	b.filled = slices.Grow(b.filled[:0], len(words))[:len(words)]
	failed := insertDescending(&b.window, words, starts, b.filled)
	if failed < 0 {
		return 0, 0
	}
	for cutOf(code) <= Position(words[failed], starts)%bucketSlots {
		code++
	}
	// An insertion changes no slot but its own, so clearing that undoes it.
	for lost = failed + 1; lost < len(words) && Position(words[lost], starts)%bucketSlots < cutOf(code); lost++ {
		b.window[b.filled[lost]] = row{}
	}
	return code, lost
}

// insertDescending inserts from the last word until one fails, and returns its
// index, or −1. It notes the slot that each took.
func insertDescending(window *[bucketSlots + groupSlots]row, words []uint64, starts uint64, filled []uint8) int {
	for i, x := range slices.Backward(words) {
		slot := insert(window[:], int(Position(x, starts)%bucketSlots), rowOf(x))
		if slot < 0 {
			return i
		}
		filled[i] = uint8(slot)
	}
	return -1
}

// insert reduces r by the rows in its way until it reaches an empty slot, which
// it returns. It returns −1 if r depends on earlier rows.
func insert(rows []row, slot int, r row) int {
	for {
		in := &rows[slot]
		if in.coefficients == 0 {
			*in = r
			return slot
		}
		r = row{r.coefficients ^ in.coefficients, r.fingerprint ^ in.fingerprint}
		if r.coefficients == 0 {
			return -1
		}
		skip := bits.TrailingZeros64(r.coefficients)
		r.coefficients >>= skip
		slot += skip
	}
}

// bandLastLayer tries seeds at ever larger sizes. Each is a fresh draw, and
// failure soon becomes vanishingly unlikely.
func (b *bander) bandLastLayer(words []uint64) {
	needed := len(words)
	for _, r := range b.window[:groupSlots] {
		needed += int(r.coefficients & 1)
	}
	var rows []row
	for groups := max(1, needed/groupSlots); ; groups++ {
		rows = slices.Grow(rows[:0], (groups+1)*groupSlots)[:(groups+1)*groupSlots]
		for range seedsPerSize {
			clear(rows[copy(rows, b.window[:groupSlots]):])
			if insertAll(rows, words, b.layout.seed) {
				b.layout.lastGroups = uint64(groups)
				b.keep(rows)
				return
			}
			b.layout.seed++
		}
	}
}

func insertAll(rows []row, words []uint64, seed uint8) bool {
	for _, x := range words {
		x = lastLayerWord(x, seed)
		if insert(rows, int(Position(x, uint64(len(rows)-groupSlots))), rowOf(x)) < 0 {
			return false
		}
	}
	return true
}

// keep stores whole groups of finished rows.
func (b *bander) keep(rows []row) {
	for ; len(rows) > 0; rows = rows[groupSlots:] {
		if b.slots%pageRows == 0 {
			b.rows = append(b.rows, b.takePage())
		}
		kept := keptGroup(b.rows, uint64(b.slots/groupSlots))
		for i, r := range rows[:groupSlots] {
			kept[2*i], kept[2*i+1] = r.coefficients, r.fingerprint
		}
		b.slots += groupSlots
	}
}

func (b *bander) takePage() *page {
	if len(b.free) == 0 {
		return new(page)
	}
	p := b.free[len(b.free)-1]
	b.free = b.free[:len(b.free)-1]
	return p
}

func keptGroup(pages []*page, group uint64) *[2 * groupSlots]uint64 {
	const groupsPerPage = pageRows / groupSlots
	return (*[2 * groupSlots]uint64)(pages[group/groupsPerPage][group%groupsPerPage*2*groupSlots:])
}

// solve substitutes backwards. Each column's state is the solution for the 64
// slots from the current one on, which at a group's start is the word to store.
// Narrow groups come first because an equation reaches only to its right.
func solve(out []byte, l *ribbonLayout, rows []*page) {
	var state [maxParam]uint64
	for group := l.groups(); group > 0; {
		group--
		word, width := groupAt(group, l.columns, l.narrow)
		solveGroup(&state, int(width), keptGroup(rows, group))
		for column, solution := range state[:width] {
			le.PutUint64(out[8*(word+uint64(column)):], solution)
		}
	}
}

// solveGroup advances four columns at a time, so it may advance some past width.
func solveGroup(state *[maxParam]uint64, width int, rows *[2 * groupSlots]uint64) {
	step := func(s, coefficients, want uint64) uint64 {
		s <<= 1
		return s | (uint64(bits.OnesCount64(s&coefficients))^want)&1
	}
	for column := 0; column < width; column += 4 {
		s := (*[4]uint64)(state[column:])
		s0, s1, s2, s3 := s[0], s[1], s[2], s[3]
		for i := len(rows) - 2; i >= 0; i -= 2 {
			c, f := rows[i], rows[i+1]>>(column&63)
			s0, s1, s2, s3 = step(s0, c, f), step(s1, c, f>>1), step(s2, c, f>>2), step(s3, c, f>>3)
		}
		*s = [4]uint64{s0, s1, s2, s3}
	}
}
