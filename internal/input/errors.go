package input

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// Limits, besides those of a key and of a value.
const (
	maxRowBytes  = 80 << 20                   // the largest value, with room for quoting
	maxLineBytes = 2*segment.MaxKeyBytes + 64 // of a list of keys, which may be in hexadecimal
	maxColumns   = 1 << 16
)

// Error is a problem of the input. It is of the class fault.ErrInvalid.
type Error struct {
	File    string
	Line    int // from 1; 0 for the whole file
	Problem string
	// OfColumn says that the column that a flag chose is missing, or unfit.
	OfColumn bool

	unit    string // what Line counts, if not lines
	notText bool
}

// ErrNotText is matched by the Error of a file that is neither text nor Parquet, such as Avro or an archive.
var ErrNotText = errors.New("not text")

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.File, e.Problem)
	}
	return fmt.Sprintf("%s %s %d: %s", e.File, cmp.Or(e.unit, "line"), e.Line, e.Problem)
}

// Unwrap returns the class of the error.
func (e *Error) Unwrap() error { return fault.ErrInvalid }

// Is lets errors.Is match ErrNotText.
func (e *Error) Is(target error) bool { return e.notText && errors.Is(target, ErrNotText) }

// notText returns an Error that matches ErrNotText.
func notText(format string, args ...any) error {
	return &Error{Problem: fmt.Sprintf(format, args...), notText: true}
}

// problem returns an Error, whose File the cursor fills in.
func problem(line int, format string, args ...any) error {
	return &Error{Line: line, Problem: fmt.Sprintf(format, args...)}
}

// columnProblem returns an Error that is OfColumn.
func columnProblem(line int, format string, args ...any) error {
	return &Error{Line: line, Problem: fmt.Sprintf(format, args...), OfColumn: true}
}

func keyTooLong(line int) error {
	return problem(line, "the key is longer than the limit of %d KiB", segment.MaxKeyBytes>>10)
}

func valueTooLong(line int) error {
	return problem(line, "the value is longer than the limit of %d MiB", segment.MaxValueBytes>>20)
}

func rowTooLong(line int) error {
	return problem(line, "the line is longer than the limit of %d MiB", maxRowBytes>>20)
}

// excerpt quotes the start of some input for a message.
func excerpt[T string | []byte](text T) string {
	const maxRunes = 40
	head := string(text[:min(len(text), 4*maxRunes+1)])
	runes := 0
	for i := range head {
		runes++
		if runes > maxRunes {
			return strconv.Quote(head[:i]) + "..."
		}
	}
	return strconv.Quote(head)
}

// tally counts the rows that one warning is about.
type tally struct{ rows, firstLine int }

func (t *tally) add(line int) {
	if t.rows == 0 {
		t.firstLine = line
	}
	t.rows++
}

// appendWarning adds "N MANY (the first at UNIT L); ADVICE", if any row was counted.
func (t *tally) appendWarning(warnings []string, unit, one, many, advice string) []string {
	switch t.rows {
	case 0:
		return warnings
	case 1:
		return append(warnings, fmt.Sprintf("1 %s (%s %d); %s", one, unit, t.firstLine, advice))
	default:
		return append(warnings, fmt.Sprintf("%d %s (the first at %s %d); %s", t.rows, many, unit, t.firstLine, advice))
	}
}
