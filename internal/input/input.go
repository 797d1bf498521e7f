// Package input reads keys and values from CSV, TSV, JSON, lists of keys
// and Parquet, as people save them.
//
// Text passes through these stages:
//
//	magic.go, compression.go, charset.go   bytes to UTF-8, joined up in text.go
//	lines.go                               lines
//	table*.go, json*.go, keylist.go        rows, by the format's own parser
//	record.go                              what all formats do to a key and a value
//
// Parquet enters at the third, in parquet.go. Where a file can be read in two
// ways, reading stops with an [Error] that names the line and the flag that
// settles it. What is odd but has one reading is kept, and counted in a warning.
package input

import (
	"context"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// row is a row as its format gives it, valid until the next one is read.
type row struct {
	key, value []byte
	line       int

	hexKey, hexValue bool // the row itself says that they are in hexadecimal

	// With Options.AnyKeys, a row may have no key or several. It is then listed,
	// and keys has those that Next has yet to give.
	listed bool
	keys   [][]byte
}

// parser is one format.
type parser interface {
	// next returns the next row, or io.EOF after the last.
	next() (row, error)
	// rowAsJSON returns all the columns of the row that next last returned.
	rowAsJSON() ([]byte, error)
	keyColumn() string
	warnings() []string
}

// Reader is a cursor over the records of one file. It allocates nothing per row.
// A record is a row or, with Options.AnyKeys, one key of a row.
type Reader struct {
	name   string
	opts   Options
	file   *source
	lines  *lineReader // nil for Parquet
	parser parser
	parts  parts

	keyType    parquet.KeyType
	binaryKeys bool   // keys need not be text
	refuseNUL  bool   // a NUL in a key shows a wrong encoding
	unit       string // what a row's line counts: "line", or in Parquet "row"

	row                      row
	rows, keyless            int64
	err                      error
	decodedKey, decodedValue []byte // from hexadecimal

	padded, empty, decomposed tally
}

// NewReader starts to read the text in r. The name stands in messages, and its
// extension gives the format if the options do not.
func NewReader(name string, r io.Reader, opts Options) (*Reader, error) {
	reader, _, err := newTextReader(name, r, opts)
	return reader, err
}

// NewReaderAt starts to read a file that can be read at any offset. Unlike a
// stream, it may be Parquet, and may have several parts.
func NewReaderAt(ctx context.Context, name string, file *io.SectionReader, opts Options) (*Reader, error) {
	if opts.FormatFor(name) == Parquet {
		return newParquetReader(ctx, name, file, opts)
	}

	reader, text, err := newTextReader(name, file, opts)
	if err != nil {
		return nil, err
	}
	if text.verbatim {
		reader.parts = newByteRanges(reader, file)
	}
	return reader, nil
}

func newTextReader(name string, file io.Reader, opts Options) (*Reader, plainText, error) {
	r := &Reader{name: name, opts: opts, file: &source{r: file}, parts: onePart{}, keyType: parquet.Text, unit: "line"}
	text, err := openText(r.file, opts.Encoding)
	if err != nil {
		return nil, plainText{}, r.place(err)
	}
	if err := r.startParser(text); err != nil {
		return nil, plainText{}, r.place(err)
	}
	return r, text, nil
}

func (r *Reader) startParser(text plainText) error {
	format := r.opts.FormatFor(r.name)
	if err := r.opts.Check(format); err != nil {
		return err
	}
	r.lines = &lineReader{r: text.r, charset: &text.charset, maxBytes: maxRowBytes, tooLong: rowTooLong}
	r.binaryKeys = text.charset.binary
	r.refuseNUL = text.charset.assumed

	switch format {
	case CSV, TSV:
		table, err := newTable(r.lines, format, r.opts)
		r.parser = table
		return err
	case JSON, JSONL:
		r.parser = newJSONRows(r.lines, format, r.opts)
		r.refuseNUL = false // a NUL in a key can only be an escape, and is meant
	case Lines:
		r.parser = newKeyList(r.lines, r.opts)
	default:
		return problem(0, "the format %s cannot be read here; --format takes csv, tsv, json, jsonl or lines", format)
	}
	return r.lines.skipTo(r.opts.FirstLine)
}

// Next moves to the next record. When it returns false, check Err.
func (r *Reader) Next() bool {
	if r.err == nil {
		r.err = r.nextRecord()
	}
	return r.err == nil
}

func (r *Reader) nextRecord() error {
	for len(r.row.keys) == 0 {
		if !r.parts.advance() {
			return io.EOF
		}
		var err error
		r.row, err = r.parser.next()
		if err != nil {
			return err
		}

		r.rows++
		if !r.row.listed {
			return r.finishRecord()
		}
		if len(r.row.keys) == 0 {
			r.keyless++
		}
	}

	r.row.key = r.row.keys[0]
	r.row.keys = r.row.keys[1:]
	return r.finishRecord()
}

// Key returns the record's key, which is valid until the next call of Next.
func (r *Reader) Key() []byte { return r.row.key }

// Value returns the record's value, which is valid until the next call of Next.
func (r *Reader) Value() []byte { return r.row.value }

// RowAsJSON returns the record's whole row as a JSON value, valid until the
// next call of Next.
func (r *Reader) RowAsJSON() ([]byte, error) {
	text, err := r.parser.rowAsJSON()
	if err != nil {
		return nil, r.place(err)
	}
	return text, nil
}

// Line is the line on which the record starts or, in Parquet, its row.
func (r *Reader) Line() int { return r.row.line }

// Rows counts the rows read so far, and those among them that had no key.
func (r *Reader) Rows() (all, keyless int64) { return r.rows, r.keyless }

// Skipped counts the lines passed over so far: those of only spaces or delimiters,
// those above the header or the first line, and repeats of the header.
func (r *Reader) Skipped() int64 {
	if r.lines == nil {
		return 0
	}
	return r.lines.skipped
}

// KeyType says how the file's keys are spelled.
func (r *Reader) KeyType() parquet.KeyType { return r.keyType }

// KeyColumn is the name of the key's column, or "" if it has none.
func (r *Reader) KeyColumn() string { return r.parser.keyColumn() }

// Err returns what stopped Next, or nil at the end of the input.
func (r *Reader) Err() error {
	endedCleanly := errors.Is(r.err, io.EOF) && !r.file.failed()
	if r.err == nil || endedCleanly {
		return nil
	}
	return r.place(r.err)
}

// place names the file in an error. A failed read outranks whatever the later
// stages made of it.
func (r *Reader) place(err error) error {
	if r.file.failed() {
		return fault.IO(r.name, fault.NoOffset, r.file.err)
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return &Error{File: r.name, Line: e.Line, Problem: r.opts.reword(e.Problem), OfColumn: e.OfColumn, unit: r.unit}
	}
	if r.opts.FieldNames && errors.Is(err, fault.ErrInvalid) {
		return fault.Invalid("%s", r.opts.reword(err.Error()))
	}
	return fault.At(r.name, fault.NoOffset, err)
}

// Warnings describes what was odd in the records read so far.
func (r *Reader) Warnings() []string {
	warnings := r.parser.warnings()
	warnings = r.padded.appendWarning(warnings, r.unit,
		"key has spaces around it", "keys have spaces around them", "they were kept, and --trim removes them")
	warnings = r.empty.appendWarning(warnings, r.unit,
		"row has an empty key", "rows have an empty key", "it counts as a key like any other")
	warnings = r.decomposed.appendWarning(warnings, r.unit,
		"key is not in Unicode's composed form", "keys are not in Unicode's composed form",
		"keys are bytes, so the same word typed with composed accents is another key")

	for i, warning := range warnings {
		warnings[i] = r.name + ": " + r.opts.reword(warning)
	}
	return warnings
}
