package input

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/jsonstring"
	"github.com/skipstone/skipstone/lookup/index/parquet"
	"github.com/skipstone/skipstone/segment"
)

// table is the formats CSV and TSV.
type table struct {
	fields fieldReader
	opts   settings
	named  []column // those of the keys and the value that were chosen by a name

	tableLayout
	header  *header        // nil without one
	watch   nameWatch      // for later headers
	pending *pendingHeader // until the first header has been read
	saved   string         // the context, if it has been made since the layout changed

	keyCells []keyCell
	valueAt  int // counts only if Options.Value is set
	columns  []Column

	first   *firstRow // nil until a row of data has been read
	keysRun int       // how many of keyCells the row has given
	json    []byte

	title                        string // the first cell above the header, if that was skipped with no flag
	notes                        []string
	repeated, swallowed, doubted tally
	totalsLine                   int // of the latest row, if that looks like a sum
}

// keyCell says that a row's cell at an index is a key of a key column.
type keyCell struct{ column, at int }

// firstRow is the first row of data, whose width the others must match in a strict table.
type firstRow struct {
	width, line int
	key         string // as an excerpt
}

func newTable(lines *lineReader, opts settings) (*table, error) {
	escape, err := parseEscape(opts.Escape)
	if err != nil {
		return nil, err
	}
	t := &table{
		fields:  fieldReader{lines: lines, escape: escape, noQuotes: opts.NoQuotes},
		opts:    opts,
		named:   namedColumns(append(slices.Clone(opts.keys), valueColumnOf(opts.Options))...),
		columns: make([]Column, len(opts.keys)),
	}
	for i := range t.columns {
		t.columns[i].Type = parquet.Text
	}
	if !opts.NoHeader {
		return t, nil
	}

	if len(t.named) > 0 {
		return nil, problem(0, "with --no-header, %s takes a number, not %q", t.named[0].flag, t.named[0].choice)
	}
	for i, key := range opts.keys {
		if number, _ := key.number(); number > 0 {
			t.keyCells = append(t.keyCells, keyCell{column: i, at: number - 1})
		}
	}
	return t, nil
}

// startTable settles the delimiter of a table, and where its header is.
func startTable(lines *lineReader, format Format, opts settings) (*table, error) {
	t, err := newTable(lines, opts)
	if err != nil {
		return nil, err
	}
	if opts.FirstLine <= 1 && !opts.lenient {
		if err := checkFirstLine(lines); err != nil {
			return nil, err
		}
	}
	if directive, ok := findFieldsDirective(lines); ok {
		return t, t.startWithDirective(directive)
	}

	sample, err := sampleTable(t.fields, format, t.named, opts)
	if err != nil {
		return nil, err
	}
	t.fields.delimiter = []byte(sample.delimiter)
	t.usualWidth = sample.width
	if opts.NoHeader {
		return t, nil
	}
	return t, t.findHeader(sample)
}

// findColumns finds the keys and the value among the names of the columns.
func (t *table) findColumns(names []string, line int) error {
	t.keyCells = t.keyCells[:0]
	for i, key := range t.opts.keys {
		if !t.opts.lenient {
			if _, err := key.find(names, line); err != nil {
				return err
			}
		}
		for _, at := range key.findAll(names) {
			t.keyCells = append(t.keyCells, keyCell{column: i, at: at})
			if t.header != nil && !t.columns[i].Found {
				t.columns[i].Name = names[at]
			}
			t.columns[i].Found = true
		}
	}
	if t.opts.Value == "" {
		return nil
	}

	at, err := valueColumnOf(t.opts.Options).find(names, line)
	t.valueAt = at
	return err
}

func (t *table) next() (int, error) {
	if t.pending != nil {
		if err := t.readFirstHeader(); err != nil {
			return 0, err
		}
	}
	if err := t.readData(); err != nil {
		return 0, err
	}
	if t.first == nil {
		if err := t.takeFirstRow(); err != nil {
			return 0, err
		}
	}
	if err := t.checkWidth(); err != nil {
		return 0, err
	}
	if t.fields.misencoded != nil {
		return 0, t.fields.refuseWhole(t.fields.misencoded)
	}

	if t.opts.lenient && t.isSeveralRows() {
		return 0, t.fields.refuse(t.fields.line, "a quote here would join several whole rows; pass --no-quotes if quotes are ordinary text")
	}

	t.noteOddities()
	t.keysRun = 0
	return t.fields.line, nil
}

func (t *table) nextKey() (Key, bool) {
	for t.keysRun < len(t.keyCells) {
		cell := t.keyCells[t.keysRun]
		t.keysRun++
		if cell.at < t.fields.count() { // a short row has no key
			t.columns[cell.column].Found = true
			return Key{Column: int32(cell.column), Type: parquet.Text, Text: t.fields.field(cell.at)}, true
		}
	}
	return Key{}, false
}

func (t *table) value() ([]byte, error) {
	if t.opts.Value == "" {
		return t.rowAsJSON()
	}
	return t.fields.field(t.valueAt), nil
}

