package input

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// column is the value of --key or --value.
type column struct {
	flag, choice string
}

func keyColumn(choice string) column { return column{flag: "--key", choice: choice} }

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

// findAll returns the indexes of the column among the names on a line. A number past the
// last column may still be a name, such as 2024.
func (c column) findAll(names []string) []int {
	if n, ok := c.number(); ok && 1 <= n && n <= len(names) {
		return []int{n - 1}
	}
	return c.matches(names)
}

// find returns the index of a column that must be among the names exactly once.
func (c column) find(names []string, line int) (int, error) {
	matches := c.findAll(names)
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

// namedColumns returns those of the columns that were chosen by a name.
func namedColumns(columns ...column) []column {
	var named []column
	for _, c := range columns {
		if c.named() {
			named = append(named, c)
		}
	}
	return named
}

// namesAny reports whether one of the columns is among the names.
func namesAny(names []string, columns []column) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return len(c.matches(names)) > 0 })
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

// foldedASCII is foldRune of each ASCII character.
var foldedASCII = func() (folded [utf8.RuneSelf]int8) {
	for c := range folded {
		folded[c] = int8(foldRune(rune(c)))
	}
	return folded
}()

// cutFolded is strings.CutPrefix of folded and the foldName of name. For ASCII it allocates nothing.
func cutFolded(folded string, name []byte) (rest string, ok bool) {
	if !isASCII(name) {
		return strings.CutPrefix(folded, foldName(string(name)))
	}
	for _, c := range name {
		letter := foldedASCII[c]
		if letter < 0 {
			continue
		}
		if folded == "" || folded[0] != byte(letter) {
			return "", false
		}
		folded = folded[1:]
	}
	return folded, true
}

// maxNames is how many of a file's names are kept to be shown.
const maxNames = 64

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
