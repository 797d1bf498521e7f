package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/render"
)

// Index is what an Inspection has only for an index of other files.
type Index struct {
	// Paths and PathsFrom are empty if a program other than this command keeps the index.
	Paths     []string `json:"paths"`
	PathsFrom string   `json:"paths_from,omitempty"`
	Exclude   []string `json:"exclude,omitempty"`
	// Key is the first of Keys.
	Key        string        `json:"key,omitempty"`
	Keys       []string      `json:"keys,omitempty"`
	Parts      int           `json:"parts"`
	Uncovered  int           `json:"files_uncovered"`
	Gone       int           `json:"files_gone"`
	Files      []IndexedFile `json:"files"`
	PassedOver []string      `json:"passed_over,omitempty"`
}

// IndexedFile is one of the user's files.
type IndexedFile struct {
	File    string `json:"file"`
	Status  string `json:"status"`
	KeyType string `json:"key_type,omitempty"`
	Bytes   int64  `json:"bytes,omitempty"`
	Covered bool   `json:"-"`
}

// page completes the page of an inspection.
func (x *Index) page(in *Inspection, page render.Page, v View) render.Page {
	if x.knowsFiles() {
		page.Subtitle = fmt.Sprintf("index of %s at generation %d", x.describePaths(), in.Generation)
	}
	page.Figures = append(x.figures(in), in.Measured.figures()...)
	if len(x.Files) > 0 {
		page.Sections = []render.Section{{Heading: "Files", Tables: []render.Table{x.table(v)}}}
	}
	if len(x.PassedOver) > 0 {
		page.Sections = append(page.Sections, render.Section{Heading: "Passed over", Tables: []render.Table{x.passedOverTable(v)}})
	}
	return page
}

func (x *Index) describePaths() string {
	var parts []string
	if len(x.Paths) > 0 {
		parts = append(parts, fmt.Sprintf("%q", x.Paths))
	}
	if x.PathsFrom != "" {
		parts = append(parts, fmt.Sprintf("the paths in %q", x.PathsFrom))
	}
	text := strings.Join(parts, " and ")
	if len(x.Exclude) > 0 {
		text += fmt.Sprintf(" without %q", x.Exclude)
	}
	return text
}

func (x *Index) passedOverTable(v View) render.Table {
	names := x.PassedOver
	t := render.Table{TextColumns: 1, Header: []string{"marker, link or special file"}}
	if len(names) > v.rowLimit() {
		t.Caption = fmt.Sprintf("%d of %s (--all lists every one):", v.foldedRows(), render.Comma(len(names)))
		names = names[:v.foldedRows()]
	}
	for _, name := range names {
		t.Rows = append(t.Rows, []string{name})
	}
	return t
}

// knowsFiles reports whether the files were listed, and so have sizes.
func (x *Index) knowsFiles() bool { return len(x.Paths) > 0 || x.PathsFrom != "" }

func (x *Index) figures(in *Inspection) []render.Figure {
	filesDetail := render.Counted(x.Parts, "indexed part")
	if x.knowsFiles() {
		var dataBytes int64
		for _, f := range x.Files {
			dataBytes += f.Bytes
		}
		filesDetail = render.Bytes(dataBytes) + ", " + filesDetail
	}

	keysDetail := "each once in a part"
	if len(x.Keys) > 0 {
		quoted := make([]string, len(x.Keys))
		for i, key := range x.Keys {
			quoted[i] = fmt.Sprintf("%.80q", key)
		}
		keysDetail = fmt.Sprintf("from %s, %s", strings.Join(quoted, " and "), keysDetail)
	}

	sizeDetail := render.Decimals(Ratio(in.Bytes, in.Keys), 2) + " bytes per key"
	filtersDetail := render.Decimals(in.Routing.BitsPerKey, 1) + " bits per key, in " + render.Counted(in.Routing.Filters, "routing filter")
	return []render.Figure{
		{Label: "Files", Value: render.Comma(len(x.Files)), Detail: filesDetail},
		{Label: "Keys", Value: render.Comma(in.Keys), Detail: keysDetail},
		{Label: "Index size", Value: render.Bytes(in.Bytes), Detail: sizeDetail},
		{Label: "Used by lookups", Value: render.Bytes(in.FilterBytes), Detail: filtersDetail},
		{Label: "Wasted reads per miss", Value: render.Number(in.WastedReads), Detail: "expected, among the covered files"},
	}
}

func (x *Index) table(v View) render.Table {
	var uncovered, covered []IndexedFile
	for _, f := range x.Files {
		if f.Covered {
			covered = append(covered, f)
		} else {
			uncovered = append(uncovered, f)
		}
	}
	files := slices.Concat(uncovered, covered)

	t := render.Table{TextColumns: 3, Header: []string{"file", "status", "key type", "size"}}
	if len(files) > v.rowLimit() {
		t.Caption = fmt.Sprintf("%d of %s, the uncovered first (--all lists every one):", v.foldedRows(), render.Counted(len(files), "file"))
		files = files[:v.foldedRows()]
	}
	for _, f := range files {
		size := ""
		if x.knowsFiles() {
			size = render.Bytes(f.Bytes)
		}
		t.Rows = append(t.Rows, []string{f.File, f.Status, f.KeyType, size})
	}
	return t
}
