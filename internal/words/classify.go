package words

import "slices"

// blockBytes is how many bytes of text one set of masks describes.
const blockBytes = 64

// masks have a bit for each byte of a block, lowest first. The assembly knows the order of the fields.
type masks struct{ word, dot, colon uint64 }

// classify returns the masks of text, in dst's memory if it suffices. They end with those
// of an empty block, so that every block of the text has a next one.
func classify(dst []masks, text []byte) []masks {
	whole := len(text) / blockBytes
	dst = slices.Grow(dst[:0], whole+2)[:whole+2]
	classifyBlocks(dst[:whole], text)
	var last [blockBytes]byte
	copy(last[:], text[whole*blockBytes:])
	classifyBlocks(dst[whole:whole+1], last[:])
	dst[whole+1] = masks{}
	return dst
}

// classBits has a byte's three classes sixteen bits apart, so that one shift moves them all.
var classBits = func() (table [256]uint64) {
	for c, inWord := range isWordByte {
		if inWord {
			table[c] = 1
		}
	}
	table['.'] = 1 << 16
	table[':'] = 1 << 32
	return table
}()

// classifyGo fills dst with the masks of as many blocks.
func classifyGo(dst []masks, text []byte) {
	for i := range dst {
		var m masks
		for shift := 0; shift < blockBytes; shift += 16 {
			var classes uint64
			for _, c := range slices.Backward(text[i*blockBytes+shift:][:16]) {
				classes = classes<<1 | classBits[c]
			}
			m.word |= classes & 0xffff << shift
			m.dot |= classes >> 16 & 0xffff << shift
			m.colon |= classes >> 32 << shift
		}
		dst[i] = m
	}
}
