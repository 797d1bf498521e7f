package input

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/jsonstring"
)

// header is the names of a table's columns.
type header struct {
	names      []string
	line       int
	namedWidth int      // columns up to the last that has a name
	members    [][]byte // `"name":` for each column
}

// pendingHeader is where the first header is, while the lines above it are read.
type pendingHeader struct{ offset int64 }

// findHeader chooses the row of the sample that is the header.
func (t *table) findHeader(s sample) error {
	t.pending = &pendingHeader{}
	if t.opts.FirstLine != 0 || len(s.rows) == 0 {
		return nil
	}

	at := s.headerNaming(t.named)
	if len(t.named) == 0 {
		guessed, err := s.guessHeader()
		if err != nil {
			return err
		}
		at = guessed
	}
	if at > 0 {
		t.title = excerpt(s.rows[0].cells[0])
	}
	t.pending.offset = s.rows[at].offset
	return nil
}

// readFirstHeader reads past any title and the header. It returns a *badRow for each line on
// the way that may be data, and is then called again.
func (t *table) readFirstHeader() error {
	if err := t.readTitle(); err != nil {
		return err
	}
	f := &t.fields
	f.spaced = t.headerIsSpaced()
	err := f.next()
	if bad, ok := errors.AsType[*badRow](err); ok { // the next row must not stand in for it
		return bad.explain()
	}
	if err != nil {
		return err
	}
	t.pending = nil

	names := f.cells()
	isData := t.opts.lenient && t.opts.FirstLine == 0 && looksLikeData(names)
	if isData && len(t.named) == len(t.opts.keys) && !namesAny(names, t.named) && !t.opts.partitioned {
		t.setWatch()
		return t.checkWidth()
	}
	if err := t.setHeader(names, f.line); err != nil {
		return err
	}
	for _, c := range append(slices.Clone(t.opts.keys), valueColumnOf(t.opts.Options)) {
		t.noteNumberAsName(c)
	}
	if !t.headerAssumed() {
		return nil
	}

	for _, cell := range t.keyCells {
		if numberOrDate().MatchString(names[cell.at]) {
			return problem(f.line, "the key's column would be named %s, so this line may not be a header; %s",
				excerpt(names[cell.at]), t.headerAdvice())
		}
	}
	if isData {
		return f.refuseWhole(problem(f.line, "it was taken as the header, and looks like data"))
	}
	return nil
}

// readTitle passes over the lines above the header. In a file that is searched, any but
// a comment could be a stray row, and is a *badRow.
func (t *table) readTitle() error {
	lines := t.fields.lines
	for lines.offset() < t.pending.offset {
		line, _, err := lines.nextRow()
		if err != nil {
			return err
		}
		lines.skip(line)
		isEmptyRow := isBlank(bytes.Trim(line, string(t.fields.delimiter)+`" `))
		if t.opts.lenient && !isEmptyRow && !startsWith(line, '#') {
			return &badRow{line: lines.number, text: line, explain: because(problem(lines.number, "it is above the header"))}
		}
	}
	return nil
}

// looksLikeData reports cells among which is a number, a date or an address.
func looksLikeData(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool {
		return cell != "" && (isDigit(cell[0]) || strings.Index(cell, "@") > 0)
	})
}

// setHeader makes names the header of the rows that follow.
func (t *table) setHeader(names []string, line int) error {
	h := &header{names: names, line: line}
	for i, name := range jsonstring.MemberNames(names) {
		if !t.fields.lines.isBinary() {
			name = strings.ToValidUTF8(name, "\uFFFD")
		}
		quoted := jsonstring.Append(nil, []byte(name))
		h.members = append(h.members, append(quoted, ':'))
		if names[i] != "" {
			h.namedWidth = i + 1
		}
	}

	t.header = h
	t.doubtful = nil
	t.saved = ""
	t.setWatch()
	return t.findColumns(names, line)
}

// headerIsSpaced reports a header such as "id, name", which shows that the file's
// delimiter is a comma and a space. It leaves the header unread.
func (t *table) headerIsSpaced() bool {
	ahead := fieldReader{lines: t.fields.lines.lookAhead(), delimiter: t.fields.delimiter, noQuotes: true}
	if err := ahead.next(); err != nil {
		return false
	}
	for i := 1; i < ahead.count(); i++ {
		if !bytes.HasPrefix(ahead.field(i), []byte(" ")) {
			return false
		}
	}
	return ahead.count() > 1
}

// noteNumberAsName warns if a column was chosen by a number that is also another column's name.
func (t *table) noteNumberAsName(c column) {
	names := t.header.names
	number, isNumber := c.number()
	if !isNumber || number < 1 || number > len(names) {
		return
	}
	namesake := slices.Index(names, c.choice)
	if namesake < 0 || namesake == number-1 {
		return
	}
	t.notes = append(t.notes, fmt.Sprintf("%s %s was taken as column %d, %s; for the column named %q, pass %s %d",
		c.flag, c.choice, number, excerpt(names[number-1]), c.choice, c.flag, namesake+1))
}

// headerAssumed reports that nothing shows the header to be one. If it is data, a row is lost.
func (t *table) headerAssumed() bool {
	return t.opts.FirstLine == 0 && len(t.named) == 0 && !t.directives
}

func (t *table) headerAdvice() string {
	return fmt.Sprintf("pass --no-header if it is data, or --key NAME or --first-line %d if it is the header", t.header.line)
}

// headerWarning states what was assumed of the header and the key's column, if anything.
func (t *table) headerWarning() (warning string, ok bool) {
	if t.header == nil || len(t.keyCells) == 0 {
		return "", false
	}
	keyAt := t.keyCells[0].at
	keyName := t.header.names[keyAt]
	warning = fmt.Sprintf("line %d (%s) was taken as the header", t.header.line, listNames(t.header.names))
	if t.title != "" {
		warning += fmt.Sprintf(", and what is above it as a title (%s)", t.title)
	}
	if t.first == nil {
		warning += ", and no row follows it"
	} else {
		warning += fmt.Sprintf("; the key is column %d (%s), and the first key is %s", keyAt+1, excerpt(keyName), t.first.key)
	}
	switch {
	case t.title != "":
		return warning + "; --first-line says where the header is", true
	case t.headerAssumed():
		return warning + "; " + t.headerAdvice(), true
	case t.opts.Key == "" && keyName == "": // often the row numbers of a data frame
		return warning + "; --key chooses the column", true
	default:
		return warning, t.first == nil
	}
}
