package filter

import "slices"

// batchKeys is more than a core can have cache misses in flight, and few enough
// that their lines stay in its first cache until they are used.
const batchKeys = 128

// batch is some keys on their way through a filter. Each step asks for the
// memory of all of them before it reads that of any.
type batch struct{ words [batchKeys]uint64 }

// MayContainBatch appends to results, for each key, whether the filter may hold
// it. It overlaps the keys' cache misses.
func (f *Filter) MayContainBatch(keys [][]byte, results []bool) []bool {
	results = slices.Grow(results, len(keys))
	var b batch
	for some := range slices.Chunk(keys, batchKeys) {
		start := len(results)
		results = results[:start+len(some)]
		b.probe(f, some, results[start:])
	}
	return results
}

// probe sets the answers for up to batchKeys keys.
func (b *batch) probe(f *Filter, keys [][]byte, answers []bool) {
	var kind Kind
	if f != nil {
		kind = f.header.Kind
	}
	switch {
	case kind == Bloom:
		b.probeBloom(f, keys, answers)
	case kind == Blocked:
		b.probeBlocked(f, keys, answers)
	case kind == Ribbon && f.body[layersOffset] > 0:
		b.probeRibbon(f, keys, answers)
	default: // no filter, or a ribbon too small to miss the cache
		for i, key := range keys {
			answers[i] = f.MayContain(key)
		}
	}
}

// probeBloom tests one bit of every key that is still alive in each round, so
// an absent key costs two lines on average.
func (b *batch) probeBloom(f *Filter, keys [][]byte, answers []bool) {
	var owners [batchKeys]uint8 // which key each of b.words belongs to
	body := f.body
	m := f.Bits()
	for i, key := range keys {
		x := Remix(Hash(key), f.header.Salt)
		b.words[i] = x
		owners[i] = uint8(i)
		prefetch(&body[Position(x, m)/8])
	}

	alive := len(keys)
	for roundsLeft := f.header.Param; roundsLeft > 0 && alive > 0; roundsLeft-- {
		// Keys whose bit is set move to the front. The next key overwrites any other.
		kept := 0
		for i, x := range b.words[:alive] {
			b.words[kept] = Next(x)
			owners[kept] = owners[i]
			kept += int(bloomBit(body, x) & 1)
		}
		alive = kept

		if roundsLeft > 1 {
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

// probeRibbon asks for each key's place in the first layer without waiting for
// the cut. The few keys that are bumped pay for their own misses.
func (b *batch) probeRibbon(f *Filter, keys [][]byte, answers []bool) {
	body, columns := f.body, uint64(f.header.Param)
	codesAt := ribbonHeaderBytes + 4*uint64(body[layersOffset])
	starts := uint64(le.Uint32(body[ribbonHeaderBytes:])) * unitSlots
	last := uint64(len(body) - 1)
	for i, key := range keys {
		b.words[i] = Remix(Hash(key), f.header.Salt)
		start := Position(b.words[i], starts)
		at, width := groupsOf(body, columns, start)
		prefetchGroups(&body[min(codesAt+start/bucketSlots/4, last)], &body[min(at, last)], 8*width)
	}
	for i := range answers {
		answers[i] = probeRibbon(body, columns, b.words[i])
	}
}
