package report

import (
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/render"
)

// Index is what an Inspection has only for an index of other files.
type Index struct {
	// Paths is empty if a program other than this command keeps the index.
	Paths     []string      `json:"paths"`
	Key       string        `json:"key,omitempty"`
	Parts     int           `json:"parts"`
	Uncovered int           `json:"files_uncovered"`
	Gone      int           `json:"files_gone"`
	Files     []IndexedFile `json:"files"`
}

// IndexedFile is one of the user's files.
type IndexedFile struct {
	File    string `json:"file"`
	Status  string `json:"status"`
	KeyType string `json:"key_type,omitempty"`
	Bytes   int64  `json:"bytes,omitempty"`
	Covered bool   `json:"-"`
}

func (x *Index) page(in *Inspection, page render.Page, v View) render.Page {
	var dataBytes int64
	for _, f := range x.Files {
		dataBytes += f.Bytes
	}
	files := render.Figure{Label: "Files", Value: render.Comma(len(x.Files)), Detail: render.Counted(x.Parts, "indexed part")}
	if len(x.Paths) > 0 {
		page.Subtitle = fmt.Sprintf("index of %q at generation %d", x.Paths, in.Generation)
		files.Detail = render.Bytes(dataBytes) + ", " + files.Detail
	}
	page.Figures = []render.Figure{
		files,
		{Label: "Keys", Value: render.Comma(in.Keys), Detail: "each once in a part"},
		{Label: "Index size", Value: render.Bytes(in.Bytes), Detail: render.Decimals(Ratio(in.Bytes, in.Keys), 2) + " bytes per key"},
		{
			Label: "Used by lookups", Value: render.Bytes(in.FilterBytes),
			Detail: render.Decimals(in.Routing.BitsPerKey, 1) + " bits per key, in " + render.Counted(in.Routing.Filters, "routing filter"),
		},
		{Label: "Wasted reads per miss", Value: render.Number(in.WastedReads), Detail: "expected, among the covered files"},
	}
	if x.Key != "" {
		page.Figures[1].Detail = fmt.Sprintf("from %.80q, %s", x.Key, page.Figures[1].Detail)
	}
	page.Figures = append(page.Figures, in.Measured.figures()...)
	if len(x.Files) > 0 {
		page.Sections = []render.Section{{Heading: "Files", Tables: []render.Table{x.table(v)}}}
	}
	return page
}

func (x *Index) table(v View) render.Table {
	t := render.Table{TextColumns: 3, Header: []string{"file", "status", "key type", "size"}}
	files := slices.Concat(
		slices.DeleteFunc(slices.Clone(x.Files), func(f IndexedFile) bool { return f.Covered }),
		slices.DeleteFunc(slices.Clone(x.Files), func(f IndexedFile) bool { return !f.Covered }),
	)
	if len(files) > v.rowLimit() {
		t.Caption = fmt.Sprintf("%d of %s, the uncovered first (--all lists every one):", v.foldedRows(), render.Counted(len(files), "file"))
		files = files[:v.foldedRows()]
	}
	for _, f := range files {
		size := ""
		if len(x.Paths) > 0 {
			size = render.Bytes(f.Bytes)
		}
		t.Rows = append(t.Rows, []string{f.File, f.Status, f.KeyType, size})
	}
	return t
}
