package dataset

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skipstone/skipstone/internal/input"
)

// passedOver reports a name in a folder that is not data: a hidden file, or
// what Hadoop and Spark mark with an underscore, such as _SUCCESS and _delta_log.
func passedOver(name string, isFolder bool) bool {
	switch {
	case strings.HasPrefix(name, "."), strings.HasSuffix(name, "_$folder$"):
		return true
	case !strings.HasPrefix(name, "_"):
		return false
	case isFolder:
		return !strings.Contains(name, "=") // a partition
	default:
		return input.Options{}.FormatFor(name) == input.Lines && path.Ext(name) != ".txt"
	}
}

// pattern selects files by their slash-separated paths below a folder.
type pattern struct {
	text  string
	parts []string
}

// everything is the pattern of a folder.
var everything = newPattern("**")

func newPattern(text string) pattern { return pattern{text, strings.Split(text, "/")} }

// splitPattern returns the folder before the first wildcard, and what follows.
func splitPattern(text string) (folder string, p pattern, ok bool) {
	if !strings.ContainsAny(text, "*?[{") {
		return "", p, false
	}
	folder, text = doublestar.SplitPattern(strings.TrimSuffix(text, "/"))
	return folder, newPattern(text), doublestar.ValidatePattern(text)
}

// admits reports whether the last name of a path may be, or lead to, a file of
// the pattern's. What is passed over must be asked for by its first character.
func (p pattern) admits(below string, isFolder bool) bool {
	name := path.Base(below)
	if passedOver(name, isFolder) && !slices.ContainsFunc(p.parts, func(part string) bool {
		return strings.HasPrefix(part, name[:1]) && doublestar.MatchUnvalidated(part, name)
	}) {
		return false
	}
	if p.text == everything.text || doublestar.MatchUnvalidated(p.text+"/**", below) || doublestar.MatchUnvalidated(p.text, below) {
		return true
	}
	if !isFolder {
		return false
	}
	for i, name := range strings.Split(below, "/") {
		if i == len(p.parts) || p.parts[i] == "**" || strings.Contains(p.parts[i], "{") {
			return i < len(p.parts)
		}
		if !doublestar.MatchUnvalidated(p.parts[i], name) {
			return false
		}
	}
	return true
}
