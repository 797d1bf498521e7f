package storebench

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/skipstone/skipstone/internal/render"
)

// WriteText writes the report as tables for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, f := range r.facts() {
		fmt.Fprintf(&text, "%-9s%s\n", f.label, render.Printable(f.text))
	}
	text.WriteString(r.joinedTable().Text())

	// For filters-on and filters-off on a disk, the facts have said it all.
	remote := len(r.Runs) > 0 && r.Runs[0].remote
	if len(r.Runs) > 2 || remote {
		text.WriteString("\n" + r.enginesTable().Text())
	}

	for _, remark := range slices.Concat(r.remarks(), r.conclusion()) {
		text.WriteString("\n")
		writeWrapped(&text, remark)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// joinedTable has the tables of all groups in one, so that their columns line up.
func (r *Report) joinedTable() render.Table {
	joined := render.Table{TextColumns: 1}
	for _, g := range r.groups() {
		t := g.table()
		blank := make([]string, len(t.Header))
		joined.Rows = append(joined.Rows, blank, t.Header)
		for _, row := range t.Rows {
			// "1.2µs" for "1.2 µs" fits the usual run in 80 columns.
			for i, cell := range row {
				row[i] = strings.ReplaceAll(cell, " ", "")
			}
			joined.Rows = append(joined.Rows, row)
		}
	}
	return joined
}

func writeWrapped(text *strings.Builder, paragraph string) {
	const lineRunes = 80
	var line string
	for word := range strings.FieldsSeq(paragraph) {
		if line != "" && utf8.RuneCountInString(line+" "+word) > lineRunes {
			text.WriteString(line + "\n")
			line = ""
		}
		line = strings.TrimSpace(line + " " + word)
	}
	text.WriteString(line + "\n")
}
