package dataset

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skipstone/skipstone/internal/input"
)

// isHidden reports a dot file, or the object with which Hadoop marks a folder.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "_$folder$")
}

// isMarkerFile reports what Hadoop and Spark write beside data, such as _SUCCESS.
func isMarkerFile(name string) bool {
	if !strings.HasPrefix(name, "_") {
		return false
	}
	hasDataExtension := input.Options{}.FormatFor(name) != input.Lines || path.Ext(name) == ".txt"
	return !hasDataExtension
}

// isMarkerFolder reports a folder such as _delta_log, but no partition such as _day=1.
func isMarkerFolder(name string) bool {
	return strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// pattern selects files by their slash-separated paths below a folder. It passes
// over hidden names and markers, unless it asks for them by their first character.
type pattern struct {
	text  string
	steps []string // text, split at its slashes
}

// everything is the pattern of a folder.
var everything = newPattern("**")

func newPattern(text string) pattern { return pattern{text: text, steps: strings.Split(text, "/")} }

// splitPattern returns the folder before the first wildcard, and what follows.
func splitPattern(text string) (folder string, p pattern, isPattern bool) {
	if !strings.ContainsAny(text, "*?[{") {
		return "", pattern{}, false
	}
	folder, rest := doublestar.SplitPattern(strings.TrimSuffix(text, "/"))
	return folder, newPattern(rest), doublestar.ValidatePattern(rest)
}

// admitsFile reports whether a file in an admitted folder is selected.
func (p pattern) admitsFile(below string) bool {
	name := path.Base(below)
	if (isHidden(name) || isMarkerFile(name)) && !p.asksFor(name) {
		return false
	}
	return p.matches(below)
}

// admitsFolder reports whether a folder in an admitted folder may hold a selected file.
func (p pattern) admitsFolder(below string) bool {
	name := path.Base(below)
	if (isHidden(name) || isMarkerFolder(name)) && !p.asksFor(name) {
		return false
	}
	return p.matches(below) || p.mayMatchBelow(below)
}

// admitsKey reports whether an object is selected, which takes every folder on
// its way too. A key that ends in a slash only marks a folder.
func (p pattern) admitsKey(below string) bool {
	if below == "" || strings.HasSuffix(below, "/") {
		return false
	}
	for i := 1; i < len(below); i++ {
		if below[i] == '/' && !p.admitsFolder(below[:i]) {
			return false
		}
	}
	return p.admitsFile(below)
}

// asksFor reports whether a step of the pattern matches name, and starts as it does.
func (p pattern) asksFor(name string) bool {
	return slices.ContainsFunc(p.steps, func(step string) bool {
		return strings.HasPrefix(step, name[:1]) && doublestar.MatchUnvalidated(step, name)
	})
}

// matches reports whether the pattern matches a path, or a folder above it.
func (p pattern) matches(below string) bool {
	if p.text == everything.text {
		return true
	}
	return doublestar.MatchUnvalidated(p.text+"/**", below) || doublestar.MatchUnvalidated(p.text, below)
}

// mayMatchBelow reports whether a folder's path is the start of a possible match.
func (p pattern) mayMatchBelow(folder string) bool {
	for i, name := range strings.Split(folder, "/") {
		if i == len(p.steps) {
			return false
		}
		step := p.steps[i]
		if step == "**" || strings.Contains(step, "{") { // these may span several names
			return true
		}
		if !doublestar.MatchUnvalidated(step, name) {
			return false
		}
	}
	return true
}
