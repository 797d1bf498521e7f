package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// fieldReader splits delimited text into rows of fields, as RFC 4180 has it.
// encoding/csv will not do: it rewrites CRLF inside quotes, does not end a row
// at a lone CR, allocates for each row and has no limit on a row's size.
type fieldReader struct {
	lines     *lineReader
	delimiter []byte
	escape    byte // stands before a quote inside a field; 0 if that is only doubled
	noQuotes  bool
	spaced    bool // a space after the delimiter belongs to the delimiter

	line int    // where the row starts
	text []byte // the row's fields, with a space in place of each delimiter
	ends []int  // of each field in text

	lastLineStart int64 // the offset of the last line of a row that has several
	misencoded    error // of the first line of the row that is not in the file's encoding
	sawBackslash  bool  // before a quote of the row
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
		return f.text[f.ends[i-1]+1 : f.ends[i]]
	}
}

// next reads the next row that has something in it. A lenient reader gives a row in a
// wrong encoding too, and sets f.misencoded.
func (f *fieldReader) next() error {
	for {
		if err := f.readRow(); err != nil {
			return err
		}
		if !isBlank(f.text) {
			return nil
		}
		if len(f.text) > 0 {
			f.lines.skipped++
		}
	}
}

// readRow reads one row, which takes several lines if a quoted field does.
func (f *fieldReader) readRow() error {
	f.lines.hold()
	rest, ending, err := f.lines.nextRow()
	if err != nil {
		return err
	}
	f.line = f.lines.number
	f.text = f.text[:0]
	f.ends = f.ends[:0]
	f.misencoded = nil
	f.sawBackslash = false
	if err := f.checkEncoding(rest); err != nil {
		return err
	}
	return f.readFields(rest, ending)
}

func (f *fieldReader) checkEncoding(line []byte) error {
	err := f.lines.checkEncoding(line, f.lines.number)
	if !f.lines.lenient {
		return err
	}
	if f.misencoded == nil {
		f.misencoded = err
	}
	return nil
}

func (f *fieldReader) readFields(rest, ending []byte) (err error) {
	for {
		if len(f.ends) == maxColumns {
			return f.refuse(f.line, "the row has more than the limit of %d columns", maxColumns)
		}

		if len(rest) < maxColumns-len(f.ends) && len(f.delimiter) == 1 && f.escape == 0 && !f.spaced {
			var endsRow bool
			rest, endsRow = f.appendPlainFields(rest)
			if endsRow {
				return nil
			}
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
			f.appendUnquoted(unquoted)
		} else if !isBlank(unquoted) {
			return f.refuse(f.lines.number, `%s follows the closing quote of a field that starts on line %d; `+
				`write a quote inside quotes as "", or pass --no-quotes if quotes are ordinary text`, excerpt(unquoted), f.line)
		}
		f.ends = append(f.ends, len(f.text))
		if !more {
			return nil
		}

		f.text = append(f.text, ' ')
		rest = after
		if f.spaced && startsWith(rest, ' ') {
			rest = rest[1:]
		}
	}
}

// appendPlainFields appends all the fields before the first that has a quote, and returns the rest
// of the line. Most fields are too short to be worth a search each, so it takes eight bytes at a time.
func (f *fieldReader) appendPlainFields(line []byte) (rest []byte, endsRow bool) {
	if startsWith(line, '"') {
		return line, false
	}
	delimiter := f.delimiter[0]
	plain := line
	quote := bytes.IndexByte(line, '"')
	if quote >= 0 {
		plain = line[:bytes.LastIndexByte(line[:quote], delimiter)+1]
	}

	base := len(f.text)
	f.text = append(f.text, plain...)
	text := f.text
	ends := f.ends
	at := 0
	for ; at+8 <= len(plain); at += 8 {
		found := matchingBytes(binary.LittleEndian.Uint64(plain[at:]), delimiter)
		for ; found != 0; found &= found - 1 {
			ends = append(ends, base+at+bits.TrailingZeros64(found)/8)
		}
	}
	for ; at < len(plain); at++ {
		if plain[at] == delimiter {
			ends = append(ends, base+at)
		}
	}
	for _, end := range ends[len(f.ends):] {
		text[end] = ' '
	}

	if quote < 0 {
		ends = append(ends, len(text))
	}
	f.ends = ends
	return line[len(plain):], quote < 0
}