// readData reads the next row that is not a header.
func (t *table) readData() error {
	for {
		if t.directives {
			if err := t.readDirectives(); err != nil {
				return err
			}
		}
		if err := t.fields.next(); err != nil {
			return err
		}
		isHeader, err := t.takeLaterHeader()
		if err != nil || !isHeader {
			return err
		}
		t.fields.lines.skipped++
	}
}

// takeFirstRow notes the first row of data. In a strict table without a header, it gives the columns.
func (t *table) takeFirstRow() error {
	f := &t.fields
	if t.header == nil && !t.opts.lenient {
		if err := t.findColumns(numberedNames(f.count()), f.line); err != nil {
			return err
		}
	}
	t.first = &firstRow{width: f.count(), line: f.line}
	if len(t.keyCells) > 0 {
		t.first.key = excerpt(f.field(t.keyCells[0].at))
	}
	return nil
}

// isSeveralRows reports a row of TSV, each of whose lines has a whole row's tabs. Most
// writers of TSV quote nothing, so its quotes are then stray ones.
func (t *table) isSeveralRows() bool {
	f := &t.fields
	if f.lines.number == f.line || f.delimiter[0] != '\t' || f.count() < 2 {
		return false
	}
	for line := range bytes.Lines(f.lines.heldText()) {
		if bytes.Count(line, f.delimiter) != f.count()-1 {
			return false
		}
	}
	return true
}

// noteOddities counts what the current row may deserve a warning for.
func (t *table) noteOddities() {
	f := &t.fields
	spansLines := f.lines.number > f.line
	if spansLines && f.delimiter[0] == '\t' && bytes.IndexByte(f.text, '\t') >= 0 {
		t.swallowed.add(f.line)
	}

	t.totalsLine = 0
	if t.looksLikeTotals() {
		t.totalsLine = f.line
	}
}

// looksLikeTotals reports a row such as a spreadsheet has below its data.
func (t *table) looksLikeTotals() bool {
	label := t.fields.field(0)
	if len(label) < len("total") || len(label) > len("grand total:") || t.fields.count() < 2 {
		return false
	}
	label = bytes.TrimSuffix(label, []byte(":"))
	return bytes.EqualFold(label, []byte("total")) ||
		bytes.EqualFold(label, []byte("totals")) ||
		bytes.EqualFold(label, []byte("grand total"))
}

// rowAsJSON returns an object if there is a header, else an array. Every cell
// is a string, so that none is retyped.
func (t *table) rowAsJSON() ([]byte, error) {
	f := &t.fields
	if len(f.text) > 1<<20 { // escapes can make it six times as long
		sizeBytes := jsonstring.Len(f.text)
		if sizeBytes > segment.MaxValueBytes && !t.opts.lenient {
			return nil, valueTooLong(f.line)
		}
		t.json = slices.Grow(t.json[:0], sizeBytes+1<<10)
	}

	if t.header == nil {
		t.json = t.appendArray(t.json[:0])
	} else {
		t.json = t.appendObject(t.json[:0])
	}
	return t.json, nil
}

func (t *table) appendArray(dst []byte) []byte {
	dst = append(dst, '[')
	for i := range t.fields.count() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = jsonstring.Append(dst, t.fields.field(i))
	}
	return append(dst, ']')
}

func (t *table) appendObject(dst []byte) []byte {
	// Columns after the last name come from trailing delimiters, unless they hold something.
	width := len(t.header.names)
	for width > t.header.namedWidth && isBlank(t.fields.field(width-1)) {
		width--
	}

	dst = append(dst, '{')
	for i := range width {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, t.header.members[i]...)
		dst = jsonstring.Append(dst, t.fields.field(i))
	}
	return append(dst, '}')
}

func (t *table) keyColumns() []Column { return t.columns }

func (t *table) names() []string {
	switch {
	case t.header != nil:
		return t.header.names
	case t.opts.NoHeader && t.first != nil:
		return numberedNames(t.first.width)
	default:
		return nil
	}
}

func (t *table) warnings() []string {
	warnings := slices.Clone(t.notes)
	if warning, ok := t.headerWarning(); ok {
		warnings = slices.Insert(warnings, 0, warning)
	}
	if t.totalsLine > 0 {
		warnings = append(warnings, fmt.Sprintf("the last row (line %d) looks like a row of totals; it was kept as data", t.totalsLine))
	}
	warnings = t.repeated.appendWarning(warnings, "line",
		"row repeats the header", "rows repeat the header", "such rows were left out")
	warnings = t.doubted.appendWarning(warnings, "line",
		"row may be another header", "rows may be other headers",
		"from there on, the column in which a key's name stood was searched too")
	return t.swallowed.appendWarning(warnings, "line",
		"row has quotes around tabs and line ends", "rows have quotes around tabs and line ends",
		"if those are separate rows with stray quotes, pass --no-quotes")
}
