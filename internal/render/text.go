package render

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// WriteText prints the page without its charts and their explanations, and with
// its notes last, where they stay on the screen.
func (p Page) WriteText(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintln(&out, Printable(p.Title))
	if p.Subtitle != "" {
		fmt.Fprintln(&out, Printable(p.Subtitle))
	}

	figures := Table{TextColumns: 3}
	for _, f := range p.Figures {
		figures.Rows = append(figures.Rows, []string{f.Label, f.Value, f.Detail})
	}
	figures.writeText(&out)

	for _, section := range p.Sections {
		for _, table := range section.Tables {
			table.writeText(&out)
		}
	}
	for _, note := range p.Notes {
		fmt.Fprintf(&out, "\n%s\n", Printable(note.Text))
		if note.Command != "" {
			fmt.Fprintf(&out, "  %s\n", Printable(note.Command))
		}
	}

	_, err := io.WriteString(w, out.String())
	return err
}

// Text returns the table in aligned columns, under its caption.
func (t Table) Text() string {
	var out strings.Builder
	t.writeText(&out)
	return strings.TrimPrefix(out.String(), "\n")
}

func (t Table) writeText(out *strings.Builder) {
	if len(t.Rows) == 0 {
		return
	}
	out.WriteByte('\n')
	if t.Caption != "" {
		fmt.Fprintln(out, Printable(t.Caption))
	}

	rows := t.Rows
	if t.Header != nil {
		rows = append([][]string{t.Header}, rows...)
	}
	widths := columnWidths(rows)
	for _, row := range rows {
		var line strings.Builder
		for i, text := range row {
			width := widths[i]
			if i < t.TextColumns {
				width = -width // which aligns left
			}
			fmt.Fprintf(&line, "%*s  ", width, Printable(text))
		}
		fmt.Fprintln(out, strings.TrimRight(line.String(), " "))
	}
}

func columnWidths(rows [][]string) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(Printable(text)))
		}
	}
	return widths
}
