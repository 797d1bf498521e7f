package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// jsonLines is the format JSONL. A row is an object, an array, or a lone
// value, which counts as an array of one. Nothing is decoded but the strings
// that are asked for, so numbers stay as they were written.
type jsonLines struct {
	lines      *lineReader
	opts       Options
	key, value member
	kind       byte // '{' or '[', as the first row has it
	rows       int
	listLike   bool // the first row is an array of several values
	name       []byte
}

// member is a column of the rows. The first row fixes it: in objects by name,
// since their order may vary.
type member struct {
	column
	name  string
	index int
	raw   []byte // in the current row
	text  []byte
}

const oneRowALine = "JSON Lines has one whole row on each line, which jq -c '.[]' makes of an array"

func newJSONLines(lines *lineReader, opts Options) *jsonLines {
	return &jsonLines{
		lines: lines, opts: opts,
		key:   member{column: column{"--key", cmp.Or(opts.Key, "1")}},
		value: member{column: column{"--value", opts.Value}, index: -1},
	}
}

func (j *jsonLines) next() (row, error) {
	var line []byte
	for len(line) == 0 {
		text, _, err := j.lines.nextRow()
		if err != nil {
			return row{}, err
		}
		line = trimSpace(text)
	}
	r := row{line: j.lines.number}
	if !json.Valid(line) {
		return r, invalidJSON(line, r.line)
	}
	if err := j.pick(line); err != nil {
		return r, err
	}
	switch j.key.raw[0] {
	case 'n':
		return r, problem(r.line, "the key is null")
	case '{', '[':
		return r, problem(r.line, "the key is %s, not a string or a number; choose another with --key (%s)", excerpt(j.key.raw), oneRowALine)
	}
	var err error
	r.key, err = j.key.decode(r.line)
	switch {
	case err != nil || j.opts.KeysOnly:
	case j.opts.Value != "":
		r.value, err = j.value.decode(r.line)
	default:
		r.value = line
	}
	return r, err
}

func invalidJSON(line []byte, number int) error {
	err := json.Unmarshal(line, new(json.RawMessage))
	if strings.Contains(err.Error(), "exceeded max depth") { // it has no type of its own
		return problem(number, "the JSON nesting is deeper than the limit of 10,000 levels")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && int(syntax.Offset) < len(line) {
		return problem(number, "not JSON at byte %d: %v", syntax.Offset, err)
	}
	return problem(number, "not JSON: %v; %s", err, oneRowALine)
}

// pick finds the key and the value in a row of valid JSON.
func (j *jsonLines) pick(line []byte) error {
	number := j.lines.number
	kind := byte('[')
	if line[0] == '{' {
		kind = '{'
	}
	if j.rows++; j.rows == 1 {
		j.kind = kind
		if err := j.findMembers(line); err != nil {
			return err
		}
	} else if kind != j.kind {
		return problem(number, "objects are mixed with rows of another type")
	}

	wanted := []*member{&j.key, &j.value}
	if j.opts.Value == "" {
		wanted = wanted[:1]
	}
	j.key.raw, j.value.raw = nil, nil
	for walk, i := (jsonWalk{rest: line}), 0; walk.next(); i++ {
		name := j.memberName(walk.name)
		for _, m := range wanted {
			if kind == '{' && string(name) != m.name || kind == '[' && i != m.index {
				continue
			}
			if m.raw != nil {
				return problem(number, "the object has %s twice", excerpt(m.name))
			}
			m.raw = walk.value
		}
	}
	for _, m := range wanted {
		if m.raw == nil {
			return problem(number, "the row has no column %s, which is its %s", excerpt(m.name), m.flag)
		}
	}
	return nil
}

func (j *jsonLines) memberName(quoted []byte) []byte {
	if quoted == nil {
		return nil
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var ok bool
	if j.name, ok = appendUnquoted(j.name[:0], quoted); !ok {
		return quoted // what was decoded of it could be another member's name
	}
	return j.name
}

func (j *jsonLines) findMembers(line []byte) (err error) {
	var names []string
	for walk := (jsonWalk{rest: line}); walk.next() && len(names) < maxColumns; {
		if j.kind == '{' {
			names = append(names, string(j.memberName(walk.name)))
		} else {
			names = append(names, strconv.Itoa(len(names)+1))
		}
	}
	if len(names) == 0 {
		return problem(j.lines.number, "the row is empty, so it has no key")
	}
	j.listLike = j.kind == '[' && len(names) > 1
	for _, m := range []*member{&j.key, &j.value} {
		if m.choice != "" {
			if m.index, err = m.find(names, j.lines.number); err != nil {
				return err
			}
			m.name = names[m.index]
		}
	}
	return nil
}

// decode returns a string's text, and any other value as it was written.
func (m *member) decode(line int) ([]byte, error) {
	if m.raw[0] != '"' {
		return m.raw, nil
	}
	if bytes.IndexByte(m.raw, '\\') < 0 {
		return m.raw[1 : len(m.raw)-1], nil
	}
	var ok bool
	if m.text, ok = appendUnquoted(reserve(m.text[:0], len(m.raw)), m.raw); !ok {
		return nil, problem(line, `column %s has half of a \u surrogate pair, which stands for no character`, excerpt(m.name))
	}
	return m.text, nil
}

func (j *jsonLines) keyColumn() string {
	if j.kind != '{' {
		return ""
	}
	return j.key.name
}

func (j *jsonLines) warnings() []string {
	if j.rows == 1 && j.listLike {
		return []string{"the file is a single array, and was taken as one row; " + oneRowALine}
	}
	return nil
}
