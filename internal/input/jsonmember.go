package input

import (
	"bytes"
	"slices"
	"strings"
)

// member is a column of JSON rows. Each row is searched for it anew, whatever the others hold.
type member struct {
	column
	path jsonPath // in objects, unless they go by index
	// index is the member's place in arrays, and also in objects if byIndex is set. It is -1 for a name.
	index   int
	byIndex bool
	// inLists makes a list stand for its elements.
	inLists bool
	// dump and get print "key" and "value" as "key_hex" and "value_hex" where they
	// are not UTF-8. If the member is named dumpedAs, it is read in either form.
	dumpedAs string

	// name is the member's name as a file spells it, once a row has had it.
	name string
	seen bool

	// What pick found in the current row.
	row   []byte
	found []span // of row
	inHex bool
	twice bool // an object on the way had a name twice

	names, values unquoter
	fromHex       []byte
}

// span is a piece of a row. A row may have millions, so it is smaller than a slice.
type span struct{ start, end int32 }

func newMember(c column) member {
	m := member{column: c, path: newJSONPath(c.choice), index: -1}
	if number, ok := c.number(); ok && number > 0 {
		m.index = number - 1
		m.byIndex = true
	}
	return m
}

// pick finds the member in a row of valid JSON, and sets m.found.
func (m *member) pick(row []byte) {
	m.row = row
	m.found = m.found[:0]
	m.inHex = false
	m.twice = false
	m.names.noEscapes = bytes.IndexByte(row, '\\') < 0
	m.values.noEscapes = m.names.noEscapes

	if row[0] != '{' || m.byIndex {
		if m.pickByIndex(row) || row[0] != '{' {
			return
		}
	}
	m.followInObject(row, m.path)
	if len(m.found) == 0 && m.dumpedAs != "" && m.path[0].typed == m.dumpedAs {
		m.pickDumped(row)
	}
}

func (m *member) pickByIndex(row []byte) bool {
	walk := jsonWalk{rest: row}
	for i := 0; i <= m.index && walk.next(); i++ {
		if i < m.index {
			continue
		}
		m.add(walk.value, walk.name)
		m.inHex = walk.name != nil && m.isDumpedInHex(m.names.name(walk.name))
		return true
	}
	return false
}

const hexSuffix = "_hex"

func (m *member) isDumpedInHex(name []byte) bool {
	plain, ok := bytes.CutSuffix(name, []byte(hexSuffix))
	return ok && m.dumpedAs != "" && string(plain) == m.dumpedAs
}

func (m *member) pickDumped(object []byte) {
	walk := jsonWalk{rest: object}
	for walk.next() {
		if m.isDumpedInHex(m.names.name(walk.name)) {
			m.add(walk.value, nil)
			m.inHex = true
		}
	}
}

// withoutHexSuffix returns a row's names as if the member were not in hexadecimal,
// unless it was asked for in that form.
func (m *member) withoutHexSuffix(names []string) []string {
	if m.dumpedAs == "" || slices.Contains(names, m.dumpedAs) {
		return names
	}
	at := slices.Index(names, m.dumpedAs+hexSuffix)
	if at < 0 || slices.Contains(m.matches(names), at) {
		return names
	}

	renamed := slices.Clone(names)
	renamed[at] = m.dumpedAs
	return renamed
}

// follow adds what a path leads to from a value.
func (m *member) follow(value []byte, path jsonPath) {
	if value[0] == '{' {
		m.followInObject(value, path)
		return
	}
	if value[0] != '[' || !m.inLists {
		return
	}
	for leaf, rest := cutLeaf(value); len(leaf) > 0; leaf, rest = cutLeaf(rest) {
		if leaf[0] == '{' {
			m.followInObject(leaf, path)
		}
	}
}

