package input

import (
	"fmt"

	"github.com/skipstone/skipstone/internal/render"
)

// jsonRows is the formats JSON and JSONL. A row is an object, an array, or a
// lone value, which counts as an array of one. Nothing is decoded but the strings
// that are asked for, so numbers stay as they were written.
type jsonRows struct {
	text       jsonText
	opts       Options
	key, value member

	// The first row fixes these.
	objects    bool // rows are objects, and not arrays or lone values
	firstWidth int  // how many members it has

	rows int
	row  []byte
	keys [][]byte
}

func newJSONRows(lines *lineReader, format Format, opts Options) *jsonRows {
	j := &jsonRows{
		text:  jsonText{lines: lines, format: format},
		opts:  opts,
		key:   member{column: keyColumnOf(opts), inLists: opts.AnyKeys},
		value: member{column: valueColumnOf(opts)},
	}
	if !opts.Hex {
		j.key.dumpedAs = "key"
	}
	if !opts.HexValues {
		j.value.dumpedAs = "value"
	}
	return j
}

func (j *jsonRows) next() (r row, err error) {
	j.row, r.line, err = j.text.next()
	if err != nil {
		return row{}, err
	}
	if err := j.checkKind(r.line); err != nil {
		return row{}, err
	}
	if err := j.readKeys(&r); err != nil {
		return row{}, err
	}

	switch {
	case j.opts.KeysOnly:
	case j.opts.Value == "":
		r.value = j.row
	default:
		r.value, err = j.value.valueIn(j.row, r.line)
		r.hexValue = j.value.inHex
	}
	return r, err
}

// readKeys sets the key of r or, if it has none or several, its list.
func (j *jsonRows) readKeys(r *row) error {
	if err := j.key.pick(j.row, r.line); err != nil {
		return err
	}
	if len(j.key.found) == 0 && !j.opts.AnyKeys {
		return j.key.missing(r.line)
	}

	j.keys = j.keys[:0]
	for _, raw := range j.key.found {
		isNull := raw[0] == 'n'
		switch {
		case isNull && j.opts.AnyKeys:
			continue
		case isNull:
			return problem(r.line, "the key is null")
		case raw[0] == '{', raw[0] == '[':
			return columnProblem(r.line, "the key is %s, not a string or a number; %s", excerpt(raw), j.adviceFor(raw))
		}
		key, err := j.key.decode(raw, r.line)
		if err != nil {
			return err
		}
		j.keys = append(j.keys, key)
	}

	r.hexKey = j.key.inHex
	if len(j.keys) == 1 {
		r.key = j.keys[0]
	} else {
		r.listed = true
		r.keys = j.keys
	}
	return nil
}

// adviceFor says what to do about a key that is an object or an array.
func (j *jsonRows) adviceFor(key []byte) string {
	walk := jsonWalk{rest: key}
	hasMembers := walk.next()
	switch {
	case !j.objects || !hasMembers:
		return "choose another with --key"
	case key[0] == '[':
		filter := fmt.Sprintf(".[%.80q]", j.key.name)
		return "choose another with --key or, if its elements are the rows, pass the file through jq " + render.ShellWord(filter)
	default:
		path := fmt.Sprintf("%.80s.%.80s", j.key.name, j.key.memberName(walk.name))
		return "choose another, or a member of it, as in --key " + render.ShellWord(path)
	}
}

func (j *jsonRows) rowAsJSON() ([]byte, error) { return j.row, nil }

// checkKind lets the first row fix the columns, and holds the others to its kind.
func (j *jsonRows) checkKind(line int) error {
	isObject := j.row[0] == '{'
	j.rows++
	if j.rows == 1 {
		j.objects = isObject
		return j.fixColumns(line)
	}
	if isObject != j.objects {
		return problem(line, "objects are mixed with rows of another type")
	}
	return nil
}

// fixColumns finds the key and the value among the members of the first row.
func (j *jsonRows) fixColumns(line int) error {
	names := j.columnNames()
	j.firstWidth = len(names)
	if err := j.fixColumn(&j.key, names, line); err != nil {
		return err
	}
	if j.opts.Value == "" {
		return nil
	}
	return j.fixColumn(&j.value, names, line)
}

func (j *jsonRows) columnNames() []string {
	var names []string
	width := 0
	walk := jsonWalk{rest: j.row}
	for width < maxColumns && walk.next() {
		width++
		if j.objects {
			names = append(names, string(j.key.memberName(walk.name)))
		}
	}
	if !j.objects {
		return numberedNames(width)
	}
	return names
}

func (j *jsonRows) fixColumn(m *member, names []string, line int) error {
	names = m.withoutHexSuffix(names)

	// Where rows may lack the key, so may the first.
	mayComeLater := m.inLists && m.named() && len(m.matches(names)) == 0
	if j.objects && (m.isPath(names) || mayComeLater) {
		m.name = m.choice
		if m.inLists {
			m.folded = foldName(m.choice)
		}
		return nil
	}

	if len(names) == 0 {
		return problem(line, "the row is empty, so it has no key")
	}
	index, err := m.find(names, line)
	if err != nil {
		return err
	}
	m.index = index
	m.name = names[index]
	return nil
}

func (j *jsonRows) keyColumn() string {
	if !j.objects {
		return ""
	}
	return j.key.name
}

// warnings speaks of a file of one row, which may be a container of the real ones.
func (j *jsonRows) warnings() []string {
	if j.rows != 1 || j.text.layout == rowsInArray {
		return nil
	}

	if !j.objects {
		if j.firstWidth < 2 {
			return nil
		}
		return []string{"the file is a single array, and was taken as one row; if its elements are the rows, pass --format json"}
	}

	isJSONLines := j.text.format == JSONL && j.text.layout == rowPerLine
	if isJSONLines || j.key.named() || j.value.named() {
		return nil
	}
	return []string{fmt.Sprintf("the file is a single object, and was taken as one row whose key is the value of %s; "+
		"if its members are the rows, pass it through jq to_entries, and otherwise name the member with --key", excerpt(j.key.name))}
}
