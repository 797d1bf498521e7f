package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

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
	named      int      // columns up to the last that has a name
	members    [][]byte // `"name":` for each column

	keyAt, valueAt   int    // valueAt is -1 for the whole row
	width, widthLine int    // of the first row of data, which the others must match
	firstKey         string // as an excerpt
	json             []byte

	notes               []string
	repeated, swallowed tally
	totalsLine          int // of the latest row, if that looks like a sum
}

func newTable(lines *lineReader, format Format, opts Options) (*table, error) {
	t := &table{opts: opts, key: column{"--key", cmp.Or(opts.Key, "1")}, value: column{"--value", opts.Value}, valueAt: -1}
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
	if opts.FirstLine == 0 {
		if err := t.skipTitle(sample, named); err != nil {
			return nil, err
		}
	}
	if err := t.readHeader(); errors.Is(err, io.EOF) {
		return t, nil
	} else if err != nil {
		return nil, err
	}
	if name := t.header[t.keyAt]; t.headerAssumed() && number().MatchString(name) {
		return nil, problem(t.headerLine, "the key's column would be named %s, so this line may not be a header; %s", excerpt(name), t.headerAdvice())
	}
	return t, nil
}

// sampleTable moves to the table's first line and settles its delimiter.
func sampleTable(lines *lineReader, format Format, named column, opts Options) (sample, error) {
	// A wrong encoding must be reported as that, and not as the odd shape it gives.
	first := lines.lookAhead()
	first.charset = lines.charset
	if _, _, err := first.next(); opts.FirstLine <= 1 && err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, errSampleEnd) {
		return sample{}, err
	}
	delimiter, err := readSepLine(lines)
	if err == nil && opts.Delimiter != "" {
		delimiter, err = parseDelimiter(opts.Delimiter)
	}
	if err == nil {
		err = lines.skipTo(opts.FirstLine)
	}
	switch {
	case err != nil:
		return sample{}, err
	case delimiter != "":
		return takeSample(lines, delimiter, opts), nil
	default:
		return detectDelimiter(lines, format, named, opts)
	}
}

func (t *table) skipTitle(s sample, named column) (err error) {
	var at int
	if named.named() {
		at = s.headerNaming(named)
	} else {
		at, err = s.guessHeader()
	}
	if err != nil || at == 0 {
		return err
	}
	t.title = excerpt(s.rows[0].cells[0])
	return t.fields.lines.skipTo(s.rows[at].line)
}

func (t *table) readHeader() (err error) {
	// "id, name" shows that the file's delimiter is a comma and a space.
	probe := t.fields
	probe.lines, probe.noQuotes = t.fields.lines.lookAhead(), true
	if probe.next() == nil && probe.count() > 1 {
		t.fields.spaced = true
		for i := 1; i < probe.count(); i++ {
			t.fields.spaced = t.fields.spaced && bytes.HasPrefix(probe.field(i), []byte(" "))
		}
	}
	if err := t.fields.next(); err != nil {
		return err
	}
	t.header, t.headerLine = t.fields.cells(), t.fields.line
	for i, member := range memberNames(t.header) {
		t.members = append(t.members, append(jsonstring.Append(nil, []byte(member)), ':'))
		if t.header[i] != "" {
			t.named = i + 1
		}
	}
	for _, c := range []column{t.key, t.value} {
		n, _ := c.number()
		if named := slices.Index(t.header, c.choice) + 1; 1 <= n && n <= len(t.header) && named != 0 && named != n {
			t.notes = append(t.notes, fmt.Sprintf("%s %s was taken as column %d, %s; for the column named %q, pass %s %d",
				c.flag, c.choice, n, excerpt(t.header[n-1]), c.choice, c.flag, named))
		}
	}
	return t.findColumns(t.header)
}

func (t *table) findColumns(names []string) (err error) {
	if t.keyAt, err = t.key.find(names, t.fields.line); err == nil && t.opts.Value != "" {
		t.valueAt, err = t.value.find(names, t.fields.line)
	}
	return err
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
	if t.width == 0 {
		warning += ", and no row follows it"
	} else {
		warning += fmt.Sprintf("; the key is column %d (%s), and the first key is %s", t.keyAt+1, excerpt(keyName), t.firstKey)
	}
	switch {
	case t.title != "":
		return warning + "; --first-line says where the header is", true
	case t.headerAssumed():
		return warning + "; " + t.headerAdvice(), true
	case t.opts.Key == "" && keyName == "": // often the row numbers of a data frame
		return warning + "; --key chooses the column", true
	default:
		return warning, t.width == 0
	}
}

