package input

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// spellingTable finds the numbers of the keys that have a spelling. Every row of a search
// asks it, and with many keys the time goes to waiting for memory. So it is much smaller
// than the map that it is made from, and most answers take one slot and one text.
type spellingTable struct {
	seed    maphash.Seed
	slots   []spellingSlot // open addressing, with a power of two of them
	texts   []byte
	numbers []int
}

// spellingSlot is empty if it has no numbers.
type spellingSlot struct {
	textStart          int
	textBytes          uint32
	firstNumber, count uint32
	tag                uint32 // more of the hash, which spares most comparisons
}

func newSpellingTable(numbers map[string][]int) *spellingTable {
	t := &spellingTable{seed: maphash.MakeSeed(), slots: make([]spellingSlot, 1<<bits.Len(uint(len(numbers)*5/4)))}
	for text, ofText := range numbers {
		hash := maphash.String(t.seed, text)
		at := t.home(hash)
		for t.slots[at].count > 0 {
			at = t.home(uint64(at) + 1)
		}
		t.slots[at] = spellingSlot{
			textStart:   len(t.texts),
			textBytes:   uint32(len(text)),
			firstNumber: uint32(len(t.numbers)),
			count:       uint32(len(ofText)),
			tag:         uint32(hash >> 32),
		}
		t.texts = append(t.texts, text...)
		t.numbers = append(t.numbers, ofText...)
	}
	return t
}

func (t *spellingTable) home(hash uint64) int { return int(hash & uint64(len(t.slots)-1)) }

func (t *spellingTable) text(slot *spellingSlot) []byte {
	return slices.Clip(t.texts[slot.textStart:][:slot.textBytes])
}

func (t *spellingTable) find(text []byte) []int {
	hash := maphash.Bytes(t.seed, text)
	for at := t.home(hash); t.slots[at].count > 0; at = t.home(uint64(at) + 1) {
		slot := &t.slots[at]
		if slot.tag == uint32(hash>>32) && string(t.text(slot)) == string(text) {
			return t.numbers[slot.firstNumber:][:slot.count]
		}
	}
	return nil
}
