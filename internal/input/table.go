package input

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/jsonstring"
	"github.com/skipstone/skipstone/segment"
)

// table is the formats CSV and TSV.
type table struct {
	fields     fieldReader
	opts       Options
	key, value column

	header     []string // nil without one
	headerLine int
	title      string   // the first cell above it, if that was skipped with no flag
	namedWidth int      // columns up to the last that has a name
	members    [][]byte // `"name":` for each column

	keyAt, valueAt int       // valueAt counts only if Options.Value is set
	first          *firstRow // nil until a row of data has been read
	json           []byte

	notes               []string
	repeated, swallowed tally
	totalsLine          int // of the latest row, if that looks like a sum
}

// firstRow is the first row of data, whose width the others must match.
type firstRow struct {
	width, line int
	key         string // as an excerpt
}

func newTable(lines *lineReader, format Format, opts Options) (*table, error) {
	t := &table{opts: opts, key: keyColumnOf(opts), value: valueColumnOf(opts)}

	// A column that was chosen by its name helps to find the delimiter and the header.
	named := t.key
	if !named.named() {
		named = t.value
	}
	if opts.NoHeader && named.named() {
		return nil, problem(0, "with --no-header, %s takes a number, not %q", named.flag, named.choice)
	}

	sample, err := sampleTable(lines, format, named, opts)
	if err != nil {
		return nil, err
	}
	t.fields = fieldReader{lines: lines, delimiter: []byte(sample.delimiter), noQuotes: opts.NoQuotes}
	if opts.NoHeader {
		return t, nil
	}
	if err := t.startAtHeader(sample, named); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *table) findColumns(names []string) (err error) {
	t.keyAt, err = t.key.find(names, t.fields.line)
	if err != nil || t.opts.Value == "" {
		return err
	}
	t.valueAt, err = t.value.find(names, t.fields.line)
	return err
}

func (t *table) next() (r row, err error) {
	if err := t.readData(); err != nil {
		return row{}, err
	}
	f := &t.fields
	if t.first == nil {
		if err := t.takeFirstRow(); err != nil {
			return row{}, err
		}
	}
	if f.count() != t.first.width || f.count() != len(t.header) {
		if err := t.checkWidth(); err != nil {
			return row{}, err
		}
	}
	t.noteOddities()

	r.line = f.line
	r.key = f.field(t.keyAt)
	r.listed = t.keyAt >= f.count() // a short row has no key
	switch {
	case t.opts.KeysOnly:
	case t.opts.Value != "":
		r.value = f.field(t.valueAt)
	default:
		r.value, err = t.rowAsJSON()
	}
	return r, err
}

// readData reads the next row that does not repeat the header.
func (t *table) readData() error {
	for {
		if err := t.fields.next(); err != nil {
			return err
		}
		if !t.repeatsHeader() {
			return nil
		}
		t.repeated.add(t.fields.line)
		t.fields.lines.skipped++
	}
}

// takeFirstRow notes the first row of data. Without a header, it gives the columns.
func (t *table) takeFirstRow() error {
	f := &t.fields
	if t.header == nil {
		if err := t.findColumns(numberedNames(f.count())); err != nil {
			return err
		}
	}
	t.first = &firstRow{width: f.count(), line: f.line, key: excerpt(f.field(t.keyAt))}
	return nil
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

// repeatsHeader reports the header of a second file that was joined to the first.
func (t *table) repeatsHeader() bool {
	if t.namedWidth < 2 || t.fields.count() != len(t.header) {
		return false
	}
	for i, name := range t.header {
		if string(trimSpace(t.fields.field(i))) != name {
			return false
		}
	}
	return true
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

// checkWidth refuses a row whose cells may be in the wrong columns.
func (t *table) checkWidth() error {
	const (
		tooMany = "quote a field that holds the delimiter, or check --delimiter and --first-line"
		tooFew  = "pass --ragged if rows may be short, or check --delimiter and --first-line"
	)
	width := t.fields.count()
	switch {
	case t.overflowsHeader():
		return t.widthMismatch(len(t.header), t.headerLine, tooMany)
	case t.opts.Ragged && width <= t.keyAt && !t.opts.AnyKeys:
		return problem(t.fields.line, "the row has %s, and the key is column %d", fieldCount(width), t.keyAt+1)
	case t.opts.Ragged:
		return nil
	case width < t.namedWidth:
		return t.widthMismatch(t.namedWidth, t.headerLine, tooFew)
	case width < t.first.width:
		return t.widthMismatch(t.first.width, t.first.line, tooFew)
	case width > t.first.width:
		return t.widthMismatch(t.first.width, t.first.line, tooMany+" and --ragged")
	default:
		return nil
	}
}

// overflowsHeader reports whether the row has something past the header's last column.
func (t *table) overflowsHeader() bool {
	if t.header == nil {
		return false
	}
	for i := len(t.header); i < t.fields.count(); i++ {
		if !isBlank(t.fields.field(i)) {
			return true
		}
	}
	return false
}

func (t *table) widthMismatch(otherWidth, otherLine int, advice string) error {
	f := &t.fields
	return problem(f.line, "the row has %s split at %q, and line %d has %d; %s",
		fieldCount(f.count()), f.delimiter, otherLine, otherWidth, advice)
}

func fieldCount(n int) string {
	if n == 1 {
		return "1 field"
	}
	return fmt.Sprintf("%d fields", n)
}

// rowAsJSON returns an object if there is a header, else an array. Every cell
// is a string, so that none is retyped.
func (t *table) rowAsJSON() ([]byte, error) {
	f := &t.fields
	if len(f.text) > 1<<20 { // escapes can make it six times as long
		sizeBytes := jsonstring.Len(f.text)
		if sizeBytes > segment.MaxValueBytes {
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
	width := len(t.header)
	for width > t.namedWidth && isBlank(t.fields.field(width-1)) {
		width--
	}

	dst = append(dst, '{')
	for i := range width {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, t.members[i]...)
		dst = jsonstring.Append(dst, t.fields.field(i))
	}
	return append(dst, '}')
}

func (t *table) keyColumn() string {
	if t.header == nil {
		return ""
	}
	return t.header[t.keyAt]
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
	return t.swallowed.appendWarning(warnings, "line",
		"row has quotes around tabs and line ends", "rows have quotes around tabs and line ends",
		"if those are separate rows with stray quotes, pass --no-quotes")
}
