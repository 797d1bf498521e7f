package filter

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// Banding is Gaussian elimination, one key at a time. Each slot holds at most one
// row, whose first coefficient is that slot's. A new row that finds its slot taken
// is XORed with the row there, which clears its first coefficient, and moves on to
// the slot of its next one. It ends in an empty slot, or it cancels out and so does
// not fit.
//
// Keys are sorted by start, and banded a bucket at a time. A bucket's keys go in
// as three ranges of starts, the highest first. When a range does not fit, it is
// taken out again, and the bucket's cut bumps it and those below it.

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
	rows     []*page              // the finished rows
	slots    int                  // how many rows are finished
	free     []*page
}

func (d ribbonDesign) appendBlock(dst []byte, hashes *hashList, opts Options, _ dimensions) []byte {
	for run := range hashes.runs() {
		remixAll(run, opts.Salt)
	}
	words := sortDistinct(hashes.runs(), int(hashes.count()))

	// The size is worked out again, now that repeats are gone.
	keys := uint64(len(words))
	dims := d.size(keys, opts, opts.maxBody())
	h := Header{Kind: Ribbon, Param: uint8(dims.param), Salt: opts.Salt, Keys: keys}
	if keys == 0 {
		return append(AppendHeader(dst, h), emptyRibbon...)
	}

	b := bandTightly(words, hashes.pages)
	l := &b.layout
	if !l.chooseWidths(ribbonRate(keys, opts), dims.bodyBytes) {
		// Groups of no columns, which every key passes.
		l = &ribbonLayout{lastGroups: 1, columns: 1, narrow: 2}
	}

	h.Param = uint8(l.columns)
	block, body := startBlock(dst, h, int(l.bodyBytes()))
	l.put(body)
	solve(body[l.groupsAt():], l, b.rows)
	return block
}

// bandTightly bands the words, and tries other loads for a small ribbon that comes
// out with a group too many. It overwrites the pages, and the words of a large ribbon.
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
		b.band(words)
		if b.layout.groups() <= usualGroups {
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

// bandLayer adds a bumping layer. It returns the words of the bumped keys, for
// the next layer.
func (b *bander) bandLayer(words []uint64) []uint64 {
	span := uint64(len(words)) * bucketUnits / b.load
	buckets := span / bucketUnits
	earlier := b.layout.buckets() // those of the layers before
	b.layout.spans = append(b.layout.spans, span)
	moreCodeBytes := ceilDiv(earlier+buckets, 4) - ceilDiv(earlier, 4)
	b.layout.codes = append(b.layout.codes, make([]byte, moreCodeBytes)...)

	starts := span * unitSlots
	bumped := make([]uint64, 0, len(words)/14+2*bucketSlots)
	next := 0     // the first word of the coming bucket
	recycled := 0 // how many words have become free pages
	for bucket := range buckets {
		// A code bumps the words from bounds[0] to bounds[code].
		bounds := [bumpAll + 1]int{next}
		for code := uint8(1); code <= bumpAll; code++ {
			next = firstFrom(words, next, starts, bucket*bucketSlots+cutOf(code))
			bounds[code] = next
		}

		// The lowest starts go last, since they compete with the previous spill.
		code := uint8(bumpAll)
		for ; code > 0; code-- {
			if !b.insertOrUndo(words[bounds[code-1]:bounds[code]], starts) {
				break
			}
		}
		index := earlier + bucket
		b.layout.codes[index/4] |= code << (index % 4 * 2)
		bumped = append(bumped, words[bounds[0]:bounds[code]]...)

		for b.recycles && recycled+pageWords <= next {
			b.free = append(b.free, (*page)(words[recycled:]))
			recycled += pageWords
		}
		b.slideWindow()
	}

	bumped = append(bumped, words[next:]...)
	for i, x := range bumped {
		bumped[i] = Mix(x)
	}
	return bumped
}

// slideWindow keeps the finished bucket's rows, and moves those that spilled from
// it to the window's start.
func (b *bander) slideWindow() {
	b.keep(b.window[:bucketSlots])
	copy(b.window[:], b.window[bucketSlots:])
	clear(b.window[groupSlots:])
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
		start := int(Position(x, starts) % bucketSlots)
		slot, fits := insert(w[:], start, rowOf(x))
		if !fits {
			return i
		}
		filled[i] = uint8(slot)
	}
	return len(words)
}

// insert reduces r by the rows in its way until it reaches an empty slot, which
// it takes and returns. It does not fit if it depends on earlier rows.
func insert(rows []row, slot int, r row) (taken int, fits bool) {
	for {
		occupant := &rows[slot]
		if occupant.coefficients == 0 {
			*occupant = r
			return slot, true
		}

		r.coefficients ^= occupant.coefficients
		r.fingerprint ^= occupant.fingerprint
		if r.coefficients == 0 {
			return 0, false
		}
		skip := bits.TrailingZeros64(r.coefficients)
		r.coefficients >>= skip
		slot += skip
	}
}

// bandLastLayer tries seeds at ever larger sizes. Each is a fresh draw, and
// failure soon becomes vanishingly unlikely.
func (b *bander) bandLastLayer(words []uint64) {
	spilled := b.window[:groupSlots] // from the layer before
	needed := len(words)
	for _, r := range spilled {
		needed += int(r.coefficients & 1)
	}

	var rows []row
	for groups := max(1, needed/groupSlots); ; groups++ {
		slots := (groups + 1) * groupSlots
		rows = slices.Grow(rows[:0], slots)[:slots]
		for range seedsPerSize {
			copy(rows, spilled)
			clear(rows[len(spilled):])
			if insertAll(rows, words, b.layout.seed) {
				b.layout.lastGroups = uint64(groups)
				b.keep(rows)
				return
			}
			b.layout.seed++
		}
	}
}

// insertAll reports whether every word fits the last layer under a seed.
func insertAll(rows []row, words []uint64, seed uint8) bool {
	starts := uint64(len(rows) - groupSlots)
	for _, x := range words {
		x = lastLayerWord(x, seed)
		if _, fits := insert(rows, int(Position(x, starts)), rowOf(x)); !fits {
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

// keptGroup views part of a page as rows, each of which is two words. Reusing the
// hashes' memory in this way is what keeps a build within 24 bytes a key.
func keptGroup(pages []*page, group uint64) *[groupSlots]row {
	const groupsPerPage = pageRows / groupSlots
	groups := (*[groupsPerPage][groupSlots]row)(unsafe.Pointer(pages[group/groupsPerPage]))
	return &groups[group%groupsPerPage]
}
