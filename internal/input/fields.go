package input

import (
	"bytes"
	"errors"
	"io"
)

// fieldReader splits delimited text into rows of fields, as RFC 4180 has it.
// encoding/csv will not do: it rewrites CRLF inside quotes, does not end a row
// at a lone CR, allocates for each row and has no limit on a row's size.
type fieldReader struct {
	lines     *lineReader
	delimiter []byte
	noQuotes  bool
	spaced    bool // a space after the delimiter belongs to the delimiter

	line int    // where the row starts
	text []byte // the row's fields, end to end
	ends []int  // of each field in text
}

func (f *fieldReader) count() int { return len(f.ends) }

func (f *fieldReader) field(i int) []byte {
	switch {
	case i >= len(f.ends):
		return nil
	case i == 0:
		return f.text[:f.ends[0]]
	default:
		return f.text[f.ends[i-1]:f.ends[i]]
	}
}

// next reads the next row that has something in it.
func (f *fieldReader) next() error {
	for {
		if err := f.readRow(); err != nil || !isBlank(f.text) {
			return err
		}
		if len(f.text) > 0 || f.count() > 1 {
			f.lines.skipped++
		}
	}
}

func (f *fieldReader) readRow() error {
	rest, ending, err := f.lines.nextRow()
	if err != nil {
		return err
	}
	f.line, f.text, f.ends = f.lines.number, f.text[:0], f.ends[:0]
	for more := true; more; {
		if len(f.ends) == maxColumns {
			return problem(f.line, "the row has more than the limit of %d columns", maxColumns)
		}
		if f.spaced && len(f.ends) > 0 && len(rest) > 0 && rest[0] == ' ' {
			rest = rest[1:]
		}
		var plain []byte
		quoted := !f.noQuotes && len(rest) > 0 && rest[0] == '"'
		if quoted {
			if rest, ending, err = f.readQuoted(rest[1:], ending); err != nil {
				return err
			}
		}
		plain, rest, more = bytes.Cut(rest, f.delimiter)
		if !quoted {
			f.text = append(f.text, plain...)
		} else if !isBlank(plain) {
			return problem(f.lines.number, `%s follows the closing quote of a field that starts on line %d; write a quote inside quotes as "", or pass --no-quotes if quotes are ordinary text`, excerpt(plain), f.line)
		}
		f.ends = append(f.ends, len(f.text))
	}
	return nil
}

// readQuoted appends a field up to its closing quote, and returns what is left
// of the line on which that stands.
func (f *fieldReader) readQuoted(rest, ending []byte) (_, _ []byte, err error) {
	opened := f.lines.number
	for {
		inside, after, found := bytes.Cut(rest, []byte{'"'})
		if len(f.text)+len(inside) > maxRowBytes {
			return nil, nil, problem(opened, "the row is longer than the limit of %d MiB; is a quote left open?", maxRowBytes>>20)
		}
		f.text = append(reserve(f.text, len(inside)+len(ending)), inside...)
		switch {
		case !found:
			f.text = append(f.text, ending...)
			if rest, ending, err = f.lines.next(); errors.Is(err, io.EOF) {
				return nil, nil, problem(opened, "a quote opens here and never closes; pass --no-quotes if quotes are ordinary text")
			} else if err != nil {
				return nil, nil, err
			}
		case len(after) > 0 && after[0] == '"':
			f.text, rest = append(f.text, '"'), after[1:]
		default:
			return after, ending, nil
		}
	}
}

// reserve makes room for n more bytes of a row. It grows in larger steps than
// append does, which would leave five times a huge row behind as garbage.
func reserve(text []byte, n int) []byte {
	if len(text)+n <= cap(text) {
		return text
	}
	return append(make([]byte, 0, max(len(text)+n, min(4*cap(text), maxRowBytes+2))), text...)
}
