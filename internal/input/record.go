package input

import (
	"bytes"
	"encoding/hex"

	"golang.org/x/text/unicode/norm"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/parquet"
	"github.com/skipstone/skipstone/segment"
)

// takeKey applies to a Reader's key what all formats share: hexadecimal, trimming,
// the limit, and the counts of odd keys.
func (r *Reader) takeKey(key Key) error {
	r.key = key.Text
	switch {
	case key.Type == parquet.Bytes && r.opts.Trim && isReadable(key.Text): // a string that its writer did not mark as one
		r.key = trimSpace(key.Text)
	case key.Type != parquet.Text: // it has one spelling
	case r.opts.Hex:
		decoded, err := AppendHex(r.decodedKey[:0], trimSpace(key.Text))
		if err != nil {
			return problem(r.line, "the key %v", err)
		}
		r.decodedKey = decoded
		r.key = decoded
	case r.refuseNUL && bytes.IndexByte(key.Text, 0) >= 0:
		return hasNUL(key.Text, r.line)
	default:
		if r.opts.Trim {
			r.key = trimSpace(key.Text)
		}
		r.odd.noteText(r.key, r.line)
		if number, ok := appendWholeNumber(r.decodedKey[:0], r.key); ok {
			r.decodedKey = number // only for its room
			r.odd.fractions.add(r.line)
		}
	}

	if len(r.key) > segment.MaxKeyBytes {
		return keyTooLong(r.line)
	}
	if len(r.key) == 0 {
		r.odd.empty.add(r.line)
	}
	return nil
}

// takeValue reads a Reader's value: one column, or the whole row.
func (r *Reader) takeValue() error {
	value, err := r.parser.value()
	if err != nil {
		return err
	}
	if r.opts.HexValues {
		value, err = AppendHex(r.decodedValue[:0], trimSpace(value))
		if err != nil {
			return problem(r.line, "the value %v", err)
		}
		r.decodedValue = value
	}
	if len(value) > segment.MaxValueBytes {
		return valueTooLong(r.line)
	}
	r.value = value
	return nil
}

// oddKeys counts the keys that may not be found as a person would type them.
type oddKeys struct {
	binary bool // keys need not be text

	padded, empty, decomposed, fractions tally
}

func (o *oddKeys) noteText(key []byte, line int) {
	if len(trimSpace(key)) < len(key) {
		o.padded.add(line)
	}
	if !o.binary && !isASCII(key) && !norm.NFC.IsNormal(key) {
		o.decomposed.add(line)
	}
}

func (o *oddKeys) appendWarnings(warnings []string, unit string) []string {
	warnings = o.padded.appendWarning(warnings, unit,
		"key has spaces around it", "keys have spaces around them", "they were kept, and --trim removes them")
	warnings = o.empty.appendWarning(warnings, unit,
		"row has an empty key", "rows have an empty key", "it counts as a key like any other")
	warnings = o.decomposed.appendWarning(warnings, unit,
		"key is not in Unicode's composed form", "keys are not in Unicode's composed form",
		"keys are bytes, so the same word typed with composed accents is another key")
	return o.fractions.appendWarning(warnings, unit,
		"key is a whole number written as a float", "keys are whole numbers written as floats",
		"they were kept as written, and in a store 1003.0 is another key than 1003")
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
