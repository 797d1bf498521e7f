package files

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

// Input says how to read files. The zero value indexes text by its words. With Keys,
// each file's format follows its name. A field that describes the syntax of one format
// is ignored for files of another.
type Input struct {
	// The JSON of these fields, in this order, is part of each file's stamp. A new
	// field must be omitted while it is zero, or every index loses its files.

	// Format is "csv", "tsv", "json", "jsonl", "lines" or "parquet", for every file.
	// Parquet is known by its bytes too.
	Format string `json:"format,omitzero"`
	// DefaultFormat is that of a file whose name does not tell. Without it, such a
	// file is indexed by its words.
	DefaultFormat string `json:"default-format,omitzero"`
	// Words indexes every text file by the words of its lines, JSON and CSV too.
	// Parquet goes by Keys. It is implied if there are no Keys and no Format.
	Words bool `json:"words,omitzero"`
	// Encoding is a name such as "windows-1252", or "binary" to keep the bytes as
	// they are. The default is UTF-8. A byte-order mark overrides all but "binary".
	Encoding string `json:"encoding,omitzero"`
	// FirstLine is the line of the header, or else of the first row, from 1.
	FirstLine int `json:"first-line,omitzero"`
	// Rows is the path of a list in JSON, such as "Records", whose elements are the rows.
	Rows string `json:"rows,omitzero"`

	// Keys are the columns whose values are a row's keys. Each is a name, a path such
	// as "resource.trace_id", or a number from 1. The default is the first column.
	// Each element of a list is a key. A row that lacks a column takes it from a
	// folder such as "tenant=t1".
	Keys []string `json:"keys,omitempty"`
	// IgnoreCase makes text keys and words match without regard to case.
	IgnoreCase bool `json:"ignore-case,omitzero"`
	// Trim removes spaces around keys.
	Trim bool `json:"trim,omitzero"`
	// Hex says that the files have their keys in hexadecimal. They are found by their bytes.
	Hex bool `json:"hex,omitzero"`

	// Delimiter is the character between the fields of CSV. By default it is detected.
	Delimiter string `json:"delimiter,omitzero"`
	// Escape is the character that comes before a quote within a field of CSV. By
	// default such a quote is doubled.
	Escape string `json:"escape,omitzero"`
	// NoHeader says that the first row of CSV is data.
	NoHeader bool `json:"no-header,omitzero"`
	// NoQuotes makes a quote in CSV an ordinary character.
	NoQuotes bool `json:"no-quotes,omitzero"`
	// Ragged lets rows of CSV lack their last fields.
	Ragged bool `json:"ragged,omitzero"`
}

const firstColumn = "1"

func (in Input) check() error {
	for field, format := range map[string]string{"Format": in.Format, "DefaultFormat": in.DefaultFormat} {
		switch input.Format(format) {
		case "", input.CSV, input.TSV, input.JSON, input.JSONL, input.Lines, input.Parquet:
		default:
			return fault.Invalid("Input.%s takes csv, tsv, json, jsonl, lines or parquet, not %q", field, format)
		}
	}
	if in.FirstLine < 0 {
		return fault.Invalid("Input.FirstLine is negative: %d", in.FirstLine)
	}
	if slices.Contains(in.Keys, "") {
		return fault.Invalid("one of Input.Keys is empty")
	}
	return nil
}

// columns returns the key columns, of which there is at least one.
func (in Input) columns() []string {
	if len(in.Keys) == 0 {
		return []string{firstColumn}
	}
	return in.Keys
}

// byWords reports whether every text file is indexed by its words.
func (in Input) byWords() bool {
	return in.Words || (len(in.Keys) == 0 && in.Format == "" && in.DefaultFormat == "")
}

// foldsWords reports whether words match in any case, as hexadecimal digits do.
func (in Input) foldsWords() bool { return in.IgnoreCase || in.Hex }

// formatOf returns the format in which the named file is read, unless its bytes are Parquet.
func (in Input) formatOf(name string) input.Format {
	format := input.Format(in.Format)
	if format == "" {
		format = input.Format(cmp.Or(in.DefaultFormat, string(input.Words)))
		if named, ok := input.FormatByName(name); ok {
			format = named
		}
	}

	if in.byWords() && format != input.Parquet {
		return input.Words
	}
	return format
}

// applyingTo returns the input for one format, without what describes the others.
func (in Input) applyingTo(format input.Format) Input {
	in.Format = string(format)
	in.DefaultFormat = ""
	in.Words = false
	if format != input.CSV && format != input.TSV {
		in.Delimiter = ""
		in.Escape = ""
		in.NoQuotes = false
		in.Ragged = false
	}
	if format != input.JSON && format != input.JSONL {
		in.Rows = ""
	}
	if format == input.Parquet {
		in.Encoding = ""
		in.FirstLine = 0
	}
	return in
}

// scanOptions returns the options with which to read the file of a full name.
func (in Input) scanOptions(name string) input.ScanOptions {
	in = in.applyingTo(in.formatOf(name))
	return input.ScanOptions{
		Options: input.Options{
			Format:    input.Format(in.Format),
			Encoding:  in.Encoding,
			FirstLine: in.FirstLine,
			Rows:      in.Rows,
			Trim:      in.Trim,
			Hex:       in.Hex,
			Delimiter: in.Delimiter,
			Escape:    in.Escape,
			NoHeader:  in.NoHeader,
			NoQuotes:  in.NoQuotes,
			Ragged:    in.Ragged,
		},
		Keys:       in.Keys,
		IgnoreCase: in.IgnoreCase,
		Partitions: partitionsOf(folderOf(name)),
	}
}

// folderOf returns a full name up to its last slash.
func folderOf(name string) string {
	if !dataset.InBucket(name) {
		name = filepath.ToSlash(name)
	}
	return name[:strings.LastIndexByte(name, '/')+1]
}

// nullPartition is how Hive and Spark name the folder of the rows that have no value.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// partitionsOf returns the columns that folders such as tenant=t1 give, outermost first.
func partitionsOf(folder string) []input.Partition {
	var partitions []input.Partition
	for step := range strings.SplitSeq(folder, "/") {
		name, value, isPartition := strings.Cut(step, "=")
		if isPartition && name != "" && value != nullPartition {
			partitions = append(partitions, input.Partition{Name: unescapeStep(name), Value: unescapeStep(value)})
		}
	}
	return partitions
}

// unescapeStep decodes %XX, unless the text has a percent sign that is no such escape.
func unescapeStep(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}
