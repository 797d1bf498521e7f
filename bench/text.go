package bench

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
	joined := render.Table{TextColumns: 1} // one table, so that the columns line up
	for _, g := range r.groups() {
		t := g.table()
		for _, row := range t.Rows { // "1.2µs" for "1.2 µs" fits the usual run in 80 columns
			for i, cell := range row {
				row[i] = strings.ReplaceAll(cell, " ", "")
			}
		}
		joined.Rows = slices.Concat(joined.Rows, [][]string{make([]string, len(t.Header)), t.Header}, t.Rows)
	}
	text.WriteString(joined.Text())
	// For filters-on and filters-off on a disk, the facts have said it all.
	if len(r.Runs) > 2 || len(r.Runs) > 0 && r.Runs[0].remote {
		text.WriteString("\n" + r.enginesTable().Text())
	}
	for _, remark := range slices.Concat(r.remarks(), r.conclusion()) {
		text.WriteString("\n")
		writeWrapped(&text, remark)
	}
	_, err := io.WriteString(w, text.String())
	return err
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
