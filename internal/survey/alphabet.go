package survey

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	// minPeers keys of one length are enough to say what each place holds.
	minPeers = 32
)

// alphabet knows which bytes a sample's keys have, and where.
type alphabet struct {
	binary   bool
	classes  []string // sets of characters that stand in for each other
	byLength map[int][][]byte
}

func newAlphabet(sample [][]byte) alphabet {
	a := alphabet{classes: classesOf(sample), byLength: map[int][][]byte{}}
	for _, key := range sample {
		a.byLength[len(key)] = append(a.byLength[len(key)], key)
		if !utf8.Valid(key) || bytes.ContainsFunc(key, isControl) {
			a.binary = true
		}
	}
	return a
}

// classesOf returns the one class of hexadecimal digits if the sample is written
// in those, and otherwise a class each for digits, small letters and capitals.
func classesOf(sample [][]byte) []string {
	uses := func(characters string) bool {
		return slices.ContainsFunc(sample, func(key []byte) bool { return bytes.ContainsAny(key, characters) })
	}
	const hexLetters = 6
	lowerHex, upperHex := lower[:hexLetters], upper[:hexLetters]

	switch {
	case uses(lowerHex) && !uses(lower[hexLetters:]+upper):
		return []string{digits + lowerHex}
	case uses(upperHex) && !uses(upper[hexLetters:]+lower):
		return []string{digits + upperHex}
	}
	return []string{digits, lower, upper}
}

func isControl(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

// replace draws a byte to stand in for model[position]. Text stays valid
// UTF-8, because only ASCII is ever exchanged.
func (a alphabet) replace(random *rand.Rand, model []byte, position int) byte {
	old := model[position]
	if peers := a.byLength[len(model)]; len(peers) >= minPeers {
		peer := peers[random.IntN(len(peers))]
		bothASCII := peer[position] < utf8.RuneSelf && old < utf8.RuneSelf
		if a.binary || bothASCII {
			return peer[position]
		}
		return old
	}
	if a.binary {
		return byte(random.Uint32())
	}
	if class := a.classOf(old); class != "" {
		return class[random.IntN(len(class))]
	}
	return old
}

// extend draws a byte to follow model.
func (a alphabet) extend(random *rand.Rand, model []byte) byte {
	if a.binary {
		return byte(random.Uint32())
	}
	class := a.classes[0]
	if len(model) > 0 {
		if own := a.classOf(model[len(model)-1]); own != "" {
			class = own
		}
	}
	return class[random.IntN(len(class))]
}

func (a alphabet) classOf(b byte) string {
	for _, class := range a.classes {
		if strings.IndexByte(class, b) >= 0 {
			return class
		}
	}
	return ""
}
