package parquet

import (
	"context"
	"errors"

	"github.com/skipstone/skipstone/internal/fault"
)

// Cursor goes through the rows of one row group. It reads only the column of
// keys, until AppendRow asks for the others.
type Cursor struct {
	column   *Column
	rowGroup int64
	src      source
	err      error

	values, mapKeys *chunk
	row, rows       int64 // the current row, and how many there are

	// Keys are decoded for many rows at a time.
	text    []byte
	keys    [][]byte // in text, or in an array that text has outgrown
	rowEnds []int    // rowEnds[i] to rowEnds[i+1] are one row's keys
	at      int      // the current row's i
	mapKey  []byte

	assembler *assembler
}

// NewCursor returns a cursor before the first row of a row group.
func (c *Column) NewCursor(ctx context.Context, rowGroup int64) *Cursor {
	cursor := &Cursor{column: c, rowGroup: rowGroup, src: source{ctx: ctx, r: c.file.r}, row: -1}
	if rowGroup < 0 || rowGroup >= c.file.RowGroups() {
		cursor.err = fault.Invalid("there is no row group %d among %d", rowGroup, c.file.RowGroups())
	} else {
		cursor.err = cursor.src.decode(cursor.open)
	}
	return cursor
}

func (c *Cursor) open() (err error) {
	file := c.column.file
	c.rows = file.file.RowGroups()[c.rowGroup].NumRows()
	if c.rows < 0 {
		return errors.New("a row group has a negative number of rows")
	}
	c.values, err = file.openChunk(&c.src, c.rowGroup, c.column.at.field)
	if err != nil {
		return err
	}
	if c.column.at.mapKeys != nil {
		c.mapKeys, err = file.openChunk(&c.src, c.rowGroup, c.column.at.mapKeys)
		if err != nil {
			return err
		}
	}
	if c.rows == 0 {
		return c.values.checkEnd()
	}
	return nil
}

// Next moves to the next row. When it returns false, check Err.
func (c *Cursor) Next() bool {
	if c.err != nil || c.row+1 >= c.rows {
		return false
	}
	c.row++
	c.at++
	if c.at+1 >= len(c.rowEnds) {
		c.err = c.src.decode(c.decodeRows)
	}
	return c.err == nil
}

// Keys returns the row's keys: none for a null, and any number for a list. They
// are valid until the next call of Next.
func (c *Cursor) Keys() [][]byte {
	if c.err != nil || c.row < 0 {
		return nil
	}
	return c.keys[c.rowEnds[c.at]:c.rowEnds[c.at+1]]
}

// decodeRows decodes the keys of the next batch of rows, and moves to its first.
func (c *Cursor) decodeRows() error {
	const batchBytes = 64 << 10
	c.text = c.text[:0]
	c.keys = c.keys[:0]
	c.rowEnds = append(c.rowEnds[:0], 0)
	c.at = 0

	repeated := c.column.at.MaxRepetitionLevel() > 0
	for c.values.row < c.rows && len(c.rowEnds) <= batchValues && len(c.text) < batchBytes {
		if err := c.decodeValue(); err != nil {
			return err
		}
		if repeated {
			if err := c.decodeRestOfList(); err != nil {
				return err
			}
		}
		c.rowEnds = append(c.rowEnds, len(c.keys))
	}

	if c.values.row == c.rows {
		return c.values.checkEnd()
	}
	return nil
}

// decodeRestOfList decodes the values that are left of a row whose first one has been.
func (c *Cursor) decodeRestOfList() error {
	for {
		more, err := c.values.continues(1)
		if err != nil || !more {
			return err
		}
		if err := c.decodeValue(); err != nil {
			return err
		}
	}
}

// decodeValue adds the next value to keys, unless it is null or another entry of a map.
func (c *Cursor) decodeValue() error {
	v, err := c.values.take()
	if err != nil {
		return err
	}
	if c.mapKeys != nil {
		selected, err := c.takeMapKey()
		if err != nil || !selected {
			return err
		}
	}
	if v.IsNull() {
		return nil
	}

	start := len(c.text)
	c.text = c.column.at.scalar.appendKey(c.text, *v)
	c.keys = append(c.keys, c.text[start:len(c.text):len(c.text)])
	return nil
}

// takeMapKey reads the key of a map's next entry, and reports whether the column's path names it.
func (c *Cursor) takeMapKey() (bool, error) {
	name, err := c.mapKeys.take()
	if err != nil || name.IsNull() {
		return false, err
	}
	c.mapKey = c.column.at.mapKeys.scalar.appendKey(c.mapKey[:0], *name)
	return string(c.mapKey) == c.column.at.mapKey, nil
}

// AppendRow appends the row as a JSON object. Lists are arrays, and maps are
// objects. Dates, times and UUIDs are strings, and so are the floats that JSON
// lacks. Bytes that are not UTF-8 are a string of 0x and hexadecimal digits.
func (c *Cursor) AppendRow(dst []byte) ([]byte, error) {
	switch {
	case c.err != nil:
		return dst, c.err
	case c.row < 0:
		return dst, fault.Invalid("AppendRow was called before Next")
	case c.assembler == nil:
		c.assembler = newAssembler(c.column)
		c.err = c.src.decode(func() error { return c.assembler.open(c, c.column.file.root) })
	}
	if c.err == nil && c.assembler.row != c.row {
		c.err = c.src.decode(func() error { return c.assembler.assemble(c.column.file.root, c.row, c.Keys()) })
	}
	if c.err != nil {
		return dst, c.err
	}
	return append(dst, c.assembler.json...), nil
}

// Err returns what stopped Next, or nil after the last row.
func (c *Cursor) Err() error { return c.err }

// Close returns the cursor's buffers for reuse. Later calls fail.
func (c *Cursor) Close() {
	c.values.close()
	c.mapKeys.close()
	if c.assembler != nil {
		for _, leaf := range c.assembler.leaves {
			leaf.close()
		}
	}
	c.values, c.mapKeys, c.assembler = nil, nil, nil
	if c.err == nil {
		c.err = fault.ErrClosed
	}
}
