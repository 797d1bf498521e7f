package input

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/skipstone/skipstone/internal/fault"
)

// charset is how a file's bytes become text.
type charset struct {
	name     string
	encoding encoding.Encoding // nil when the bytes are used as they are
	binary   bool              // the bytes need not be UTF-8
	assumed  bool              // neither a flag nor a byte-order mark chose it
}

// charsetNamed returns the charset that --encoding chooses.
func charsetNamed(name string) (charset, error) {
	switch strings.ToLower(name) {
	case "":
		return charset{name: "UTF-8", assumed: true}, nil
	case "binary":
		return charset{name: name, binary: true}, nil
	case "ascii", "us-ascii", "ansi_x3.4-1968": // on the web, these name windows-1252
		ascii, err := ianaindex.IANA.Encoding("us-ascii")
		return charset{name: "ASCII", encoding: ascii}, err
	}

	// The web's names are what people type, but lack some of IANA's, such as cp850.
	named, err := htmlindex.Get(name)
	if err != nil {
		named, _ = ianaindex.IANA.Encoding(name) // nil if it is unknown there too
	}
	switch named {
	case nil, encoding.Replacement:
		return charset{}, fault.Invalid(
			"unknown --encoding %q; some known ones are utf-8, utf-16le, utf-16be, windows-1252, shift_jis and binary", name)
	case unicode.UTF8:
		return charset{name: "UTF-8"}, nil
	default:
		return charset{name: name, encoding: named}, nil
	}
}

// isWide reports UTF-16 and UTF-32, in which a line's end takes more than one byte.
func (c *charset) isWide() bool {
	lineEnd, err := c.encoding.NewEncoder().String("\n")
	return err == nil && len(lineEnd) > 1
}

// check refuses decoded text that was not in this charset. The text starts on the given line.
func (c *charset) check(text []byte, line int) error {
	if c.binary {
		return nil
	}
	if c.assumed && line == 1 && bytes.IndexByte(text, 0) >= 0 {
		return hasNUL(text, line)
	}

	if c.encoding != nil {
		// Decoders put this in place of what they cannot read, which would merge keys.
		if bytes.Contains(text, []byte(string(utf8.RuneError))) {
			return problem(line, "the text is not valid %s, or holds the replacement character U+FFFD; "+
				"check --encoding, or convert the file to UTF-8", c.name)
		}
		return nil
	}

	if !utf8.Valid(text) {
		return problem(line, "the text is not UTF-8: %s; name its encoding, such as --encoding windows-1252, "+
			"or keep the bytes with --encoding binary", excerpt(aroundInvalid(text)))
	}
	return nil
}

// hasNUL refuses text with a NUL in it, by the likeliest cause. Such text is often valid UTF-8.
func hasNUL(text []byte, line int) error {
	const holeStart = "\x00\x00\x00\x00" // more than any character has, even in UTF-32
	switch {
	case isBinary(text):
		return notText("this is not text; if any bytes may be keys, pass --encoding binary")
	case bytes.Contains(text, []byte(holeStart)):
		return problem(line, "the text has a run of NUL bytes, as a crash or logrotate's copytruncate leaves; "+
			`remove them with tr -d '\000', or keep the bytes with --encoding binary`)
	default:
		return problem(line, "the text has a NUL byte, as UTF-16 without a byte-order mark does; "+
			"pass --encoding utf-16le or utf-16be, or keep the bytes with --encoding binary")
	}
}

// aroundInvalid returns the text from shortly before its first invalid byte.
func aroundInvalid(text []byte) []byte {
	const contextBytes = 20

	invalid := 0
	for {
		r, size := utf8.DecodeRune(text[invalid:])
		if r == utf8.RuneError && size <= 1 {
			break
		}
		invalid += size
	}

	from := max(0, invalid-contextBytes)
	for from < invalid && !utf8.RuneStart(text[from]) {
		from++
	}
	return text[from:]
}
