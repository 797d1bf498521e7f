package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files"
)

// So many of each are shown, so that a quirk of every file does not hide all else.
const (
	mostWarnings   = 10
	mostKeyColumns = 10
	mostPassedOver = 3
	mostExclusions = 50
)

func (x *indexer) printUpdate(info files.UpdateInfo, stats index.Stats) error {
	x.printWarnings(info.Warnings, info.WarningsLeftOut)
	if info.Files == 0 && len(info.Unreachable) == 0 {
		x.warnf("there are no files to index")
	}
	if x.json {
		return x.printJSON(newIndexSummary(info, stats))
	}
	x.printSummary(info, stats)
	return nil
}

func (x *indexer) printWarnings(warnings []files.Warning, leftOut int) {
	for i, w := range warnings {
		file, text := render.Printable(w.File), render.Printable(w.Text)
		switch {
		case i == mostWarnings:
			x.warnf("%s left out", render.Counted(len(warnings)-i+leftOut, "more warning"))
			return
		case w.Files == 0:
			x.warnf("%s", text)
		case w.Files == 1:
			x.warnf("%s: %s", file, text)
		default:
			x.warnf("%s: %s (likewise in %s)", file, text, render.Counted(w.Files-1, "more file"))
		}
	}
}

// indexSummary is what index --json prints.
type indexSummary struct {
	Files           int               `json:"files"`
	Keys            int64             `json:"keys"`
	Added           int               `json:"added"`
	Changed         int               `json:"changed"`
	Removed         int               `json:"removed"`
	Bytes           int64             `json:"bytes"`
	Uncovered       []report.Omission `json:"uncovered"`
	UnparsedLines   int64             `json:"unparsed_lines"`
	FilesWithoutKey int               `json:"files_without_key"`
	PassedOver      int               `json:"passed_over"`
	Excluded        int               `json:"excluded"`
	Reused          int               `json:"reused"`
}

func newIndexSummary(info files.UpdateInfo, stats index.Stats) indexSummary {
	summary := indexSummary{
		Files:           info.Files,
		Keys:            stats.Entries,
		Added:           info.Added,
		Changed:         info.Changed,
		Removed:         info.Removed,
		Reused:          info.Reused,
		Bytes:           stats.SizeBytes,
		Uncovered:       []report.Omission{},
		UnparsedLines:   info.UnparsedLines,
		FilesWithoutKey: info.FilesWithoutKey,
		PassedOver:      len(info.PassedOver),
		Excluded:        info.Excluded,
	}
	for _, f := range slices.Concat(info.Unreachable, info.Failures) {
		summary.Uncovered = append(summary.Uncovered, report.Omission{File: f.File, Reason: f.Err.Error()})
	}
	return summary
}

func (x *indexer) printSummary(info files.UpdateInfo, stats index.Stats) {
	fmt.Fprintf(x.stdout, "indexed %s with %s in %s: %s added, %s changed, %s removed",
		render.Counted(info.Files-len(info.Failures), "file"), render.Counted(stats.Entries, "key"), render.Bytes(stats.SizeBytes),
		render.Comma(info.Added), render.Comma(info.Changed), render.Comma(info.Removed))

	// The names show a wrong column for what it is.
	before := ", keyed by"
	for _, column := range info.KeyColumns[:min(len(info.KeyColumns), mostKeyColumns)] {
		fmt.Fprintf(x.stdout, "%s %.80q", before, column)
		before = " or"
	}
	fmt.Fprintln(x.stdout)

	if info.FilesByWords > 0 {
		fmt.Fprintf(x.stdout, "%s indexed by words\n", render.Counted(info.FilesByWords, "file"))
	}
	if info.Reused > 0 {
		fmt.Fprintf(x.stdout, "%s renamed or appended to, and not indexed anew\n", render.Counted(info.Reused, "file"))
	}
	if info.UnparsedLines > 0 {
		fmt.Fprintf(x.stdout, "%s, indexed by words\n", render.Counted(info.UnparsedLines, "unparsed line"))
	}
	if info.FilesWithoutKey > 0 {
		fmt.Fprintf(x.stdout, "%s without a key\n", render.Counted(info.FilesWithoutKey, "file"))
	}
	if n := len(info.PassedOver); n > 0 {
		names := strings.Join(info.PassedOver[:min(n, mostPassedOver)], ", ")
		if n > mostPassedOver {
			names += ", and more that inspect lists"
		}
		fmt.Fprintf(x.stdout, "%s passed over: %s\n", render.Comma(n), render.Printable(names))
	}
	if info.Excluded > 0 {
		fmt.Fprintf(x.stdout, "%s excluded\n", render.Comma(info.Excluded))
	}
}

// failFiles ends a command that did the rest of its work without some files.
func (a *app) failFiles(location target.Location, settings files.Settings, failures []files.Failure, consequence string) error {
	if err := a.stdout.Flush(); err != nil {
		return err
	}
	for _, f := range failures {
		a.stderr.printf("%v", f)
	}
	a.stderr.printf("%s %s", render.Counted(len(failures), "file"), consequence)

	patterns := files.Exclusions(failures)
	if len(patterns) == 0 {
		return exitIO
	}
	var flags []string // they replace those that the index remembers
	for _, pattern := range slices.Concat(settings.Exclude, patterns[:min(len(patterns), mostExclusions)]) {
		flags = append(flags, "--exclude", pattern)
	}
	a.stderr.printf("what is not text may hold keys that do not show; to leave it out:\n  %s", location.Command("index", flags...))
	return exitIO
}
