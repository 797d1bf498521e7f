package input

import (
	"bytes"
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
	kind        byte
}

func (w *jsonWalk) next() bool {
	if w.kind == 0 {
		if w.kind = w.rest[0]; w.kind != '{' && w.kind != '[' {
			w.value, w.rest = w.rest, nil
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
	separates := func(c byte) bool { return c <= ' ' || c == ',' || c == ':' }
	text := w.rest
	for len(text) > 0 && separates(text[0]) {
		text = text[1:]
	}
	end := 0
	for depth := 0; end < len(text) && (depth > 0 || !separates(text[end])); end++ {
		switch text[end] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			for end++; text[end] != '"'; end++ {
				if text[end] == '\\' {
					end++
				}
			}
		}
	}
	w.rest = text[end:]
	return text[:end]
}

// appendUnquoted decodes a valid JSON string. Where encoding/json would put
// U+FFFD for a lone surrogate, and so make two keys one, it returns false.
func appendUnquoted(dst, quoted []byte) ([]byte, bool) {
	unit := func(digits []byte) rune {
		n, _ := strconv.ParseUint(string(digits[:4]), 16, 16)
		return rune(n)
	}
	for rest := quoted[1 : len(quoted)-1]; ; {
		plain, escape, found := bytes.Cut(rest, []byte{'\\'})
		if dst = append(dst, plain...); !found {
			return dst, true
		}
		if escape[0] != 'u' {
			dst, rest = append(dst, "\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, escape[0])]), escape[1:]
			continue
		}
		r := unit(escape[1:])
		if rest = escape[5:]; utf16.IsSurrogate(r) {
			if !bytes.HasPrefix(rest, []byte(`\u`)) {
				return dst, false
			}
			if r, rest = utf16.DecodeRune(r, unit(rest[2:])), rest[6:]; r == utf8.RuneError {
				return dst, false
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}
