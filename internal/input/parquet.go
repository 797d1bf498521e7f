package input

import (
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

	columns []Column     // one for each key that was asked for
	keys    []parquetKey // those that the file has
	rows    *parquet.Column

	cursors []*parquet.Cursor // of keys, or else of rows; nil between row groups
	atKey   int               // in cursors
	pending [][]byte          // of that cursor's keys

	member member // the value, which is found in the row's JSON
	// A value of bytes is read from its own column, since JSON cannot hold it.
	binary       *parquet.Column
	binaryValues *parquet.Cursor

	rowGroup, end int64 // the row groups that are left to read
	number        int   // of the row, from 1
	json          []byte
}

// parquetKey is a key column that the file has.
type parquetKey struct {
	index  int // among those that were asked for
	column *parquet.Column
}

func openParquet(ctx context.Context, file *io.SectionReader, opts settings) (*parquetRows, error) {
	p := &parquetRows{ctx: ctx, opts: opts}
	if err := p.open(file); err != nil {
		return nil, parquetProblem(err)
	}
	return p, nil
}

// parquetProblem makes bad input of all but a failed read.
func parquetProblem(err error) error {
	if e, ok := errors.AsType[*fault.Error](err); ok && errors.Is(e.Class, fault.ErrDamaged) {
		return problem(0, "%v", e.Cause)
	}
	if errors.Is(err, fault.ErrInvalid) && !errors.As(err, new(*Error)) {
		return problem(0, "%v", err)
	}
	return err
}

func (p *parquetRows) open(file *io.SectionReader) error {
	opened, err := parquet.Open(p.ctx, file, file.Size())
	if err != nil {
		return err
	}
	p.file = opened
	p.end = opened.RowGroups()

	for i, chosen := range p.opts.keys {
		if err := p.findKey(i, chosen); err != nil {
			return err
		}
	}
	if len(p.keys) == 0 {
		p.findAnyColumn()
	}
	if p.opts.Value == "" {
		return nil
	}
	return p.findValue()
}

func (p *parquetRows) findKey(index int, chosen column) error {
	p.columns = append(p.columns, Column{})
	path, err := p.path(chosen)
	if err != nil && p.opts.lenient && len(chosen.findAll(p.file.Columns())) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	key, err := p.file.Column(path)
	if err != nil {
		return columnProblem(0, "%v", err)
	}
	if key.Repeated() && !p.opts.lenient {
		return problem(0, "the column %q is a list, and a row must have one key; choose another with --key", path)
	}
	p.columns[index] = Column{Name: path, Type: key.Type(), Found: true}
	p.keys = append(p.keys, parquetKey{index: index, column: key})
	return nil
}

// findAnyColumn finds a column by which to go through the rows of a file that has no key column.
func (p *parquetRows) findAnyColumn() {
	for _, name := range p.file.Columns() {
		if column, err := p.file.Column(name); err == nil {
			p.rows = column
			return
		}
	}
	p.end = 0
}

func (p *parquetRows) findValue() error {
	chosen := valueColumnOf(p.opts.Options)
	path, err := p.path(chosen)
	if err != nil {
		return err
	}
	p.member = member{column: chosen, path: newJSONPath(path)}

	// A column that cannot be a key is no error here: the row's JSON has it.
	values, err := p.file.Column(path)
	if err == nil && values.Type() == parquet.Bytes && !values.Repeated() {
		p.binary = values
	}
	return nil
}

// path returns the column's name as the file spells it, or else the path that was typed.
func (p *parquetRows) path(c column) (string, error) {
	names := p.file.Columns()
	if c.isPath(names) {
		return c.choice, nil
	}
	at, err := c.find(names, 0)
	if err != nil {
		return "", err
	}
	return names[at], nil
}

// seek leaves the row groups from first up to end to be read.
func (p *parquetRows) seek(first, end int64) {
	p.close()
	p.rowGroup = first
	p.end = min(end, p.file.RowGroups())
}

// close frees what reads the current row group.
func (p *parquetRows) close() {
	for _, cursor := range p.cursors {
		cursor.Close()
	}
	if p.binaryValues != nil {
		p.binaryValues.Close()
	}
	p.cursors, p.binaryValues = nil, nil
}

func (p *parquetRows) openRowGroup() {
	for _, key := range p.keys {
		p.cursors = append(p.cursors, key.column.NewCursor(p.ctx, p.rowGroup))
	}
	if p.rows != nil {
		p.cursors = append(p.cursors, p.rows.NewCursor(p.ctx, p.rowGroup))
	}
	if p.binary != nil {
		p.binaryValues = p.binary.NewCursor(p.ctx, p.rowGroup)
	}
}

// nextRow moves the cursors to the next row, in this row group or a later one.
func (p *parquetRows) nextRow() error {
	for p.rowGroup < p.end {
		if p.cursors == nil {
			p.openRowGroup()
		}
		more := false
		for _, cursor := range p.cursors {
			more = cursor.Next()
			if err := cursor.Err(); err != nil {
				return parquetProblem(err)
			}
		}
		if more {
			return nil
		}
		p.close()
		p.rowGroup++
	}
	return io.EOF
}

func (p *parquetRows) next() (int, error) {
	if err := p.nextRow(); err != nil {
		return 0, err
	}
	p.number++
	p.atKey = -1
	p.pending = nil
	if p.opts.lenient {
		return p.number, nil
	}

	switch len(p.cursors[0].Keys()) {
	case 0:
		return 0, problem(p.number, "the key is null")
	case 1:
		return p.number, nil
	default:
		return 0, problem(p.number, "the map has the key's entry twice")
	}
}

func (p *parquetRows) nextKey() (Key, bool) {
	for len(p.pending) == 0 {
		if p.atKey+1 >= len(p.keys) {
			return Key{}, false
		}
		p.atKey++
		p.pending = p.cursors[p.atKey].Keys()
	}
	text := p.pending[0]
	p.pending = p.pending[1:]
	key := p.keys[p.atKey]
	return Key{Column: key.index, Type: key.column.Type(), Text: text}, true
}

func (p *parquetRows) value() ([]byte, error) {
	if p.binary != nil {
		return p.readBinaryValue()
	}

	text, err := p.rowAsJSON()
	if err != nil {
		return nil, err
	}
	if p.opts.Value == "" {
		return text, nil
	}
	return p.member.valueIn(text, p.number)
}

func (p *parquetRows) readBinaryValue() ([]byte, error) {
	p.binaryValues.Next() // it keeps step with p.keys, so only an error stops it
	if err := p.binaryValues.Err(); err != nil {
		return nil, parquetProblem(err)
	}
	values := p.binaryValues.Keys()
	if len(values) == 0 {
		return []byte("null"), nil
	}
	return values[0], nil
}

func (p *parquetRows) rowAsJSON() ([]byte, error) {
	text, err := p.cursors[0].AppendRow(p.json[:0])
	p.json = text
	return text, parquetProblem(err)
}

func (p *parquetRows) keyColumns() []Column { return p.columns }
func (p *parquetRows) names() []string      { return p.file.Columns() }
func (p *parquetRows) warnings() []string   { return nil }
