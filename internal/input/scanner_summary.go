package input

import (
	"errors"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// Summary is what a Scanner has seen of its file.
type Summary struct {
	// Rows counts those that were parsed. In the format Words, it counts lines.
	Rows int64
	// KeylessRows counts those of Rows for which NextKey had nothing.
	KeylessRows int64
	// UnparsedLines counts the rows that were given as text, in a format other than Words.
	UnparsedLines int64
	// Columns has one for each key column that was asked for.
	Columns []Column
	// Names are some of those that the file's columns do have.
	Names []string
	// Warnings each name the file. One says why the first unparsed line was.
	Warnings []string
}

// Summary describes the rows that have been read.
func (s *Scanner) Summary() Summary {
	summary := Summary{
		Rows:          s.rows,
		KeylessRows:   s.keys.keylessRows,
		UnparsedLines: s.unparsed,
		Columns:       make([]Column, len(s.settings.keys)),
	}
	var warnings []string
	if s.parser != nil {
		copy(summary.Columns, s.parser.keyColumns())
		names := s.parser.names()
		summary.Names = slices.Clone(names[:min(len(names), maxNames)])
		warnings = s.parser.warnings()
	}
	for _, key := range s.keys.partitions {
		if column := &summary.Columns[key.Column]; !column.Found && s.format != Words {
			*column = Column{Name: s.settings.keys[key.Column].choice, Type: parquet.Text, Found: true}
		}
	}

	warnings = s.keys.odd.appendWarnings(warnings, s.unitName())
	if first, ok := errors.AsType[*Error](s.firstUnparsed); ok {
		unparsed := tally{rows: int(s.unparsed), firstLine: first.Line}
		warnings = unparsed.appendWarning(warnings, "line",
			"line could not be parsed, and is matched by its words", "lines could not be parsed, and are matched by their words",
			first.Problem)
	}
	if s.stopsShort != "" {
		warnings = append(warnings,
			fmt.Sprintf("the %s stream stops short, as if it were still being written; it was read that far", s.stopsShort))
	}
	summary.Warnings = s.placeWarnings(warnings)
	return summary
}
