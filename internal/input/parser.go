package input

import (
	"cmp"

	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// KeyType says how a column's values are spelled. Keys in text files are of the type Text, or else Bytes.
type KeyType = parquet.KeyType

// Key is one key of a row.
type Key struct {
	// Column is its index among the key columns that were asked for. At 32 bits, the compiler keeps a Key in registers.
	Column int32
	Type   KeyType
	Text   []byte
}

// Column is what a file has of a key column that was asked for.
type Column struct {
	Name  string // as the file spells it; empty if it has none
	Type  KeyType
	Found bool // the header, the schema, a row or a partition has it
}

// parser is one format. What it returns of a row is valid until the next one is read.
type parser interface {
	// next moves to the next row and returns its line, or io.EOF after the last.
	// After a *badRow it can go on. A row of a strict parser has exactly one key.
	next() (line int, err error)
	// nextKey returns the row's next key, as the file has it.
	nextKey() (Key, bool)
	// value returns the column that Options.Value names, or else the format's default value.
	value() ([]byte, error)
	// rowAsJSON returns all the columns of the row.
	rowAsJSON() ([]byte, error)

	// keyColumns describes each key column, by the rows read so far.
	keyColumns() []Column
	// names returns some names of the columns that the file has.
	names() []string
	warnings() []string
}

// textParser is a format of text, which can be read from the start of any row.
type textParser interface {
	parser
	// context returns all that the parser has learned from the text so far, and needs for the rest.
	context() string
}

// settings are what a parser is told.
type settings struct {
	Options
	keys []column
	// lenient lets a row have any number of keys, and a file lack their columns.
	lenient bool
	// partitioned says that a row which lacks every key column still has a key.
	partitioned bool
	// wantedIn, if set, lets a parser pass over rows that have no wanted key. It returns a new
	// test of the keys in a column of some type, which takes them as the file has them.
	wantedIn func(KeyType) func(key []byte) bool
}

func strictSettings(opts Options) settings {
	return settings{Options: opts, keys: []column{keyColumn(cmp.Or(opts.Key, "1"))}}
}

// badRow is the error of a row that could not be parsed, and has been passed over.
type badRow struct {
	line int
	text []byte // as it stands in the file; only a lenient parser keeps it
	// explain makes the *Error that says why. A log may have millions of such rows, and few are explained.
	explain func() error
}

func (b *badRow) Error() string { return b.explain().Error() }

// because adapts an error that has been made already to badRow.explain.
func because(err error) func() error { return func() error { return err } }

// startParser starts to read text from its top.
func startParser(lines *lineReader, format Format, s settings) (textParser, error) {
	if format == CSV || format == TSV {
		return startTable(lines, format, s)
	}
	if format != Words {
		if err := lines.skipTo(s.FirstLine); err != nil {
			return nil, err
		}
	}
	rows, err := resumeParser(lines, format, s, "")
	if jsonRows, ok := rows.(*jsonRows); ok {
		jsonRows.text.atTop = true
	}
	return rows, err
}

// resumeParser goes on where another parser of the same text returned that context.
func resumeParser(lines *lineReader, format Format, s settings, context string) (textParser, error) {
	switch {
	case format == CSV || format == TSV:
		return resumeTable(lines, s, context)
	case format == JSON || format == JSONL:
		return newJSONRows(lines, format, s, context)
	case format == Lines:
		return newKeyList(lines, s), nil
	case format == Words && s.lenient:
		return &blocks{lines: lines}, nil
	default:
		return nil, problem(0, "the format %s cannot be read here; --format takes csv, tsv, json, jsonl or lines", format)
	}
}
