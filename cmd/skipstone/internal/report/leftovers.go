package report

import (
	"fmt"
	"time"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
)

// Leftovers are the files that lie in a store, and are no part of it.
type Leftovers struct {
	RetiredBytes int64    `json:"retired_bytes"`
	Unlisted     Unlisted `json:"unlisted"`
}

// Unlisted are finished segments that the manifest does not list.
type Unlisted []UnlistedFile

// UnlistedFile is one of those.
type UnlistedFile struct {
	File     string    `json:"file"`
	Bytes    int64     `json:"bytes"`
	Modified time.Time `json:"modified"`
}

// NewUnlisted returns a list that JSON never shows as null.
func NewUnlisted(files []store.FileInfo) Unlisted {
	unlisted := Unlisted{}
	for _, f := range files {
		unlisted = append(unlisted, UnlistedFile{f.Name, f.SizeBytes, f.ModTime.UTC().Truncate(time.Second)})
	}
	return unlisted
}

// Bytes is their size.
func (u Unlisted) Bytes() (n int64) {
	for _, f := range u {
		n += f.Bytes
	}
	return n
}

// String says how many there are, and what they may be.
func (u Unlisted) String() string {
	return fmt.Sprintf("%s of %s, which may be a running or a dead writer's, or the only copy of a commit that a restore undid",
		render.Counted(len(u), "unlisted segment"), render.Bytes(u.Bytes()))
}

// lines are for verify.
func (l *Leftovers) lines() (lines []string) {
	if l == nil {
		return nil
	}
	for _, f := range l.Unlisted {
		lines = append(lines, fmt.Sprintf("unlisted: %s: %s, written %s", f.File, render.Bytes(f.Bytes), f.Modified.Format(time.RFC3339)))
	}
	if len(l.Unlisted) > 0 {
		lines = append(lines, "not part of the store: "+l.Unlisted.String())
	}
	return lines
}

func (l *Leftovers) figures() (figures []render.Figure) {
	if l != nil && l.RetiredBytes > 0 {
		figures = append(figures, render.Figure{Label: "Retired files", Value: render.Bytes(l.RetiredBytes), Detail: "which compact removes after its grace period"})
	}
	return figures
}

func (l *Leftovers) sections(v View) []render.Section {
	if l == nil || len(l.Unlisted) == 0 {
		return nil
	}
	table, listed := render.Table{TextColumns: 2, Header: []string{"file", "written", "size"}}, l.Unlisted
	table.Caption = l.Unlisted.String() + ":"
	if len(listed) > v.rowLimit() {
		listed = listed[:v.foldedRows()]
		table.Caption = fmt.Sprintf("The first %d of %s (--all lists every one):", len(listed), l.Unlisted)
	}
	for _, f := range listed {
		table.Rows = append(table.Rows, []string{f.File, f.Modified.Format(time.RFC3339), render.Bytes(f.Bytes)})
	}
	return []render.Section{{Heading: "Not part of the store", Tables: []render.Table{table}}}
}
