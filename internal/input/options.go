package input

import (
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/skipstone/skipstone/internal/fault"
)

// Format is the syntax of a file.
type Format string

// The formats. A Reader does not read SST, which is listed so that one
// function knows every extension.
const (
	CSV     Format = "csv"
	TSV     Format = "tsv"
	JSON    Format = "json"
	JSONL   Format = "jsonl"
	Lines   Format = "lines"
	Parquet Format = "parquet"
	SST     Format = "sst"
)

// Options mirror the command's flags, by which messages name them. An index
// stores those that decide a file's keys, each under the name of its flag.
type Options struct {
	Format    Format `json:"format,omitzero"`     // empty follows the file's extension
	Encoding  string `json:"encoding,omitzero"`   // empty is UTF-8; a byte-order mark overrides all but "binary"
	FirstLine int    `json:"first-line,omitzero"` // where the data or its header starts; 0 looks for a title

	Key       string `json:"key,omitzero"`  // a column's name, a path such as a.b, or its number from 1
	Trim      bool   `json:"trim,omitzero"` // remove spaces around keys
	Hex       bool   `json:"hex,omitzero"`  // keys are in hexadecimal
	Value     string `json:"-"`             // a column, like Key
	HexValues bool   `json:"-"`             // it is in hexadecimal
	AnyKeys   bool   `json:"-"`             // each element of a list is a key, and a row may have none
	KeysOnly  bool   `json:"-"`             // leave every value empty

	Delimiter string `json:"delimiter,omitzero"` // empty is detected
	NoHeader  bool   `json:"no-header,omitzero"`
	NoQuotes  bool   `json:"no-quotes,omitzero"` // a quote is an ordinary character
	Ragged    bool   `json:"ragged,omitzero"`    // rows may be shorter than the header or, without one, of any length
}

// FormatFor returns the format in which the named file is read.
func (o Options) FormatFor(name string) Format {
	if o.Format != "" {
		return o.Format
	}
	name = strings.ToLower(name)
	for _, compressed := range []string{".gz", ".gzip", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, compressed)
	}
	switch filepath.Ext(name) {
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	case ".json":
		return JSON
	case ".jsonl", ".ndjson":
		return JSONL
	case ".parquet", ".parq", ".pq":
		return Parquet
	case ".sst", ".ldb", ".seg":
		return SST
	default:
		return Lines
	}
}

// Check refuses an option that the format would ignore, since the user then
// expects another format.
func (o Options) Check(format Format) error {
	delimited := format == CSV || format == TSV
	columns, text := delimited || format == JSON || format == JSONL || format == Parquet, format != SST && format != Parquet
	for _, option := range []struct {
		flag         string
		given, holds bool
	}{
		{"--key", o.Key != "" && o.Key != "1", columns},
		{"--value", o.Value != "", columns},
		{"--delimiter", o.Delimiter != "", delimited},
		{"--no-quotes", o.NoQuotes, delimited},
		{"--ragged", o.Ragged, delimited},
		{"--encoding", o.Encoding != "", text},
		{"--first-line", o.FirstLine != 0, text},
		{"--trim", o.Trim, format != SST},
		{"--hex", o.Hex, format != SST},
	} {
		if option.given && !option.holds {
			return fault.Invalid("%s does not apply to the format %s; if the file is in another, name it with --format", option.flag, format)
		}
	}
	if o.HexValues && o.Value == "" {
		return fault.Invalid("--hex-values needs --value")
	}
	return nil
}

// ApplyingTo returns the options without those that describe the syntax of
// another format, for a set of files in several.
func (o Options) ApplyingTo(format Format) Options {
	if format != CSV && format != TSV {
		o.Delimiter, o.NoQuotes, o.Ragged = "", false, false
	}
	if format == Parquet {
		o.Encoding, o.FirstLine = "", 0
	}
	return o
}

// parseDelimiter takes one character, or a spelling of a tab that is easy to type.
func parseDelimiter(text string) (string, error) {
	if text == `\t` || strings.EqualFold(text, "tab") {
		return "\t", nil
	}
	if utf8.RuneCountInString(text) != 1 || strings.ContainsAny(text, "\"\r\n") {
		return "", fault.Invalid(`--delimiter takes one character other than a quote or a line end, or \t, not %q`, text)
	}
	return text, nil
}
