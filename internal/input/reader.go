package input

import (
	"context"
	"errors"
	"io"

	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// Reader is a strict cursor over the rows of one file, each with a key and a value.
// It allocates nothing per row.
type Reader struct {
	origin
	lines  *lineReader // nil for Parquet
	parser parser
	legacy legacy

	refuseNUL bool // a NUL in a key shows a wrong encoding

	line                     int
	key, value               []byte
	err                      error
	decodedKey, decodedValue []byte // from hexadecimal
	odd                      oddKeys
}

// NewReader starts to read the text in r. The name stands in messages, and its
// extension gives the format if the options do not.
func NewReader(name string, r io.Reader, opts Options) (*Reader, error) {
	reader := &Reader{origin: origin{name: name, opts: opts, file: &source{r: r}}}
	if err := reader.startText(); err != nil {
		return nil, reader.place(err)
	}
	return reader, nil
}

// NewReaderAt starts to read a file that can be read at any offset. Unlike a stream, it may be Parquet.
func NewReaderAt(ctx context.Context, name string, file *io.SectionReader, opts Options) (*Reader, error) {
	if opts.FormatFor(name) != Parquet {
		r, err := NewReader(name, file, opts)
		if err == nil {
			r.legacy.file = file
		}
		return r, err
	}

	r := &Reader{origin: origin{name: name, opts: opts, file: &source{}, unit: "row"}}
	if err := opts.Check(Parquet); err != nil {
		return nil, r.place(err)
	}
	rows, err := openParquet(ctx, file, strictSettings(opts))
	if err != nil {
		return nil, r.place(err)
	}
	r.parser = rows
	return r, nil
}

func (r *Reader) startText() error {
	text, err := openText(r.file, r.opts.Encoding, refuseUnfinished)
	if err != nil {
		return err
	}
	format := r.opts.FormatFor(r.name)
	if err := r.opts.Check(format); err != nil {
		return err
	}
	r.legacy.verbatim = text.verbatim

	r.lines = newLineReader(text.r, &text.charset)
	r.lines.lenient = r.opts.AnyKeys
	r.odd.binary = text.charset.binary
	// In JSON, a NUL in a key can only be an escape, and is meant.
	r.refuseNUL = text.charset.assumed && format != JSON && format != JSONL
	r.parser, err = startParser(r.lines, format, strictSettings(r.opts))
	return err
}

// Next moves to the next row. When it returns false, check Err.
func (r *Reader) Next() bool {
	if r.err == nil {
		r.err = r.nextRow()
	}
	return r.err == nil
}

func (r *Reader) nextRow() error {
	if r.opts.AnyKeys {
		return r.nextOfAnyKeys()
	}
	line, err := r.parser.next()
	if err != nil {
		return err
	}
	r.line = line

	key, _ := r.parser.nextKey()
	if err := r.takeKey(key); err != nil {
		return err
	}
	if r.opts.KeysOnly {
		return nil
	}
	return r.takeValue()
}

// Key returns the row's key, which is valid until the next call of Next.
func (r *Reader) Key() []byte { return r.key }

// Value returns the row's value, which is valid until the next call of Next.
func (r *Reader) Value() []byte { return r.value }

// Line is the line on which the row starts or, in Parquet, its number.
func (r *Reader) Line() int { return r.line }

// Skipped counts the lines passed over so far: those of only spaces or delimiters,
// those above the header or the first line, and repeats of the header.
func (r *Reader) Skipped() int64 {
	if r.lines == nil {
		return 0
	}
	return r.lines.skipped
}

// KeyColumn is the name of the key's column, or "" if it has none.
func (r *Reader) KeyColumn() string {
	if column := r.parser.keyColumns()[0]; column.Found || !r.opts.AnyKeys {
		return column.Name
	}
	return r.opts.Key
}

// Err returns what stopped Next, or nil at the end of the input.
func (r *Reader) Err() error { return r.conclude(r.err) }

// Warnings describes what was odd in the rows read so far.
func (r *Reader) Warnings() []string {
	return r.placeWarnings(r.odd.appendWarnings(r.parser.warnings(), r.unitName()))
}

// legacy serves package files until it reads through a Scanner.
type legacy struct {
	file                    *io.SectionReader
	verbatim, sought, begun bool
	part, rows, keyless     int64
}

func (r *Reader) nextOfAnyKeys() error {
	l := &r.legacy
	if l.rows > 0 && l.begun {
		if key, ok := r.parser.nextKey(); ok {
			return r.takeKey(key)
		}
	}
	for {
		if l.verbatim && l.file != nil && l.begun && r.lines.offset() >= l.part+max(256<<10, l.file.Size()/4096) {
			if l.sought {
				return io.EOF
			}
			l.part = r.lines.offset()
		}
		l.begun = true
		line, err := r.parser.next()
		if _, isJSON := r.parser.(*jsonRows); errors.Is(err, io.EOF) && !isJSON && !r.parser.keyColumns()[0].Found && l.rows > 0 {
			_, err = keyColumn(r.opts.Key).find(r.parser.names(), 1)
		}
		if err != nil {
			return err
		}
		r.line = line
		l.rows++
		if key, ok := r.parser.nextKey(); ok {
			return r.takeKey(key)
		}
		l.keyless++
	}
}

// Rows counts the rows read so far, and those among them that had no key.
func (r *Reader) Rows() (all, keyless int64) { return r.legacy.rows, r.legacy.keyless }

// KeyType says how the file's keys are spelled.
func (r *Reader) KeyType() KeyType { return max(r.parser.keyColumns()[0].Type, parquet.Text) }

// RowAsJSON returns the whole row as a JSON value.
func (r *Reader) RowAsJSON() ([]byte, error) {
	text, err := r.parser.rowAsJSON()
	return text, r.conclude(err)
}

// Part returns the number of the row's part.
func (r *Reader) Part() int64 {
	if rows, ok := r.parser.(*parquetRows); ok {
		return rows.rowGroup
	}
	return r.legacy.part
}

// SeekPart makes Next give the rows of one part, and then stop.
func (r *Reader) SeekPart(part int64) {
	if r.Err() != nil {
		return
	}
	r.err = nil
	l := &r.legacy
	if rows, ok := r.parser.(*parquetRows); ok {
		rows.seek(part, part+1)
		l.begun = false
		return
	}
	l.part, l.sought = part, true
	if part == 0 {
		return
	}
	if !l.begun {
		if _, err := r.parser.next(); err != nil && !errors.Is(err, io.EOF) {
			r.err = err
		}
	}
	l.begun = false
	r.file = &source{r: io.NewSectionReader(l.file, part, l.file.Size()-part)}
	r.lines.restart(r.file, Part{Offset: part})
}
