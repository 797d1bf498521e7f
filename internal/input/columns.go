package input

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// column is the value of --key or --value.
type column struct {
	flag, choice string
}

func keyColumnOf(opts Options) column { return column{flag: "--key", choice: cmp.Or(opts.Key, "1")} }

// valueColumnOf has an empty choice if the value is the whole row.
func valueColumnOf(opts Options) column { return column{flag: "--value", choice: opts.Value} }

// number returns the column's number, if it was chosen by one.
func (c column) number() (int, bool) {
	n, err := strconv.Atoi(c.choice)
	return n, err == nil
}

// named reports whether the column was chosen by a name.
func (c column) named() bool {
	_, numeric := c.number()
	return c.choice != "" && !numeric
}

// find returns the column's index among the names on a line. A number past the
// last column may still be a name, such as 2024.
func (c column) find(names []string, line int) (int, error) {
	if n, ok := c.number(); ok && 1 <= n && n <= len(names) {
		return n - 1, nil
	}

	matches := c.matches(names)
	switch len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		return 0, columnProblem(line, "there is no column %q for %s; the columns, numbered from 1, are %s",
			c.choice, c.flag, listNames(names))
	default:
		return 0, columnProblem(line, "columns %d and %d are both named %q; give %s a number",
			matches[0]+1, matches[1]+1, c.choice, c.flag)
	}
}

// numberedNames returns the names of n columns that have none: "1", "2" and so on.
func numberedNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return names
}

// isPath reports a choice that is none of the names, and may lead below one.
func (c column) isPath(names []string) bool {
	return strings.Contains(c.choice, ".") && len(c.matches(names)) == 0
}

// matches returns the columns of exactly that name or, failing that, those
// that differ from it only in how it was typed.
func (c column) matches(names []string) []int {
	var exact, loose []int
	folded := foldName(c.choice)
	for i, name := range names {
		if name == c.choice {
			exact = append(exact, i)
		} else if folded != "" && foldName(name) == folded {
			loose = append(loose, i)
		}
	}
	if exact != nil {
		return exact
	}
	return loose
}

// foldName makes "User ID", "user_id" and "userId" one name.
func foldName(name string) string { return strings.Map(foldRune, norm.NFC.String(name)) }

// foldRune returns a negative rune for one that is dropped, as strings.Map takes it.
func foldRune(r rune) rune {
	if unicode.IsSpace(r) || r == '_' || r == '-' {
		return -1
	}
	return unicode.ToLower(r)
}

// foldsTo reports whether foldName would give folded. For ASCII it allocates nothing.
func foldsTo(name []byte, folded string) bool {
	if !isASCII(name) {
		return foldName(string(name)) == folded
	}
	for _, c := range name {
		r := foldRune(rune(c))
		if r < 0 {
			continue
		}
		if folded == "" || rune(folded[0]) != r {
			return false
		}
		folded = folded[1:]
	}
	return folded == ""
}

func listNames(names []string) string {
	const maxListed = 12
	var listed []string
	for _, name := range names[:min(len(names), maxListed)] {
		listed = append(listed, excerpt(name))
	}
	if len(names) > maxListed {
		listed = append(listed, fmt.Sprintf("and %d more", len(names)-maxListed))
	}
	return strings.Join(listed, ", ")
}

// memberNames gives each column a name of its own in a JSON object, where a
// repeated one would hide a cell. A column without a name goes by its number.
func memberNames(names []string) []string {
	taken := make(map[string]bool, len(names)) // what a made-up name must not be
	for _, name := range names {
		taken[name] = true
	}

	members := make([]string, len(names))
	given := map[string]bool{}
	for i, name := range names {
		if name == "" || given[name] {
			name = makeUpName(name, i+1, taken)
			taken[name] = true
		}
		given[name] = true
		members[i] = name
	}
	return members
}

// makeUpName returns a name such as "v_3" or "3" that is not taken.
func makeUpName(name string, number int, taken map[string]bool) string {
	if name != "" {
		name += "_"
	}
	name += strconv.Itoa(number)
	for taken[name] {
		name += "_"
	}
	return name
}
