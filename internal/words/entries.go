package words

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"github.com/skipstone/skipstone/internal/filter"
)

// Entries are stored. A change to which ones a text has must raise keyRules in lookup/index/files.

// MinWordBytes is the length from which a word gets an entry. Shorter ones are most of
// a timestamp, and rule out little.
const MinWordBytes = 5

// Entries finds the entries of the parts of a text. It serves one goroutine at a time.
type Entries struct {
	former former
	masks  []masks
	seen   seenSet
}

// NewEntries returns an Entries at the start of a part.
func NewEntries(ignoreCase bool) *Entries { return &Entries{former: former{ignoreCase: ignoreCase}} }

// NextPart starts another part.
func (e *Entries) NextPart() { e.seen.clear() }

// Add calls add with the entries of some whole lines. Most of those that the part has
// had before are left out. An entry lasts only for the call.
func (e *Entries) Add(lines []byte, add func(entry []byte)) {
	addForm := func(form []byte, _ folding) {
		e.masks = classify(e.masks, form)
		eachEntry(form, e.masks, func(entry []byte) {
			// An index holds just this hash, so to it two entries that share one are the same.
			if e.seen.add(filter.Hash(entry)) {
				add(entry)
			}
		})
	}
	for _, chunk := range chunks(lines) {
		addForm(e.former.first(chunk))
		for start, end := range e.former.unusualLines(chunk) {
			e.former.others(chunk[start:end], addForm)
		}
	}
}

// eachEntry calls visit with the long words and the addresses of a text that has those masks.
func eachEntry(text []byte, blocks []masks, visit func(entry []byte)) {
	var dots, colons chain
	var before uint64 // 1 if the last block ended in a word
	for i, block := range blocks[:len(blocks)-1] {
		word, next := block.word, blocks[i+1].word
		starts := word &^ (word<<1 | before)
		before = word >> 63
		for shift := 1; shift < MinWordBytes; shift++ {
			starts &= word>>shift | next<<(64-shift)
		}
		for ; starts != 0; starts &= starts - 1 {
			shift := bits.TrailingZeros64(starts) & 63
			start := i*blockBytes + shift
			end := start + bits.TrailingZeros64(^(word>>shift | next<<1<<(63-shift)))
			if end-start == blockBytes {
				end = wordEnd(text, end)
			}
			visit(text[start:end])
		}
		thirds := dots.thirds(block.dot, word) | colons.thirds(block.colon, word)
		for ; thirds != 0; thirds &= thirds - 1 {
			if address := addressAround(text, i*blockBytes+bits.TrailingZeros64(thirds)); address != nil {
				visit(address)
			}
		}
	}
}

// maxProbes bounds the work for a key of many words.
const maxProbes = 8

// Probes returns entries that every part has in which the key matches a line. A key
// that has none may be in any part.
func Probes(key []byte, ignoreCase bool) [][]byte {
	if !ignoreCase {
		return longest(distinctEntries(key))
	}
	// The Kelvin sign and the long s fold to ASCII, so the two foldings can have different words.
	folded := distinctEntries(AppendFolded(nil, key))
	shared := slices.DeleteFunc(distinctEntries(appendLower(nil, key)), func(entry []byte) bool {
		_, found := slices.BinarySearchFunc(folded, entry, bytes.Compare)
		return !found
	})
	return longest(shared)
}

// distinctEntries returns the entries of one form, sorted.
func distinctEntries(form []byte) [][]byte {
	var entries [][]byte
	eachEntry(form, classify(nil, form), func(entry []byte) { entries = append(entries, entry) })
	slices.SortFunc(entries, bytes.Compare)
	return slices.CompactFunc(entries, bytes.Equal)
}

func longest(entries [][]byte) [][]byte {
	slices.SortStableFunc(entries, func(a, b []byte) int { return cmp.Compare(len(b), len(a)) })
	return entries[:min(len(entries), maxProbes)]
}
