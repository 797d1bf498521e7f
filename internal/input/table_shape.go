package input

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file judges the first rows of a table: which delimiter it has, and
// where its header is.

const sampleRows = 64

// sample is the first rows as one delimiter splits them.
type sample struct {
	delimiter string
	rows      []sampleRow
	width     int // the commonest number of fields above one, or else 1
	fitting   int // how many rows have that many
}

type sampleRow struct {
	offset         int64 // of the end of the row above
	line, lastLine int
	cells          []string // trimmed
}

// takeSample splits the next rows as fields would with that delimiter, and leaves them unread.
func takeSample(fields fieldReader, delimiter string) sample {
	s := sample{delimiter: delimiter, width: 1}
	lines := fields.lines
	fields.lines = lines.lookAhead()
	fields.delimiter = []byte(delimiter)
	fields.spaced = true
	rowsOfWidth := map[int]int{}

	for len(s.rows) < sampleRows {
		offset := fields.lines.offset()
		err := fields.next()
		if _, isBad := errors.AsType[*badRow](err); isBad && lines.lenient {
			continue
		}
		if err != nil { // it only ends the sample. If this delimiter is chosen, the real read meets it again
			break
		}
		s.rows = append(s.rows, sampleRow{offset: offset, line: fields.line, lastLine: fields.lines.number, cells: fields.cells()})

		width := fields.count()
		rowsOfWidth[width]++
		isCommonest := rowsOfWidth[width] > s.fitting || (rowsOfWidth[width] == s.fitting && width > s.width)
		if width > 1 && isCommonest {
			s.width = width
			s.fitting = rowsOfWidth[width]
		}
	}

	lines.dependOn(max(fields.lines.offset(), fields.lines.lookedTo))
	if len(s.rows) < sampleRows {
		lines.dependOn(fields.lines.endOfSample())
	}
	return s
}

// sampleTable moves to the table's first line and settles its delimiter. named are the
// columns that were chosen by a name, of which the header should have one.
func sampleTable(fields fieldReader, format Format, named []column, opts settings) (sample, error) {
	lines := fields.lines
	delimiter, err := readSepLine(lines)
	if err != nil {
		return sample{}, err
	}
	if opts.Delimiter != "" {
		delimiter, err = parseDelimiter(opts.Delimiter)
		if err != nil {
			return sample{}, err
		}
	}
	if err := lines.skipTo(opts.FirstLine); err != nil {
		return sample{}, err
	}

	if delimiter == "" {
		return detectDelimiter(fields, format, named, opts)
	}
	return takeSample(fields, delimiter), nil
}

// checkFirstLine reports a wrong encoding as that, and not as the odd shape that it gives.
func checkFirstLine(lines *lineReader) error {
	line, _, err := lines.lookAhead().split()
	if errors.Is(err, io.EOF) || errors.Is(err, errSampleEnd) {
		return nil
	}
	if err != nil {
		return err
	}
	return lines.checkEncoding(line, 1)
}

// splits reports whether the delimiter makes a table of the rows. One that
// shows up in a few cells does not.
func (s sample) splits() bool {
	return s.width > 1 && (len(s.rows[0].cells) > 1 || 2*s.fitting >= len(s.rows))
}

// names reports whether a row of at least so many cells has the name of one of the columns.
func (s sample) names(named []column, minCells int) bool {
	return slices.ContainsFunc(s.rows, func(r sampleRow) bool { return len(r.cells) >= minCells && namesAny(r.cells, named) })
}

var sepLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^"?(?i:sep)=(.)"?[,;\t ]*$`) })

// readSepLine consumes a first line such as "sep=;", which tells Excel the
// delimiter, and returns that.
func readSepLine(lines *lineReader) (string, error) {
	line, _, err := lines.lookAhead().nextRow()
	match := sepLine().FindSubmatch(line)
	if err != nil || match == nil || bytes.Equal(match[1], []byte{'"'}) {
		return "", nil // the real read meets the error again
	}
	delimiter := string(match[1])
	return delimiter, lines.skipTo(2)
}

// detectDelimiter returns the sample of the delimiter that splits the most rows alike.
func detectDelimiter(fields fieldReader, format Format, named []column, opts settings) (sample, error) {
	usualDelimiter := ","
	if format == TSV {
		usualDelimiter = "\t"
	}
	usual := takeSample(fields, usualDelimiter)
	if format == TSV && usual.splits() { // commas in its cells are ordinary, and tabs are not chance
		return usual, nil
	}

	candidates := splittingSamples(fields, format, usual)
	lacksColumns := false
	if len(named) > 0 {
		naming := slices.DeleteFunc(slices.Clone(candidates), func(s sample) bool { return !s.names(named, 2) })
		if len(naming) > 0 || usual.names(named, 1) {
			candidates = naming
		} else {
			lacksColumns = true
		}
	}
	if len(candidates) == 0 {
		return usual, nil
	}

	slices.SortStableFunc(candidates, func(a, b sample) int { return b.fitting - a.fitting })
	best := candidates[0]
	if lacksColumns && opts.lenient { // no delimiter would give it a key
		return best, nil
	}
	if len(candidates) > 1 && candidates[1].fitting == best.fitting {
		return sample{}, best.rivalledBy(candidates[1])
	}
	isUnlikely := best.delimiter != usual.delimiter && (format == TSV || best.delimiter == "|")
	if isUnlikely && opts.NoHeader { // with no header to agree, this may as well be one column
		return sample{}, best.rivalledBy(usual)
	}
	return best, nil
}

// splittingSamples returns a sample for each delimiter that makes a table of the
// rows, starting with that which is usual for the format.
func splittingSamples(fields fieldReader, format Format, usual sample) []sample {
	var samples []sample
	if usual.splits() {
		samples = append(samples, usual)
	}
	for _, delimiter := range []string{",", ";", "\t", "|"} {
		if delimiter == usual.delimiter {
			continue
		}
		// Semicolons and tabs in a CSV file are common enough to look for below a title.
		mayBeBelowTitle := format == CSV && delimiter != "|"
		s := takeSample(fields, delimiter)
		if s.splits() && (mayBeBelowTitle || len(s.rows[0].cells) > 1) {
			samples = append(samples, s)
		}
	}
	return samples
}

func (s sample) rivalledBy(rival sample) error {
	return problem(s.rows[0].line, "the delimiter could be %q or %q; name it with --delimiter", s.delimiter, rival.delimiter)
}

// filled counts the cells that are not empty.
func (r sampleRow) filled() int {
	n := 0
	for _, cell := range r.cells {
		if cell != "" {
			n++
		}
	}
	return n
}

var numberOrDate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[-+]?[0-9]+([-.,:/][0-9]+)*$`) })

// headerNaming returns the index of the row that has a column's name, and
// more cells filled than any above it. Failing that it is the first row.
func (s sample) headerNaming(named []column) int {
	widest, header := 0, 0
	for i, r := range s.rows {
		if r.filled() > widest && namesAny(r.cells, named) {
			// A title may be the very name, as in "Email" above "email,owner".
			header = i
			fitsNext := i+1 < len(s.rows) && len(s.rows[i+1].cells) == len(r.cells)
			if r.filled() > 1 && (len(r.cells) >= s.width || fitsNext) {
				break
			}
		}
		widest = max(widest, r.filled())
	}
	return header
}

// guessHeader returns the index of the header, when no name gives it away. The
// first row that fills the table's columns is the one other candidate.
func (s sample) guessHeader() (int, error) {
	mostFilled := 0
	for _, r := range s.rows {
		if len(r.cells) == s.width {
			mostFilled = max(mostFilled, r.filled())
		}
	}
	at := slices.IndexFunc(s.rows, func(r sampleRow) bool { return r.filled() >= mostFilled })
	if at <= 0 || !s.splits() {
		return 0, nil
	}

	first, candidate := s.rows[0], s.rows[at]
	titlesAbove := !slices.ContainsFunc(s.rows[:at], func(r sampleRow) bool { return !r.isTitle() })
	blankAbove := candidate.line > s.rows[at-1].lastLine+1
	likeData := slices.ContainsFunc(candidate.cells, numberOrDate().MatchString)

	if likeData && !titlesAbove { // the first row is a header with gaps
		return 0, nil
	}
	// Above two columns, one cell may be the header of a list such as "Smith, John".
	belowClearTitle := titlesAbove && (blankAbove || mostFilled > 2 || first.isComment())
	belowPreamble := blankAbove && len(first.cells) < s.width
	if !likeData && (belowClearTitle || belowPreamble) {
		return at, nil
	}
	return 0, problem(first.line, "this line fills %d of the %d columns that %q makes of line %d, so it could be a title or the header; "+
		"pass --no-header --first-line %[4]d if line %[4]d is data, or else --first-line %[4]d or --first-line %[5]d "+
		"to say where the header is, or name another --delimiter",
		first.filled(), len(candidate.cells), s.delimiter, candidate.line, first.line)
}

func (r sampleRow) isComment() bool { return strings.HasPrefix(r.cells[0], "#") }

func (r sampleRow) isTitle() bool { return r.isComment() || (r.cells[0] != "" && r.filled() == 1) }
