package input

import (
	"bytes"
	"slices"
)

// member is a column of JSON rows. The first row fixes it: in objects by name,
// since their order may vary, and in arrays by index.
type member struct {
	column
	name  string // or a dotted path
	index int
	many  bool // a list stands for its elements
	// folded is set if the first row lacked the member, and so did not show how it is spelled.
	folded string
	// dump and get print "key" and "value" as "key_hex" and "value_hex" where they
	// are not UTF-8. If the member is named dumpedAs, it is read in either form.
	dumpedAs string

	inHex      bool
	found      [][]byte // in the current row, as written
	twice      bool     // an object on the way had a name twice
	text, temp []byte   // strings and names without their escapes
}

// pick finds the member in a row of valid JSON.
func (m *member) pick(row []byte, line int) error {
	m.found, m.text, m.twice = m.found[:0], m.text[:0], false
	if row[0] != '{' {
		for walk, i := (jsonWalk{rest: row}), 0; i <= m.index && walk.next(); i++ {
			if i == m.index {
				m.add(walk.value)
			}
		}
		return nil
	}
	// The name as it was typed outranks one that only the first row suggested.
	found := m.many && m.name != m.choice && m.named() && m.follow(row, m.choice) || m.follow(row, m.name)
	m.inHex = len(m.found) == 0 && m.dumpedAs != "" && m.name == m.dumpedAs && m.follow(row, m.name+hexSuffix)
	if !found && !m.inHex && m.folded != "" {
		for walk := (jsonWalk{rest: row}); walk.next(); {
			if walk.value[0] != '{' && foldsTo(m.memberName(walk.name), m.folded) {
				m.add(walk.value)
			}
		}
	}
	if m.twice {
		return problem(line, "the object has %s twice", excerpt(m.name))
	}
	return nil
}

const hexSuffix = "_hex"

// withoutHexSuffix returns a row's names as if the member were not in hexadecimal,
// unless it was asked for in that form.
func (m *member) withoutHexSuffix(names []string) []string {
	at := slices.Index(names, m.dumpedAs+hexSuffix)
	if m.dumpedAs == "" || at < 0 || slices.Contains(names, m.dumpedAs) || slices.Contains(m.matches(names), at) {
		return names
	}
	return slices.Replace(slices.Clone(names), at, at+1, m.dumpedAs)
}

// pickOne is pick for a member that every row must have.
func (m *member) pickOne(row []byte, line int) error {
	err := m.pick(row, line)
	if err == nil && len(m.found) == 0 {
		return problem(line, "the row has no column %s, which is its %s", excerpt(m.name), m.flag)
	}
	return err
}

// follow adds what a dotted path leads to, and reports whether it led anywhere.
// Names may hold dots themselves, and the whole path is tried as one name first.
func (m *member) follow(value []byte, path string) (found bool) {
	switch {
	case value[0] == '[' && m.many:
		for walk := (jsonWalk{rest: value}); walk.next(); {
			found = m.follow(walk.value, path) || found
		}
		return found
	case value[0] != '{':
		return false
	}
	nested := false
	for walk := (jsonWalk{rest: value}); walk.next(); {
		if name := m.memberName(walk.name); string(name) == path {
			m.twice, found = m.twice || found, true
			m.add(walk.value)
		} else {
			nested = nested || startsPath(name, path)
		}
	}
	if found || !nested {
		return found
	}
	for walk := (jsonWalk{rest: value}); walk.next(); {
		if name := m.memberName(walk.name); startsPath(name, path) && m.follow(walk.value, path[len(name)+1:]) {
			m.twice, found = m.twice || found, true
		}
	}
	return found
}

func startsPath(name []byte, path string) bool {
	return len(name) < len(path) && path[len(name)] == '.' && string(name) == path[:len(name)]
}

func (m *member) add(value []byte) {
	if !m.many || value[0] != '[' {
		m.found = append(m.found, value)
		return
	}
	for walk := (jsonWalk{rest: value}); walk.next(); {
		m.add(walk.value)
	}
}

// memberName returns a name's text, valid until the next call.
func (m *member) memberName(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var ok bool
	if m.temp, ok = appendUnquoted(m.temp[:0], quoted); !ok {
		return quoted // what was decoded of it could be another member's name
	}
	return m.temp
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
	start, ok := len(m.text), false
	if m.text, ok = appendUnquoted(reserve(m.text, len(raw)), raw); !ok {
		return nil, problem(line, `column %s has half of a \u surrogate pair, which stands for no character`, excerpt(m.name))
	}
	return m.text[start:], nil
}
