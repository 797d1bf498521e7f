package dataset

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skipstone/skipstone/internal/fault"
)

// CheckExclusion refuses what cannot be one of a selection's Exclude.
func CheckExclusion(text string) error {
	if strings.Trim(text, "/") == "" || !doublestar.ValidatePattern(filepath.ToSlash(text)) {
		return fault.Invalid("%q is no pattern of files to exclude", text)
	}
	return nil
}

// QuoteName returns a pattern that matches a name, whatever characters it has.
func QuoteName(name string) string {
	var quoted strings.Builder
	for _, r := range filepath.ToSlash(name) {
		switch {
		case strings.ContainsRune("*?[{", r):
			quoted.WriteString("[" + string(r) + "]") // a backslash would be a separator on Windows
		case r == '}':
			quoted.WriteString("[}]")
		case r == '\\' || r < ' ' || r == '\uFFFD':
			quoted.WriteByte('?')
		default:
			quoted.WriteRune(r)
		}
	}
	return quoted.String()
}

// exclusion is one pattern of what to leave out, in the two ways in which it is
// meant: as a path like any other, and as the last steps of a name. The second
// never looks above the selection's path, so "tmp/**" leaves /tmp/lake alone.
type exclusion struct {
	whole string
	tail  string // "" for a pattern that says where it starts
}

type exclusions []exclusion

func newExclusions(selection Selection) exclusions {
	var all exclusions
	for _, text := range selection.Exclude {
		text = strings.TrimSuffix(filepath.ToSlash(text), "/")
		e := exclusion{whole: text}
		if IsRelative(text) {
			e.whole = anchor(selection.Dir, text)
		}
		if IsRelative(text) && !strings.HasPrefix(text, "./") && !strings.HasPrefix(text, "../") {
			e.tail = anySteps + "/" + text
		}
		all = append(all, e)
	}
	return all
}

// anchor makes a relative pattern absolute.
func anchor(dir, text string) string {
	text = path.Clean(text)
	for strings.HasPrefix(text, "../") {
		dir = Absolute(dir, "..")
		text = text[len("../"):]
	}
	return path.Join(QuoteName(dir), text)
}

// match takes a full name, and the same from the last step of its path on, with slashes.
func (all exclusions) match(name, fromPath string) bool {
	for _, e := range all {
		if doublestar.MatchUnvalidated(e.whole, filepath.ToSlash(name)) {
			return true
		}
		if e.tail != "" && doublestar.MatchUnvalidated(e.tail, fromPath) {
			return true
		}
	}
	return false
}

// matchFile is match for a file that a path names. No walk has passed its folders,
// so it also tries those that the path has, as it was written.
func (all exclusions) matchFile(name, written string) bool {
	if len(all) == 0 {
		return false
	}
	written = filepath.ToSlash(written)
	for _, e := range all {
		if doublestar.MatchUnvalidated(e.whole+"/*/"+anySteps, filepath.ToSlash(name)) {
			return true
		}
		if e.tail != "" && doublestar.MatchUnvalidated(e.tail+"/*/"+anySteps, written) {
			return true
		}
	}
	return all.match(name, written)
}
