package words

import (
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// AppendFolded appends text in a spelling that is the same for any two texts that differ
// only in case, by Unicode's simple folding. Bytes that are not UTF-8 stay as they are.
func AppendFolded(dst, text []byte) []byte {
	for len(text) > 0 {
		ascii := asciiBytes(text)
		dst = appendLower(dst, text[:ascii])
		text = text[ascii:]
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			dst = append(dst, text[:size]...)
		} else {
			dst = utf8.AppendRune(dst, foldRune(r))
		}
		text = text[size:]
	}
	return dst
}

// foldRune returns the lowest of the runes that differ from r only in case, but a small
// letter where that is ASCII.
func foldRune(r rune) rune {
	lowest := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		lowest = min(lowest, other)
	}
	if lowest < utf8.RuneSelf {
		return unicode.ToLower(lowest)
	}
	return lowest
}

// appendLower appends text with its ASCII capitals made small, eight bytes at a time.
func appendLower(dst, text []byte) []byte {
	dst = slices.Grow(dst, len(text))
	for ; len(text) >= 8; text = text[8:] {
		x := binary.LittleEndian.Uint64(text)
		low := x &^ highBits
		fromA := low + (0x80-'A')*eachByte
		pastZ := low + (0x80-'Z'-1)*eachByte
		capitals := fromA &^ pastZ &^ x & highBits
		dst = binary.LittleEndian.AppendUint64(dst, x|capitals>>2)
	}
	for _, c := range text {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}

// asciiBytes returns how many bytes at the start of text are ASCII.
func asciiBytes(text []byte) int {
	n := 0
	for n+8 <= len(text) && binary.LittleEndian.Uint64(text[n:])&highBits == 0 {
		n += 8
	}
	for n < len(text) && text[n] < utf8.RuneSelf {
		n++
	}
	return n
}

func isASCII(text []byte) bool { return asciiBytes(text) == len(text) }