func (t *table) next() (row, error) {
	f := &t.fields
	err := f.next()
	for ; err == nil && t.repeatsHeader(); err = f.next() {
		t.repeated.add(f.line)
		f.lines.skipped++
	}
	if err != nil {
		return row{}, err
	}
	if f.count() != t.width || f.count() > len(t.header) {
		if err := t.checkWidth(); err != nil {
			return row{}, err
		}
	}
	if f.lines.number > f.line && f.delimiter[0] == '\t' && bytes.IndexByte(f.text, '\t') >= 0 {
		t.swallowed.add(f.line)
	}
	if t.totalsLine = 0; t.looksLikeTotals() {
		t.totalsLine = f.line
	}
	r := row{key: f.field(t.keyAt), line: f.line, listed: t.keyAt >= f.count()}
	switch {
	case t.opts.KeysOnly:
	case t.valueAt >= 0:
		r.value = f.field(t.valueAt)
	default:
		r.value, err = t.rowAsJSON()
	}
	return r, err
}

// repeatsHeader reports the header of a second file that was joined to the first.
func (t *table) repeatsHeader() bool {
	if t.named < 2 || t.fields.count() != len(t.header) {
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
	return bytes.EqualFold(label, []byte("total")) || bytes.EqualFold(label, []byte("totals")) || bytes.EqualFold(label, []byte("grand total"))
}

// checkWidth refuses a row whose cells may be in the wrong columns.
func (t *table) checkWidth() error {
	f := &t.fields
	n := f.count()
	if t.width == 0 {
		t.width, t.widthLine, t.firstKey = n, f.line, excerpt(f.field(t.keyAt))
		if t.header == nil {
			numbers := make([]string, n)
			for i := range numbers {
				numbers[i] = strconv.Itoa(i + 1)
			}
			if err := t.findColumns(numbers); err != nil {
				return err
			}
		}
	}
	mismatch := func(want, line int, advice string) error {
		return problem(f.line, "the row has %s split at %q, and line %d has %d; %s", fieldCount(n), f.delimiter, line, want, advice)
	}
	const (
		tooMany = "quote a field that holds the delimiter, or check --delimiter and --first-line"
		tooFew  = "pass --ragged if rows may be short, or check --delimiter and --first-line"
	)
	if t.header != nil {
		for i := len(t.header); i < n; i++ {
			if !isBlank(f.field(i)) {
				return mismatch(len(t.header), t.headerLine, tooMany)
			}
		}
	}
	switch {
	case t.opts.Ragged && n <= t.keyAt && !t.opts.AnyKeys:
		return problem(f.line, "the row has %s, and the key is column %d", fieldCount(n), t.keyAt+1)
	case t.opts.Ragged:
		return nil
	case n < t.named:
		return mismatch(t.named, t.headerLine, tooFew)
	case n < t.width:
		return mismatch(t.width, t.widthLine, tooFew)
	case n > t.width:
		return mismatch(t.width, t.widthLine, tooMany+" and --ragged")
	}
	return nil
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
	opening, closing, n := byte('['), byte(']'), f.count()
	if t.header != nil {
		// Columns after the last name come from trailing delimiters, unless they hold something.
		for opening, closing, n = '{', '}', len(t.header); n > t.named && isBlank(f.field(n-1)); {
			n--
		}
	}
	if len(f.text) > 1<<20 { // escapes can make it six times as long
		size := jsonstring.Len(f.text)
		if size > segment.MaxValueBytes {
			return nil, valueTooLong(f.line)
		}
		t.json = slices.Grow(t.json[:0], size+1<<10)
	}
	t.json = append(t.json[:0], opening)
	for i := range n {
		if t.header != nil {
			t.json = append(t.json, t.members[i]...)
		}
		t.json = append(jsonstring.Append(t.json, f.field(i)), ',')
	}
	t.json[len(t.json)-1] = closing
	return t.json, nil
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
	warnings = t.repeated.appendWarning(warnings, "row repeats the header", "rows repeat the header", "such rows were left out")
	return t.swallowed.appendWarning(warnings, "row has quotes around tabs and line ends", "rows have quotes around tabs and line ends",
		"if those are separate rows with stray quotes, pass --no-quotes")
}
