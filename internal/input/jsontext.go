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

	opened  bool // the array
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
	if j.compact.Reset(); json.Compact(&j.compact, text) != nil {
		return nil, 0, j.invalid(text, line)
	}
	return j.compact.Bytes(), line, nil
}

func (j *jsonText) nextLine() (text []byte, line int, err error) {
	for {
		if text, _, err = j.lines.nextRow(); err != nil {
			return nil, 0, err
		}
		if !isBlank(text) {
			break
		}
		j.lines.skip(text)
	}
	if text = trimSpace(text); !json.Valid(text) {
		return nil, 0, j.invalid(text, j.lines.number)
	}
	return text, j.lines.number, nil
}

const (
	jsonSpace = " \t\r\n"
	lineEnds  = "\r\n"
)

// findLayout reads no further than it must, so that a slow producer of lines
// gets each answer at once.
func (j *jsonText) findLayout() jsonLayout {
	l := j.lines
	start, first := l.peekPast(0, jsonSpace+byteOrderMark)
	_, second := l.peekPast(start+1, " \t")
	endsLine := strings.IndexByte(lineEnds, second) >= 0
	switch {
	case first == '{' && endsLine:
		l.take(start)
		return rowsInTurn
	case first != '[', j.format == JSONL && !endsLine && second != '{' && second != '[' && second != ']':
		return rowPerLine
	}
	// A whole array on the first line is a row if anything follows it.
	end := start
	for c, ok := l.peek(end); ok && end < sampleBytes && c != '\n' && c != '\r'; c, ok = l.peek(end) {
		end++
	}
	if end < sampleBytes && json.Valid(l.unread()[start:end]) {
		if _, following := l.peekPast(end, jsonSpace+byteOrderMark); following != 0 {
			return rowPerLine
		}
	}
	l.take(start)
	return rowsInArray
}

// skipSpace returns the next byte that is not a space, and leaves it unread.
func (j *jsonText) skipSpace() (byte, error) {
	for l := j.lines; ; {
		c, ok := l.peek(0)
		if !ok {
			return 0, l.err
		}
		if strings.IndexByte(jsonSpace, c) < 0 {
			return c, nil
		}
		length := 1
		if next, _ := l.peek(1); c == '\r' && next == '\n' {
			length = 2
		}
		l.take(length)
	}
}

// findRow moves to the start of the next row. It returns io.EOF after the last.
func (j *jsonText) findRow() error {
	c, err := j.skipSpace()
	if j.layout == rowsInTurn {
		return err
	}
	if err == nil && (!j.opened || c == ',') {
		afterComma := j.opened
		j.opened = true
		j.lines.take(1)
		if c, err = j.skipSpace(); err == nil && (afterComma || c != ']') {
			return nil
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return problem(j.lines.number+1, "the array never closes, so the file may be cut short")
	case err != nil:
		return err
	case c != ']':
		return problem(j.lines.number+1, "not JSON: %q follows a row of the array, in place of a comma", c)
	}
	j.lines.take(1)
	if _, err = j.skipSpace(); err == nil {
		return problem(j.lines.number+1, "more text follows the array of rows; jq -c '.[]' makes one list of several arrays")
	}
	return err
}

// valueLength returns the length of the value that starts the unread text. If
// that is not JSON, it returns enough to show why.
func (j *jsonText) valueLength() (int, error) {
	l, depth, quoted, escaped := j.lines, 0, false, false
	for at := 0; ; at++ {
		c, ok := l.peek(at)
		switch {
		case !ok && errors.Is(l.err, io.EOF):
			return at, nil
		case !ok:
			return 0, l.err
		case at > maxRowBytes:
			return 0, problem(l.number+1, "the row is longer than the limit of %d MiB", maxRowBytes>>20)
		case quoted && c < ' ':
			return at + 1, nil
		case quoted:
			quoted, escaped = escaped || c != '"', !escaped && c == '\\'
		case depth == 0 && at > 0 && (c <= ' ' || c == ',' || c == ']'):
			return at, nil
		case c == '"':
			quoted = true
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth <= 0 {
				return at + 1, nil
			}
		}
	}
}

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
