package filter

import (
	"math/bits"
	"testing"
)

// referenceProbe reads a valid block the way that the format page describes it,
// one bit at a time and with the page's own numbers.
func referenceProbe(block []byte, hash uint64) bool {
	param, salt, body := uint64(block[6]), le.Uint64(block[8:]), block[24:len(block)-8]
	bit := func(i uint64) uint64 { return uint64(body[i/8]) >> (i % 8) & 1 }
	all := uint64(1)
	switch block[5] {
	case 1:
		for i, x := uint64(0), Mix(hash^salt); i < param; i, x = i+1, x*0xd1342543de82ef95+1 {
			all &= bit(Position(x, 8*uint64(len(body))))
		}
	case 2:
		hi, lo := bits.Mul64(hash^Mix(salt), 0xff51afd7ed558ccd)
		for word := range uint64(8) {
			all &= bit(512*Position(lo, uint64(len(body))/64) + 64*word + (hi^lo)>>(8*word)&63)
		}
	default:
		return le.Uint64(block[16:]) > 0 && referenceRibbon(body, param, Mix(hash^salt))
	}
	return all == 1
}

func referenceRibbon(body []byte, columns, x uint64) bool {
	narrow, groupsAt := uint64(le.Uint32(body)), uint64(le.Uint32(body[4:]))
	start, x := referenceStart(body, x)
	hi, lo := bits.Mul64(x, 0xa0761d6478bd642f)
	coefficients := hi ^ lo | 1
	hi, lo = bits.Mul64(x, 0xe7037ed1a0b428db)
	fingerprint, width := hi^lo, columns
	if start/64 < narrow {
		width--
	}
	for column := range width {
		sum := fingerprint >> column
		for i := range uint64(64) {
			group := (start + i) / 64
			word := le.Uint64(body[groupsAt+8*(group*columns-min(group, narrow)+column):])
			sum ^= coefficients >> i & (word >> ((start + i) % 64))
		}
		if sum&1 != 0 {
			return false
		}
	}
	return true
}

func referenceStart(body []byte, x uint64) (start, word uint64) {
	layers, base := uint64(body[10]), uint64(0)
	for layer := range layers {
		span := uint64(le.Uint32(body[12+4*layer:]))
		start = base + Position(x, 16*span)
		base += 128 * (span / 8)
		if bucket := start / 128; start < base &&
			start%128 >= []uint64{0, 17, 38, 128}[body[12+4*layers+bucket/4]>>(2*(bucket%4))&3] {
			return start, x
		}
		x = Mix(x)
	}
	x = Mix(x ^ uint64(body[11]))
	return base + Position(x, 64*uint64(le.Uint16(body[8:]))), x
}

func TestProbesMatchTheFormatPage(t *testing.T) {
	for _, kind := range kinds {
		for _, bitsPerKey := range []float64{1, 2.5, 9.3, 17, 40} {
			for _, n := range []int{0, 100, 4000} {
				hashes := randomHashes(3, n)
				block := build(t, Options{Kind: kind, BitsPerKey: bitsPerKey, Salt: 11}, hashes)
				f := openHolding(t, block, hashes)
				for _, hash := range append(randomHashes(4, 2000), hashes[:n/20]...) {
					if got := f.MayContainHash(hash); got != referenceProbe(block, hash) {
						t.Fatalf("kind %d, %g bits, %d keys: %v for %#x", kind, bitsPerKey, n, got, hash)
					}
				}
			}
		}
	}
}
