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
	ctx     context.Context
	opts    Options
	file    *parquet.File
	keyPath string

	key   *parquet.Column
	keys  *parquet.Cursor // nil between row groups
	value member          // found in the row's JSON
	// A value of bytes is read from its own column, since JSON cannot hold it.
	binary       *parquet.Column
	binaryValues *parquet.Cursor

	rowGroup, end int64 // the row groups that are left to read
	number        int   // of the row, from 1
	json          []byte
}

func newParquetReader(ctx context.Context, name string, file *io.SectionReader, opts Options) (*Reader, error) {
	p := &parquetRows{ctx: ctx, opts: opts}
	r := &Reader{name: name, opts: opts, file: &source{}, parser: p, parts: p, unit: "row"}
	if err := opts.Check(Parquet); err != nil {
		return nil, r.place(err)
	}
	if err := p.open(file); err != nil {
		return nil, r.place(parquetProblem(err))
	}
	r.keyType = p.key.Type()
	r.binaryKeys = r.keyType != parquet.Text
	return r, nil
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

	if err := p.findKey(); err != nil {
		return err
	}
	if p.opts.Value == "" {
		return nil
	}
	return p.findValue()
}

func (p *parquetRows) findKey() error {
	path, err := p.path(keyColumnOf(p.opts))
	if err != nil {
		return err
	}
	key, err := p.file.Column(path)
	if err != nil {
		return columnProblem(0, "%v", err)
	}
	if key.Repeated() && !p.opts.AnyKeys {
		return problem(0, "the column %q is a list, and a row must have one key; choose another with --key", path)
	}
	p.keyPath = path
	p.key = key
	return nil
}

func (p *parquetRows) findValue() error {
	chosen := valueColumnOf(p.opts)
	path, err := p.path(chosen)
	if err != nil {
		return err
	}
	p.value = member{column: chosen, name: path}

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

func (p *parquetRows) advance() bool  { return true }
func (p *parquetRows) current() int64 { return p.rowGroup }

func (p *parquetRows) seek(part int64) error {
	p.closeRowGroup()
	p.rowGroup = part
	p.end = part + 1
	return nil
}

func (p *parquetRows) closeRowGroup() {
	if p.keys != nil {
		p.keys.Close()
	}
	if p.binaryValues != nil {
		p.binaryValues.Close()
	}
	p.keys, p.binaryValues = nil, nil
}

func (p *parquetRows) openRowGroup() {
	p.keys = p.key.NewCursor(p.ctx, p.rowGroup)
	if p.binary != nil {
		p.binaryValues = p.binary.NewCursor(p.ctx, p.rowGroup)
	}
}

// nextRow moves p.keys to the next row, in this row group or a later one.
func (p *parquetRows) nextRow() error {
	for p.rowGroup < p.end {
		if p.keys == nil {
			p.openRowGroup()
		}
		if p.keys.Next() {
			return nil
		}
		if err := p.keys.Err(); err != nil {
			return parquetProblem(err)
		}
		p.closeRowGroup()
		p.rowGroup++
	}
	return io.EOF
}

func (p *parquetRows) next() (r row, err error) {
	if err := p.nextRow(); err != nil {
		return row{}, err
	}
	p.number++
	r.line = p.number

	keys := p.keys.Keys()
	switch {
	case len(keys) == 1:
		r.key = keys[0]
	case p.opts.AnyKeys:
		r.listed = true
		r.keys = keys
	case len(keys) == 0:
		return row{}, problem(r.line, "the key is null")
	default:
		return row{}, problem(r.line, "the map has the key's entry twice")
	}

	if !p.opts.KeysOnly {
		r.value, err = p.readValue()
	}
	return r, err
}

func (p *parquetRows) readValue() ([]byte, error) {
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
	return p.value.valueIn(text, p.number)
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
	text, err := p.keys.AppendRow(p.json[:0])
	p.json = text
	return text, parquetProblem(err)
}

func (p *parquetRows) keyColumn() string  { return p.keyPath }
func (p *parquetRows) warnings() []string { return nil }
