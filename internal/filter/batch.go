package filter

import "slices"

// batchKeys is more than a core can have cache misses in flight, and few enough
// that their lines stay in its first cache until they are used.
const batchKeys = 128

// batch is some keys on their way through a filter. Each step asks for the
// memory of all of them before it reads that of any.
type batch struct{ words [batchKeys]uint64 }

// MayContainBatch appends MayContain's answer for each key to results.
func (f *Filter) MayContainBatch(keys [][]byte, results []bool) []bool {
	results = slices.Grow(results, len(keys))
	var b batch
	for some := range slices.Chunk(keys, batchKeys) {
		answers := results[len(results):][:len(some)]
		results = results[:len(results)+len(some)]
		switch {
		case f != nil && f.header.Kind == Bloom:
			b.probeBloom(f, some, answers)
		case f != nil && f.header.Kind == Blocked:
			b.probeBlocked(f, some, answers)
		case f != nil && f.header.Kind == Ribbon && f.header.Keys > 0:
			b.probeRibbon(f, some, answers)
		default:
			for i, key := range some {
				answers[i] = f.MayContain(key)
			}
		}
	}
	return results
}

// probeBloom tests one bit of every key that is still alive in each round, so
// an absent key costs two lines on average.
func (b *batch) probeBloom(f *Filter, keys [][]byte, answers []bool) {
	var owners [batchKeys]uint8
	body, m := f.body, f.Bits()
	for i, key := range keys {
		x := Remix(Hash(key), f.header.Salt)
		b.words[i], owners[i] = x, uint8(i)
		prefetch(&body[Position(x, m)/8])
	}
	alive := len(keys)
	for round := f.header.Param; round > 0 && alive > 0; round-- {
		kept := 0
		for i, x := range b.words[:alive] {
			b.words[kept], owners[kept] = Next(x), owners[i]
			kept += int(bloomBit(body, x) & 1)
		}
		if alive = kept; round > 1 {
			for _, x := range b.words[:alive] {
				prefetch(&body[Position(x, m)/8])
			}
		}
	}
	clear(answers)
	for _, owner := range owners[:alive] {
		answers[owner] = true
	}
}

func (b *batch) probeBlocked(f *Filter, keys [][]byte, answers []bool) {
	for i, key := range keys {
		b.words[i] = Hash(key) ^ f.mixedSalt
		at, _ := placeInLine(f.body, b.words[i])
		prefetch(&f.body[at])
	}
	for i := range answers {
		answers[i] = probeBlocked(f.body, b.words[i])
	}
}

func (b *batch) probeRibbon(f *Filter, keys [][]byte, answers []bool) {
	body, columns := f.body, uint64(f.header.Param)
	for i, key := range keys {
		b.words[i] = Remix(Hash(key), f.header.Salt)
	}
	for _, x := range b.words[:len(keys)] {
		start, _, _ := locate(body, x)
		if at, width := groupsOf(body, columns, start); width > 0 {
			last := 8*min(width, 8) - 1
			prefetch(&body[at])
			prefetch(&body[at+last])
			prefetch(&body[at+8*width])
			prefetch(&body[at+8*width+last])
		}
	}
	for i := range answers {
		answers[i] = probeRibbon(body, columns, b.words[i])
	}
}
