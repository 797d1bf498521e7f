package input

import (
	"bytes"
	"strings"
)

// jsonPath is a dotted path, as what is left of it at each of its dots. The empty path has arrived.
// Names may hold dots themselves, so one name may take several steps.
type jsonPath []jsonPathRest

type jsonPathRest struct {
	typed, folded string
}

func newJSONPath(typed string) jsonPath {
	var path jsonPath
	for more := true; more; {
		path = append(path, jsonPathRest{typed: typed, folded: foldName(typed)})
		_, typed, more = strings.Cut(typed, ".")
	}
	return path
}

// below returns what is left of the path below a member whose name is exactly its start.
func (p jsonPath) below(name []byte) (jsonPath, bool) {
	typed := p[0].typed
	if len(name) > len(typed) || string(name) != typed[:len(name)] {
		return nil, false
	}
	return p.after(name, typed[len(name):])
}

// looselyBelow is below, for a name that may differ in how it is typed.
func (p jsonPath) looselyBelow(name []byte) (jsonPath, bool) {
	rest, ok := cutFolded(p[0].folded, name)
	if !ok || p[0].folded == "" {
		return nil, false
	}
	return p.after(name, rest)
}

// after returns the path below a name, given the text that follows the name in it.
func (p jsonPath) after(name []byte, rest string) (jsonPath, bool) {
	switch {
	case rest == "":
		return nil, true
	case rest[0] == '.':
		return p[bytes.Count(name, []byte("."))+1:], true
	default:
		return nil, false
	}
}
