package input

import (
	"bytes"
	"encoding/json"
	"errors"
)

// jsonText cuts JSON into rows as it streams by. json.Decoder will not do: it has no limit
// on a row, counts no lines, cannot resume at an offset, and stops at the first bad line.
//
// A file has no one layout. Wherever a row may start, there may be a value on a line of its
// own, objects with nothing between them, an indented object, or a list of rows.
type jsonText struct {
	lines  *lineReader
	format Format
	// objectsOnly says that keys go by name, so that an array is never a row.
	objectsOnly bool
	rowsPath    jsonPath // of the lists whose elements are the rows, if those are inside documents

	atTop   bool        // of the file: only spaces have been read
	midLine bool        // the line is known to hold more than one value
	open    []jsonLevel // the lists and objects around the next row, outermost first

	foundRows    bool     // the open document has had rowsPath
	documentLine int      // where it starts
	outerNames   []string // of documents that lack it

	saved     string // the context of savedOpen
	savedOpen []jsonLevel

	names   unquoter
	compact bytes.Buffer
	badText []byte // the start of the latest row that was not JSON
}

// jsonRow is a row of valid JSON, until the next is read.
type jsonRow struct {
	text       []byte // on one line
	written    []byte // as it stands in the file
	line       int
	inList     bool
	spansLines bool
}

// jsonStep is what one step through the text came to.
type jsonStep uint8

const (
	moved  jsonStep = iota // past something that is no row
	gotRow                 // or else an error
)

// errTorn ends a step in a list that stops between two rows, which costs none.
var errTorn = errors.New("the list is cut short")

// next reads the next row. After a *badRow it can go on.
func (j *jsonText) next(row *jsonRow) error {
	for {
		var (
			step jsonStep
			err  error
		)
		if len(j.open) == 0 {
			step, err = j.stepOutside(row)
		} else {
			step, err = j.stepInside(row)
		}
		if err != nil && errors.Is(err, errTorn) {
			continue
		}
		if err != nil || step == gotRow {
			return err
		}
	}
}

// stepOutside reads from a place where no list is open.
func (j *jsonText) stepOutside(row *jsonRow) (jsonStep, error) {
	if err := j.lines.skipHole(); err != nil {
		return moved, err
	}
	if _, ok := j.lines.peek(0); !ok {
		return moved, j.lines.err
	}

	line, isShort := j.lines.peekLine()
	text := trimSpace(line)
	if isShort && len(text) == 0 {
		j.midLine = false
		line, _, err := j.lines.split()
		j.lines.skip(line)
		return moved, err
	}
	isFirst := j.atTop
	j.atTop = false

	// Most JSON is one row on each line.
	if isShort && !j.midLine && j.rowsPath == nil && text[0] != '[' && json.Valid(text) {
		return gotRow, j.takeLine(row)
	}

	start, first, _ := j.lines.peekPastSpace(0)
	if (first == '[' && j.opensList(start, isFirst)) || (first == '{' && j.rowsPath != nil) {
		j.openDocument(start, first)
		return moved, nil
	}
	return gotRow, j.takeValue(row, start)
}

// takeLine takes a line that is one valid row.
func (j *jsonText) takeLine(row *jsonRow) error {
	line, _, err := j.lines.nextRow()
	if err != nil {
		return err
	}
	*row = jsonRow{text: trimSpace(line), written: line, line: j.lines.number}
	return j.checkEncoding(row)
}

func (j *jsonText) checkEncoding(row *jsonRow) error {
	if err := j.lines.checkEncoding(row.written, row.line); err != nil {
		return &badRow{line: row.line, text: row.written, explain: because(err)}
	}
	return nil
}

const jsonSpace = " \t\r\n"

// opensList reports whether the elements of the array at start are rows. If not, it is
// a row itself, or a line such as "[INFO] started".
func (j *jsonText) opensList(start int, isFirst bool) bool {
	_, second, _ := j.lines.peekPast(start+1, " \t")
	startsWithPlainValue := !isLineEnd(second) && second != '{' && second != '[' && second != ']'
	switch {
	case isLineEnd(second):
		return true
	case j.objectsOnly || j.rowsPath != nil:
		return !startsWithPlainValue
	case !isFirst || (j.format == JSONL && startsWithPlainValue):
		return false
	}

	// The first of several lines is a row like the others.
	line, isShort := j.lines.peekLine()
	if !isShort || !json.Valid(line[start:]) {
		return true
	}
	at, _, more := j.lines.peekPast(len(line), jsonSpace+byteOrderMark)
	if more {
		j.lines.dependOn(j.lines.offset() + int64(at) + 1)
	} else {
		j.lines.dependOn(ToEnd)
	}
	return !more
}

// takeValue takes the row at start, which may share its line or take several.
func (j *jsonText) takeValue(row *jsonRow, start int) error {
	j.midLine = false
	end, closed, err := j.valueEnd(start)
	if err != nil {
		return err
	}
	after, endsRow := j.peekAfterRow(start, end)
	text := j.lines.unread()[start:end]
	spansLines := hasLineEnd(text)
	line := j.lines.ended + 1

	valid := closed && json.Valid(text)
	switch {
	case valid && endsRow && j.rowsPath != nil:
		return j.lines.badLine(because(j.lacksRows(line)))
	case valid && endsRow:
	case closed && endsRow && spansLines:
		return j.badValue(end)
	default:
		if spansLines {
			j.lines.breakAt(j.lines.offset() + int64(end) - 1)
		}
		return j.lines.badLine(j.explainLine(text, valid, line))
	}

	*row = jsonRow{text: text, written: text, line: line, spansLines: spansLines}
	if spansLines {
		row.text = j.compacted(text)
	}
	j.lines.take(after)
	j.midLine = true
	return j.checkEncoding(row)
}

// peekAfterRow reports whether a value outside any list is followed by what may follow a row, and
// returns the place of that.
func (j *jsonText) peekAfterRow(start, end int) (int, bool) {
	at, c, more := j.lines.peekPastSpace(end)
	if c == ',' && j.lines.lenient { // the list that it was in may have been lost to a bad line
		at++
		c, more = j.lines.peek(at)
	}
	first, _ := j.lines.peek(start)
	isHole := c == 0 && j.lines.hasHoles()
	return at, !more || isLineEnd(c) || isHole || (c == '{' && first == '{')
}

// badValue passes over the next bytes, which are a value whose brackets match, but no JSON.
func (j *jsonText) badValue(length int) error {
	line := j.lines.ended + 1
	text := j.lines.take(length)
	return &badRow{line: line, text: text, explain: func() error { return j.invalid(text, line) }}
}

// compacted returns valid JSON with its spaces removed.
func (j *jsonText) compacted(text []byte) []byte {
	if bytes.IndexByte(text, ' ') < 0 && bytes.IndexByte(text, '\t') < 0 && !hasLineEnd(text) {
		return text
	}
	j.compact.Reset()
	_ = json.Compact(&j.compact, text) // it is valid
	return j.compact.Bytes()
}
