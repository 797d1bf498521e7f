package parquet

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
)

// selector is the visitor that keeps the values that a path leads to. If that is
// an object, it keeps all that are in it.
type selector struct {
	source *keySource
	path   string // folded

	// How many bytes of the path lead to the current value, and to each object
	// around it. Past the path's length it has all been followed.
	followed int
	objects  []int
	folded   []byte
}

// offPath is the progress of a value that the path does not lead to.
const offPath = -1

func (s *selector) begin(bracket byte) {
	if bracket == '{' {
		s.objects = append(s.objects, s.followed)
	}
}

func (s *selector) end(bracket byte) {
	if bracket == '}' {
		last := len(s.objects) - 1
		s.followed = s.objects[last]
		s.objects = s.objects[:last]
	}
}

func (s *selector) name(text []byte) error {
	s.followed = s.objects[len(s.objects)-1]
	if s.followed == offPath || s.followed > len(s.path) {
		return nil
	}
	if fold := s.source.column.fold; fold != nil {
		s.folded = fold(s.folded[:0], text)
		text = s.folded
	}

	rest, starts := strings.CutPrefix(s.path[s.followed:], string(text))
	if starts && (rest == "" || rest[0] == '.') {
		s.followed += len(text) + 1
	} else {
		s.followed = offPath
	}
	return nil
}

func (s *selector) null() {}

func (s *selector) value(t *scalarType, value []byte) error {
	switch {
	case s.followed > len(s.path):
		return s.source.keys.add(s.source.position, t, value)
	case s.followed != offPath && t.json && s.source.column.route.inside:
		return s.selectInJSON(value)
	default:
		return nil
	}
}

// selectInJSON follows the rest of the path in a value that is JSON text.
func (s *selector) selectInJSON(text []byte) error {
	if len(text) > maxRowBytes {
		return errLongRow
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := s.jsonValue(decoder, 0)
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	if isSyntax || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Invalid("the path %q leads into a value that is not valid JSON: %s", s.source.column.Path(), err.Error())
	}
	return err
}

func (s *selector) jsonValue(decoder *json.Decoder, depth int) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	switch token := token.(type) {
	case json.Delim:
		return s.jsonMembers(decoder, byte(token), depth+1)
	case string:
		return s.value(&stringType, []byte(token))
	case json.Number:
		return s.value(&stringType, []byte(token))
	case bool:
		return s.value(&booleanType, booleanValue(token))
	default:
		return nil
	}
}

// jsonMembers visits the rest of a list or an object whose bracket has been read.
func (s *selector) jsonMembers(decoder *json.Decoder, bracket byte, depth int) error {
	if depth > maxDocumentDepth {
		return errDeepDocument
	}
	s.begin(bracket)
	for decoder.More() {
		if bracket == '{' {
			token, err := decoder.Token()
			if err != nil {
				return err
			}
			name, _ := token.(string)
			if err := s.name([]byte(name)); err != nil {
				return err
			}
		}
		if err := s.jsonValue(decoder, depth); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	if bracket == '{' {
		s.end('}')
	}
	return err
}
