package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// jsonLayout is how a file's rows are set apart.
type jsonLayout uint8

const (
	undecided   jsonLayout = iota
	rowPerLine             // JSON Lines
	rowsInArray            // the elements of the file's one array
	rowsInTurn             // indented objects, one after another, as jq prints them
)

// jsonText cuts JSON into rows as it streams by. json.Decoder will not do: it
// has no limit on a row, counts no lines, and cannot resume at an offset.
type jsonText struct {
	lines  *lineReader
	format Format
	layout jsonLayout

	opened  bool // the array's bracket has been read
	compact bytes.Buffer
}

// next returns a row of valid JSON on one line, valid until the next call.
func (j *jsonText) next() (text []byte, line int, err error) {
	if j.layout == undecided {
		j.layout = j.findLayout()
	}
	if j.layout == rowPerLine {
		return j.nextLine()
	}
	return j.nextValue()
}

// nextValue returns a row that may take several lines, with its spaces removed.
func (j *jsonText) nextValue() (text []byte, line int, err error) {
	if err := j.findRow(); err != nil {
		return nil, 0, err
	}
	line = j.lines.number + 1
	length, err := j.valueLength()
	if err != nil {
		return nil, 0, err
	}

	text = j.lines.take(length)
	if err := j.lines.checkEncoding(text, line); err != nil {
		return nil, 0, err
	}
	j.compact.Reset()
	if err := json.Compact(&j.compact, text); err != nil {
		return nil, 0, j.invalid(text, line)
	}
	return j.compact.Bytes(), line, nil
}

// nextLine returns the next line that is not blank, as it was written.
func (j *jsonText) nextLine() (text []byte, line int, err error) {
	for {
		whole, _, err := j.lines.nextRow()
		if err != nil {
			return nil, 0, err
		}
		text = trimSpace(whole)
		if len(text) == 0 {
			j.lines.skip(whole)
			continue
		}
		if !json.Valid(text) {
			return nil, 0, j.invalid(text, j.lines.number)
		}
		return text, j.lines.number, nil
	}
}

const jsonSpace = " \t\r\n"

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// findLayout reads no further than it must, so that a slow producer of lines
// gets each answer at once. Unless rows are lines, it moves to the first bracket.
func (j *jsonText) findLayout() jsonLayout {
	start, first := j.lines.peekPast(0, jsonSpace+byteOrderMark)
	_, second := j.lines.peekPast(start+1, " \t")

	if first == '{' && isLineEnd(second) {
		j.lines.take(start)
		return rowsInTurn
	}
	if first != '[' {
		return rowPerLine
	}

	// In JSON Lines, an array that starts with a plain value is a row.
	startsWithPlainValue := !isLineEnd(second) && second != '{' && second != '[' && second != ']'
	if j.format == JSONL && startsWithPlainValue {
		return rowPerLine
	}
	if j.isFirstOfSeveralLines(start) {
		return rowPerLine
	}
	j.lines.take(start)
	return rowsInArray
}

// isFirstOfSeveralLines reports whether the array at start is whole on its line, and more follows it.
func (j *jsonText) isFirstOfSeveralLines(start int) bool {
	end := start
	for end < sampleBytes {
		c, ok := j.lines.peek(end)
		if !ok || isLineEnd(c) {
			break
		}
		end++
	}
	if end >= sampleBytes || !json.Valid(j.lines.unread()[start:end]) {
		return false
	}
	_, following := j.lines.peekPast(end, jsonSpace+byteOrderMark)
	return following != 0
}

// skipSpace returns the next byte that is not a space, and leaves it unread.
func (j *jsonText) skipSpace() (byte, error) {
	for {
		c, ok := j.lines.peek(0)
		if !ok {
			return 0, j.lines.err
		}
		if strings.IndexByte(jsonSpace, c) < 0 {
			return c, nil
		}

		// CRLF is taken at once, so that it counts as one line's end.
		following, _ := j.lines.peek(1)
		if c == '\r' && following == '\n' {
			j.lines.take(2)
		} else {
			j.lines.take(1)
		}
	}
}

// findRow moves to the start of the next row. It returns io.EOF after the last.
func (j *jsonText) findRow() error {
	if j.layout == rowsInTurn {
		_, err := j.skipSpace()
		return err
	}

	c, err := j.skipSpaceInArray()
	switch {
	case err != nil:
		return err
	case !j.opened:
		return j.openArray()
	case c == ',':
		j.lines.take(1)
		_, err := j.skipSpaceInArray()
		return err
	case c == ']':
		return j.closeArray()
	default:
		return problem(j.lines.number+1, "not JSON: %q follows a row of the array, in place of a comma", c)
	}
}

// skipSpaceInArray returns the next byte that is not a space, where the input must not end.
func (j *jsonText) skipSpaceInArray() (byte, error) {
	c, err := j.skipSpace()
	if errors.Is(err, io.EOF) {
		return 0, problem(j.lines.number+1, "the array never closes, so the file may be cut short")
	}
	return c, err
}

// openArray moves past the opening bracket, to the first row if there is one.
func (j *jsonText) openArray() error {
	j.opened = true
	j.lines.take(1)
	c, err := j.skipSpaceInArray()
	if err != nil {
		return err
	}
	if c == ']' {
		return j.closeArray()
	}
	return nil
}

// closeArray moves past the closing bracket, and returns io.EOF if the input ends there.
func (j *jsonText) closeArray() error {
	j.lines.take(1)
	if _, err := j.skipSpace(); err != nil {
		return err
	}
	return problem(j.lines.number+1, "more text follows the array of rows; jq -c '.[]' makes one list of several arrays")
}

// valueLength returns the length of the value that starts the unread text. If
// that is not JSON, it returns enough to show why.
func (j *jsonText) valueLength() (int, error) {
	var (
		depth   int  // of brackets and braces
		quoted  bool // inside a string
		escaped bool // after a backslash there
	)
	for at := 0; at <= maxRowBytes; at++ {
		c, ok := j.lines.peek(at)
		switch {
		case !ok && errors.Is(j.lines.err, io.EOF):
			return at, nil
		case !ok:
			return 0, j.lines.err
		case quoted && c < ' ': // no string has one, so a quote is missing
			return at + 1, nil
		case escaped:
			escaped = false
		case quoted:
			escaped = c == '\\'
			quoted = c != '"'
		case depth == 0 && at > 0 && endsPlainValue(c):
			return at, nil
		case c == '"':
			quoted = true
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			if depth <= 0 {
				return at + 1, nil
			}
		}
	}
	return 0, problem(j.lines.number+1, "the row is longer than the limit of %d MiB", maxRowBytes>>20)
}

func endsPlainValue(c byte) bool { return c <= ' ' || c == ',' || c == ']' }

// invalid explains what is wrong with a row that starts on a line.
func (j *jsonText) invalid(text []byte, line int) error {
	err := json.Unmarshal(text, new(json.RawMessage))
	offset := len(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = int(syntax.Offset)
	}
	switch {
	case strings.Contains(err.Error(), "exceeded max depth"): // it has no type of its own
		return problem(line, "the JSON nesting is deeper than the limit of 10,000 levels")
	case j.layout != rowPerLine:
		return problem(line+countLineEnds(text[:max(0, offset-1)]), "not JSON: %v", err)
	case offset < len(text):
		return problem(line, "not JSON at byte %d: %v", offset, err)
	default:
		return problem(line, "not JSON: %v; JSON Lines has one whole row on each line, which jq -c makes of other JSON", err)
	}
}
