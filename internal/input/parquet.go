package input

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// parquetRows is the format Parquet. Its parts are its row groups.
type parquetRows struct {
	ctx  context.Context
	opts settings
	file *parquet.File
	parquetColumns

	rowGroup, end int64           // the row groups that are left to read
	cursor        *parquet.Cursor // nil between row groups
	number        int             // of the row, from 1, among those that were not passed over
	atKey, keys   int             // among the cursor's, which has any binary value after them
	json          []byte

	floats, rounded tally
}

func openParquet(ctx context.Context, stored *io.SectionReader, opts settings) (*parquetRows, error) {
	file, err := parquet.Open(ctx, stored, stored.Size())
	if err != nil {
		return nil, parquetProblem(err)
	}
	columns, err := chooseParquetColumns(file, opts)
	if err != nil {
		return nil, err
	}
	return &parquetRows{ctx: ctx, opts: opts, file: file, parquetColumns: columns, end: file.RowGroups()}, nil
}

// parquetProblem makes bad input of all but a failed read.
func parquetProblem(err error) error {
	if e, ok := errors.AsType[*fault.Error](err); ok && errors.Is(e.Class, fault.ErrDamaged) {
		return problem(0, "%v", e.Cause)
	}
	if errors.Is(err, fault.ErrInvalid) {
		return problem(0, "%v", err)
	}
	return err
}

// seek leaves the row groups from first up to end to be read.
func (p *parquetRows) seek(first, end int64) {
	p.close()
	p.rowGroup = first
	p.end = min(end, p.file.RowGroups())
}

// close frees what reads the current row group.
func (p *parquetRows) close() {
	if p.cursor != nil {
		p.cursor.Close()
		p.cursor = nil
	}
}

func (p *parquetRows) openRowGroup() {
	p.cursor = p.file.NewCursor(p.ctx, p.rowGroup, p.read...)
	if p.opts.wantedIn != nil {
		p.cursor.Prefer(p.opts.wantedIn)
	}
}

// nextRow moves the cursor to the next row, in this row group or a later one.
func (p *parquetRows) nextRow() error {
	for p.rowGroup < p.end {
		if p.cursor == nil {
			p.openRowGroup()
		}
		if p.cursor.Next() {
			return nil
		}
		if err := p.cursor.Err(); err != nil {
			return parquetProblem(err)
		}
		p.close()
		p.rowGroup++
	}
	return io.EOF
}

func (p *parquetRows) next() (int, error) {
	p.atKey, p.keys = 0, 0
	if err := p.nextRow(); err != nil {
		return 0, err
	}
	p.number++
	p.keys = p.cursor.KeyCount()
	if p.opts.lenient {
		return p.number, nil
	}

	if p.keys > 0 && int(p.cursor.Key(p.keys-1).Column) == len(p.asked) {
		p.keys--
	}
	switch p.keys {
	case 0:
		return 0, problem(p.number, "the key is null")
	case 1:
		return p.number, nil
	default:
		return 0, problem(p.number, "the row has %d values in %q, and must have one key", p.keys, p.described[0].Name)
	}
}

func (p *parquetRows) nextKey() (Key, bool) {
	if p.atKey == p.keys {
		return Key{}, false
	}
	key := p.cursor.Key(p.atKey)
	p.atKey++
	if key.Type == parquet.Float || key.Type == parquet.Double {
		p.noteFloat(key)
	}
	asked := p.asked[key.Column]
	p.described[asked].Found = true
	return Key{Column: int32(asked), Type: key.Type, Text: key.Text}, true
}

// noteFloat counts a key for the warnings about floats.
func (p *parquetRows) noteFloat(key parquet.Key) {
	// From here on, a float stands for several whole numbers.
	firstInexact := "9007199254740992"
	if key.Type == parquet.Float {
		firstInexact = "16777216"
	}
	whole, _ := cutDigits(bytes.TrimPrefix(key.Text, []byte("-")))

	switch {
	case len(whole) > len(firstInexact), len(whole) == len(firstInexact) && string(whole) >= firstInexact:
		p.rounded.add(p.number)
	case !p.opts.lenient:
		p.floats.add(p.number)
	}
}

func (p *parquetRows) value() ([]byte, error) {
	if p.hasBinaryValue() {
		if p.keys == p.cursor.KeyCount() {
			return []byte("null"), nil
		}
		return p.cursor.Key(p.keys).Text, nil
	}

	text, err := p.rowAsJSON()
	if err != nil || p.member.choice == "" {
		return text, err
	}
	return p.member.valueIn(text, p.number)
}

func (p *parquetRows) rowAsJSON() ([]byte, error) {
	text, err := p.cursor.AppendRow(p.json[:0])
	p.json = text
	return text, parquetProblem(err)
}

func (p *parquetRows) keyColumns() []Column { return p.described }
func (p *parquetRows) names() []string      { return p.file.Columns() }

func (p *parquetRows) warnings() []string {
	warnings := p.floats.appendWarning(nil, "row",
		"key is a float", "keys are floats", "each is stored in its fewest digits, so 1003.0 is the key 1003")
	return p.rounded.appendWarning(warnings, "row",
		"key is a float too large to hold an ID exactly", "keys are floats too large to hold an ID exactly",
		"their writer may have rounded several IDs to one")
}
