package input

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// This file streams through the lists whose elements are rows and, with --rows, through
// the documents around those.

// jsonLevel is a list or an object that is open.
type jsonLevel struct {
	closer byte     // ']' or '}'
	path   jsonPath // from here to the rows. In a list, the empty path says that its elements are rows
	filled bool     // it has had a member, so a comma comes before the next
}

// openDocument enters the list or the object at start, outside any other.
func (j *jsonText) openDocument(start int, opener byte) {
	j.foundRows = j.rowsPath == nil
	j.documentLine = j.lines.ended + 1
	if !j.foundRows {
		j.lines.hold() // if it has no rows, it is text
	}
	j.lines.take(start)
	j.enter(opener, j.rowsPath)
}

// enter moves past the bracket that comes next.
func (j *jsonText) enter(opener byte, path jsonPath) {
	j.lines.take(1)
	level := jsonLevel{closer: ']', path: path}
	if opener == '{' {
		level.closer = '}'
	}
	j.open = append(j.open, level)
}

// stepInside reads the next member of the innermost open level, or its end.
func (j *jsonText) stepInside(row *jsonRow) (jsonStep, error) {
	level := &j.open[len(j.open)-1]
	c, err := j.skipSpace()
	if err != nil {
		return moved, err
	}
	if c == level.closer {
		return moved, j.leave()
	}

	if level.filled {
		if c != ',' {
			return moved, j.breakOut(problem(j.lines.ended+1, "not JSON: %q follows a row of the array, in place of a comma", c))
		}
		j.lines.take(1)
		if _, err := j.skipSpace(); err != nil {
			return moved, err
		}
	}
	level.filled = true

	if level.closer == '}' {
		return j.stepToMember(row, level.path)
	}
	if len(level.path) == 0 {
		return gotRow, j.takeElement(row)
	}
	return moved, j.descend(level.path)
}

// leave moves past the end of the innermost level.
func (j *jsonText) leave() error {
	j.lines.take(1)
	j.open = j.open[:len(j.open)-1]
	j.midLine = true
	if len(j.open) > 0 || j.foundRows {
		return nil
	}

	err := j.lacksRows(j.documentLine)
	if !j.lines.held.active {
		return err
	}
	text := j.lines.heldText()
	j.lines.release()
	return &badRow{line: j.documentLine, text: text, explain: because(err)}
}

func (j *jsonText) lacksRows(line int) error {
	if len(j.outerNames) == 0 {
		return columnProblem(line, "there is no list %q for --rows", j.rowsPath[0].typed)
	}
	return columnProblem(line, "there is no list %q for --rows; the names are %s", j.rowsPath[0].typed, listNames(j.outerNames))
}

// stepToMember reads a member's name, and enters its value if that is on the path to the rows.
func (j *jsonText) stepToMember(row *jsonRow, path jsonPath) (jsonStep, error) {
	name, err := j.takeName()
	if err != nil {
		return moved, err
	}
	rest, onPath := path.below(name)
	if !onPath {
		rest, onPath = path.looselyBelow(name)
	}
	if !j.foundRows && len(j.outerNames) < maxNames && !slices.Contains(j.outerNames, string(name)) {
		j.outerNames = append(j.outerNames, string(name))
	}

	first, err := j.skipColon()
	switch {
	case err != nil:
		return moved, err
	case onPath && len(rest) > 0:
		return moved, j.descend(rest)
	case !onPath || (first != '[' && first != '{' && first != 'n'):
		return moved, j.skipValue()
	}

	j.foundRows = true
	j.lines.release()
	switch first {
	case '[':
		j.enter(first, nil)
		return moved, nil
	case '{': // some writers leave out the brackets around a single row
		return gotRow, j.takeElement(row)
	default:
		return moved, j.skipValue()
	}
}

// takeName returns the text of the string that comes next, valid until the next read.
func (j *jsonText) takeName() ([]byte, error) {
	if c, _ := j.lines.peek(0); c != '"' {
		return nil, j.breakOut(problem(j.lines.ended+1, "not JSON: %q stands in place of a member's name", c))
	}
	quoted, err := j.takeValid()
	if err != nil {
		return nil, err
	}
	return j.names.name(quoted), nil
}

// skipColon moves to a member's value, and returns its first byte.
func (j *jsonText) skipColon() (byte, error) {
	c, err := j.skipSpace()
	if err != nil {
		return 0, err
	}
	if c != ':' {
		return 0, j.breakOut(problem(j.lines.ended+1, "not JSON: %q follows a name, in place of a colon", c))
	}
	j.lines.take(1)
	return j.skipSpace()
}

