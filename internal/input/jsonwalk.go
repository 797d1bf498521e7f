package input

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// jsonWalk steps through the members of one value, which must be valid JSON
// with no space around it.
type jsonWalk struct {
	rest        []byte
	name, value []byte // as written; name is nil outside an object
	kind        byte   // the first byte of the whole value; 0 before the first step
}

// next moves to the next member. A value that is neither an object nor an array is its own only one.
func (w *jsonWalk) next() bool {
	if w.kind == 0 {
		w.kind = w.rest[0]
		if w.kind != '{' && w.kind != '[' {
			w.value = w.rest
			w.rest = nil
			return true
		}
		w.rest = w.rest[1 : len(w.rest)-1]
	}
	if w.kind == '{' {
		w.name = w.token()
	}
	w.value = w.token()
	return len(w.value) > 0
}

// token cuts the next value from rest, and is empty at the end.
func (w *jsonWalk) token() []byte {
	text := w.rest
	for len(text) > 0 && separates(text[0]) {
		text = text[1:]
	}
	end := valueEnd(text)
	w.rest = text[end:]
	return text[:end]
}

// cutLeaf cuts the next value that is not a list from valid JSON, and enters and leaves lists
// on the way. It takes linear time however deep they are. The leaf is empty at the end.
func cutLeaf(text []byte) (leaf, rest []byte) {
	for len(text) > 0 && (separates(text[0]) || text[0] == '[' || text[0] == ']') {
		text = text[1:]
	}
	end := valueEnd(text)
	return text[:end], text[end:]
}

// valueEnd returns the length of the valid value that text starts with, if it is not empty.
func valueEnd(text []byte) int {
	if len(text) == 0 {
		return 0
	}
	switch text[0] {
	case '"':
		return closingQuote(text, 0) + 1
	case '{', '[':
		return closingBracket(text) + 1
	}
	end := 1
	for end < len(text) && !separates(text[end]) && text[end] != ']' {
		end++
	}
	return end
}

// closingBracket returns the index of the end of the valid object or array that text starts with.
func closingBracket(text []byte) int {
	depth := 0
	for at := 0; ; at++ {
		switch text[at] {
		case '"':
			at = closingQuote(text, at)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return at
			}
		}
	}
}

func separates(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

// closingQuote returns the index of the quote that ends a valid string.
func closingQuote(text []byte, opening int) int {
	at := opening + 1
	for {
		at += plainStringBytes(text[at:])
		switch text[at] {
		case '"':
			return at
		case '\\':
			at++
		}
		at++
	}
}

// plainStringBytes returns how many bytes at the start of text are no quote, backslash or control
// character. It takes eight at a time, and so may stop early among the last seven.
func plainStringBytes(text []byte) int {
	n := 0
	for ; n+8 <= len(text); n += 8 {
		x := binary.LittleEndian.Uint64(text[n:])
		found := matchingBytes(x, '"') | matchingBytes(x, '\\') | matchingBytes(x&^(0x1f*eachByte), 0)
		if found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	return n
}

// unquoter decodes valid JSON strings, and copies only those that have escapes.
type unquoter struct {
	decoded   []byte
	noEscapes bool // it is known that the strings have none
}

// text returns a string's text, valid until the next call. It returns false as appendUnquoted does.
func (u *unquoter) text(quoted []byte) ([]byte, bool) {
	if u.noEscapes || bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], true
	}
	decoded, ok := appendUnquoted(reserve(u.decoded[:0], len(quoted)), quoted)
	u.decoded = decoded
	return decoded, ok
}

// name returns the text of a member's name, valid until the next call.
func (u *unquoter) name(quoted []byte) []byte {
	name, ok := u.text(quoted)
	if !ok {
		return quoted // what was decoded of it could be another member's name
	}
	return name
}

// appendUnquoted decodes a valid JSON string. Where encoding/json would put
// U+FFFD for a lone surrogate, and so make two keys one, it returns false.
func appendUnquoted(dst, quoted []byte) ([]byte, bool) {
	const (
		letters  = `"\/bfnrt`
		standFor = "\"\\/\b\f\n\r\t"
	)
	rest := quoted[1 : len(quoted)-1]
	for {
		backslash := bytes.IndexByte(rest, '\\')
		if backslash < 0 {
			return append(dst, rest...), true
		}
		dst = append(dst, rest[:backslash]...)
		rest = rest[backslash:]

		if letter := rest[1]; letter != 'u' {
			dst = append(dst, standFor[strings.IndexByte(letters, letter)])
			rest = rest[2:]
			continue
		}
		r, after, ok := cutUnicodeEscape(rest)
		if !ok {
			return dst, false
		}
		dst = utf8.AppendRune(dst, r)
		rest = after
	}
}

// cutUnicodeEscape decodes the \uXXXX that text starts with, or the two of a surrogate pair.
func cutUnicodeEscape(text []byte) (r rune, after []byte, ok bool) {
	first, after := cutCodeUnit(text)
	if !utf16.IsSurrogate(first) {
		return first, after, true
	}
	if !bytes.HasPrefix(after, []byte(`\u`)) {
		return 0, nil, false
	}
	second, after := cutCodeUnit(after)
	r = utf16.DecodeRune(first, second)
	return r, after, r != utf8.RuneError
}

func cutCodeUnit(text []byte) (unit rune, after []byte) {
	const escapeBytes = len(`\uXXXX`)
	n, _ := strconv.ParseUint(string(text[2:escapeBytes]), 16, 16) // the JSON is valid
	return rune(n), text[escapeBytes:]
}
