package input

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/parquet"
	"github.com/skipstone/skipstone/segment"
)

// finishRecord applies to the current key and value what all formats share:
// hexadecimal, trimming, the limits, and the counts of odd keys.
func (r *Reader) finishRecord() error {
	row := &r.row
	inHex := r.opts.Hex || row.hexKey
	if r.keyType == parquet.Text { // a key of any other type has one spelling
		if err := r.finishTextKey(inHex); err != nil {
			return err
		}
	}

	if r.opts.HexValues || row.hexValue {
		value, err := AppendHex(r.decodedValue[:0], trimSpace(row.value))
		if err != nil {
			return problem(row.line, "the value %v", err)
		}
		r.decodedValue = value
		row.value = value
	}

	switch {
	case len(row.key) > segment.MaxKeyBytes && !r.opts.AnyKeys: // an index stores no key
		return keyTooLong(row.line)
	case len(row.value) > segment.MaxValueBytes:
		return valueTooLong(row.line)
	case len(row.key) == 0:
		r.empty.add(row.line)
	case !inHex && !r.binaryKeys && !isASCII(row.key) && !norm.NFC.IsNormal(row.key):
		r.decomposed.add(row.line)
	}
	return nil
}

func (r *Reader) finishTextKey(inHex bool) error {
	row := &r.row
	trimmed := trimSpace(row.key)
	switch {
	case inHex:
		key, err := AppendHex(r.decodedKey[:0], trimmed)
		if err != nil {
			return problem(row.line, "the key %v", err)
		}
		r.decodedKey = key
		row.key = key
	case r.refuseNUL && bytes.IndexByte(row.key, 0) >= 0:
		return hasNUL(row.line)
	case r.opts.Trim:
		row.key = trimmed
	case len(trimmed) < len(row.key):
		r.padded.add(row.line)
	}
	return nil
}

// isASCII takes a word at a time, since it sees every key.
func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

// AppendHex decodes hexadecimal digits, with or without 0x before them.
func AppendHex(dst, text []byte) ([]byte, error) {
	digits := text
	if len(text) >= 2 && text[0] == '0' && (text[1] == 'x' || text[1] == 'X') {
		digits = text[2:]
	}
	dst, err := hex.AppendDecode(dst, digits)
	if err != nil {
		return nil, fault.Invalid("%s is not pairs of hexadecimal digits", excerpt(text))
	}
	return dst, nil
}

// trimSpace also removes the invisible characters that come with copied text.
func trimSpace(text []byte) []byte {
	plain := func(c byte) bool { return ' ' < c && c < utf8.RuneSelf }
	if len(text) == 0 || (plain(text[0]) && plain(text[len(text)-1])) {
		return text
	}
	return bytes.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == '\u200B' || r == '\uFEFF'
	})
}

func isBlank(text []byte) bool { return len(trimSpace(text)) == 0 }
