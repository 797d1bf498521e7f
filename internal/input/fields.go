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

// field returns nil for a column that the row lacks.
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
		if err := f.readRow(); err != nil {
			return err
		}
		if !isBlank(f.text) {
			return nil
		}
		if len(f.text) > 0 || f.count() > 1 {
			f.lines.skipped++
		}
	}
}

// readRow reads one row, which takes several lines if a quoted field does.
func (f *fieldReader) readRow() error {
	rest, ending, err := f.lines.nextRow()
	if err != nil {
		return err
	}
	f.line = f.lines.number
	f.text = f.text[:0]
	f.ends = f.ends[:0]

	for {
		if len(f.ends) == maxColumns {
			return problem(f.line, "the row has more than the limit of %d columns", maxColumns)
		}

		quoted := !f.noQuotes && startsWith(rest, '"')
		if quoted {
			rest, ending, err = f.readQuoted(rest[1:], ending)
			if err != nil {
				return err
			}
		}

		unquoted, after, more := bytes.Cut(rest, f.delimiter)
		if !quoted {
			f.text = append(f.text, unquoted...)
		} else if !isBlank(unquoted) {
			return problem(f.lines.number, `%s follows the closing quote of a field that starts on line %d; `+
				`write a quote inside quotes as "", or pass --no-quotes if quotes are ordinary text`, excerpt(unquoted), f.line)
		}
		f.ends = append(f.ends, len(f.text))
		if !more {
			return nil
		}

		rest = after
		if f.spaced && startsWith(rest, ' ') {
			rest = rest[1:]
		}
	}
}

func startsWith(text []byte, c byte) bool { return len(text) > 0 && text[0] == c }

// readQuoted appends a field from after its opening quote up to its closing one.
// It returns what is left of the line on which that stands, and that line's ending.
func (f *fieldReader) readQuoted(rest, ending []byte) (restAfter, lastEnding []byte, err error) {
	opened := f.lines.number
	for {
		inside, after, hasQuote := bytes.Cut(rest, []byte{'"'})
		if len(f.text)+len(inside) > maxRowBytes {
			return nil, nil, problem(opened, "the row is longer than the limit of %d MiB; is a quote left open?", maxRowBytes>>20)
		}
		f.text = reserve(f.text, len(inside)+len(ending))
		f.text = append(f.text, inside...)

		if hasQuote {
			if !startsWith(after, '"') {
				return after, ending, nil
			}
			f.text = append(f.text, '"') // it was doubled
			rest = after[1:]
			continue
		}

		f.text = append(f.text, ending...)
		rest, ending, err = f.lines.next()
		if errors.Is(err, io.EOF) {
			return nil, nil, problem(opened, "a quote opens here and never closes; pass --no-quotes if quotes are ordinary text")
		}
		if err != nil {
			return nil, nil, err
		}
	}
}

// cells copies the row's fields, without the spaces around them.
func (f *fieldReader) cells() []string {
	cells := make([]string, f.count())
	for i := range cells {
		cells[i] = string(trimSpace(f.field(i)))
	}
	return cells
}

// reserve makes room for n more bytes of a row. It grows in larger steps than
// append does, which would leave five times a huge row behind as garbage.
func reserve(text []byte, n int) []byte {
	if len(text)+n <= cap(text) {
		return text
	}
	step := min(4*cap(text), maxRowBytes+len("\r\n"))
	grown := make([]byte, 0, max(len(text)+n, step))
	return append(grown, text...)
}
