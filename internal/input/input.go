// Package input reads keys and values from CSV, TSV, JSON, lists of keys
// and Parquet, as people save them.
//
// Text passes through four stages: decompression, decoding to UTF-8, splitting
// into lines, and the format's own parser. Where a file can be read in two
// ways, reading stops with an [Error] that names the line and the flag that
// settles it. What is odd but has one reading is kept, and counted in a warning.
package input

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/parquet"
	"github.com/skipstone/skipstone/segment"
)

// row is a record as its format gives it, valid until the next one is read.
type row struct {
	key, value []byte
	line       int

	hexKey, hexValue bool // the row itself says so

	// With Options.AnyKeys, a row that is listed has these in place of key.
	keys   [][]byte
	listed bool
}

// parser is one format.
type parser interface {
	next() (row, error)         // io.EOF after the last
	rowAsJSON() ([]byte, error) // the last that next returned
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

	charset charset
	keyType parquet.KeyType
	unit    string // what a row's line counts, if not lines

	row              row
	rows, keyless    int64
	err              error
	keyBuf, valueBuf []byte // decoded from hexadecimal

	padded, empty, decomposed tally
}

// NewReader starts to read the text in r. The name stands in messages, and its
// extension gives the format if the options do not.
func NewReader(name string, r io.Reader, opts Options) (*Reader, error) {
	reader := &Reader{name: name, opts: opts, file: &source{r: r}, parts: onePart{}, keyType: parquet.Text}
	if err := reader.start(); err != nil {
		return nil, reader.place(err)
	}
	return reader, nil
}

// NewReaderAt is NewReader for a file at rest, which may be Parquet and has parts.
func NewReaderAt(ctx context.Context, name string, file *io.SectionReader, opts Options) (*Reader, error) {
	if opts.FormatFor(name) == Parquet {
		return newParquetReader(ctx, name, file, opts)
	}
	reader, err := NewReader(name, file, opts)
	if err == nil && reader.splits() {
		reader.parts = newByteRanges(reader, file)
	}
	return reader, err
}

func (r *Reader) start() error {
	format := r.opts.FormatFor(r.name)
	charset, err := charsetNamed(r.opts.Encoding)
	if err != nil {
		return err
	}
	plain, err := decompress(r.file)
	if err != nil {
		return err
	}
	if !charset.binary {
		if err := refuseContainers(plain); err != nil {
			return err
		}
	}
	if err := r.opts.Check(format); err != nil {
		return err
	}
	r.lines = &lineReader{maxBytes: maxRowBytes, tooLong: rowTooLong}
	r.lines.r, r.lines.charset = decode(plain, charset)
	r.charset = r.lines.charset

	switch format {
	case CSV, TSV:
		r.parser, err = newTable(r.lines, format, r.opts)
		return err
	case JSON, JSONL:
		r.parser = newJSONRows(r.lines, format, r.opts)
		r.charset.assumed = false // a NUL in a key can only be an escape, and is meant
	case Lines:
		r.parser = newKeyList(r.lines, r.opts)
	default:
		return problem(0, "the format %s cannot be read here; --format takes csv, tsv, json, jsonl or lines", format)
	}
	return r.lines.skipTo(r.opts.FirstLine)
}

// Next moves to the next record. When it returns false, check Err.
func (r *Reader) Next() bool {
	for r.err == nil && len(r.row.keys) == 0 {
		if r.err = r.nextRow(); r.err == nil && !r.row.listed {
			r.err = r.finishRow()
			return r.err == nil
		}
	}
	if r.err == nil {
		r.row.key, r.row.keys = r.row.keys[0], r.row.keys[1:]
		r.err = r.finishRow()
	}
	return r.err == nil
}

func (r *Reader) nextRow() (err error) {
	if !r.parts.advance() {
		return io.EOF
	}
	if r.row, err = r.parser.next(); err != nil {
		return err
	}
	if r.rows++; r.row.listed && len(r.row.keys) == 0 {
		r.keyless++
	}
	return nil
}

// Key is valid until the next call of Next.
func (r *Reader) Key() []byte { return r.row.key }

// Value is valid until the next call of Next.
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
	if r.err == nil || errors.Is(r.err, io.EOF) && !r.file.failed() {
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
	warnings = r.padded.appendWarning(warnings, "key has spaces around it", "keys have spaces around them", "they were kept, and --trim removes them")
	warnings = r.empty.appendWarning(warnings, "row has an empty key", "rows have an empty key", "it counts as a key like any other")
	warnings = r.decomposed.appendWarning(warnings, "key is not in Unicode's composed form", "keys are not in Unicode's composed form",
		"keys are bytes, so the same word typed with composed accents is another key")
	for i, warning := range warnings {
		warnings[i] = r.name + ": " + r.opts.reword(warning)
	}
	return warnings
}

// finishRow applies what all formats share.
func (r *Reader) finishRow() (err error) {
	row := &r.row
	inHex := r.opts.Hex || row.hexKey
	switch trimmed := trimSpace(row.key); {
	case r.keyType != parquet.Text: // it has one spelling
	case inHex:
		if r.keyBuf, err = AppendHex(r.keyBuf[:0], trimmed); err != nil {
			return problem(row.line, "the key %v", err)
		}
		row.key = r.keyBuf
	case r.charset.assumed && bytes.IndexByte(row.key, 0) >= 0:
		return hasNUL(row.line)
	case r.opts.Trim:
		row.key = trimmed
	case len(trimmed) < len(row.key):
		r.padded.add(row.line)
	}
	if r.opts.HexValues || row.hexValue {
		if r.valueBuf, err = AppendHex(r.valueBuf[:0], trimSpace(row.value)); err != nil {
			return problem(row.line, "the value %v", err)
		}
		row.value = r.valueBuf
	}
	switch {
	case len(row.key) > segment.MaxKeyBytes && !r.opts.AnyKeys: // an index stores no key
		return keyTooLong(row.line)
	case len(row.value) > segment.MaxValueBytes:
		return valueTooLong(row.line)
	case len(row.key) == 0:
		r.empty.add(row.line)
	case !inHex && !r.charset.binary && !isASCII(row.key) && !norm.NFC.IsNormal(row.key):
		r.decomposed.add(row.line)
	}
	return nil
}

// isASCII takes a word at a time, since it sees every key.
func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

// AppendHex decodes hexadecimal digits, with or without 0x before them.
func AppendHex(dst, text []byte) ([]byte, error) {
	digits := text
	if len(text) >= 2 && text[0] == '0' && (text[1] == 'x' || text[1] == 'X') {
		digits = text[2:]
	}
	dst, err := hex.AppendDecode(dst, digits)
	if err != nil {
		return nil, fault.Invalid("%s is not pairs of hexadecimal digits", excerpt(text))
	}
	return dst, nil
}

// trimSpace also removes the invisible characters that come with copied text.
func trimSpace(text []byte) []byte {
	plain := func(c byte) bool { return ' ' < c && c < utf8.RuneSelf }
	if len(text) == 0 || plain(text[0]) && plain(text[len(text)-1]) {
		return text
	}
	return bytes.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == '\u200B' || r == '\uFEFF'
	})
}

func isBlank(text []byte) bool { return len(trimSpace(text)) == 0 }
