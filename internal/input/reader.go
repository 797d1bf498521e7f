package input

import (
	"context"
	"io"
)

// Reader is a strict cursor over the rows of one file, each with a key and a value.
// It allocates nothing per row.
type Reader struct {
	origin
	lines  *lineReader // nil for Parquet
	parser parser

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
		return NewReader(name, file, opts)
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

	r.lines = newLineReader(text.r, &text.charset)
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
func (r *Reader) KeyColumn() string { return r.parser.keyColumns()[0].Name }

// Err returns what stopped Next, or nil at the end of the input.
func (r *Reader) Err() error { return r.conclude(r.err) }

// Warnings describes what was odd in the rows read so far.
func (r *Reader) Warnings() []string {
	return r.placeWarnings(r.odd.appendWarnings(r.parser.warnings(), r.unitName()))
}
