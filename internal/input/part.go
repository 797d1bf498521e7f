package input

import (
	"math"
	"strconv"

	"github.com/skipstone/skipstone/internal/fault"
)

// Part is the start of some rows that can be read alone. It owns the rows that start between
// its Offset and the next part's. The first part of any file is the zero Part.
//
// An index stores parts, so a change to their meaning must raise the version of its rules.
type Part struct {
	// Offset is in the text, after decompression. In Parquet it is a row group.
	Offset int64
	// Lines counts the line ends before Offset.
	Lines int64
	// Context is what the text above has told the parser: a table's header and delimiter,
	// or the JSON lists that are open. It is opaque, and seldom changes from part to part.
	Context string
}

// ToEnd stands for the end of a file, wherever that is.
const ToEnd = math.MaxInt64

// defaultPartBytes weighs what a hit reads against the entries of words, which each part has anew.
const defaultPartBytes = 1 << 20

// joinContext makes one string of several, whatever their bytes.
func joinContext(fields []string) string {
	var context []byte
	for _, field := range fields {
		context = strconv.AppendQuote(context, field)
	}
	return string(context)
}

// splitContext undoes joinContext.
func splitContext(context string) ([]string, error) {
	var fields []string
	for context != "" {
		quoted, err := strconv.QuotedPrefix(context)
		if err != nil {
			return nil, errBadContext()
		}
		field, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		fields = append(fields, field)
		context = context[len(quoted):]
	}
	return fields, nil
}

func errBadContext() error {
	return fault.Damaged("", fault.NoOffset, "what the index has noted of a part cannot be read")
}
