package words

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
)

const escape = 0x1b

// escapeMarks are the bytes without which a line is its own plain form.
var escapeMarks = [...]byte{'\\', '%', escape}

// appendPlain appends the plain form of a line. Escapes are decoded once, and first,
// so that a colour code is also removed where JSON spells it "\u001b[31m".
func appendPlain(dst, line []byte) []byte {
	start := len(dst)
	dst = appendDecoded(dst, line)
	return dst[:start+removeColours(dst[start:])]
}

// appendDecoded appends line with JSON's backslash escapes and %XX decoded. What only
// looks like the start of one stays.
func appendDecoded(dst, line []byte) []byte {
	for i := 0; i < len(line); {
		switch c := line[i]; c {
		case '\\':
			r, size := decodeBackslash(line[i:])
			dst = utf8.AppendRune(dst, r)
			i += size
		case '%':
			b, size := decodePercent(line[i:])
			dst = append(dst, b)
			i += size
		default:
			dst = append(dst, c)
			i++
		}
	}
	return dst
}

func decodePercent(text []byte) (b byte, size int) {
	var decoded [1]byte
	if len(text) < len("%00") {
		return '%', 1
	}
	if _, err := hex.Decode(decoded[:], text[1:3]); err != nil {
		return '%', 1
	}
	return decoded[0], 3
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const unitEscapeBytes = len(`\u0000`)

func decodeBackslash(text []byte) (r rune, size int) {
	if len(text) > 1 && shortEscapes[text[1]] != 0 {
		return rune(shortEscapes[text[1]]), 2
	}
	first, ok := decodeUnit(text)
	if !ok {
		return '\\', 1
	}
	if !utf16.IsSurrogate(first) {
		return first, unitEscapeBytes
	}
	second, _ := decodeUnit(text[unitEscapeBytes:])
	if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
		return pair, 2 * unitEscapeBytes
	}
	return utf8.RuneError, unitEscapeBytes
}

// decodeUnit decodes a \uXXXX at the start of text.
func decodeUnit(text []byte) (unit rune, ok bool) {
	if len(text) < unitEscapeBytes || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var decoded [2]byte
	if _, err := hex.Decode(decoded[:], text[2:unitEscapeBytes]); err != nil {
		return 0, false
	}
	return rune(decoded[0])<<8 | rune(decoded[1]), true
}

// WithoutColours returns text without its colour codes. It may be text itself.
func WithoutColours(text []byte) []byte {
	if bytes.IndexByte(text, escape) < 0 {
		return text
	}
	text = bytes.Clone(text)
	return text[:removeColours(text)]
}

// removeColours removes colour codes in place, and returns the length that is left.
func removeColours(text []byte) int {
	kept := 0
	for rest := text; ; {
		at := bytes.IndexByte(rest, escape)
		if at < 0 {
			return kept + copy(text[kept:], rest)
		}
		size := colourBytes(rest[at:])
		if size == 0 {
			at++
		}
		kept += copy(text[kept:], rest[:at])
		rest = rest[at+size:]
	}
}

// colourBytes returns the length of the colour code at the start of text, or 0. The
// "erase to the end of the line" that goes with colours in GNU's tools counts as one.
func colourBytes(text []byte) int {
	if len(text) < 2 || text[0] != escape || text[1] != '[' {
		return 0
	}
	for i := 2; i < len(text); i++ {
		switch c := text[i]; {
		case c == 'm' || c == 'K':
			return i + 1
		case c < '0' || c > ';':
			return 0
		}
	}
	return 0
}
