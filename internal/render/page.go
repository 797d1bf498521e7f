// Package render formats numbers, and writes report pages: as plain text, or
// as one HTML file with inline SVG charts that needs no script and no network.
// Every string on a page is escaped, so stored bytes can only ever be text.
package render

import (
	_ "embed" // for the page template
	"html/template"
	"io"
	"sync"
)

// Page is a whole report.
type Page struct {
	Title    string
	Subtitle string
	Figures  []Figure
	Notes    []Note
	Sections []Section
}

// Figure is a headline number.
type Figure struct{ Label, Value, Detail string }

// Note is a highlighted remark, with the command that acts on it, if any.
type Note struct {
	Text    string
	Command string
	Warning bool
}

// Section is a heading over paragraphs, charts and tables, in that order.
type Section struct {
	Heading string
	Text    []string
	Charts  []Chart
	Tables  []Table
}

// Table is a grid of text. The first TextColumns columns align left and the
// others right. A long table scrolls under its header.
type Table struct {
	Caption     string
	Header      []string
	Rows        [][]string
	TextColumns int
}

// Chart is a [Plot], [Bars] or [RangeMap].
type Chart interface{ draw() drawing }

//go:embed page.html
var pageText string

// Parsing waits for the first page, so that other commands do not pay for it.
var pageTemplate = sync.OnceValue(func() *template.Template {
	funcs := template.FuncMap{"draw": Chart.draw, "px": pixels}
	return template.Must(template.New("page").Funcs(funcs).Parse(pageText))
})

// Write writes the page as one HTML document.
func (p Page) Write(w io.Writer) error { return pageTemplate().Execute(w, p) }
