package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/skipstone/skipstone/internal/jsonstring"
)

// startAtHeader reads past any title and the header, and finds the columns in it.
// named is a column that the header must have, if it was chosen by a name.
func (t *table) startAtHeader(s sample, named column) error {
	if t.opts.FirstLine == 0 {
		if err := t.skipTitle(s, named); err != nil {
			return err
		}
	}

	err := t.readHeader()
	if errors.Is(err, io.EOF) { // the file has no rows at all
		return nil
	}
	if err != nil {
		return err
	}

	keyName := t.header[t.keyAt]
	if t.headerAssumed() && numberOrDate().MatchString(keyName) {
		return problem(t.headerLine, "the key's column would be named %s, so this line may not be a header; %s",
			excerpt(keyName), t.headerAdvice())
	}
	return nil
}

func (t *table) skipTitle(s sample, named column) error {
	var header int
	if named.named() {
		header = s.headerNaming(named)
	} else {
		guessed, err := s.guessHeader()
		if err != nil {
			return err
		}
		header = guessed
	}
	if header == 0 {
		return nil
	}

	t.title = excerpt(s.rows[0].cells[0])
	return t.fields.lines.skipTo(s.rows[header].line)
}

func (t *table) readHeader() error {
	t.fields.spaced = t.headerIsSpaced()
	if err := t.fields.next(); err != nil {
		return err
	}
	t.header = t.fields.cells()
	t.headerLine = t.fields.line

	for i, name := range memberNames(t.header) {
		quoted := jsonstring.Append(nil, []byte(name))
		t.members = append(t.members, append(quoted, ':'))
		if t.header[i] != "" {
			t.namedWidth = i + 1
		}
	}

	t.noteNumberAsName(t.key)
	t.noteNumberAsName(t.value)
	return t.findColumns(t.header)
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
	number, isNumber := c.number()
	if !isNumber || number < 1 || number > len(t.header) {
		return
	}
	namesake := slices.Index(t.header, c.choice)
	if namesake < 0 || namesake == number-1 {
		return
	}
	t.notes = append(t.notes, fmt.Sprintf("%s %s was taken as column %d, %s; for the column named %q, pass %s %d",
		c.flag, c.choice, number, excerpt(t.header[number-1]), c.choice, c.flag, namesake+1))
}

// headerAssumed reports that no flag shows the header to be one. If it is data, a row is lost.
func (t *table) headerAssumed() bool {
	return t.opts.FirstLine == 0 && !t.key.named() && !t.value.named()
}

func (t *table) headerAdvice() string {
	return fmt.Sprintf("pass --no-header if it is data, or --key NAME or --first-line %d if it is the header", t.headerLine)
}

// headerWarning states what was assumed of the header and the key's column, if anything.
func (t *table) headerWarning() (warning string, ok bool) {
	if t.header == nil {
		return "", false
	}
	keyName := t.header[t.keyAt]
	warning = fmt.Sprintf("line %d (%s) was taken as the header", t.headerLine, listNames(t.header))
	if t.title != "" {
		warning += fmt.Sprintf(", and what is above it as a title (%s)", t.title)
	}
	if t.first == nil {
		warning += ", and no row follows it"
	} else {
		warning += fmt.Sprintf("; the key is column %d (%s), and the first key is %s", t.keyAt+1, excerpt(keyName), t.first.key)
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
