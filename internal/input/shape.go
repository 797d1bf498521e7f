package input

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file judges the first rows of a table: which delimiter it has, and
// where its header is.

const sampleRows = 64

var errSampleEnd = errors.New("end of the sample")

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
	widths := map[int]int{}
	// An error only ends the sample. If this delimiter is chosen, the real read meets it again.
	for len(s.rows) < sampleRows && fields.next() == nil {
		s.rows = append(s.rows, sampleRow{fields.line, fields.lines.number, fields.cells()})
		n := fields.count()
		if widths[n]++; n > 1 && (widths[n] > s.fitting || widths[n] == s.fitting && n > s.width) {
			s.width, s.fitting = n, widths[n]
		}
	}
	return s
}

// cells copies the row's fields, without the spaces around them.
func (f *fieldReader) cells() []string {
	cells := make([]string, f.count())
	for i := range cells {
		cells[i] = string(trimSpace(f.field(i)))
	}
	return cells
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

// detectDelimiter returns the sample of the delimiter that splits the most
// rows alike. named is a column that the header must have, if one is known.
func detectDelimiter(lines *lineReader, format Format, named column, opts Options) (sample, error) {
	usual, others := ",", []string{";", "\t", "|"}
	if format == TSV {
		usual, others = "\t", []string{",", ";", "|"}
	}
	fallback := takeSample(lines, usual, opts)
	var candidates []sample
	if fallback.splits() {
		if format == TSV { // commas in its cells are ordinary, and tabs are not chance
			return fallback, nil
		}
		candidates = append(candidates, fallback)
	}
	for _, delimiter := range others {
		// Semicolons and tabs in a CSV file are common enough to look for below a title.
		belowTitle := format == CSV && delimiter != "|"
		if s := takeSample(lines, delimiter, opts); s.splits() && (belowTitle || len(s.rows[0].cells) > 1) {
			candidates = append(candidates, s)
		}
	}
	if named.named() {
		naming := slices.DeleteFunc(slices.Clone(candidates), func(s sample) bool { return !s.names(named, 2) })
		if len(naming) > 0 || fallback.names(named, 1) {
			candidates = naming
		}
	}
	if len(candidates) == 0 {
		return fallback, nil
	}
	slices.SortStableFunc(candidates, func(a, b sample) int { return b.fitting - a.fitting })
	best := candidates[0]
	rival := ""
	switch {
	case len(candidates) > 1 && candidates[1].fitting == best.fitting:
		rival = candidates[1].delimiter
	case best.delimiter != usual && (format == TSV || best.delimiter == "|") && opts.NoHeader:
		rival = usual // with no header to agree, this may as well be one column
	default:
		return best, nil
	}
	return sample{}, problem(best.rows[0].line, "the delimiter could be %q or %q; name it with --delimiter", best.delimiter, rival)
}

func (r sampleRow) filled() int {
	n := 0
	for _, cell := range r.cells {
		if cell != "" {
			n++
		}
	}
	return n
}

var number = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[-+]?[0-9]+([-.,:/][0-9]+)*$`) }) // dates too

// headerNaming returns the index of the row that has the column's name, and
// more cells filled than any above it. Failing that it is the first row.
func (s sample) headerNaming(c column) int {
	widest, header := 0, 0
	for i, r := range s.rows {
		if r.filled() > widest && len(c.matches(r.cells)) > 0 {
			// A title may be the very name, as in "Email" above "email,owner".
			if header = i; len(r.cells) >= s.width && r.filled() > 1 {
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
	full := 0
	for _, r := range s.rows {
		if len(r.cells) == s.width {
			full = max(full, r.filled())
		}
	}
	at := slices.IndexFunc(s.rows, func(r sampleRow) bool { return r.filled() >= full })
	if at <= 0 || !s.splits() {
		return 0, nil
	}
	first, candidate := s.rows[0], s.rows[at]
	var (
		titlesAbove = !slices.ContainsFunc(s.rows[:at], func(r sampleRow) bool { return !r.isTitle() })
		blankAbove  = candidate.line > s.rows[at-1].lastLine+1
		likeData    = slices.ContainsFunc(candidate.cells, number().MatchString)
	)
	switch {
	case likeData && !titlesAbove: // the first row is a header with gaps
		return 0, nil
	case likeData:
	// Above two columns, one cell may be the header of a list such as "Smith, John".
	case titlesAbove && (blankAbove || full > 2 || first.isComment()), blankAbove && len(first.cells) < s.width:
		return at, nil
	}
	return 0, problem(first.line, "this line fills %d of the %d columns that %q makes of line %d, so it could be a title or the header; pass --first-line %d or --first-line %d to say where the header is, or name another --delimiter",
		first.filled(), len(candidate.cells), s.delimiter, candidate.line, candidate.line, first.line)
}

func (r sampleRow) isComment() bool { return strings.HasPrefix(r.cells[0], "#") }

func (r sampleRow) isTitle() bool { return r.isComment() || r.cells[0] != "" && r.filled() == 1 }