// appendUnquoted appends a field that has no quotes around it.
func (f *fieldReader) appendUnquoted(field []byte) {
	for f.escape != 0 {
		before, after, found := bytes.Cut(field, []byte{f.escape, '"'})
		if !found {
			break
		}
		f.text = append(f.text, before...)
		f.text = append(f.text, '"')
		field = after
	}
	f.text = append(f.text, field...)
}

func startsWith(text []byte, c byte) bool { return len(text) > 0 && text[0] == c }

// readQuoted appends a field from after its opening quote up to its closing one.
// It returns what is left of the line on which that stands, and that line's ending.
func (f *fieldReader) readQuoted(rest, ending []byte) (restAfter, lastEnding []byte, err error) {
	opened := f.lines.number
	for {
		at := f.indexSpecial(rest)
		if len(f.text)+at > maxRowBytes {
			return nil, nil, f.refuseLong(opened)
		}
		f.text = reserve(f.text, at+len("\r\n"))
		f.text = append(f.text, rest[:at]...)

		if at == len(rest) {
			f.text = append(f.text, ending...)
			rest, ending, err = f.nextLineInQuotes(opened, ending)
			if err != nil {
				return nil, nil, err
			}
			continue
		}

		special, after := rest[at], rest[at+1:]
		if at > 0 && rest[at-1] == '\\' {
			f.sawBackslash = true
		}
		switch {
		case startsWith(after, '"') || startsWith(after, special): // it is escaped, or doubled
			f.text = append(f.text, after[0])
			rest = after[1:]
		case special == '"':
			return after, ending, nil
		default: // the escape stands for itself
			f.text = append(f.text, special)
			rest = after
		}
	}
}

// indexSpecial returns the index of the first quote or escape, or len(text).
func (f *fieldReader) indexSpecial(text []byte) int {
	if f.escape == 0 {
		if i := bytes.IndexByte(text, '"'); i >= 0 {
			return i
		}
		return len(text)
	}
	for i, c := range text {
		if c == '"' || c == f.escape {
			return i
		}
	}
	return len(text)
}

// nextLineInQuotes returns the next line of a field that opened on a line, after one with that ending.
func (f *fieldReader) nextLineInQuotes(opened int, ended []byte) (line, ending []byte, err error) {
	const neverCloses = "a quote opens here and never closes; pass --no-quotes if quotes are ordinary text"

	lines := f.lines
	if len(ended) == 0 || lines.offset() <= lines.brokenTo {
		return nil, nil, f.refuse(opened, neverCloses)
	}
	following, ok := lines.peek(0)
	if !ok && lines.atEOF() {
		lines.breakAt(ToEnd)
		return nil, nil, f.refuse(opened, neverCloses)
	}
	if ok && following == 0 && lines.hasHoles() {
		lines.dependOn(lines.offset() + 1)
		return nil, nil, f.refuse(opened, neverCloses)
	}

	f.lastLineStart = lines.offset()
	line, ending, err = lines.split()
	if err != nil && !errors.Is(err, lines.err) { // the row is too long
		lines.breakAt(lines.base + int64(len(lines.buf)))
		return nil, nil, f.refuseLong(opened)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(ending) == 0 && lines.atEOF() && len(lines.unread()) == 0 {
		lines.dependOn(ToEnd)
	}
	return line, ending, f.checkEncoding(line)
}

func (f *fieldReader) refuseLong(line int) error {
	return f.refuse(line, "the row is longer than the limit of %d MiB; is a quote left open?", maxRowBytes>>20)
}

// refuse returns the *badRow of a problem on a line. That row is only the first line of
// what was read: the others may be sound rows that a stray quote has swallowed.
func (f *fieldReader) refuse(line int, format string, args ...any) error {
	suggestEscape := f.sawBackslash && f.escape == 0
	explain := func() error {
		message := fmt.Sprintf(format, args...)
		if suggestEscape {
			message += `; if a quote inside quotes is written as \", pass --escape '\'`
		}
		return problem(line, "%s", message)
	}

	if f.lines.number > f.line {
		f.lines.breakAt(f.lastLineStart)
		f.lines.dependOn(f.lines.offset())
	}
	f.lines.rewind()
	return f.lines.badLine(explain)
}

// refuseWhole returns the row as a *badRow, with all its lines.
func (f *fieldReader) refuseWhole(cause error) error {
	text := bytes.TrimPrefix(f.lines.heldText(), []byte(byteOrderMark))
	return &badRow{line: f.line, text: bytes.TrimRight(text, "\r\n"), explain: because(cause)}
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
