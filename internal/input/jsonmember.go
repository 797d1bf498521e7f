package input

import (
	"bytes"
	"slices"
)

// member is a column of JSON rows. The first row fixes it: in objects by name,
// since their order may vary, and in arrays by index.
type member struct {
	column
	name  string // in objects: as the first row spells it, or a dotted path
	index int    // in arrays
	// inLists makes a list stand for its elements, and lets a row lack the member.
	inLists bool
	// folded is set if the first row lacked the member, and so did not show how it is spelled.
	folded string
	// dump and get print "key" and "value" as "key_hex" and "value_hex" where they
	// are not UTF-8. If the member is named dumpedAs, it is read in either form.
	dumpedAs string

	// What pick found in the current row.
	found [][]byte // as written
	inHex bool
	twice bool // an object on the way had a name twice

	decoded     []byte // the row's strings without their escapes
	decodedName []byte
}

// pick finds the member in a row of valid JSON, and sets m.found.
func (m *member) pick(row []byte, line int) error {
	m.found = m.found[:0]
	m.decoded = m.decoded[:0]
	m.inHex = false
	m.twice = false

	if row[0] != '{' {
		m.pickElement(row)
		return nil
	}
	m.pickMember(row)
	if m.twice {
		return problem(line, "the object has %s twice", excerpt(m.name))
	}
	return nil
}

func (m *member) pickElement(array []byte) {
	walk := jsonWalk{rest: array}
	for i := 0; walk.next(); i++ {
		if i == m.index {
			m.add(walk.value)
			return
		}
	}
}

// pickMember tries each way in which an object may name the member, the surest first.
func (m *member) pickMember(object []byte) {
	present := false
	if m.inLists && m.name != m.choice && m.named() {
		// The name as it was typed outranks one that only the first row suggested.
		present = m.follow(object, m.choice)
	}
	if !present {
		present = m.follow(object, m.name)
	}

	if len(m.found) == 0 && m.dumpedAs != "" && m.name == m.dumpedAs {
		m.inHex = m.follow(object, m.name+hexSuffix)
	}
	if !present && !m.inHex && m.folded != "" {
		m.pickFolded(object)
	}
}

// pickFolded adds the members whose names differ from the choice only in how they are typed.
func (m *member) pickFolded(object []byte) {
	walk := jsonWalk{rest: object}
	for walk.next() {
		if walk.value[0] != '{' && foldsTo(m.memberName(walk.name), m.folded) {
			m.add(walk.value)
		}
	}
}

const hexSuffix = "_hex"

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

func (m *member) missing(line int) error {
	return problem(line, "the row has no column %s, which is its %s", excerpt(m.name), m.flag)
}

// valueIn returns the decoded member of a row that must have it.
func (m *member) valueIn(row []byte, line int) ([]byte, error) {
	if err := m.pick(row, line); err != nil {
		return nil, err
	}
	if len(m.found) == 0 {
		return nil, m.missing(line)
	}
	return m.decode(m.found[0], line)
}

// follow adds what a dotted path leads to, and reports whether it led anywhere.
func (m *member) follow(value []byte, path string) bool {
	switch {
	case value[0] == '{':
		return m.followInObject(value, path)
	case value[0] == '[' && m.inLists:
		return m.followInList(value, path)
	default:
		return false
	}
}

func (m *member) followInList(list []byte, path string) bool {
	present := false
	walk := jsonWalk{rest: list}
	for walk.next() {
		if m.follow(walk.value, path) {
			present = true
		}
	}
	return present
}

// followInObject tries the whole path as one name first, since names may hold dots themselves.
func (m *member) followInObject(object []byte, path string) bool {
	matches := 0
	mayBeNested := false
	walk := jsonWalk{rest: object}
	for walk.next() {
		name := m.memberName(walk.name)
		if string(name) == path {
			matches++
			m.add(walk.value)
		} else if startsPath(name, path) {
			mayBeNested = true
		}
	}

	if matches == 0 && mayBeNested {
		matches = m.followNested(object, path)
	}
	if matches > 1 {
		m.twice = true
	}
	return matches > 0
}

// followNested follows the rest of a path below each member that starts it, and
// returns below how many it led anywhere.
func (m *member) followNested(object []byte, path string) int {
	matches := 0
	walk := jsonWalk{rest: object}
	for walk.next() {
		name := m.memberName(walk.name)
		if !startsPath(name, path) {
			continue
		}
		if m.follow(walk.value, path[len(name)+1:]) {
			matches++
		}
	}
	return matches
}

func startsPath(name []byte, path string) bool {
	return len(name) < len(path) && path[len(name)] == '.' && string(name) == path[:len(name)]
}

// add adds a value to m.found or, where lists stand for their elements, each of those.
func (m *member) add(value []byte) {
	if !m.inLists || value[0] != '[' {
		m.found = append(m.found, value)
		return
	}
	walk := jsonWalk{rest: value}
	for walk.next() {
		m.add(walk.value)
	}
}

// memberName returns a name's text, valid until the next call.
func (m *member) memberName(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	name, ok := appendUnquoted(m.decodedName[:0], quoted)
	m.decodedName = name
	if !ok {
		return quoted // what was decoded of it could be another member's name
	}
	return name
}

// decode returns a string's text, and any other value as it was written. The
// result is valid until the next row is picked.
func (m *member) decode(raw []byte, line int) ([]byte, error) {
	if raw[0] != '"' {
		return raw, nil
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], nil
	}

	start := len(m.decoded)
	decoded, ok := appendUnquoted(reserve(m.decoded, len(raw)), raw)
	m.decoded = decoded
	if !ok {
		return nil, problem(line, `column %s has half of a \u surrogate pair, which stands for no character`, excerpt(m.name))
	}
	return decoded[start:], nil
}
