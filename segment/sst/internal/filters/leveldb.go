package filters

import "github.com/skipstone/skipstone/internal/fault"

// Signs says how a writer's hash widened the last one to three bytes of a key.
// It was an accident of C's char, which each engine has had to keep.
type Signs uint8

// A filter whose name has stood for both is probed both ways.
const (
	Signed Signs = 1 << iota
	Unsigned
)

// hash32 is the hash of LevelDB's Bloom filter and its descendants.
func hash32(key []byte, signs Signs) uint32 {
	const m = 0xc6a4a793
	h := 0xbc9f1d34 ^ uint32(len(key))*m
	for ; len(key) >= 4; key = key[4:] {
		h = (h + le.Uint32(key)) * m
		h ^= h >> 16
	}
	if len(key) == 0 {
		return h
	}
	for i, b := range key {
		wide := uint32(b)
		if signs == Signed {
			wide = uint32(int8(b))
		}
		h += wide << (8 * i)
	}
	h *= m
	return h ^ h>>24
}

// PerBlock is LevelDB's filter block, which has a filter for each stretch of
// the file that data blocks start in:
//
//	filters | their offsets (4 bytes each) | the offset of those (4) | log2 of a stretch (1)
type PerBlock struct {
	filters, offsets []byte
	shift            uint8
	signs            Signs
}

// OpenPerBlock opens LevelDB's filter block, and checks its offsets. Errors name no file.
func OpenPerBlock(block []byte, signs Signs) (PerBlock, error) {
	malformed := fault.Damaged("", 0, "the offsets in the filter block do not fit it")
	tailAt := len(block) - tailBytes
	if tailAt < 0 {
		return PerBlock{}, malformed
	}
	offsetsAt := le.Uint32(block[tailAt:])
	if uint64(offsetsAt) > uint64(tailAt) {
		return PerBlock{}, malformed
	}

	// The offset of the offsets is also the end of the last filter, so it is kept among them.
	p := PerBlock{filters: block[:offsetsAt], offsets: block[offsetsAt : tailAt+4], shift: block[tailAt+4], signs: signs}
	if len(p.offsets)%4 != 0 {
		return PerBlock{}, malformed
	}
	for at := 4; at < len(p.offsets); at += 4 {
		if le.Uint32(p.offsets[at-4:]) > le.Uint32(p.offsets[at:]) {
			return PerBlock{}, malformed
		}
	}
	return p, nil
}

// For returns the filter of the data block at that offset.
func (p PerBlock) For(blockOffset uint64) Filter {
	i := blockOffset >> p.shift
	if i >= uint64(len(p.offsets)/4-1) {
		return Filter{}
	}
	start := le.Uint32(p.offsets[4*i:])
	end := le.Uint32(p.offsets[4*i+4:])
	if end-start < 2 {
		return Filter{Algorithm: empty}
	}

	// A filter is its bits, and a last byte that counts the probes.
	probes := p.filters[end-1]
	if probes > maxProbes {
		return Filter{}
	}
	return Filter{Algorithm: classicBloom, Hashes: int(probes), bits: p.filters[start : end-1], signs: p.signs}
}
