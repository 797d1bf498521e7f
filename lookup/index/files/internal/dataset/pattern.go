package dataset

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// anySteps is the step of a pattern that matches any number of names.
const anySteps = "**"

// pattern is what remains to be matched below some folder: for each way in which
// it still can be, the steps that are left. It follows a walk name by name, so two
// ways to one folder select the same files if they leave the same pattern. All
// that is below a match matches too.
type pattern []string

// everything is the pattern of a folder. A way with no steps left has matched.
var everything = pattern{""}

// splitPattern returns the folder before the first wildcard, and what follows.
func splitPattern(text string) (folder string, p pattern, isPattern bool) {
	if !strings.ContainsAny(text, "*?[{") {
		return "", nil, false
	}
	folder, rest := doublestar.SplitPattern(strings.TrimSuffix(text, "/"))
	if !doublestar.ValidatePattern(rest) {
		return "", nil, false
	}
	return folder, newPattern(expandBraces(rest)), true
}

// expandBraces writes out the choices of braces that hold a slash, since those
// span several steps. The text is a valid pattern.
func expandBraces(text string) []string {
	var cuts []int // the outer brace, and the commas within it
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '{':
			depth++
			if depth == 1 {
				cuts = []int{i}
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 0:
			depth--
			if depth == 0 && strings.Contains(text[cuts[0]:i], "/") {
				return expandChoices(text, append(cuts, i))
			}
		}
	}
	return []string{text}
}

// expandChoices replaces one pair of braces, at the first and the last of cuts, with each choice in turn.
func expandChoices(text string, cuts []int) []string {
	before, after := text[:cuts[0]], text[cuts[len(cuts)-1]+1:]
	var expanded []string
	for i := range len(cuts) - 1 {
		expanded = append(expanded, expandBraces(before+text[cuts[i]+1:cuts[i+1]]+after)...)
	}
	return expanded
}

// newPattern adds the ways in which a leading ** matches no name.
func newPattern(ways []string) pattern {
	for i := 0; i < len(ways); i++ {
		if step, rest, _ := strings.Cut(ways[i], "/"); step == anySteps {
			ways = append(ways, rest)
		}
	}
	if slices.Contains(ways, "") {
		return everything
	}
	slices.Sort(ways)
	return slices.Compact(ways)
}

// matched reports whether the names so far match, and so all below them.
func (p pattern) matched() bool { return len(p) > 0 && p[0] == "" }

// after returns what remains after one more name. It is empty if nothing can match.
func (p pattern) after(name string) pattern {
	if p.matched() {
		return p
	}
	var ways []string
	for _, way := range p {
		step, rest, _ := strings.Cut(way, "/")
		if step == anySteps {
			ways = append(ways, way)
		} else if doublestar.MatchUnvalidated(step, name) {
			ways = append(ways, rest)
		}
	}
	return newPattern(ways)
}

// selects reports whether a path below the pattern's folder matches.
func (p pattern) selects(below string) bool {
	for name := range strings.SplitSeq(below, "/") {
		p = p.after(name)
	}
	return p.matched()
}

// asksFor reports whether the next step matches a name, and starts as it does.
func (p pattern) asksFor(name string) bool {
	return slices.ContainsFunc(p, func(way string) bool {
		step, _, _ := strings.Cut(way, "/")
		return strings.HasPrefix(step, name[:1]) && doublestar.MatchUnvalidated(step, name)
	})
}

// String is equal for patterns that are.
func (p pattern) String() string { return strings.Join(p, "\x00") }
