package parquet

import (
	"context"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
)

// Cursor goes through the rows of one row group. It reads only the columns of
// keys, until AppendRow asks for the others.
type Cursor struct {
	ctx    context.Context
	chunks *chunkSet
	err    error

	row, rows int64 // the current row, and how many there are
	finished  bool  // Next has passed the last

	sources []*keySource // one for each column of keys
	keys    rowKeys
	prefers bool     // Next passes over rows that the sources do not keep
	listed  [][]byte // what Keys returned

	printer *rowPrinter
}

// NewCursor returns a cursor before the first row of a row group, which gives the
// keys of any number of the file's columns.
func (f *File) NewCursor(ctx context.Context, rowGroup int64, columns ...*Column) *Cursor {
	c := &Cursor{ctx: ctx, chunks: newChunkSet(ctx, f, rowGroup), row: -1}
	c.err = classify(ctx, c.open(f, rowGroup, columns))
	return c
}

func (c *Cursor) open(f *File, rowGroup int64, columns []*Column) error {
	if rowGroup < 0 || rowGroup >= f.RowGroups() {
		return fault.Invalid("there is no row group %d among %d", rowGroup, f.RowGroups())
	}
	if len(columns) > math.MaxUint16 {
		return fault.Invalid("%d columns of keys are more than the limit of %d", len(columns), math.MaxUint16)
	}
	c.rows = f.rowGroups[rowGroup].Rows

	for i, column := range columns {
		if column.file != f {
			return fault.Invalid("the column %q is of another file", column.Path())
		}
		source, err := newKeySource(column, i, c.chunks, &c.keys)
		if err != nil {
			return err
		}
		c.sources = append(c.sources, source)
	}
	return nil
}

// Prefer lets Next pass over rows that have no wanted key, which is several times
// as fast as giving them. It may still give some, so the caller checks each row.
//
// Call it once, before Next. It calls wantedIn for each column's type, to get the
// test of that column's keys. A test keeps no key, and may run beside another column's.
func (c *Cursor) Prefer(wantedIn func(KeyType) func(key []byte) bool) {
	c.prefers = true
	for _, source := range c.sources {
		if !source.prefer(wantedIn) {
			c.prefers = false
		}
	}
}

// Next moves to the next row. When it returns false, check Err.
func (c *Cursor) Next() bool {
	if c.err != nil || c.finished {
		return false
	}
	if err := c.advance(); err != nil {
		c.err = classify(c.ctx, err)
		c.keys.reset()
		return false
	}
	return !c.finished
}

// rowsPerCheck is how often the context is checked: one read may hold billions of rows.
const rowsPerCheck = 1 << 12

func (c *Cursor) advance() error {
	c.keys.reset()
	if c.row+1 == c.rows {
		c.finished = true
		return c.checkEnd()
	}

	c.row++
	if c.prefers {
		if err := c.passOverUnwanted(); err != nil {
			return err
		}
	}
	for _, source := range c.sources {
		if err := source.readRow(); err != nil {
			return err
		}
	}
	if c.row%rowsPerCheck == 0 {
		return c.ctx.Err()
	}
	return nil
}

// passOverUnwanted moves c.row and the sources to the first row that some source may
// want. It stops at the last row, after which the sources' ends are checked.
func (c *Cursor) passOverUnwanted() error {
	if c.row == 0 {
		// The first look decompresses each column's dictionary and a page, which is most of a search.
		err := parallel.OnCores(c.ctx, len(c.sources), func(i int) error {
			_, err := c.sources[i].nextKept()
			return err
		})
		if err != nil {
			return err
		}
	}

	wanted := c.rows - 1
	for _, source := range c.sources {
		row, err := source.nextKept()
		if err != nil {
			return err
		}
		wanted = min(wanted, row)
	}
	for _, source := range c.sources {
		if err := source.root.readers[0].SkipTo(wanted); err != nil {
			return err
		}
	}
	c.row = wanted
	return nil
}

// checkEnd makes sure that no key was missed.
func (c *Cursor) checkEnd() error {
	for _, source := range c.sources {
		for _, reader := range source.root.readers {
			if err := reader.CheckEnd(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Keys returns the row's keys: none for a null, and any number for a list. They
// are valid until the next call of Next.
func (c *Cursor) Keys() [][]byte {
	c.listed = c.listed[:0]
	for i := range c.KeyCount() {
		c.listed = append(c.listed, c.Key(i).Text)
	}
	return c.listed
}

// KeyCount returns how many keys the row has, in all the cursor's columns.
func (c *Cursor) KeyCount() int { return len(c.keys.ends) }

// Key returns one of the row's keys, for an i below KeyCount. Its Text is valid
// until the next call of Next.
func (c *Cursor) Key(i int) Key { return c.keys.at(i) }

// AppendRow appends the row as a JSON object. Lists are arrays, and maps are
// objects. Dates, times and UUIDs are strings, and so are the floats that JSON
// lacks. Bytes that are not UTF-8 are a string of 0x and hexadecimal digits.
func (c *Cursor) AppendRow(dst []byte) ([]byte, error) {
	switch {
	case c.err != nil:
		return dst, c.err
	case c.row < 0 || c.finished:
		return dst, fault.Invalid("AppendRow needs a row: call it after Next has returned true")
	}
	row, err := c.printRow()
	if err != nil {
		c.err = classify(c.ctx, err)
		return dst, c.err
	}
	return append(dst, row...), nil
}

func (c *Cursor) printRow() (row []byte, err error) {
	if c.printer == nil {
		c.printer, err = newRowPrinter(c.chunks, c.sources, c.row)
		if err != nil {
			return nil, err
		}
	}
	return c.printer.print(c.row)
}

// Err returns what stopped Next, or nil after the last row.
func (c *Cursor) Err() error { return c.err }

// Close returns the cursor's buffers for reuse. Later calls fail.
func (c *Cursor) Close() {
	c.chunks.close()
	c.keys.reset()
	if c.err == nil {
		c.err = fault.ErrClosed
	}
}
