package input

import (
	"cmp"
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

	rowGroup, end int64
	number        int // of the row, from 1
	json          []byte
}

func newParquetReader(ctx context.Context, name string, file *io.SectionReader, opts Options) (*Reader, error) {
	p := &parquetRows{ctx: ctx, opts: opts}
	rowTally := tally{unit: "row"}
	r := &Reader{
		name: name, opts: opts, file: &source{}, parser: p, parts: p,
		unit: "row", padded: rowTally, empty: rowTally, decomposed: rowTally,
	}
	if err := opts.Check(Parquet); err != nil {
		return nil, r.place(err)
	}
	if err := p.open(file); err != nil {
		return nil, r.place(parquetProblem(err))
	}
	r.keyType = p.key.Type()
	r.charset.binary = r.keyType != parquet.Text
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

func (p *parquetRows) open(file *io.SectionReader) (err error) {
	if p.file, err = parquet.Open(p.ctx, file, file.Size()); err != nil {
		return err
	}
	p.end = p.file.RowGroups()
	if p.keyPath, err = p.path(column{"--key", cmp.Or(p.opts.Key, "1")}); err != nil {
		return err
	}
	if p.key, err = p.file.Column(p.keyPath); err != nil {
		return columnProblem(0, "%v", err)
	}
	if p.key.Repeated() && !p.opts.AnyKeys {
		return problem(0, "the column %q is a list, and a row must have one key; choose another with --key", p.keyPath)
	}
	if p.opts.Value == "" {
		return nil
	}
	p.value.column = column{"--value", p.opts.Value}
	if p.value.name, err = p.path(p.value.column); err != nil {
		return err
	}
	if c, err := p.file.Column(p.value.name); err == nil && c.Type() == parquet.Bytes && !c.Repeated() {
		p.binary = c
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
	p.rowGroup, p.end = part, part+1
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

func (p *parquetRows) nextRow() error {
	for ; p.rowGroup < p.end; p.rowGroup++ {
		if p.keys == nil {
			p.keys = p.key.NewCursor(p.ctx, p.rowGroup)
			if p.binary != nil {
				p.binaryValues = p.binary.NewCursor(p.ctx, p.rowGroup)
			}
		}
		if p.keys.Next() {
			return nil
		}
		if err := p.keys.Err(); err != nil {
			return parquetProblem(err)
		}
		p.closeRowGroup()
	}
	return io.EOF
}

func (p *parquetRows) next() (r row, err error) {
	if err := p.nextRow(); err != nil {
		return r, err
	}
	p.number++
	r.line = p.number
	switch keys := p.keys.Keys(); {
	case len(keys) == 1:
		r.key = keys[0]
	case p.opts.AnyKeys:
		r.keys, r.listed = keys, true
	case len(keys) == 0:
		return r, problem(r.line, "the key is null")
	default:
		return r, problem(r.line, "the map has the key's entry twice")
	}
	if !p.opts.KeysOnly {
		r.value, err = p.readValue()
	}
	return r, err
}

func (p *parquetRows) readValue() ([]byte, error) {
	if p.binary != nil {
		p.binaryValues.Next()
		if values := p.binaryValues.Keys(); len(values) > 0 {
			return values[0], nil
		}
		return []byte("null"), parquetProblem(p.binaryValues.Err())
	}
	text, err := p.rowAsJSON()
	if err != nil || p.opts.Value == "" {
		return text, err
	}
	if err := p.value.pickOne(text, p.number); err != nil {
		return nil, err
	}
	return p.value.decode(p.value.found[0], p.number)
}

func (p *parquetRows) rowAsJSON() (_ []byte, err error) {
	p.json, err = p.keys.AppendRow(p.json[:0])
	return p.json, parquetProblem(err)
}

func (p *parquetRows) keyColumn() string  { return p.keyPath }
func (p *parquetRows) warnings() []string { return nil }
