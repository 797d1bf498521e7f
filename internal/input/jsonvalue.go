package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// This file finds where a JSON value ends before it is known to be valid, and explains one that is not.

// maxJSONDepth is encoding/json's limit.
const maxJSONDepth = 10_000

// bracketScan follows strings and brackets, one byte at a time.
type bracketScan struct {
	depth      int
	quoted     bool // inside a string
	escaped    bool // after a backslash there
	afterValue bool // the last byte that was no space ended a value or a name
}

// scanOutcome is what one more byte shows of a value.
type scanOutcome uint8

const (
	goesOn      scanOutcome = iota
	endedBefore             // the byte is no longer part of it
	endsHere
	breaksHere // no JSON has that byte there
)

func (s *bracketScan) step(c byte) scanOutcome {
	switch {
	case s.quoted:
		return s.stepInString(c)
	case s.depth == 0 && s.afterValue && (c <= ' ' || c == ',' || c == ']' || c == '}'):
		return endedBefore
	case c == 0:
		return breaksHere
	case c <= ' ':
		return goesOn
	case c == '{' || c == '[':
		s.depth++
		if s.afterValue || s.depth > maxJSONDepth { // such as the next row, below a torn one
			return breaksHere
		}
		return goesOn
	case c == '}' || c == ']':
		s.depth--
		if s.depth <= 0 {
			return endsHere
		}
	case c == '"':
		s.quoted = true
	}
	s.afterValue = s.depth == 0 || (c != ':' && c != ',')
	return goesOn
}

func (s *bracketScan) stepInString(c byte) scanOutcome {
	switch {
	case c == 0 || isLineEnd(c): // a quote is missing
		return breaksHere
	case s.escaped:
		s.escaped = false
	case c == '\\':
		s.escaped = true
	case c == '"':
		s.quoted = false
		if s.depth == 0 {
			return endsHere
		}
	}
	return goesOn
}

// valueEnd returns where the value that starts at that place in the unread text ends.
// If its quotes and brackets do not close, that is far enough to show why.
func (j *jsonText) valueEnd(start int) (end int, closed bool, err error) {
	lines := j.lines
	var scan bracketScan
	for at := start; at <= maxRowBytes; at++ {
		if scan.quoted && !scan.escaped {
			at += plainStringBytes(lines.unread()[at:])
		}
		c, ok := lines.peek(at)
		if !ok {
			return j.valueAtEOF(at, scan)
		}
		if isLineEnd(c) && scan.depth > 0 && lines.offset()+int64(at) < lines.brokenTo {
			return at, false, nil
		}
		switch scan.step(c) {
		case goesOn:
		case endedBefore:
			return at, true, nil
		case endsHere:
			return at + 1, true, nil
		case breaksHere:
			if isLineEnd(c) {
				return at, false, nil
			}
			return at + 1, false, nil
		}
	}

	if lines.lenient && hasLineEnd(lines.unread()[start:maxRowBytes]) {
		return maxRowBytes, false, nil
	}
	return 0, false, problem(lines.ended+1, "the row is longer than the limit of %d MiB", maxRowBytes>>20)
}

func (j *jsonText) valueAtEOF(at int, scan bracketScan) (end int, closed bool, err error) {
	if !j.lines.atEOF() {
		return 0, false, j.lines.err
	}
	j.lines.dependOn(ToEnd)
	return at, scan.depth == 0 && !scan.quoted && scan.afterValue, nil
}

// explainLine returns why text, which starts a line, is no row. Only the first line of
// text is sure to stay in the buffer, so a copy of some of it is explained.
func (j *jsonText) explainLine(text []byte, valid bool, line int) func() error {
	if valid {
		return func() error { return problem(line, "not JSON: other text follows the row on its line") }
	}
	if !j.lines.lenient {
		return because(j.invalid(text, line))
	}
	j.badText = append(j.badText[:0], text[:min(len(text), sampleBytes)]...)
	return func() error { return j.invalid(j.badText, line) }
}

// invalid explains what is wrong with a row that starts on a line.
func (j *jsonText) invalid(text []byte, line int) error {
	if err := j.lines.checkEncoding(text, line); err != nil {
		return err
	}
	err := json.Unmarshal(text, new(json.RawMessage))
	if err == nil {
		return problem(line, "not JSON: the row is cut short")
	}
	offset := len(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = int(syntax.Offset)
	}

	lineEnds := countLineEnds(bytes.TrimRight(text[:max(0, offset-1)], jsonSpace))
	inList := len(j.open) > 0 // where a row need not start its line
	switch {
	case strings.Contains(err.Error(), "exceeded max depth"): // it has no type of its own
		return problem(line, "the JSON nesting is deeper than the limit of 10,000 levels")
	case lineEnds > 0:
		return problem(line+lineEnds, "not JSON, in the row that starts on line %d: %v", line, err)
	case inList:
		return problem(line, "not JSON: %v", err)
	default:
		return problem(line, "not JSON at byte %d: %v", offset, err)
	}
}
