package survey

import (
	"bytes"
	"math/rand/v2"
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
	a := alphabet{byLength: map[int][][]byte{}}
	hasLower, hasUpper, hex := false, false, true
	for _, key := range sample {
		a.byLength[len(key)] = append(a.byLength[len(key)], key)
		a.binary = a.binary || !utf8.Valid(key) || bytes.ContainsFunc(key, isControl)
		hasLower = hasLower || bytes.ContainsAny(key, lower[:6])
		hasUpper = hasUpper || bytes.ContainsAny(key, upper[:6])
		hex = hex && !bytes.ContainsAny(key, lower[6:]+upper[6:])
	}
	switch {
	case hex && hasLower && !hasUpper:
		a.classes = []string{digits + lower[:6]}
	case hex && hasUpper && !hasLower:
		a.classes = []string{digits + upper[:6]}
	default:
		a.classes = []string{digits, lower, upper}
	}
	return a
}

func isControl(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

// replace draws a byte to stand in for model[position]. Text stays valid
// UTF-8, because only ASCII is ever exchanged.
func (a alphabet) replace(random *rand.Rand, model []byte, position int) byte {
	old := model[position]
	if peers := a.byLength[len(model)]; len(peers) >= minPeers {
		if b := peers[random.IntN(len(peers))][position]; a.binary || max(b, old) < utf8.RuneSelf {
			return b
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
