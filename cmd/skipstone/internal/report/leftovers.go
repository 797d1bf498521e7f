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

// UnlistedFile is a finished segment that the manifest does not list.
type UnlistedFile struct {
	File     string    `json:"file"`
	Bytes    int64     `json:"bytes"`
	Modified time.Time `json:"modified"`
}

// NewUnlisted describes the files, in a list that JSON never shows as null.
func NewUnlisted(files []store.FileInfo) Unlisted {
	unlisted := Unlisted{}
	for _, f := range files {
		modified := f.ModTime.UTC().Truncate(time.Second)
		unlisted = append(unlisted, UnlistedFile{File: f.Name, Bytes: f.SizeBytes, Modified: modified})
	}
	return unlisted
}

// String says how many unlisted segments there are, and what they may be.
func (u Unlisted) String() string {
	var sizeBytes int64
	for _, f := range u {
		sizeBytes += f.Bytes
	}
	return fmt.Sprintf("%s of %s, which may be a running or a dead writer's, or the only copy of a commit that a restore undid",
		render.Counted(len(u), "unlisted segment"), render.Bytes(sizeBytes))
}

// The methods below take a nil Leftovers, which any target but a store has.

// unlistedLines are what verify prints.
func (l *Leftovers) unlistedLines() []string {
	if l == nil || len(l.Unlisted) == 0 {
		return nil
	}
	var lines []string
	for _, f := range l.Unlisted {
		lines = append(lines, fmt.Sprintf("unlisted: %s: %s, written %s", f.File, render.Bytes(f.Bytes), f.Modified.Format(time.RFC3339)))
	}
	return append(lines, "not part of the store: "+l.Unlisted.String())
}

func (l *Leftovers) retiredFigures() []render.Figure {
	if l == nil || l.RetiredBytes == 0 {
		return nil
	}
	const detail = "which compact removes after its grace period"
	return []render.Figure{{Label: "Retired files", Value: render.Bytes(l.RetiredBytes), Detail: detail}}
}

func (l *Leftovers) unlistedSections(v View) []render.Section {
	if l == nil || len(l.Unlisted) == 0 {
		return nil
	}
	t := render.Table{Caption: l.Unlisted.String() + ":", TextColumns: 2, Header: []string{"file", "written", "size"}}
	listed := l.Unlisted
	if len(listed) > v.rowLimit() {
		listed = listed[:v.foldedRows()]
		t.Caption = fmt.Sprintf("The first %d of %s (--all lists every one):", len(listed), l.Unlisted)
	}
	for _, f := range listed {
		t.Rows = append(t.Rows, []string{f.File, f.Modified.Format(time.RFC3339), render.Bytes(f.Bytes)})
	}
	return []render.Section{{Heading: "Not part of the store", Tables: []render.Table{t}}}
}
