package files

import (
	"cmp"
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

	// KeyColumns are the first few names that the key columns had in the files that were read.
	KeyColumns []string
	// Warnings are what was odd in the listing, and in the files that were read.
	// WarningsLeftOut counts those past the first thousand.
	Warnings        []Warning
	WarningsLeftOut int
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
		Files:           len(u.view.files),
		Removed:         len(u.goneFiles()),
		PassedOver:      u.view.passedOver,
		Excluded:        u.excluded,
		KeyColumns:      u.keyColumns(),
		WarningsLeftOut: u.remarks.warnings.leftOut,
		Unreachable:     u.view.Unreachable(),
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

	for p := range u.profiles {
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
	for i := range u.remarks.keyColumns {
		for _, name := range u.remarks.keyColumns[i].texts(mostNames) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// fileWarnings has each text once, however many files it is about.
func (u *update) fileWarnings() []Warning {
	var warnings []Warning
	noKey := Warning{Text: "no row has a key in " + quoteAll(u.view.settings.Input.columns(), " or ")}
	for _, r := range u.reads {
		if r.profile.lacksKeys() {
			noKey.File = cmp.Or(noKey.File, r.file.Name)
			noKey.Files++
		}
	}
	if noKey.Files > 0 {
		warnings = append(warnings, noKey)
	}

	for _, r := range u.remarks.warnings.inOrder() {
		warnings = append(warnings, Warning{Text: r.text, File: u.view.files[r.file].Name, Files: r.count})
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
