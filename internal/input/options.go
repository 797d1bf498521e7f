package input

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/skipstone/skipstone/internal/fault"
)

// Options say how to read a file. Most are flags of the command, and messages name them so.
type Options struct {
	Format    Format // empty follows the file's extension
	Encoding  string // empty is UTF-8; a byte-order mark overrides all but "binary"
	FirstLine int    // where the data or its header starts; 0 looks for a title

	Key       string // a column's name, a path such as a.b, or its number from 1
	Trim      bool   // remove spaces around keys
	Hex       bool   // keys are in hexadecimal
	Value     string // the value's column, chosen in the same ways as the key's
	HexValues bool   // values are in hexadecimal
	KeysOnly  bool   // leave every value empty

	Rows string // in JSON, the path of the list whose elements are the rows

	Delimiter string // empty is detected
	Escape    string // the character before a quote inside a field, if that is not doubled
	NoHeader  bool   // the first row is data
	NoQuotes  bool   // a quote is an ordinary character
	Ragged    bool   // rows may be shorter than the header or, without one, of any length

	// FieldNames makes a Reader's errors and warnings name the fields of
	// files.Input, for a program that has no flags.
	FieldNames bool
}

// Check refuses an option that the format would ignore, since the user then
// expects another format.
func (o Options) Check(format Format) error {
	delimited := format == CSV || format == TSV
	hasColumns := delimited || format == JSON || format == JSONL || format == Parquet
	isText := format != SST && format != Parquet

	for _, option := range []struct {
		flag           string
		given, applies bool
	}{
		{"--key", o.Key != "" && o.Key != "1", hasColumns},
		{"--value", o.Value != "", hasColumns},
		{"--delimiter", o.Delimiter != "", delimited},
		{"--rows", o.Rows != "", format == JSON || format == JSONL},
		{"--escape", o.Escape != "", delimited},
		{"--no-quotes", o.NoQuotes, delimited},
		{"--ragged", o.Ragged, delimited},
		{"--encoding", o.Encoding != "", isText},
		{"--first-line", o.FirstLine != 0, isText},
		{"--trim", o.Trim, format != SST},
		{"--hex", o.Hex, format != SST},
	} {
		if option.given && !option.applies {
			return fault.Invalid("%s does not apply to the format %s; if the file is in another, name it with --format", option.flag, format)
		}
	}

	if o.HexValues && o.Value == "" {
		return fault.Invalid("--hex-values needs --value")
	}
	return nil
}

// fieldOfFlag has every flag that a message about the keys of a file may name.
var fieldOfFlag = map[string]string{
	"--format":     "Input.Format",
	"--encoding":   "Input.Encoding",
	"--first-line": "Input.FirstLine",
	"--key":        "Input.Key",
	"--trim":       "Input.Trim",
	"--hex":        "Input.Hex",
	"--delimiter":  "Input.Delimiter",
	"--escape":     "Input.Escape",
	"--rows":       "Input.Rows",
	"--no-header":  "Input.NoHeader",
	"--no-quotes":  "Input.NoQuotes",
	"--ragged":     "Input.Ragged",
}

// flagOrExcerpt also matches quoted text, so that what a message cites of a file is passed over.
var flagOrExcerpt = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|--[a-z-]+`)
})

// reword applies FieldNames to a message that has no file's name in it yet.
func (o Options) reword(message string) string {
	if !o.FieldNames {
		return message
	}
	return flagOrExcerpt().ReplaceAllStringFunc(message, func(match string) string {
		if field, ok := fieldOfFlag[match]; ok {
			return field
		}
		return match
	})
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

// parseEscape returns 0 if quotes are only doubled.
func parseEscape(text string) (byte, error) {
	if text == "" || text == `"` {
		return 0, nil
	}
	if len(text) != 1 || text[0] <= ' ' || text[0] >= utf8.RuneSelf {
		return 0, fault.Invalid(`--escape takes one visible ASCII character, such as \, not %q`, text)
	}
	return text[0], nil
}