// followInObject tries each way in which an object may have the path, the surest first: as one
// name, as a name with more below it, and as either in another spelling. A null does not end the search.
func (m *member) followInObject(object []byte, path jsonPath) {
	before := len(m.found)
	matches := 0
	mayBeNested := false
	walk := jsonWalk{rest: object}
	for walk.next() {
		rest, ok := path.below(m.names.name(walk.name))
		if ok && len(rest) == 0 {
			matches++
			m.add(walk.value, walk.name)
		} else if ok {
			mayBeNested = true
		}
	}

	if mayBeNested && !m.foundValueSince(before) {
		matches = m.followNested(object, path)
	}
	if matches > 1 {
		m.twice = true
	}
	if !m.foundValueSince(before) {
		m.followLoosely(object, path)
	}
}

// foundValueSince reports whether the search can end, given the length that m.found had at its start.
func (m *member) foundValueSince(before int) bool {
	switch len(m.found) - before {
	case 0:
		return false
	case 1:
		return !m.inLists || m.row[m.found[before].start] != 'n'
	default:
		return true
	}
}

// followNested follows the rest of a path below each member that starts it, and
// returns below how many it led anywhere.
func (m *member) followNested(object []byte, path jsonPath) int {
	matches := 0
	walk := jsonWalk{rest: object}
	for walk.next() {
		rest, ok := path.below(m.names.name(walk.name))
		if !ok || len(rest) == 0 {
			continue
		}
		before := len(m.found)
		m.follow(walk.value, rest)
		if len(m.found) > before {
			matches++
		}
	}
	return matches
}

// followLoosely follows a path by the members whose names differ from it only in how they are typed.
func (m *member) followLoosely(object []byte, path jsonPath) {
	walk := jsonWalk{rest: object}
	for walk.next() {
		name := m.names.name(walk.name)
		rest, ok := path.looselyBelow(name)
		if !ok {
			continue
		}
		if _, followedAlready := path.below(name); followedAlready {
			continue
		}
		if len(rest) == 0 {
			m.add(walk.value, walk.name)
		} else {
			m.follow(walk.value, rest)
		}
	}
}

// add adds a piece of m.row to m.found. It has that name, in quotes, unless it is in an array.
func (m *member) add(value, quotedName []byte) {
	start := cap(m.row) - cap(value)
	m.found = append(m.found, span{start: int32(start), end: int32(start + len(value))})
	if m.seen {
		return
	}

	m.seen = true
	switch {
	case m.row[0] != '{':
	case quotedName == nil || strings.Contains(m.path[0].typed, "."):
		m.name = m.path[0].typed
	default:
		m.name = string(m.names.name(quotedName))
	}
}

// raw returns one of the values that were found, as it was written.
func (m *member) raw(i int) []byte { return m.row[m.found[i].start:m.found[i].end] }

// shownName is the member as a message names it.
func (m *member) shownName() string {
	if m.name != "" {
		return excerpt(m.name)
	}
	return excerpt(m.path[0].typed)
}

// checkOnce refuses a row that must have the member exactly once.
func (m *member) checkOnce(line int) error {
	switch {
	case len(m.found) == 0:
		return problem(line, "the row has no column %s, which is its %s", m.shownName(), m.flag)
	case len(m.found) > 1:
		return m.foundTwice(line)
	default:
		return nil
	}
}

func (m *member) foundTwice(line int) error {
	return problem(line, "the object has %s twice", m.shownName())
}

// valueIn returns the decoded member of a row that must have it.
func (m *member) valueIn(row []byte, line int) ([]byte, error) {
	m.pick(row)
	if err := m.checkOnce(line); err != nil {
		return nil, err
	}
	return m.decode(m.raw(0), line)
}

// decode returns a string's text, and any other value as it was written. The
// result is valid until the next call.
func (m *member) decode(raw []byte, line int) ([]byte, error) {
	text := raw
	if raw[0] == '"' {
		unquoted, ok := m.values.text(raw)
		if !ok {
			return nil, problem(line, `column %s has half of a \u surrogate pair, which stands for no character`, m.shownName())
		}
		text = unquoted
	}
	if !m.inHex {
		return text, nil
	}

	decoded, err := AppendHex(m.fromHex[:0], trimSpace(text))
	if err != nil {
		return nil, problem(line, "the %s %v", m.dumpedAs, err)
	}
	m.fromHex = decoded
	return decoded, nil
}
