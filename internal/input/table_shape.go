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
	line, lastLine int
	cells          []string // trimmed
}

func takeSample(lines *lineReader, delimiter string, opts Options) sample {
	s := sample{delimiter: delimiter, width: 1}
	fields := fieldReader{lines: lines.lookAhead(), delimiter: []byte(delimiter), noQuotes: opts.NoQuotes, spaced: true}
	rowsOfWidth := map[int]int{}

	// An error only ends the sample. If this delimiter is chosen, the real read meets it again.
	for len(s.rows) < sampleRows && fields.next() == nil {
		s.rows = append(s.rows, sampleRow{line: fields.line, lastLine: fields.lines.number, cells: fields.cells()})

		width := fields.count()
		rowsOfWidth[width]++
		isCommonest := rowsOfWidth[width] > s.fitting || (rowsOfWidth[width] == s.fitting && width > s.width)
		if width > 1 && isCommonest {
			s.width = width
			s.fitting = rowsOfWidth[width]
		}
	}
	return s
}

// sampleTable moves to the table's first line and settles its delimiter. named is
// a column that the header must have, if it was chosen by a name.
func sampleTable(lines *lineReader, format Format, named column, opts Options) (sample, error) {
	if opts.FirstLine <= 1 {
		if err := checkFirstLine(lines); err != nil {
			return sample{}, err
		}
	}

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
		return detectDelimiter(lines, format, named, opts)
	}
	return takeSample(lines, delimiter, opts), nil
}

// checkFirstLine reports a wrong encoding as that, and not as the odd shape that it gives.
func checkFirstLine(lines *lineReader) error {
	ahead := lines.lookAhead()
	ahead.charset = lines.charset
	_, _, err := ahead.next()
	if errors.Is(err, io.EOF) || errors.Is(err, errSampleEnd) {
		return nil
	}
	return err
}

// splits reports whether the delimiter makes a table of the rows. One that
// shows up in a few cells does not.
func (s sample) splits() bool {
	return s.width > 1 && (len(s.rows[0].cells) > 1 || 2*s.fitting >= len(s.rows))
}

// names reports whether a row of at least so many cells has the column's name.
func (s sample) names(c column, minCells int) bool {
	return slices.ContainsFunc(s.rows, func(r sampleRow) bool { return len(r.cells) >= minCells && len(c.matches(r.cells)) > 0 })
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
func detectDelimiter(lines *lineReader, format Format, named column, opts Options) (sample, error) {
	usualDelimiter := ","
	if format == TSV {
		usualDelimiter = "\t"
	}
	usual := takeSample(lines, usualDelimiter, opts)
	if format == TSV && usual.splits() { // commas in its cells are ordinary, and tabs are not chance
		return usual, nil
	}

	candidates := splittingSamples(lines, format, usual, opts)
	if named.named() {
		naming := slices.DeleteFunc(slices.Clone(candidates), func(s sample) bool { return !s.names(named, 2) })
		if len(naming) > 0 || usual.names(named, 1) {
			candidates = naming
		}
	}
	if len(candidates) == 0 {
		return usual, nil
	}

	slices.SortStableFunc(candidates, func(a, b sample) int { return b.fitting - a.fitting })
	best := candidates[0]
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
func splittingSamples(lines *lineReader, format Format, usual sample, opts Options) []sample {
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
		s := takeSample(lines, delimiter, opts)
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

// headerNaming returns the index of the row that has the column's name, and
// more cells filled than any above it. Failing that it is the first row.
func (s sample) headerNaming(c column) int {
	widest, header := 0, 0
	for i, r := range s.rows {
		if r.filled() > widest && len(c.matches(r.cells)) > 0 {
			// A title may be the very name, as in "Email" above "email,owner".
			header = i
			if len(r.cells) >= s.width && r.filled() > 1 {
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
		"pass --first-line %d or --first-line %d to say where the header is, or name another --delimiter",
		first.filled(), len(candidate.cells), s.delimiter, candidate.line, candidate.line, first.line)
}

func (r sampleRow) isComment() bool { return strings.HasPrefix(r.cells[0], "#") }

func (r sampleRow) isTitle() bool { return r.isComment() || (r.cells[0] != "" && r.filled() == 1) }
