package input

import (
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
	line       []byte
	keys       [][]byte
}

const oneRowALine = "JSON Lines has one whole row on each line, which jq -c '.[]' makes of an array"

func newJSONLines(lines *lineReader, opts Options) *jsonLines {
	return &jsonLines{
		lines: lines, opts: opts,
		key:   member{column: column{"--key", cmp.Or(opts.Key, "1")}, many: opts.AnyKeys},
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
	j.line = line
	if err := j.checkKind(line); err != nil {
		return r, err
	}
	err := j.readKeys(&r)
	switch {
	case err != nil || j.opts.KeysOnly:
	case j.opts.Value == "":
		r.value = line
	default:
		if err = j.value.pickOne(line, r.line); err == nil {
			r.value, err = j.value.decode(j.value.found[0], r.line)
		}
	}
	return r, err
}

func (j *jsonLines) readKeys(r *row) error {
	pick := j.key.pickOne
	if j.opts.AnyKeys {
		pick = j.key.pick
	}
	if err := pick(j.line, r.line); err != nil {
		return err
	}
	j.keys = j.keys[:0]
	for _, raw := range j.key.found {
		switch {
		case raw[0] == 'n' && j.opts.AnyKeys:
			continue
		case raw[0] == 'n':
			return problem(r.line, "the key is null")
		case raw[0] == '{', raw[0] == '[':
			return columnProblem(r.line, "the key is %s, not a string or a number; choose another with --key (%s)", excerpt(raw), oneRowALine)
		}
		key, err := j.key.decode(raw, r.line)
		if err != nil {
			return err
		}
		j.keys = append(j.keys, key)
	}
	if r.listed = len(j.keys) != 1; r.listed {
		r.keys = j.keys
	} else {
		r.key = j.keys[0]
	}
	return nil
}

func (j *jsonLines) rowAsJSON() ([]byte, error) { return j.line, nil }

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

// checkKind lets the first row fix the columns, and holds the others to its kind.
func (j *jsonLines) checkKind(line []byte) error {
	kind := byte('[')
	if line[0] == '{' {
		kind = '{'
	}
	if j.rows++; j.rows == 1 {
		j.kind = kind
		return j.findMembers(line)
	}
	if kind != j.kind {
		return problem(j.lines.number, "objects are mixed with rows of another type")
	}
	return nil
}

func (j *jsonLines) findMembers(line []byte) (err error) {
	var names []string
	for walk := (jsonWalk{rest: line}); walk.next() && len(names) < maxColumns; {
		if j.kind == '{' {
			names = append(names, string(j.key.memberName(walk.name)))
		} else {
			names = append(names, strconv.Itoa(len(names)+1))
		}
	}
	j.listLike = j.kind == '[' && len(names) > 1
	for _, m := range []*member{&j.key, &j.value} {
		switch {
		case m.choice == "":
		// Where rows may lack the key, so may the first.
		case j.kind == '{' && (m.isPath(names) || m.many && m.named() && len(m.matches(names)) == 0):
			m.name = m.choice
		case len(names) == 0:
			return problem(j.lines.number, "the row is empty, so it has no key")
		default:
			if m.index, err = m.find(names, j.lines.number); err != nil {
				return err
			}
			m.name = names[m.index]
		}
	}
	return nil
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