// descend enters the value that comes next, below which the rows may be.
func (j *jsonText) descend(path jsonPath) error {
	c, _ := j.lines.peek(0)
	if c != '[' && c != '{' {
		return j.skipValue()
	}
	if len(j.open) >= maxJSONDepth {
		return j.breakOut(problem(j.lines.ended+1, "the JSON nesting is deeper than the limit of 10,000 levels"))
	}
	j.enter(c, path)
	return nil
}

func (j *jsonText) skipValue() error {
	_, err := j.takeValid()
	return err
}

// takeValid takes the value that comes next, or else gives up the open levels.
func (j *jsonText) takeValid() ([]byte, error) {
	end, closed, err := j.valueEnd(0)
	if err != nil {
		return nil, err
	}
	if !closed || !json.Valid(j.lines.unread()[:end]) {
		return nil, j.breakOutOfValue(end)
	}
	return j.lines.take(end), nil
}

// takeElement takes the row that comes next in a list.
func (j *jsonText) takeElement(row *jsonRow) error {
	end, closed, err := j.valueEnd(0)
	if err != nil {
		return err
	}
	text := j.lines.unread()[:end]
	if !closed {
		return j.breakOutOfValue(end)
	}
	if !json.Valid(text) {
		if text[0] == '{' || text[0] == '[' {
			return j.badValue(end)
		}
		return j.breakOutOfValue(end)
	}

	*row = jsonRow{text: j.compacted(text), written: text, line: j.lines.ended + 1, inList: true}
	j.lines.take(end)
	return j.checkEncoding(row)
}

// skipSpace returns the next byte that is not a space, and leaves it unread. The input must not end there.
func (j *jsonText) skipSpace() (byte, error) {
	lines := j.lines
	for {
		c, ok := lines.peek(0)
		switch {
		case !ok && !lines.atEOF():
			return 0, lines.err
		case !ok:
			lines.dependOn(ToEnd)
			return 0, j.breakOut(problem(lines.ended+1, "the array never closes, so the file may be cut short"))
		case c == 0 && lines.hasHoles(), isLineEnd(c) && lines.offset() < lines.brokenTo:
			return 0, j.breakOut(problem(lines.ended+1, "the array is cut short"))
		case strings.IndexByte(jsonSpace, c) < 0:
			return c, nil
		case !isLineEnd(c):
			lines.start++
		default:
			j.skipLineEnd(c)
		}
	}
}

// skipLineEnd takes CRLF at once, so that it counts as one line's end.
func (j *jsonText) skipLineEnd(first byte) {
	if first == '\r' {
		if following, _ := j.lines.peek(1); following == '\n' {
			j.lines.take(2)
			return
		}
	}
	j.lines.take(1)
}

// breakOutOfValue is breakOut for a value that is not JSON, as its first bytes show.
func (j *jsonText) breakOutOfValue(length int) error {
	text := j.lines.unread()[:length]
	if hasLineEnd(text) {
		j.lines.breakAt(j.lines.offset() + int64(length) - 1)
	}
	return j.breakOut(j.invalid(text, j.lines.ended+1))
}

// breakOut gives up all the open levels. The rest of the line is a *badRow, or else the
// first line of a document that has had no rows yet.
func (j *jsonText) breakOut(cause error) error {
	lines := j.lines
	if !lines.lenient {
		return cause
	}
	j.open = j.open[:0]
	j.midLine = false
	if lines.held.active {
		lines.breakAt(lines.offset())
		lines.rewind()
	}

	if line, isShort := lines.peekLine(); isShort && isBlank(line) {
		return errTorn
	}
	return lines.badLine(because(cause))
}

// context has one field for each open level: its closing bracket, and how many steps its path has left.
// A part never starts before a level's first member.
func (j *jsonText) context() string {
	if len(j.open) == 0 {
		return ""
	}
	if !slices.EqualFunc(j.open, j.savedOpen, sameLevel) {
		fields := make([]string, len(j.open))
		for i, level := range j.open {
			fields[i] = string(level.closer) + strconv.Itoa(len(level.path))
		}
		j.saved = joinContext(fields)
		j.savedOpen = append(j.savedOpen[:0], j.open...)
	}
	return j.saved
}

func sameLevel(a, b jsonLevel) bool { return a.closer == b.closer && len(a.path) == len(b.path) }

// resume goes on where another jsonText had that context.
func (j *jsonText) resume(context string) error {
	fields, err := splitContext(context)
	if err != nil {
		return err
	}
	for _, field := range fields {
		if field == "" {
			return errBadContext()
		}
		closer := field[0]
		steps, err := strconv.Atoi(field[1:])
		isLevel := closer == ']' || (closer == '}' && steps > 0)
		if err != nil || !isLevel || steps < 0 || steps > len(j.rowsPath) {
			return errBadContext()
		}
		j.open = append(j.open, jsonLevel{closer: closer, path: j.rowsPath[len(j.rowsPath)-steps:], filled: true})
	}
	j.foundRows = true
	return nil
}
