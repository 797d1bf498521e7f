package input

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/skipstone/skipstone/internal/words"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// speller gives each key of a searched file, and each key that is looked for, the one spelling
// in which keys are compared. An index stores hashes of that, so a change here must raise the
// version of its rules.
//
// Keys of a type such as Number come spelled already. Text stays as it is, so 007 is not 7, but
// for what programs change when they copy an ID: a whole number that became a float, and the
// case of a UUID.
type speller struct {
	ignoreCase bool
	// exactBytes says that bytes were decoded from hexadecimal, and so are never text.
	exactBytes bool
	buffer     []byte
}

// spell returns a key's spelling, which is valid until the next call.
func (s *speller) spell(keyType KeyType, key []byte) []byte {
	if !s.isText(keyType, key) {
		return key
	}
	return s.spellText(key)
}

func (s *speller) spellText(key []byte) []byte {
	if number, ok := appendWholeNumber(s.buffer[:0], key); ok {
		s.buffer = number
		return number
	}
	if !s.ignoreCase && !isUpperUUID(key) {
		return key
	}
	s.buffer = words.AppendFolded(s.buffer[:0], key)
	return s.buffer
}

// isText also reports bytes that read as text, since old writers of Parquet mark no strings as such.
func (s *speller) isText(keyType KeyType, key []byte) bool {
	return keyType == parquet.Text || (keyType == parquet.Bytes && !s.exactBytes && isReadable(key))
}

// isReadable reports UTF-8 without control characters.
func isReadable(text []byte) bool {
	for _, c := range text {
		if c < ' ' && !isPlain(c) {
			return false
		}
	}
	return utf8.Valid(text)
}

// appendWholeNumber appends the digits of a whole number that is written as programs write a
// float: 1003.0, 1.2345678E7 or 1e+05. It takes no 1e5, which may be an ID in hexadecimal.
func appendWholeNumber(dst, text []byte) ([]byte, bool) {
	const maxDigits = 19 // of an int64

	// Nearly every key ends here, without a branch on each of its digits.
	if bytes.IndexByte(text, '.') < 0 && bytes.IndexByte(text, '+') < 0 {
		return dst, false
	}
	negative := startsWith(text, '-')
	if negative {
		text = text[1:]
	}
	whole, rest := cutDigits(text)
	if len(rest) == 0 || len(whole) == 0 || (whole[0] == '0' && len(whole) > 1) {
		return dst, false
	}
	var fraction []byte
	if rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
		if len(fraction) == 0 {
			return dst, false
		}
	}

	exponent := 0
	if len(rest) > 0 {
		isFloat := len(whole) == 1 && whole[0] != '0' && (fraction != nil || bytes.Contains(rest, []byte("+")))
		parsed, ok := parseExponent(rest)
		if !isFloat || !ok || parsed >= maxDigits {
			return dst, false
		}
		exponent = parsed
	}
	fraction = bytes.TrimRight(fraction, "0")
	if len(fraction) > exponent {
		return dst, false
	}

	if negative && whole[0] != '0' {
		dst = append(dst, '-')
	}
	dst = append(dst, whole...)
	dst = append(dst, fraction...)
	for range exponent - len(fraction) {
		dst = append(dst, '0')
	}
	return dst, true
}

// parseExponent reads text such as E7 or e+05.
func parseExponent(text []byte) (int, bool) {
	if text[0] != 'e' && text[0] != 'E' {
		return 0, false
	}
	digits, rest := cutDigits(bytes.TrimPrefix(text[1:], []byte("+")))
	if len(digits) == 0 || len(digits) > 3 || len(rest) > 0 {
		return 0, false
	}
	exponent, _ := strconv.Atoi(string(digits)) // they are few
	return exponent, true
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

const (
	uuidBytes     = 16
	uuidTextBytes = 36
)

// isUpperUUID reports a UUID with dashes that has a capital letter.
func isUpperUUID(text []byte) bool {
	if len(text) != uuidTextBytes || text[8] != '-' {
		return false
	}
	hasCapital := false
	for i, c := range text {
		switch {
		case i == 8 || i == 13 || i == 18 || i == 23:
			if c != '-' {
				return false
			}
		case 'A' <= c && c <= 'F':
			hasCapital = true
		case !isDigit(c) && (c < 'a' || c > 'f'):
			return false
		}
	}
	return hasCapital
}
