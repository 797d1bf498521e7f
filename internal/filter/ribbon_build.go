package filter

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

const (
	// lastLayerKeys is few enough for some seed to fill nearly every slot.
	lastLayerKeys = 192
	seedsPerSize  = 16
	// In a ribbon of at most smallRibbonKeys, a group more or less shows.
	smallRibbonKeys = 16_384

	pageRows = pageWords / 2
)

// A load is the number of keys for a bucket's 128 slots. Above largeLoad a ribbon
// gets slower to build and to probe, and hardly smaller.
const largeLoad = 132

// smallLoads are tried in turn. If none does well, the first is taken after all.
var smallLoads = [...]uint64{135, 137, 133, 140, 131, 142, 129, 135}

// window is the rows of a bucket, and those that its keys can spill into.
type window [bucketSlots + groupSlots]row

// bander brings the equations to echelon form, at most one starting in each
// slot. It works in a window, and moves finished rows to pages that the hashes
// no longer need, so that it holds about two words a key at any time.
type bander struct {
	load     uint64
	recycles bool // whether pages may be taken from the words
	layout   ribbonLayout
	window   window
	filled   [len(window{})]uint8 // the slots that the latest keys took
	rows     []*page
	slots    int
	free     []*page
}

func (ribbonDesign) appendBlock(dst []byte, hashes *hashList, s Spec, _ Shape) []byte {
	for run := range hashes.runs() {
		remixAll(run, s.Salt)
	}
	words := sortDistinct(hashes.runs(), int(hashes.count()))
	keys := uint64(len(words))
	shape := ribbonDesign{}.shape(keys, s, s.maxBody())
	if keys == 0 {
		return append(AppendHeader(dst, Header{Ribbon, uint8(shape.Param), s.Salt, 0}), emptyRibbon...)
	}

	b := bandTightly(words, hashes.pages)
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

// bandTightly tries other loads for a small ribbon that comes out with a group
// too many. It overwrites the pages, and the words of a large ribbon.
func bandTightly(words []uint64, pages []*page) *bander {
	keys := uint64(len(words))
	if keys > smallRibbonKeys {
		b := &bander{load: largeLoad, recycles: true, free: slices.Clone(pages)}
		b.band(words)
		return b
	}
	usualGroups := max(2, ceilDiv(keys+keys/512+20, groupSlots))
	b := &bander{free: pages}
	for _, load := range smallLoads {
		*b = bander{load: load, free: slices.Concat(b.free, b.rows)}
		if b.band(words); b.layout.groups() <= usualGroups {
			break
		}
	}
	return b
}

// band takes the keys' probe words, ascending and distinct.
func (b *bander) band(words []uint64) {
	for len(words) > lastLayerKeys && len(b.layout.spans) < math.MaxUint8 {
		bumped := b.bandLayer(words)
		words = sortDistinct(slices.Values([][]uint64{bumped}), len(bumped))
	}
	b.bandLastLayer(words)
}

// bandLayer returns the words of the bumped keys, for the next layer.
func (b *bander) bandLayer(words []uint64) (bumped []uint64) {
	span, first := uint64(len(words))*bucketUnits/b.load, b.layout.buckets()
	buckets := span / bucketUnits
	b.layout.spans = append(b.layout.spans, span)
	b.layout.codes = append(b.layout.codes, make([]byte, ceilDiv(first+buckets, 4)-ceilDiv(first, 4))...)
	bumped = make([]uint64, 0, len(words)/14+2*bucketSlots)
	next, recycled := 0, 0
	for bucket := range buckets {
		// The keys that cut i+1 is the first to bump lie from bounds[i] to bounds[i+1].
		bounds := [4]int{next}
		for code := range uint8(3) {
			next = firstFrom(words, next, span*unitSlots, bucket*bucketSlots+cutOf(code+1))
			bounds[code+1] = next
		}
		// The lowest starts go last, since they compete with the previous spill.
		code := uint8(3)
		for code > 0 && b.insertOrUndo(words[bounds[code-1]:bounds[code]], span*unitSlots) {
			code--
		}
		b.layout.codes[(first+bucket)/4] |= code << ((first + bucket) % 4 * 2)
		bumped = append(bumped, words[bounds[0]:bounds[code]]...)

		for ; b.recycles && recycled+pageWords <= next; recycled += pageWords {
			b.free = append(b.free, (*page)(words[recycled:]))
		}
		b.keep(b.window[:bucketSlots])
		copy(b.window[:], b.window[bucketSlots:])
		clear(b.window[groupSlots:])
	}
	bumped = append(bumped, words[next:]...)
	for i, x := range bumped {
		bumped[i] = Mix(x)
	}
	return bumped
}

// firstFrom finds the first word, from index i on, that starts at or after slot.
func firstFrom(words []uint64, i int, starts, slot uint64) int {
	for i < len(words) && Position(words[i], starts) < slot {
		i++
	}
	return i
}

// insertOrUndo inserts all of these keys of the current bucket, or none. An
// insertion changes no slot but its own, so clearing that undoes it.
func (b *bander) insertOrUndo(words []uint64, starts uint64) bool {
	if len(words) > len(b.filled) {
		return false
	}
	n := insertWords(&b.window, &b.filled, words, starts)
	if n == len(words) {
		return true
	}
	for _, slot := range b.filled[:n] {
		b.window[slot] = row{}
	}
	return false
}

func insertWords(w *window, filled *[len(window{})]uint8, words []uint64, starts uint64) int {
	if hasAVX2 && len(words) >= insertLanes {
		return insertWordsBMI(&w[0].coefficients, &filled[0], &words[0], len(words), starts)
	}
	return insertWordsGo(w, filled, words, starts)
}

// insertLanes is how many keys insertWordsBMI has under way.
const insertLanes = 3

// insertWordsGo inserts keys until one fails, notes the slots that they took,
// and returns how many those are. Its twin takes the keys in another order and
// leaves other rows. But whether all fit, which slots they then take, and the
// solution that is zero in all other slots depend only on the set of equations.
func insertWordsGo(w *window, filled *[len(window{})]uint8, words []uint64, starts uint64) int {
	for i, x := range words {
		slot := insert(w[:], int(Position(x, starts)%bucketSlots), rowOf(x))
		if slot < 0 {
			return i
		}
		filled[i] = uint8(slot)
	}
	return len(words)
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
		copy(keptGroup(b.rows, uint64(b.slots/groupSlots))[:], rows)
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

// keptGroup views part of a page as rows, each of which is two words.
func keptGroup(pages []*page, group uint64) *[groupSlots]row {
	const groupsPerPage = pageRows / groupSlots
	return &(*[groupsPerPage][groupSlots]row)(unsafe.Pointer(pages[group/groupsPerPage]))[group%groupsPerPage]
}
