package files

import (
	"fmt"
	"slices"
	"strings"
)

// UpdateInfo is what an update did.
type UpdateInfo struct {
	// Files is how many the paths lead to, those that failed included.
	Files int
	// Added, Changed and Removed count the files whose entries were written or dropped.
	Added, Changed, Removed int
	// Reused counts those of the added and changed files that took over entries, as after a rename or an append.
	Reused int

	// UnparsedLines are the lines, in all covered files, that are not in their file's
	// format. They are found by their words.
	UnparsedLines int64
	// FilesWithoutKey are the covered files that have rows, and no key in any.
	FilesWithoutKey int
	// FilesByWords are the covered files that are indexed by their words.
	FilesByWords int
	// PassedOver is as for [View.PassedOver], and Excluded counts the files and
	// folders that [Settings.Exclude] left out.
	PassedOver []string
	Excluded   int

	// KeyColumns are the names that the key columns had in the files that were read.
	KeyColumns []string
	// Warnings are what was odd in the listing, and in the files that were read.
	Warnings []Warning
	// Failures are the files that could not be indexed, which stay uncovered.
	// Unreachable is as for [View.Unreachable]. The index keeps what it had from there.
	Failures, Unreachable []Failure
}

// Warning is something odd that has one reading, such as keys with spaces around them.
type Warning struct {
	Text string
	// File is the first file that it is about, if any, and Files is how many there are.
	File  string
	Files int
}

func (u *update) summarise() UpdateInfo {
	info := UpdateInfo{
		Files:       len(u.view.files),
		Removed:     len(u.goneFiles()),
		PassedOver:  u.view.passedOver,
		Excluded:    u.excluded,
		KeyColumns:  u.keyColumns(),
		Unreachable: u.view.Unreachable(),
	}
	for _, text := range u.view.warnings {
		info.Warnings = append(info.Warnings, Warning{Text: text})
	}
	info.Warnings = slices.Concat(info.Warnings, u.warnings, u.fileWarnings())

	for _, r := range u.reads {
		if r.reused {
			info.Reused++
		}
		switch {
		case r.vanished():
			info.Files--
		case r.err != nil:
			info.Failures = append(info.Failures, Failure{File: r.file.Name, Err: r.err})
		case r.file.Status == Added:
			info.Added++
		default:
			info.Changed++
		}
	}

	for _, p := range u.profiles() {
		info.UnparsedLines += p.unparsedLines
		if p.lacksKeys() {
			info.FilesWithoutKey++
		}
		if p.byWords {
			info.FilesByWords++
		}
	}
	return info
}

// keyColumns has each name once, those of the first key column first.
func (u *update) keyColumns() []string {
	var names []string
	seen := map[string]bool{"": true}
	for column := range u.view.settings.Input.columns() {
		for _, r := range u.reads {
			if r.profile.typesIn(column) == 0 || len(r.summary.Columns) == 0 {
				continue
			}
			if name := r.summary.Columns[column].Name; !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names
}

// fileWarnings has each text once, however many files it is about.
func (u *update) fileWarnings() []Warning {
	var warnings []Warning
	positions := map[string]int{}
	add := func(file, text string) {
		position, seen := positions[text]
		if !seen {
			position = len(warnings)
			positions[text] = position
			warnings = append(warnings, Warning{Text: text, File: file})
		}
		warnings[position].Files++
	}

	noKey := fmt.Sprintf("no row has a key in %s", quoteAll(u.view.settings.Input.columns(), " or "))
	for _, r := range u.reads {
		for _, text := range r.summary.Warnings {
			add(r.file.Name, strings.TrimPrefix(text, r.file.Name+": "))
		}
		if r.profile.lacksKeys() {
			add(r.file.Name, noKey)
		}
	}
	return warnings
}

func quoteAll(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%.80q", name)
	}
	return strings.Join(quoted, separator)
}
